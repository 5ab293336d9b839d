"""Grade seven submissions per assignment with nbgrader, by the steps of assignments/README.md."""

import csv
import os
import pickle
import shutil
import sysconfig
import tomllib
from pathlib import Path

import nbformat
import pytest

from scenecat_lib.blas import SINGLE_THREAD_ENVIRONMENT

pytestmark = pytest.mark.book

CLASS_SEED = 2031
EDITS = tomllib.loads(Path(__file__).with_name("edits.toml").read_text(encoding="utf-8"))


def select_cells(notebook, prefix):
    cells = [cell for cell in notebook.cells if cell.id.startswith(prefix)]
    return {cell.id.removeprefix(prefix): cell for cell in cells}


def get_text(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def apply_edit(source, new, old="# BEGIN SOLUTION", imports=""):
    assert old in source
    return f"{imports}\n{source.replace(old, new)}"


def record_constants(assignment, task, visible_test):
    """Return a solution that ignores its arguments and replays the visible test's results."""
    from grading.reference import load_reference

    namespace, results = vars(load_reference.__wrapped__(assignment)), []
    function = namespace[task]
    if "*split" in visible_test:
        namespace["split"] = namespace["load_split"](CLASS_SEED)

    def record_result(*args):
        results.append(function(*args))
        return results[-1]

    namespace[task] = record_result
    exec(visible_test, namespace)
    return (
        "import itertools, pickle\n"
        f"def {task}(*args, results=itertools.cycle(pickle.loads({pickle.dumps(results)}))):\n"
        "    return next(results)"
    )


class Course:
    def __init__(self, directory):
        from make_handouts import load_config
        from nbgrader.apps import NbGraderAPI

        self.directory = directory
        self.api = NbGraderAPI(config=load_config(directory))
        result = self.api.generate_assignment("*")
        assert result["success"], result

    def read_notebook(self, assignment, *parts):
        return nbformat.read(self.directory.joinpath(*parts, assignment, f"{assignment}.ipynb"), 4)

    def read_sources(self, assignment, prefix="solution-"):
        cells = select_cells(self.read_notebook(assignment, "source"), prefix)
        return {name: cell.source for name, cell in cells.items()}

    def grade(self, assignment, student, solutions, report=None, run_visible=True):
        """Return the fraction of each task's points, and the executed notebook."""
        submission = self.read_notebook(assignment, "release")
        for prefix, sources in [("solution-", solutions), ("report-", report or {})]:
            for name, source in sources.items():
                select_cells(submission, prefix)[name].source = source
        if not run_visible:  # These cells carry no points, and take a third of the time.
            cells = submission.cells
            submission.cells = [
                cell for cell in cells if not cell.id.startswith(("visible", "data"))
            ]
        directory = self.directory / "submitted" / student / assignment
        directory.mkdir(parents=True)
        nbformat.write(submission, directory / f"{assignment}.ipynb")
        result = self.api.autograde(assignment, student)
        assert result["success"], result
        with self.api.gradebook as gradebook:
            grades = gradebook.find_submission_notebook(assignment, assignment, student).grades
            fractions = {
                grade.name.removeprefix("hidden-"): grade.score / grade.max_score
                for grade in grades
                if grade.name.startswith("hidden-")
            }
        assert fractions.keys() == self.read_sources(assignment).keys()
        return fractions, self.read_notebook(assignment, "autograded", student)


@pytest.fixture(scope="module")
def course(course_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("course")
    for name in ["source", "grading"]:
        shutil.copytree(course_directory / name, directory / name)
    config = (course_directory / "nbgrader_config.py").read_text(encoding="utf-8")
    config = config.replace("\nCLASS_SEED = 0", f"\nCLASS_SEED = {CLASS_SEED}")
    (directory / "nbgrader_config.py").write_text(config, encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        # nbgrader looks for `alembic` on the PATH.
        patch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
        for name, value in SINGLE_THREAD_ENVIRONMENT.items():
            patch.setenv(name, value)
        patch.chdir(directory)
        yield Course(directory)


def assert_visible_tests_pass(notebook):
    texts = {task: get_text(cell) for task, cell in select_cells(notebook, "visible-").items()}
    assert {task: text for task, text in texts.items() if "Correct." not in text} == {}


def test_reference_gets_all_points(course, assignment):
    from nbgrader.plugins import CsvExportPlugin

    solutions, report = course.read_sources(assignment), course.read_sources(assignment, "report-")
    fractions, notebook = course.grade(assignment, "reference", solutions, report)
    assert fractions == dict.fromkeys(solutions, 1)
    assert_visible_tests_pass(notebook)
    assert f"CLASS_SEED = {CLASS_SEED}" in select_cells(notebook, "setup")[""].source
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output for output in outputs if output.output_type == "error"] == []

    with course.api.gradebook as gradebook:
        for grade in gradebook.find_submission_notebook(assignment, assignment, "reference").grades:
            assert grade.needs_manual_grade == grade.name.startswith("report-")
            if grade.needs_manual_grade:
                grade.manual_score = grade.max_score
        gradebook.db.commit()
        CsvExportPlugin(student=["reference"], assignment=[assignment]).export(gradebook)
    with (course.directory / "grades.csv").open() as file:
        [row] = csv.DictReader(file)
    assert float(row["score"]) == (110 if assignment == "4_recognition" else 100)


def test_blank_gets_hints_and_no_points(course, assignment):
    fractions, notebook = course.grade(assignment, "blank", {})
    assert set(fractions.values()) == {0}
    for cell in select_cells(notebook, "visible-").values():
        assert "Not yet." in get_text(cell)


def test_constants_pass_visible_tests_and_get_no_points(course, assignment):
    visible_tests = course.read_sources(assignment, "visible-")
    solutions = {
        task: record_constants(assignment, task, visible_tests[task]) for task in visible_tests
    }
    fractions, notebook = course.grade(assignment, "constants", solutions)
    assert_visible_tests_pass(notebook)
    assert fractions == dict.fromkeys(solutions, 0)


def test_library_calls_pass_visible_tests_and_get_no_points(course, assignment):
    solutions = {
        task: apply_edit(source, **EDITS[assignment]["library"][task])
        for task, source in course.read_sources(assignment).items()
    }
    fractions, notebook = course.grade(assignment, "library", solutions)
    assert_visible_tests_pass(notebook)
    assert fractions == dict.fromkeys(solutions, 0)
    for cell in select_cells(notebook, "hidden-").values():
        assert "use only NumPy" in get_text(cell)


@pytest.mark.parametrize("index", range(3))
def test_mistake_loses_only_its_own_points(course, assignment, index):
    task, edit = list(EDITS[assignment]["mistakes"].items())[index]
    solutions = course.read_sources(assignment)
    solutions[task] = apply_edit(solutions[task], **edit)
    fractions, _ = course.grade(assignment, f"mistake{index}", solutions, run_visible=False)
    assert 0 < fractions.pop(task) < 1
    assert fractions == dict.fromkeys(fractions, 1)
