"""The descriptors that the specifications name, and their feature matrices."""

import functools
import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import joblib
import numpy as np
from joblib.externals.loky import get_reusable_executor

from scenecat_lib.cache import cached
from scenecat_lib.compression.standards import recompress
from scenecat_lib.features.color import color_histogram
from scenecat_lib.features.compass import sobel_direction_histogram
from scenecat_lib.features.edges import edge_direction_histogram
from scenecat_lib.features.spatial_envelope import gist, gist_energies
from scenecat_lib.features.texture import glcm_features
from scenecat_lib.features.wavelets import wavelet_energies
from scenecat_lib.images import Picture
from scenecat_lib.parallel import map_images
from scenecat_lib.validation import check_choice

Step = Callable[[np.ndarray], np.ndarray]
#: Each descriptor is a function of an image, or such a function and a conversion of its result.
Descriptors = dict[str, Step | tuple[Step, Step]]

CODECS = {"JPEG 2000": "jpeg2000", "JPEG": "jpeg"}
RATES = (0.5, 0.2, 0.1, 0.05, 0.01)  # of Table 5.4: file size over raw size


def oriented_glcm(image: Picture, block: int = 64) -> np.ndarray:
    """Compute GLCM measures that keep the direction of a texture, with 32 gray levels.

    For the distances 1 and 4, each measure gives its mean over the four directions, and each
    direction's ratio to that mean. Explained in ``4_experiments/4_local_or_global``.

    Args:
        image: Path or array.
        block: Side of a block, in pixels.

    Returns:
        Feature vector with 40 values per block.

    Examples:
        >>> oriented_glcm(np.zeros((128, 128))).shape
        (160,)
    """
    measures = [glcm_features(image, 32, block, distance=d, average=False) for d in (1, 4)]
    by_direction = np.reshape(measures, (-1, 4, 4)) + 1e-3  # a constant block has zero inertia
    mean = by_direction.mean(axis=1, keepdims=True)
    return np.concatenate([mean, by_direction / mean], axis=1).ravel()


def _count_colors(image: np.ndarray, block: int | None = None, **options: Any) -> np.ndarray:
    pixel_count = block**2 if block else image.shape[0] * image.shape[1]
    return pixel_count * color_histogram(image, block=block, **options)


def _count_edges(fractions: np.ndarray, bin_count: int = 72) -> np.ndarray:
    """Convert edge histograms of 32×32 blocks to pixel counts. Bin 73 counts the other pixels."""
    fractions = fractions.reshape(-1, 73)
    counts = 32**2 * fractions[:, :72] * (1 - fractions[:, 72:])
    return np.hstack([counts, 32**2 * fractions[:, 72:]])[:, :bin_count]


def _select_details(energies: np.ndarray, summed: bool = False) -> np.ndarray:
    details = energies[:-1]  # the last value is the approximation
    # Each level has a quarter of the coefficients of the one before.
    return details / 4 ** np.repeat(range(4), 3) if summed else details


def _compute_approximation_energies(image: np.ndarray) -> np.ndarray:
    return np.array([wavelet_energies(image, levels=levels)[-1] for levels in range(1, 5)])


def _compute_logarithms(energies: np.ndarray) -> np.ndarray:
    return np.log(energies + 1e-12)


