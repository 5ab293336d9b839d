"""VLFeat's dense SIFT and encodings through ctypes. They need ``apt install libvlfeat-dev``."""

import ctypes
import ctypes.util
from collections.abc import Callable
from typing import Any

import numpy as np

LIBRARY = ctypes.util.find_library("vl")


class _Filter(ctypes.Structure):
    """The leading fields of ``VlDsiftFilter``, whose accessors are inline and so not exported."""

    _fields_ = (
        ("size_steps_bounds_geometry", ctypes.c_int * 13),
        ("flat_window", ctypes.c_int),
        ("window_size", ctypes.c_double),
        ("frame_count", ctypes.c_int),
        ("length", ctypes.c_int),
        ("frames", ctypes.POINTER(ctypes.c_double)),
        ("descriptors", ctypes.POINTER(ctypes.c_float)),
    )


def vl_dsift(gray: np.ndarray, patch: int, step: int) -> Callable[[], tuple[np.ndarray, ...]]:
    """Create a flat-window filter, which is never freed.

    Args:
        gray: Image of shape (rows, cols).
        patch: Side of a patch in pixels; a multiple of 4.
        step: Distance between patches in pixels.

    Returns:
        A function that computes the (x, y) centers and the descriptors. It excludes the setup,
        which favors VLFeat in a timing.
    """
    vl = ctypes.CDLL(LIBRARY)
    vl.vl_dsift_new_basic.restype = ctypes.POINTER(_Filter)
    image = np.ascontiguousarray(gray, np.float32)
    handle = vl.vl_dsift_new_basic(image.shape[1], image.shape[0], step, patch // 4)
    state = handle.contents
    state.flat_window = 1

    def run_filter() -> tuple[np.ndarray, ...]:
        vl.vl_dsift_process(handle, image.ctypes.data_as(ctypes.c_void_p))
        frames = np.ctypeslib.as_array(state.frames, (state.frame_count, 4))
        return frames[:, :2], np.ctypeslib.as_array(state.descriptors, (state.frame_count, 128))

    return run_filter


def vl_vlad(descriptors: np.ndarray, centers: np.ndarray) -> Callable[[], np.ndarray]:
    """Create a k-means quantizer, which is never freed.

    Args:
        descriptors: float32 array of shape (n_descriptors, n_features).
        centers: float32 array of shape (n_words, n_features).

    Returns:
        A function that assigns the descriptors to words on one thread, and computes VLAD with
        square roots and normalized components.
    """
    vl = ctypes.CDLL(LIBRARY)
    float_type, l2_distance, flags = 1, 1, 0b11
    count, word_count, length = map(ctypes.c_size_t, (len(descriptors), *centers.shape))
    vl.vl_set_num_threads(ctypes.c_size_t(1))
    vl.vl_kmeans_new.restype = ctypes.c_void_p
    quantizer = ctypes.c_void_p(vl.vl_kmeans_new(float_type, l2_distance))
    vl.vl_kmeans_set_centers(quantizer, centers.ctypes, length, word_count)

    def encode() -> np.ndarray:
        words, vector = np.empty(len(descriptors), np.uint32), np.empty(centers.size, np.float32)
        vl.vl_kmeans_quantize(quantizer, words.ctypes, None, descriptors.ctypes, count)
        assignments = np.zeros((len(descriptors), len(centers)), np.float32)
        assignments[np.arange(len(words)), words] = 1
        data = descriptors.ctypes, count, assignments.ctypes
        vl.vl_vlad_encode(
            vector.ctypes, float_type, centers.ctypes, length, word_count, *data, flags
        )
        return vector

    return encode


def vl_fisher(points: np.ndarray, mixture: Any) -> np.ndarray:
    """Compute the improved Fisher vector on one thread.

    Args:
        points: Array of shape (n_points, n_features).
        mixture: A fitted mixture with diagonal covariances.

    Returns:
        The terms of the means and the variances.
    """
    vl = ctypes.CDLL(LIBRARY)
    vl.vl_set_num_threads(ctypes.c_size_t(1))
    arrays = points, mixture.means_, mixture.covariances_, mixture.weights_
    points, means, variances, weights = (np.ascontiguousarray(a, np.float32) for a in arrays)
    count, gaussian_count, length = map(ctypes.c_size_t, (len(points), *means.shape))
    vector, float_type, flags = np.empty(2 * means.size, np.float32), 1, 0b11
    model = means.ctypes, length, gaussian_count, variances.ctypes, weights.ctypes
    vl.vl_fisher_encode(vector.ctypes, float_type, *model, points.ctypes, count, flags)
    return vector
