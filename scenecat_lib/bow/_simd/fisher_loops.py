"""The compiled loop of a mixture: score all Gaussians, then accumulate the significant ones."""

from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from scenecat_lib._simd import (
    add,
    load,
    load16,
    mask_positive,
    maximum,
    multiply,
    store,
)
from scenecat_lib.jit import jit

PANEL_SIZE = 16  # Gaussians scored together: with six descriptors, they fill the registers
BLOCK_SIZE = 24  # descriptors whose powers and scores fit the L1 cache
_LOG_MIN_RATIO = np.float32(np.log(1e-5))  # relative to the largest responsibility


@jit(fastmath=True)
def _multiply_add(total: Any, row: Any, x: float) -> Any:
    return add(total, multiply(row, x))


@jit(fastmath=True)
def _compute_scores(powers: np.ndarray, panels: np.ndarray, scores: np.ndarray) -> None:
    """Multiply the powers (x, x², 1) by the coefficients, one panel at a time."""
    term_count, gaussian_count = panels.shape[1], scores.shape[1]
    for p in range(len(panels)):
        first, last = p * term_count * PANEL_SIZE, ((p + 1) * term_count - 1) * PANEL_SIZE
        for i in range(0, BLOCK_SIZE, 6):
            a = b = c = d = e = f = load16(panels, last)
            for j in range(term_count - 1):
                row = load16(panels, first + j * PANEL_SIZE)
                a, b = _multiply_add(a, row, powers[i, j]), _multiply_add(b, row, powers[i + 1, j])
                c, d = (
                    _multiply_add(c, row, powers[i + 2, j]),
                    _multiply_add(d, row, powers[i + 3, j]),
                )
                e, f = (
                    _multiply_add(e, row, powers[i + 4, j]),
                    _multiply_add(f, row, powers[i + 5, j]),
                )
            for n, total in enumerate((a, b, c, d, e, f)):
                store(scores, (i + n) * gaussian_count + p * PANEL_SIZE, total)


@jit(fastmath=True, error_model="numpy")
def accumulate_statistics(
    descriptors: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    panels: np.ndarray,
    powers: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each descriptor's (x, x², 1) to the rows of `sums`, in proportion to exp(score).

    `powers` is a scratch buffer for one block of descriptors, as wide as `sums`.
    """
    (gaussian_count, width), d = sums.shape, len(origin)
    scores, lanes = np.empty((BLOCK_SIZE, gaussian_count), np.float32), np.empty(8, np.float32)
    indices, likelihoods = np.empty(gaussian_count, np.int64), np.empty(gaussian_count, np.float32)
    for start in range(0, len(descriptors), BLOCK_SIZE):
        size = min(BLOCK_SIZE, len(descriptors) - start)
        for i in range(size):
            for j in range(d):
                powers[i, j] = (descriptors[start + i, j] - origin[j]) * scale[j]
            squares = powers[i, d:]
            for j in range(d):
                squares[j] = powers[i, j] * powers[i, j]
            squares[d] = 1
        _compute_scores(powers, panels, scores)
        for i in range(size):
            lane_maxima = load(scores, i * gaussian_count)
            for k in range(8, gaussian_count, 8):
                lane_maxima = maximum(lane_maxima, load(scores, i * gaussian_count + k))
            store(lanes, 0, lane_maxima)
            max_score = lanes[0]
            for k in range(1, 8):
                max_score = max(max_score, lanes[k])
            # The relative term keeps the threshold below a very large max_score in float32.
            threshold = max_score + _LOG_MIN_RATIO - np.float32(1e-6) * abs(max_score)
            index_count, total = 0, np.float32(0)
            for first in range(0, gaussian_count, 64):
                mask = 0
                for k in range(first, min(first + 64, gaussian_count), 8):
                    mask |= mask_positive(
                        add(load(scores, i * gaussian_count + k), -threshold)
                    ) << (k - first)
                while mask:
                    indices[index_count] = first + trailing_zeros(mask)
                    index_count, mask = index_count + 1, mask & (mask - 1)
            for n in range(index_count):
                likelihoods[n] = np.exp(scores[i, indices[n]] - max_score)
                total += likelihoods[n]
            for n in range(index_count):
                responsibility, offset = likelihoods[n] / total, indices[n] * width
                for j in range(0, width, 8):
                    term = multiply(load(powers, i * width + j), responsibility)
                    store(sums, offset + j, add(load(sums, offset + j), term))
