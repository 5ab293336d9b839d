"""The ``scenecat`` command. Each subcommand imports what it needs, so that --help is fast."""

import atexit
import gc
import importlib
import sys
import warnings
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from scenecat_lib import config

app = typer.Typer(
    help="A book you can run: classical scene classification, with two publications replicated.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

Notebooks = Annotated[
    list[str] | None,
    Argument(help="Only these notebooks or parts, such as 5_svm or 3_compression."),
]
Reuse = Annotated[
    bool,
    Option("--reuse", help="Run only the notebooks whose code has changed since they last ran."),
]


class Study(StrEnum):
    """What can be replicated. Each is a module of `scenecat_lib.replication`."""

    thesis = "thesis"
    paper = "paper"
    ladder = "ladder"


class Preset(StrEnum):
    """The recipes of `classify`."""

    quick = "quick"
    best = "best"
    pretrained = "pretrained"


@app.command()
def book(
    notebooks: Notebooks = None,
    public: Annotated[bool, Option("--public", help="Leave out data-set photographs.")] = False,
    reuse: Reuse = False,
    repository_url: Annotated[
        str | None,
        Option("--repository", help="On GitHub, for Colab and Binder buttons.", metavar="URL"),
    ] = None,
) -> None:
    """Run every notebook and build the site in book/_build/html."""
    from scenecat_lib._book import course_paths
    from scenecat_lib._book.downloads import parse_repository
    from scenecat_lib._book.saved_runs import run_course
    from scenecat_lib._book.site import build_site
    from scenecat_lib.atomic import check_writable

    repository = parse_repository(repository_url) if repository_url else None
    course_directory = course_paths.get_course_directory()
    build_directory = course_paths.get_build_directory()
    paths = course_paths.find_notebooks(course_directory, notebooks or ())
    check_writable(build_directory / "html", [f"notebooks/{name}.html" for name in paths])
    runs = run_course(paths, build_directory, reuse)
    print("Building the site.", flush=True)
    index_path = build_site(
        course_directory, runs, build_directory, public, bool(notebooks), repository
    )
    print(f"The book is ready: {index_path.as_uri()}")


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def lab(context: typer.Context) -> None:
    """Open the first notebook in JupyterLab. Further options go to JupyterLab."""
    from scenecat_lib._book.lab import open_lab

    raise typer.Exit(open_lab(context.args))


@app.command()
def init(
    directory: Annotated[Path, Argument(help="Destination of the course.", metavar="DIR")],
    student: Annotated[bool, Option("--student", help="Replace solutions with prompts.")] = False,
) -> None:
    """Copy the course into a directory. No file is ever overwritten."""
    from scenecat_lib._book.course_paths import find_user_course
    from scenecat_lib._book.handouts import copy_course

    course_directory = find_user_course() if student else None
    if course_directory and course_directory == directory.resolve():
        course_directory = None  # a student restores a deleted file
    if course_directory:
        print(f"Copying the notebooks and the book in {course_directory}, with your edits.")
    written_paths, existing_paths = copy_course(directory, student, course_directory)
    print(f"Wrote {len(written_paths)} files to {directory}. Go there and run `scenecat lab`.")
    if existing_paths:
        print(f"Left {len(existing_paths)} existing files unchanged.")
    if student and any(path.suffix == ".ipynb" for path in existing_paths):
        print("The notebooks among them may contain solutions: hand out a new directory instead.")


@app.command()
def classify(
    input_path: Annotated[
        Path,
        Argument(
            help="Directory or zip with one subdirectory per class, or a CSV table.",
            metavar="INPUT",
        ),
    ],
    output_directory: Annotated[
        Path,
        Option("--out", help="Destination of the report, the model and the tables.", metavar="DIR"),
    ],
    unlabeled_path: Annotated[
        Path | None, Option("--predict", help="Directory or zip of images to label.", metavar="DIR")
    ] = None,
    recipe: Annotated[
        Preset | None,
        Option(
            help="Use only this recipe. By default, quick and best are tested and best is kept."
        ),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="The same as --recipe quick.")] = False,
    similarity: Annotated[
        float | None,
        Option(help="Similarity above which images are near-duplicates; 1 for exact copies only."),
    ] = None,
) -> None:
    """Train a classifier on your own images, and report its accuracy on held-out images."""
    from PIL.Image import DecompressionBombWarning

    from scenecat_lib.course import classify_directory

    if quick and recipe not in (None, Preset.quick):
        raise ValueError(f"--quick contradicts --recipe {recipe}: pass only one of them.")
    warnings.simplefilter("ignore", DecompressionBombWarning)  # `read_image` has its own limit
    report_path = classify_directory(
        input_path,
        output_directory,
        unlabeled_path=unlabeled_path,
        recipe="quick" if quick else recipe and recipe.value,
        similarity=similarity,
    )
    if unlabeled_path is not None:
        print(f"Predictions: {report_path.with_name('predictions.csv')}")
    print(f"Model: {report_path.with_name('model.npz')}")
    print(f"Report: {report_path}")


