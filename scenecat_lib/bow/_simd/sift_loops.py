"""The compiled loops of `dense_sift`: orientation binning, spatial pooling, normalization.

Every first call waits for the compiler, so these loops neither allocate nor slice, which are slow
to compile. An unsigned index omits numba's negative-index check, so its loop vectorizes.
"""

import numpy as np
from numba import njit

from scenecat_lib._simd import add, keep_above, load, multiply, store
from scenecat_lib.jit import jit

_ZERO, _HALF, _ONE, _CLIP = np.float32([0, 0.5, 1, 0.2])
_MIN_NORM = np.float32(1e-6)  # a descriptor with a smaller norm is only rounding error
_MIN_DIVISOR = np.float32(1e-20)
# atan(r) / r on [0, 1] as a polynomial in r², in units of 45°. The error is below 2e-5.
_A0, _A1, _A2, _A3, _A4 = np.float32([1.273076, -0.420610, 0.229484, -0.108470, 0.026536])
_ONE_HOT = np.eye(8, dtype=np.float32)[np.arange(10) % 8]
_BIN_COSINES, _BIN_SINES = np.float32([f(np.arange(8) * np.pi / 4) for f in (np.cos, np.sin)])
_MIN_COSINE = np.float32(0.1)  # the ninth power of a smaller one is negligible, or a slow denormal


# Subroutines are inlined. A separate function is optimized again inside its cached caller, and
# would round differently on the first run and on later ones.
@njit(inline="always")
def _compute_votes(
    channel: np.ndarray, y: int, period: float, scratch: np.ndarray, votes: np.ndarray
) -> None:
    """Split each gradient magnitude of row `y` between the two nearest of 8 orientation bins."""
    rows, cols = channel.shape
    gx, upper_vote, lower_bin = scratch[0], scratch[1], scratch[2]
    up, row, down = channel[y - (y > 0)], channel[y], channel[y + (y < rows - 1)]
    for x in range(cols - 2):
        difference = row[np.uint64(x + 2)] - row[x]
        gx[np.uint64(x + 1)] = _HALF * (difference - period * np.rint(difference))
    for x, start in ((0, 0), (cols - 1, cols - 2)):
        difference = row[start + 1] - row[start]
        gx[x] = difference - period * np.rint(difference)
    row_scale = _HALF if 0 < y < rows - 1 else _ONE
    for x in range(cols):
        difference = down[x] - up[x]
        dx, dy = gx[x], row_scale * (difference - period * np.rint(difference))
        r = min(abs(dx), abs(dy)) / max(abs(dx), abs(dy), np.float32(1e-30))
        s = r * r
        angle = r * (_A0 + s * (_A1 + s * (_A2 + s * (_A3 + s * _A4))))
        angle = np.float32(2) - angle if abs(dy) > abs(dx) else angle
        angle = np.float32(4) - angle if dx < 0 else angle
        angle = np.float32(8) - angle if dy < 0 else angle
        magnitude = np.sqrt(dx * dx + dy * dy)
        lower_bin[x] = np.floor(angle)
        upper_vote[x] = magnitude * (angle - lower_bin[x])
        gx[x] = magnitude - upper_vote[x]
    for x in range(cols):
        offset = 8 * np.int64(lower_bin[x])
        lower, upper = (
            multiply(load(_ONE_HOT, offset), gx[x]),
            multiply(load(_ONE_HOT, offset + 8), upper_vote[x]),
        )
        store(votes, 8 * x, add(lower, upper))


@njit(inline="always")
def _compute_cosine_votes(gradients: np.ndarray, y: int, votes: np.ndarray) -> None:
    """Give each bin the gradient magnitude times max(0, cos⁹) of the angle between the two."""
    for x in range(len(votes)):
        dx, dy = gradients[0, y, x], gradients[1, y, x]
        magnitude = np.sqrt(dx * dx + dy * dy)
        scale = _ONE / max(magnitude, _MIN_DIVISOR)
        projection = add(multiply(load(_BIN_COSINES, 0), dx), multiply(load(_BIN_SINES, 0), dy))
        cosine = keep_above(multiply(projection, scale), _MIN_COSINE)
        cube = multiply(multiply(cosine, cosine), cosine)
        store(votes, 8 * x, multiply(multiply(multiply(cube, magnitude), cube), cube))


