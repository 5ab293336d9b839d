"""Time every explorer in a live kernel: ``python -m benchmarks.sliders [NOTEBOOK ...]``.

After a notebook has run, the first slider of each explorer is moved by one step, and half a second
later by another. A time runs from the widget's message to the arrival of the new image.
"""

import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import nbformat
import pandas as pd
from jupyter_client.manager import run_kernel

from scenecat_lib._book.course_paths import find_notebooks, get_course_directory

_PAUSE_SECONDS = 0.5


def _time_move(client: Any, comm_id: str, index: int) -> float:
    data = {"method": "update", "state": {"index": index}, "buffer_paths": []}
    request = client.session.msg("comm_msg", {"comm_id": comm_id, "data": data})
    start = time.perf_counter()
    client.shell_channel.send(request)
    while True:
        message = client.get_iopub_msg(timeout=60)
        # If two frames are equal, no image is sent, and the kernel only reports that it is idle.
        is_done = message["buffers"] or message["content"].get("execution_state") == "idle"
        if is_done and message["parent_header"].get("msg_id") == request["header"]["msg_id"]:
            return 1000 * (time.perf_counter() - start)


def _iter_times(path: Path) -> Iterator[tuple[float, float]]:
    models = {}

    def record_model(message: dict) -> None:
        if message["msg_type"] == "comm_open":
            models[message["content"]["comm_id"]] = message["content"]["data"].get("state", {})

    with tempfile.TemporaryDirectory() as directory, run_kernel(cwd=directory) as client:
        for cell in nbformat.read(path, 4).cells:
            if cell.cell_type == "code":
                client.execute_interactive(cell.source, output_hook=record_model)
        for box in (state for state in models.values() if state.get("children")):
            comm_id = box["children"][0].removeprefix("IPY_MODEL_")
            if labels := models[comm_id].get("_options_labels"):
                start = models[comm_id]["index"]
                step = 1 if start < len(labels) / 2 else -1
                first_ms = _time_move(client, comm_id, start + step)
                time.sleep(_PAUSE_SECONDS)
                index = start + 2 * step if 0 <= start + 2 * step < len(labels) else start
                yield first_ms, _time_move(client, comm_id, index)
                time.sleep(_PAUSE_SECONDS)


def main() -> None:
    """Print the times of each explorer in milliseconds, and their quantiles."""
    paths = find_notebooks(get_course_directory(), sys.argv[1:])
    rows = [(name, *times) for name, path in paths.items() for times in _iter_times(path)]
    table = pd.DataFrame(rows, columns=["notebook", "first move", "second move"]).round()
    print(table.to_string(), table.describe(percentiles=[0.5, 0.9]).round(), sep="\n")


if __name__ == "__main__":
    main()