@app.command()
def predict(
    model_path: Annotated[Path, Argument(help="model.npz from classify.", metavar="MODEL")],
    input_path: Annotated[
        Path, Argument(help="Directory, zip or image file to label.", metavar="INPUT")
    ],
    output_directory: Annotated[
        Path, Option("--out", help="Destination of predictions.csv.", metavar="DIR")
    ],
) -> None:
    """Label images with a saved model. The training images are not needed."""
    # Imports take most of the time. Their objects are permanent, so collecting them is wasted work.
    gc.set_threshold(100_000)
    from PIL.Image import DecompressionBombWarning

    from scenecat_lib.course import predict_directory

    warnings.simplefilter("ignore", DecompressionBombWarning)  # `read_image` has its own limit
    print(f"Predictions: {predict_directory(model_path, input_path, output_directory)}")


@app.command()
def compare(
    input_path: Annotated[
        Path,
        Argument(
            help="Directory or zip with one subdirectory per class, or a CSV table.",
            metavar="INPUT",
        ),
    ],
    output_directory: Annotated[
        Path, Option("--out", help="Destination of report.html and scores.csv.", metavar="DIR")
    ],
    descriptor: Annotated[
        list[str] | None, Option(help="Only this descriptor; may be repeated.", metavar="NAME")
    ] = None,
    classifier: Annotated[
        list[str] | None, Option(help="Only this classifier; may be repeated.", metavar="NAME")
    ] = None,
    repeats: Annotated[
        int | None, Option(help="Repetitions of the five folds; 1 to 4 by default.", min=1)
    ] = None,
    similarity: Annotated[
        float | None,
        Option(help="Similarity above which images are near-duplicates; 1 for exact copies only."),
    ] = None,
) -> None:
    """Compare descriptors and multi-class SVMs on your own images."""
    from PIL.Image import DecompressionBombWarning

    from scenecat_lib.course import compare_directory

    warnings.simplefilter("ignore", DecompressionBombWarning)  # `read_image` has its own limit
    report_path = compare_directory(
        input_path,
        output_directory,
        descriptors=descriptor or None,
        classifiers=classifier or None,
        n_repeats=repeats,
        similarity=similarity,
    )
    print(f"Report: {report_path}")


@app.command()
def replicate(
    study: Annotated[Study, Argument(help="The 2008 thesis, the 2018 paper, or today's recipes.")],
    out: Annotated[
        Path | None, Option(help="Where the tables go; results/STUDY by default.", metavar="DIR")
    ] = None,
    row: Annotated[
        list[str] | None, Option(help="Only this row; may be repeated.", metavar="NAME")
    ] = None,
) -> None:
    """Run the experiments of a study on the real data, and print the verdicts."""
    from scenecat_lib.replication.sensitivity import summarize_claims

    if row and study is Study.thesis:
        raise ValueError("--row is for the paper and the ladder: the thesis runs as a whole.")
    module = importlib.import_module(f"scenecat_lib.replication.{study}")
    out = out or Path("results", study)
    cells, claims = module.replicate(out, rows=row) if row else module.replicate(out)
    table = summarize_claims(study, claims) if len(claims) else cells
    print(table.to_string(index=False, na_rep="", float_format="{:.1f}".format))
    print(f"The tables are in {out}.")


@app.command()
def refresh(notebooks: Notebooks = None, reuse: Reuse = False) -> None:
    """Run the notebooks of your copy on the real data, and store their outputs in them."""
    from scenecat_lib._book import course_paths
    from scenecat_lib._book.saved_runs import refresh_notebooks

    if (course_directory := course_paths.find_user_course()) is None:
        raise ValueError("This is not a copy of the course. Make one with `scenecat init DIR`.")
    paths = course_paths.find_notebooks(course_directory, notebooks or ())
    refresh_notebooks(paths, course_paths.get_build_directory(), reuse)


def main() -> None:
    """Run the command. An error in the input is reported in one message, without a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a Windows pipe cannot encode χ
            stream.reconfigure(errors="replace")
    atexit.register(gc.freeze)  # collecting the objects of all modules would delay the exit
    try:
        app(prog_name="scenecat")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        if config.is_debug():
            raise
        sys.exit(f"scenecat: {str(error) or type(error).__name__}")
