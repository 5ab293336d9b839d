import os

import nbformat

from scenecat_lib._book.execution import _NotebookQueue, execute_notebooks


def test_queue_prefers_a_part_that_has_no_running_notebook():
    queue = _NotebookQueue(["a/1", "a/2", "a/3", "b/1"])
    with queue.take_name() as first:
        with queue.take_name() as second:
            assert (first, second) == ("a/1", "b/1")
        with queue.take_name() as third:
            assert third == "a/2"


def test_kernels_are_isolated_and_inherit_the_environment():
    source = (
        "import os, numpy\n"
        "print(numpy.random.rand(), os.getcwd(), os.environ['MARK'], hasattr(os, 'mark'))\n"
        "os.mark = 1"
    )
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    runs = execute_notebooks(dict.fromkeys("abc", notebook), {"MARK": "set"})
    rows = [run.cells[0].outputs[0].text.split() for _, run, _ in runs]
    numbers, directories, marks, leaks = map(set, zip(*rows))
    assert (len(numbers), len(directories), marks, leaks) == (3, 3, {"set"}, {"False"})
    assert "MARK" not in os.environ


def test_kernel_prints_a_wide_table_as_jupyter_does():
    source = "import pandas\npandas.DataFrame([['a long text in each cell'] * 8])"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    [(_, run, _)] = execute_notebooks({"a": notebook}, {})
    assert run.cells[0].outputs[0].data["text/plain"].count("a long text") == 8
