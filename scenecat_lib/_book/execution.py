"""Execute notebooks with papermill, in kernels of the current Python interpreter."""

import collections
import contextlib
import copy
import re
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from multiprocessing.pool import ThreadPool
from pathlib import Path
from posixpath import dirname
from typing import Any

import joblib
import nbformat
import papermill
from ipykernel.kernelspec import make_ipkernel_cmd
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from scenecat_lib._book.forked_kernels import start_fork_server
from scenecat_lib.blas import SINGLE_THREAD_ENVIRONMENT

_MAX_KERNELS = 4  # each may use 2 GB of memory


def read_notebook(path: Path) -> NotebookNode:
    """Read a notebook, or raise a `ValueError` that names `path`."""
    try:
        return nbformat.reads(path.read_text(encoding="utf-8-sig"), as_version=4)
    except (ValueError, nbformat.ValidationError) as error:
        raise ValueError(f"{path} is not a notebook: {error}") from None


def serialize_notebook(notebook: NotebookNode) -> bytes:
    """Return the content of the file that Jupyter would write for `notebook`."""
    return f"{nbformat.writes(notebook)}\n".encode()


def remove_ansi_colors(text: str) -> str:
    """Return `text` without terminal color codes."""
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


def execute_notebooks(
    notebooks: Mapping[str, NotebookNode], environment: Mapping[str, str]
) -> Iterator[tuple[str, NotebookNode, float]]:
    """Execute notebooks in parallel, each in a temporary working directory.

    Args:
        notebooks: The notebooks by name. They are not modified.
        environment: Variables to add to each kernel's environment.

    Yields:
        The name, the executed copy and the duration in seconds, in order of completion.

    Raises:
        ValueError: After all notebooks have finished, with the first error of each that failed.
    """
    errors: list[str] = []
    queue = _NotebookQueue(notebooks)
    kernel_count = max(1, min(joblib.cpu_count(), _MAX_KERNELS, len(notebooks)))
    core_count = str(joblib.cpu_count() // kernel_count)
    limits = dict.fromkeys(["LOKY_MAX_CPU_COUNT", "OPENCV_FOR_THREADS_NUM"], core_count)
    environment = {**SINGLE_THREAD_ENVIRONMENT, **limits, **environment}

    def execute_next(_: int) -> tuple[str, NotebookNode, float] | None:
        start_time = time.perf_counter()
        try:
            with queue.take_name() as name:
                run = _execute_notebook(notebooks[name], environment, provisioner)
        except papermill.PapermillExecutionError as error:
            traceback = remove_ansi_colors("\n".join(error.traceback))
            summary = f"cell {error.cell_index + 1} raised {error.ename}: {error.evalue}"
            errors.append(f"{name}: {summary}\n{traceback}")
        except DeadKernelError:
            errors.append(f"{name}: the kernel died, perhaps because it ran out of memory")
        else:
            return name, run, time.perf_counter() - start_time
        return None

    # This pool's threads are daemons, so Ctrl-C does not wait for the running notebooks.
    with start_fork_server(environment) as provisioner, ThreadPool(kernel_count) as pool:
        yield from filter(None, pool.imap_unordered(execute_next, range(len(notebooks))))
    if errors:
        raise ValueError("\n\n".join(sorted(errors)))


class _NotebookQueue:
    """The lessons of a part share cached results, which two of them at once would both compute."""

    def __init__(self, names: Iterable[str]) -> None:
        self._pending, self._lock = list(names), threading.Lock()
        self._running_counts = collections.Counter[str]()

    @contextlib.contextmanager
    def take_name(self) -> Iterator[str]:
        """Remove the first name among the parts with the fewest running notebooks."""
        with self._lock:
            name = min(self._pending, key=lambda each: self._running_counts[dirname(each)])
            self._pending.remove(name)
            self._running_counts[dirname(name)] += 1
        try:
            yield name
        finally:
            with self._lock:
                self._running_counts[dirname(name)] -= 1


def _execute_notebook(
    notebook: NotebookNode, environment: dict[str, str], provisioner: type[LocalProvisioner]
) -> NotebookNode:
    class CurrentPythonKernelManager(AsyncKernelManager):
        """The installed kernel named "python3" may belong to another environment."""

        def __init__(self, **options: Any) -> None:
            super().__init__(**options)
            self.provisioner = provisioner(kernel_spec=self.kernel_spec, parent=self)

        @property
        def kernel_spec(self) -> KernelSpec:
            # Shutdown interrupts the kernel, which would log that as an error.
            command = make_ipkernel_cmd(extra_arguments=["--IPKernelApp.log_level=CRITICAL"])
            return KernelSpec(argv=command, language="python", env=environment)

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as working_directory:
        return papermill.execute_notebook(
            copy.deepcopy(notebook),
            None,
            kernel_name="python3",
            language="python",
            progress_bar=False,
            kernel_manager_class=CurrentPythonKernelManager,
            resources={"metadata": {"path": working_directory}},
            store_widget_state=False,
            record_timing=False,
        )
