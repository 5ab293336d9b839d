"""Time whole jobs as a user runs them: ``python -m benchmarks.jobs JOB ... [--baseline DIR]``.

Each run is a new process with an empty cache. DIR is another checkout, whose runs alternate with
ours. Linux only.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

from scenecat_lib.datasets import load_scenes8

_FIRST_CALL = """
import time; start = time.perf_counter()
{}
imported = time.perf_counter()
import numpy; function(numpy.random.default_rng(0).random((256, 256)))
print(f"import {{imported - start:.2f}} s, first call {{time.perf_counter() - imported:.2f}} s")
"""
_IMPORTS = (
    "import numba, cv2, PIL.Image; function = len",
    "from scenecat_lib.bow import dense_sift as function",
    "from scenecat_lib.features import gist as function",
    "from scenecat_lib.classifiers import chi2_distances as function",
)
_THESIS = """
from scenecat_lib.datasets import load_scenes8
from scenecat_lib.replication import thesis
settings = {"settings": [thesis.AS_IN_2008, thesis.TUNED]}  # a baseline may have no others
thesis.run(load_scenes8(), **settings if hasattr(thesis, "SPECIFICATIONS") else {})
"""
_DECODE = """
import pathlib, sys, joblib, scenecat_lib
read = joblib.delayed(scenecat_lib.read_image)
joblib.Parallel(-1, prefer="threads")(read(p, 512) for p in pathlib.Path(sys.argv[1]).glob("*/*"))
"""
_BUSY = """
import subprocess, time, skimage.data
from scenecat_lib import bow, features
image = skimage.data.astronaut()[:256, :256].copy()
names = [name for name in dir(features) if name.startswith(("gist", "color_", "edge_", "power_"))
    or name.endswith(("_features", "_energies", "_moments", "_histogram"))]
skipped = "gist_filters", "gist_plane", "smooth_histogram"
functions = [bow.dense_sift] + [getattr(features, name) for name in names if name not in skipped]
def measure(function):
    function(image); time.sleep(0.2); start = time.process_time()
    for _ in range(40): function(image)
    return time.process_time() - start
idle = list(map(measure, functions))
loops = [subprocess.Popen(["timeout", "200", "sh", "-c", "while :; do :; done"]) for _ in range(2)]
ratios = [(round(measure(f) / seconds, 1), f.__name__) for f, seconds in zip(functions, idle)]
for loop in loops: loop.terminate()
print("processor time, busy over idle:", *sorted(ratios)[-3:])
"""
_COMMAND = "-c", "from scenecat_lib.cli import main; main()"
JOBS = ("first-call", "busy", "thesis", "classify", "large-jpegs", "book")


def _write_images(directory: Path, count: int, size: tuple[int, int] | None = None) -> str:
    """Enlarged scenes get sensor noise, so that their files are as large as a camera's."""
    scenes, rng = load_scenes8(), np.random.default_rng(0)
    indices = rng.permutation(len(scenes))[:count]
    noise = Image.effect_noise(size, 64).convert("RGB") if size else None
    for index in indices:
        path = directory / scenes.class_names[scenes.labels[index]] / f"{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        with Image.open(scenes.images.paths[index]) as image:
            enlarged = Image.blend(image.resize(size), noise, 0.08) if size else image
            enlarged.save(path, quality=90)
    return str(directory)


def _iter_runs(job: str, directory: Path) -> Iterator[tuple[str, list[str]]]:
    """Yield a label and Python's arguments for each run of a job."""
    classify = *_COMMAND, "classify", "--out", str(directory / "out")
    if job == "first-call":
        yield from ((line, ["-c", _FIRST_CALL.format(line)]) for line in _IMPORTS * 3)
    elif job == "classify":
        yield "1,000 scenes", [*classify, _write_images(directory / "scenes", 1000)]
    elif job == "large-jpegs":
        large = _write_images(directory / "large", 200, (4000, 3000))
        yield "decode 200 large files", ["-c", _DECODE, large]
        yield "512×384", [*classify, _write_images(directory / "small", 200, (512, 384))]
        yield "4000×3000", [*classify, large]
    elif job == "book":
        yield from ((label, [*_COMMAND, "book"]) for label in ("cold", "warm"))
    else:
        yield job, ["-c", {"thesis": _THESIS, "busy": _BUSY}[job]]


def _time_run(arguments: list[str], checkout: Path, variables: dict[str, str]) -> str:
    environment = os.environ | variables | {"PYTHONPATH": str(checkout)}
    start = time.perf_counter()
    output = subprocess.check_output([sys.executable, *arguments], cwd=checkout, env=environment)
    summary = output.decode().strip() if output.count(b"\n") == 1 else ""
    return summary or f"{time.perf_counter() - start:.1f} s"


def main() -> None:
    """Print one line per run and checkout."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--baseline", type=Path, metavar="DIR")
    options = parser.parse_args()
    checkouts = [Path(__file__).parents[1], *filter(None, [options.baseline])]
    for job in options.jobs:
        with tempfile.TemporaryDirectory() as directory:
            for number, (label, arguments) in enumerate(_iter_runs(job, Path(directory))):
                for index, checkout in enumerate(checkouts):
                    cache = f"{directory}/cache-{index}-{0 if job == 'book' else number}"
                    variables = {"SCENECAT_CACHE": cache}
                    if job in ("first-call", "book"):
                        variables["NUMBA_CACHE_DIR"] = f"{cache}-numba"
                    result = _time_run(arguments, checkout.resolve(), variables)
                    print(f"{checkout.name}: {label}: {result}", flush=True)


if __name__ == "__main__":
    main()
