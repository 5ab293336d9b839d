"""Compiled loops for the χ² distance and the histogram intersection kernel.

Both Σ min(x, y) and Σ xy/(x + y) have a zero term wherever x is zero, so empty bins are skipped.
One bin of x is combined with the same bin of 32 rows of Y, whose sums stay in registers. Y is
traversed in panels that fit the processor's L1 cache.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from scenecat_lib._simd import add, allocate_aligned, divide, load16, minimum, multiply, store
from scenecat_lib.jit import jit

_TILE_ROWS, _TILE_COLUMNS = 1024, 512
_PANEL_BINS, _PANEL_COLUMNS = 128, 32
_CHUNK_BINS = 16 * _PANEL_BINS  # summed in float32 before the sum is added in float64

# Bounding reciprocals and their inverses by this value keeps a product of four within float32.
_RECIPROCAL_BOUND = np.float32(2.0**30)
_LEFT, _RIGHT = np.int64(0), np.int64(16)  # as Python integers, each would be compiled separately
_ZEROS = np.zeros(16, np.float32)


@jit(allocates=False, error_model="numpy")
def _invert(values: np.ndarray, count: int, unit: np.float32) -> None:
    """Replace the first `count` values, rounded up to 16, with their scaled reciprocals."""
    zeros = load16(_ZEROS, 0)
    for offset in range(0, count, 16):
        ratios = divide(add(zeros, unit), add(load16(values, offset), zeros))  # −0 + 0 is +0
        bounded = minimum(ratios, _RECIPROCAL_BOUND * _RECIPROCAL_BOUND)
        store(values, offset, multiply(bounded, np.float32(1) / _RECIPROCAL_BOUND))


@jit(allocates=False, error_model="numpy", fastmath={"contract"})
def _sum_four_terms(
    panel: np.ndarray, lane: int, offsets: np.ndarray, x: np.ndarray, k: np.uint64, unit: Any
) -> Any:
    """Combine the elements k to k + 3 of `x` with 16 rows of the panel."""
    k1, k2, k3 = k + np.uint64(1), k + np.uint64(2), k + np.uint64(3)
    a, b = load16(panel, lane + offsets[k]), load16(panel, lane + offsets[k1])
    c, d = load16(panel, lane + offsets[k2]), load16(panel, lane + offsets[k3])
    if unit is None:
        first = add(minimum(a, x[k]), minimum(b, x[k1]))
        return add(first, add(minimum(c, x[k2]), minimum(d, x[k3])))
    # xy/(x + y) = 1/(1/x + 1/y), and four such fractions share one division.
    a, b, c, d = add(a, x[k]), add(b, x[k1]), add(c, x[k2]), add(d, x[k3])
    ab = multiply(a, b)
    abc = multiply(ab, c)
    return divide(add(multiply(add(multiply(add(a, b), c), ab), d), abc), multiply(abc, d))


@jit(allocates=False, error_model="numpy")
def _add_overlaps(
    X: np.ndarray,
    Y: np.ndarray,
    bins: tuple[int, int],
    unit: np.float32 | None,
    diagonal: int,
    panel: np.ndarray,
    offsets: np.ndarray,
    values: np.ndarray,
    ends: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the overlap of ``X[i]`` and ``Y[j]`` over `bins` to ``sums[j // 32, i, j % 32]``.

    For one panel of bins, `values` lists the nonzero values of all rows of X, `offsets` their
    positions in `panel`, and ``ends[i]`` the index at which those of row i end.
    """
    for start in range(bins[0], bins[1], _PANEL_BINS):
        bin_count, end = min(_PANEL_BINS, bins[1] - start), np.uint64(0)
        for i in range(len(X)):
            for k in range(bin_count):
                value = X[i, np.uint64(start + k)]
                offsets[end], values[end] = k * _PANEL_COLUMNS, value
                end += np.uint64(value > 0)
            while end & np.uint64(3):  # empty bins complete the last group of four
                offsets[end], values[end] = 0, 0
                end += np.uint64(1)
            ends[i] = end
        if unit is not None:
            _invert(values, np.int64(end), unit)

        for strip in range(len(sums)):
            first = strip * _PANEL_COLUMNS
            for j in range(_PANEL_COLUMNS):
                y = Y[min(first + j, len(Y) - 1)]
                for k in range(bin_count):
                    panel[k, j] = y[np.uint64(start + k)]
            if unit is not None:
                _invert(panel, bin_count * _PANEL_COLUMNS, unit)
            index = np.uint64(0)
            for i in range(min(len(X), first + _PANEL_COLUMNS - diagonal)):
                left = right = load16(_ZEROS, 0)
                while index < ends[i]:
                    left = add(left, _sum_four_terms(panel, _LEFT, offsets, values, index, unit))
                    right = add(right, _sum_four_terms(panel, _RIGHT, offsets, values, index, unit))
                    index += np.uint64(4)
                offset = (strip * len(X) + i) * _PANEL_COLUMNS
                store(sums, offset, add(left, load16(sums, offset)))
                store(sums, offset + 16, add(right, load16(sums, offset + 16)))


