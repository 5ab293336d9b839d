"""Open the first notebook in JupyterLab."""

import importlib.metadata
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from scenecat_lib._book.course_paths import FIRST_NOTEBOOK, find_user_course
from scenecat_lib._book.handouts import copy_course
from scenecat_lib.blas import SINGLE_THREAD_ENVIRONMENT

# By default, JupyterLab contacts remote hosts for news, updates and a list of extensions.
_OFFLINE_OPTIONS = {
    "--LabApp.news_url": "None",
    "--LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager": "readonly",
}


def open_lab(arguments: Sequence[str] = ()) -> int:
    """Serve the user's copy of the course until JupyterLab exits.

    Outside a copy, one is created in ``scenecat-course``: work saved inside an installed package
    would be lost at the next upgrade.

    Args:
        arguments: Further command-line arguments of JupyterLab. They override ours.

    Returns:
        JupyterLab's exit status. On POSIX, JupyterLab replaces this process instead.

    Raises:
        ValueError: If ipywidgets 7 is installed.
    """
    if importlib.metadata.version("ipywidgets").startswith("7."):  # allowed because Colab has it
        raise ValueError('Sliders in JupyterLab need ipywidgets 8: pip install "ipywidgets>=8"')
    course_directory = find_user_course()
    if course_directory is None:
        course_directory = Path("scenecat-course").absolute()
        copy_course(course_directory)
        print(f"Your copy of the course is in {course_directory}.", flush=True)
    command = [sys.executable, "-m", "jupyterlab", *build_arguments(course_directory, arguments)]
    # Prefer this environment's "python3" kernel, and use the book's thread count and rounding.
    for name, value in ({"JUPYTER_PREFER_ENV_PATH": "1"} | SINGLE_THREAD_ENVIRONMENT).items():
        os.environ.setdefault(name, value)
    if os.name == "posix":  # so that Ctrl-C and `kill` reach JupyterLab
        os.execv(sys.executable, command)
    return subprocess.run(command).returncode


def build_arguments(course_directory: Path, user_arguments: Sequence[str]) -> list[str]:
    """Combine `user_arguments` with our defaults for JupyterLab's command line."""
    defaults = _OFFLINE_OPTIONS | {"--ServerApp.root_dir": str(course_directory)}
    arguments = list(user_arguments)
    notebook_path = f"notebooks/{FIRST_NOTEBOOK}.ipynb"
    if (course_directory / notebook_path).is_file():
        arguments.append(str(course_directory / notebook_path))
        defaults["--LabApp.default_url"] = f"/lab/tree/{notebook_path}"
    if hasattr(os, "geteuid") and os.geteuid() == 0:  # as in most containers
        arguments.append("--allow-root")
    # JupyterLab rejects an option that is given twice.
    overridden = {argument.partition("=")[0] for argument in user_arguments}
    options = [f"{name}={value}" for name, value in defaults.items() if name not in overridden]
    return options + arguments
