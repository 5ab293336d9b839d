"""Time `best_classical` from files to predictions, against VLFeat and against ResNet-50."""

import functools
import importlib.util
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmarks.timing import Row
from benchmarks.vlfeat import vl_dsift, vl_fisher
from scenecat_lib import ImageFiles, as_gray
from scenecat_lib.datasets import load_scenes8
from scenecat_lib.features import gist
from scenecat_lib.recipes import Recipe, best_classical

_BATCH_COUNT, _BATCH_SIZE = 4, 16


def _encode_with_vlfeat(model: Recipe, files: ImageFiles) -> None:
    """VLFeat has no color statistics and no gist, so it uses ours. Its classifier is omitted."""
    sift, color, _ = model.features_.transformers
    for image in files:
        batches = []
        for patch, step in zip(sift.patches, sift.steps):
            centers, descriptors = vl_dsift(as_gray(image) / 255, patch, step)()
            roots = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-9))
            batches.append(np.hstack([roots @ sift.axes_, centers[:, ::-1] / len(image) - 0.5]))
        vl_fisher(sift._canonicalize_points(np.concatenate(batches)), sift.mixture_)
        vl_fisher(color._canonicalize_points(color._extract_points(image)), color.mixture_)
        gist(image)


def _load_resnet() -> Callable[[ImageFiles], Any]:
    import torch
    import transformers

    torch.set_num_threads(1)
    network = transformers.ResNetModel.from_pretrained("microsoft/resnet-50").eval()

    @torch.inference_mode()
    def extract_features(files: ImageFiles) -> Any:
        crops = np.float32([image[16:240, 16:240] for image in files]) / 255
        return network(torch.from_numpy(crops).permute(0, 3, 1, 2)).pooler_output

    return extract_features


def iter_rows() -> Iterator[Row]:
    """Time each pipeline on the same batches of files, which no cache has seen."""
    scenes = load_scenes8()
    order = np.random.default_rng(0).permutation(len(scenes))
    train, batches = order[:200], order[-_BATCH_COUNT * _BATCH_SIZE :].reshape(_BATCH_COUNT, -1)
    with tempfile.TemporaryDirectory() as directory:
        os.environ["SCENECAT_CACHE"] = directory
        model = best_classical().fit(scenes.images[train], scenes.labels[train])
        pipelines = {"": model.predict, "VLFeat": functools.partial(_encode_with_vlfeat, model)}
        if importlib.util.find_spec("transformers"):
            pipelines["ResNet-50 features, PyTorch"] = _load_resnet()
        times = dict.fromkeys(pipelines, np.inf)
        for batch in batches:
            for name, pipeline in pipelines.items():
                start = time.perf_counter()
                pipeline(scenes.images[batch])
                times[name] = min(times[name], 1000 * (time.perf_counter() - start) / _BATCH_SIZE)
    elapsed_ms = times.pop("")
    for name, peer_ms in times.items():
        yield Row("best_classical, file to prediction", "256×256 JPEG", elapsed_ms, name, peer_ms)