def _sum_overlaps(
    X: np.ndarray, Y: np.ndarray, unit: np.float32 | None, diagonal: int
) -> np.ndarray:
    """Return Σ min(x, y), or with a `unit` a multiple of Σ xy/(x + y), for j ≥ i + `diagonal`."""
    sums = allocate_aligned((-(-len(Y) // _PANEL_COLUMNS), len(X), _PANEL_COLUMNS), np.float32)
    total, capacity = np.zeros(sums.shape), len(X) * _PANEL_BINS + 16
    panel = allocate_aligned((_PANEL_BINS, _PANEL_COLUMNS), np.float32)
    offsets, values = np.empty(capacity, np.uint16), np.zeros(capacity, np.float32)
    ends = np.empty(len(X), np.uint64)
    for start in range(0, X.shape[1], _CHUNK_BINS):
        sums[:] = 0
        bins = start, min(start + _CHUNK_BINS, X.shape[1])
        _add_overlaps(X, Y, bins, unit, diagonal, panel, offsets, values, ends, sums)
        total += sums
    return total.swapaxes(0, 1).reshape(len(X), -1)[:, : len(Y)]


@jit(allocates=False, error_model="numpy", fastmath={"reassoc"})
def _compute_chi2_directly(X: np.ndarray, Y: np.ndarray, mask: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(X)):
        for j in range(len(Y)):
            if mask[i, j]:
                distance = 0.0
                for k in range(X.shape[1]):
                    x, y = np.float64(X[i, k]), np.float64(Y[j, k])
                    distance += (x - y) ** 2 / (x + y + 1e-300)
                out[i, j] = distance


def _fill_by_tiles(
    compute_tile: Callable[[slice, slice, int], np.ndarray], n: int, m: int | None
) -> np.ndarray:
    """Fill an n × m matrix in threads. If `m` is None, it is symmetric and half is computed."""
    import joblib  # slow to import, and `chi2_distances` must load quickly

    out = np.empty((n, m or n), np.float32)

    def fill_tile(corner: tuple[int, int]) -> None:
        top, left = corner
        rows = slice(top, min(top + _TILE_ROWS, n if m else left + _TILE_COLUMNS))
        columns = slice(left, left + _TILE_COLUMNS)
        out[rows, columns] = compute_tile(rows, columns, -_TILE_ROWS if m else top - left)

    corners = [
        (top, left)
        for left in range(0, m or n, _TILE_COLUMNS)
        for top in range(0, n if m else min(n, left + _TILE_COLUMNS), _TILE_ROWS)
    ]
    with ThreadPoolExecutor(min(joblib.cpu_count(), len(corners))) as pool:
        list(pool.map(fill_tile, corners))
    if not m:
        for i in range(1, n):
            out[i, :i] = out[:i, i]
    return out


def compute_intersections(X: np.ndarray, Y: np.ndarray) -> np.ndarray:
    """Compute Σ min(x, y) between the rows of two validated float32 matrices."""

    def compute_tile(rows: slice, columns: slice, diagonal: int) -> np.ndarray:
        return _sum_overlaps(X[rows], Y[columns], None, diagonal)

    return _fill_by_tiles(compute_tile, len(X), None if Y is X else len(Y))


def compute_chi2_sums(X: np.ndarray, Y: np.ndarray, max_value: float) -> np.ndarray:
    """Compute Σ (x − y)²/(x + y) = Σx + Σy − 4 Σ xy/(x + y) for validated float32 matrices."""
    unit = 2.0 ** (np.frexp(max_value)[1] - 1.0)  # a power of two, which adds no rounding
    mass_x = X.sum(axis=1, dtype=np.float64)
    mass_y = mass_x if Y is X else Y.sum(axis=1, dtype=np.float64)

    def compute_tile(rows: slice, columns: slice, diagonal: int) -> np.ndarray:
        mass = mass_x[rows, None] + mass_y[columns]
        overlaps = _sum_overlaps(X[rows], Y[columns], np.float32(unit), diagonal)
        distances = mass - 4 * unit / float(_RECIPROCAL_BOUND) * overlaps
        # The subtraction cancels for rows that are nearly equal, and the limit on reciprocals
        # affects rows far smaller than max_value. Those pairs are summed term by term.
        is_inexact = distances < mass / 64 + X.shape[1] * unit * 2.0**-34
        is_inexact = np.triu(is_inexact, diagonal + 1)
        if is_inexact.any():
            _compute_chi2_directly(X[rows], Y[columns], is_inexact, distances)
        return np.triu(distances, diagonal + 1)  # a row's distance to itself is exactly 0

    return _fill_by_tiles(compute_tile, len(X), None if Y is X else len(Y))