@jit(allocates=False, fastmath=True, error_model="numpy")
def pool_cells(
    channel: np.ndarray,
    gradients: np.ndarray | None,
    period: float,
    row_taps: np.ndarray,
    row_weights: np.ndarray,
    col_taps: np.ndarray,
    col_weights: np.ndarray,
    scratch: np.ndarray,
    votes: np.ndarray,
    ring_buffer: np.ndarray,
    cells: np.ndarray,
) -> None:
    """Set ``cells[i, j]`` to the weighted votes of rows ``row_taps[i]``, columns ``col_taps[j]``.

    Each pixel row is pooled horizontally once, into a ring buffer as tall as the vertical filter.
    `period` is 1 for hue and 0 for a channel that is not circular. `gradients`, of shape
    (2, rows, cols), replaces the channel's finite differences and selects Lazebnik's votes. The
    buffers `scratch`, `votes` and `ring_buffer` have the shapes (3, cols), (cols, 8) and
    (taps, cells.shape[1]).
    """
    (width, tap_count), last_row = col_taps.shape, -1
    for i in range(len(row_taps)):
        for y in range(max(last_row + 1, row_taps[i, 0]), row_taps[i, -1] + 1):
            if gradients is None:
                _compute_votes(channel, y, period, scratch, votes)
            else:
                _compute_cosine_votes(gradients, y, votes)
            pooled_row, last_row = ring_buffer[y % tap_count], y
            for j in range(width):
                total = multiply(load(votes, 8 * col_taps[j, 0]), col_weights[j, 0])
                for t in range(1, tap_count):
                    total = add(total, multiply(load(votes, 8 * col_taps[j, t]), col_weights[j, t]))
                store(pooled_row, 8 * j, total)
        out = cells[i]
        for t in range(tap_count):
            pooled_row, weight = ring_buffer[row_taps[i, t] % tap_count], row_weights[i, t]
            for k in range(0, 8 * width, 8):
                term = multiply(load(pooled_row, k), weight)
                store(out, k, add(term, load(out, k)) if t else term)


@jit(allocates=False, fastmath=True, error_model="numpy")
def normalize_rows(
    descriptors: np.ndarray, min_norm: float, root: bool | None, scratch: np.ndarray
) -> None:
    """L2-normalize each row, clip at 0.2 and renormalize; with `root`, as in RootSIFT.

    A row whose norm is below `min_norm` stays as it is. `root` is True or None, so that only one
    branch is compiled. `scratch` has the shape (2, batch size). Each step runs on an entire batch,
    which hides the latency of the square roots and divisions.
    """
    (count, size), clip, scale = descriptors.shape, scratch[0], scratch[1]
    for start in range(0, count, len(clip)):
        batch = range(min(len(clip), count - start))
        for i in batch:
            row, total = descriptors[start + i], _ZERO
            for k in range(size):
                total += row[k] * row[k]
            clip[i] = total
        for i in batch:
            total = clip[i]
            threshold = _CLIP * np.sqrt(total) if total > _MIN_NORM * _MIN_NORM else _ZERO
            clip[i] = threshold if total >= min_norm * min_norm else -_ONE
        for i in batch:
            row, total, threshold = descriptors[start + i], _ZERO, clip[i]
            for k in range(size):
                value = min(row[k], threshold)
                total += value * value if root is None else value
            scale[i] = total
        for i in batch:
            scale[i] = _ONE / max(np.sqrt(scale[i]) if root is None else scale[i], _MIN_DIVISOR)
        for i in batch:
            row, threshold, factor = descriptors[start + i], clip[i], scale[i]
            for k in range(size if threshold >= 0 else 0):
                value = min(row[k], threshold) * factor
                row[k] = value if root is None else np.sqrt(value)


@jit(allocates=False, fastmath=True, error_model="numpy")
def gather_patches(
    cells: np.ndarray,
    row_cells: np.ndarray,
    col_cells: np.ndarray,
    window: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill ``out[i, j]`` with the 4×4 cells of each channel, weighted by `window`.

    `row_cells[i]` contains a patch's cell row indices, and `col_cells[i, j]` its column indices.
    """
    channels, height, width = cells.shape
    offset = 0
    for i in range(out.shape[0]):
        columns = col_cells[i if len(col_cells) > 1 else 0]
        for j in range(out.shape[1]):
            for c in range(channels):
                for y in range(4):
                    row = (c * height + row_cells[i, y]) * width
                    for x in range(4):
                        cell = load(cells, row + 8 * columns[j, x])
                        store(out, offset, multiply(cell, window[c, y, x]))
                        offset += 8
