"""How nbval treats the notebooks, and what the end of a test run says about their results."""

import functools
import os

import pytest

os.environ["SCENECAT_OFFLINE"] = "1"


def pytest_addoption(parser):
    parser.addoption(
        "--blank-solutions",
        action="store_true",
        help="have nbval run the notebooks as students get them: every check must fail with a hint",
    )


@functools.cache
def has_real_data():
    from scenecat_lib.datasets import DataNotFound, load_scenes8

    try:
        load_scenes8()
    except DataNotFound:
        return False
    return True


def extract_text(outputs):
    bundles = [output.get("data") or {"text/plain": output.get("text", "")} for output in outputs]
    return "".join(data.get("text/markdown", data.get("text/plain", "")) for data in bundles)


def pytest_itemcollected(item):
    if hasattr(item, "cell"):
        from scenecat_lib.blas import SINGLE_THREAD_ENVIRONMENT

        os.environ.update(SINGLE_THREAD_ENVIRONMENT)  # as for the book
        item.add_marker("book")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    if not hasattr(item, "cell"):
        return (yield)
    from scenecat_lib._book.cell_outputs import has_tag, remove_progress_bars
    from scenecat_lib._book.handouts import remove_solution
    from scenecat_lib._book.result_comparison import get_numerics_fingerprint, is_nearly_equal
    from scenecat_lib.course.exercises import FAILED

    cell, is_student_run = item.cell, item.config.getoption("blank_solutions")
    item.output_timeout = 60
    item.options["check"] = (item.options["check"] or has_tag(cell, "result")) and has_real_data()
    if item.options["check"] and cell.execution_count is None:  # nbval would let it pass
        item.raise_cell_error("No result is stored to compare with. Run `make refresh`.")
    is_identical = item.compare_outputs
    fingerprint = get_numerics_fingerprint()
    numerics_differ = item.parent.nb.metadata.get("arithmetic", fingerprint) != fingerprint

    def compare_outputs(actual, stored):
        actual = remove_progress_bars(actual)
        if numerics_differ and (
            has_tag(cell, "varies") or is_nearly_equal(extract_text(stored), extract_text(actual))
        ):
            return True
        return is_identical(actual, stored)

    item.compare_outputs = compare_outputs
    if is_student_run and has_tag(cell, "solution"):
        cell.source = remove_solution(cell)
    result = yield
    if is_student_run and has_tag(cell, "check"):
        stderr = "".join(out.text for out in item.test_outputs if out.get("name") == "stderr")
        if FAILED not in stderr or len(stderr.split()) < 8:
            item.raise_cell_error(f"With no answer, a check must say what to do. Got {stderr!r}.")
    return result


def pytest_terminal_summary(terminalreporter):
    if terminalreporter.config.getoption("nbval_lax", False) and not has_real_data():
        terminalreporter.write_line(
            "The eight scenes are not on this machine: the notebooks ran on drawn scenes, "
            "and their results were not compared with the stored ones.",
            yellow=True,
        )