_EDGES = partial(edge_direction_histogram, block=32)
# A group is computed in one pass, because decoding an image costs more than most descriptors.
_TEXTURES: Descriptors = {
    "GLCM, whole": glcm_features,
    "GLCM, 64": partial(glcm_features, block=64),
    "GLCM, 64, 8 levels": partial(glcm_features, levels=8, block=64),
    "GLCM, 64, 64 levels": partial(glcm_features, levels=64, block=64),
    "oriented GLCM, 64": oriented_glcm,
}
_LIVE_DESCRIPTORS: Descriptors = _TEXTURES | {
    "GLCM, 32": partial(glcm_features, block=32),
    "oriented GLCM, 32": partial(oriented_glcm, block=32),
    "color counts, 64 bins": _count_colors,
    "color counts, 32": partial(_count_colors, block=32),
    "color fractions, 512 bins": partial(color_histogram, bins=8),
    "edge counts, 32": (_EDGES, _count_edges),
    "edge fractions, 32": _EDGES,
    "db4 energies": wavelet_energies,
    "db4 details": (wavelet_energies, _select_details),
    "gist": gist,
    "gist energies": gist_energies,
    "log gist energies": (gist_energies, _compute_logarithms),
}
# Only the full sensitivity analysis needs these, so the book does not compute them.
_OTHER_DESCRIPTORS: Descriptors = {
    "GLCM, 32, 8 levels": partial(glcm_features, levels=8, block=32),
    "GLCM, 32, 64 levels": partial(glcm_features, levels=64, block=32),
    "color counts, 32, 8 bins": partial(_count_colors, block=32, bins=2),
    "color marginals, 32": partial(_count_colors, block=32, bins=16, joint=False),
    "color marginals": partial(color_histogram, bins=64, joint=False),
    "edge counts, 32, 73 bins": (_EDGES, partial(_count_edges, bin_count=73)),
    "edge counts, 32, threshold 4": (partial(_EDGES, threshold=4), _count_edges),
    "edge counts, 32, threshold 24": (partial(_EDGES, threshold=24), _count_edges),
    "edge fractions, 32, Sobel": partial(sobel_direction_histogram, block=32),
    "db2 energies": partial(wavelet_energies, wavelet="db2"),
    "db4 details, summed": (wavelet_energies, partial(_select_details, summed=True)),
    "db4 approximations": _compute_approximation_energies,
    "gist, 1×1": partial(gist, grid=1),
    "gist, 2×2": partial(gist, grid=2),
}


def is_histogram(descriptor: str) -> bool:
    """Tell whether the χ² distance applies to a descriptor.

    Args:
        descriptor: Its name.

    Returns:
        True for the color and edge histograms.
    """
    return descriptor.startswith(("color", "edge"))


def extract_group(images: Sequence, descriptor: str) -> dict[str, np.ndarray]:
    """Compute a descriptor, and the others that share its pass over the images.

    Args:
        images: Paths or arrays.
        descriptor: Its name.

    Returns:
        A float32 matrix of shape (n_images, n_features) for each descriptor of the group.
    """
    check_choice("descriptor", descriptor, _LIVE_DESCRIPTORS | _OTHER_DESCRIPTORS)
    group = _LIVE_DESCRIPTORS if descriptor in _LIVE_DESCRIPTORS else _OTHER_DESCRIPTORS
    rows = list(map_images(partial(_describe, group), images, label="the thesis's features"))
    return {name: np.array([row[name] for row in rows]) for name in group}


@cached
def extract_compressed_textures(images: Sequence) -> dict[tuple[str, float, str], np.ndarray]:
    """Compress the images with each codec at each rate, and describe their texture.

    Args:
        images: Paths or arrays.

    Returns:
        A matrix of shape (n_images, n_features) for each (codec, rate, descriptor). The descriptor
        ``"ratio"`` is the compression ratio that the codec reached.
    """
    # Pillow holds the GIL while it encodes JPEG 2000, so threads would not run in parallel.
    with joblib.parallel_config("loky", n_jobs=min(4, joblib.cpu_count())):
        rows = list(map_images(_describe_compressed, images, label="compressing"))
    get_reusable_executor(reuse=True).shutdown()  # idle workers would keep their memory
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def _describe(descriptors: Descriptors, image: np.ndarray) -> dict[str, np.ndarray]:
    apply_once = functools.cache(lambda function: function(image))
    vectors = {
        name: each[1](apply_once(each[0])) if isinstance(each, tuple) else apply_once(each)
        for name, each in descriptors.items()
    }
    return {name: vector.astype(np.float32).ravel() for name, vector in vectors.items()}


def _describe_compressed(image: np.ndarray) -> dict[tuple[str, float, str], np.ndarray]:
    vectors: dict[tuple[str, float, str], np.ndarray] = {}
    for codec, rate in itertools.product(CODECS, RATES):
        decoded, _, ratio = recompress(image, CODECS[codec], 1 / rate)
        named = _describe(_TEXTURES, decoded) | {"ratio": np.array([ratio], np.float32)}
        vectors |= {(codec, rate, name): vector for name, vector in named.items()}
    return vectors
