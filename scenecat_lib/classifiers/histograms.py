"""Compare histograms: the χ² distance and the intersection kernel."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from scenecat_lib.classifiers._histogram_loops import compute_chi2_sums, compute_intersections


def _validate_histograms(
    X: ArrayLike, Y: ArrayLike | None, metric_name: str
) -> tuple[Any, Any, float]:
    """Return both matrices as read-only float32 (one object if `Y` is None), and their maximum."""
    matrices, max_value = [], 0.0
    for histograms in [X] if Y is None or Y is X else [X, Y]:
        matrix = np.asarray(histograms)
        # scikit-learn's `check_array` would make this module four times as slow to import.
        if matrix.ndim != 2 or matrix.size == 0 or matrix.dtype.kind == "c":
            raise ValueError(
                f"{metric_name} needs a dense, real 2D array with one histogram per row; "
                f"got shape {matrix.shape} and dtype {matrix.dtype}"
            )
        with np.errstate(over="ignore"):
            matrix = matrix.astype(np.float32, copy=False).view()
        low, high = matrix.min(), matrix.max()
        if not np.isfinite([low, high]).all():
            raise ValueError(
                f"the input of {metric_name} contains NaN, infinity or float32 overflow"
            )
        if low < 0:
            raise ValueError(
                f"Negative values in data passed to {metric_name} (minimum {low:.3g}). It compares "
                "histograms, so its input cannot be negative: omit z-scoring and centering."
            )
        matrix.flags.writeable = False  # so that numba compiles for one type of array
        matrices.append(matrix)
        max_value = max(max_value, float(high))
    first, second = matrices[0], matrices[-1]
    if first.shape[1] != second.shape[1]:
        raise ValueError(f"X has {first.shape[1]} bins per row, but Y has {second.shape[1]}")
    return first, second, max_value


def chi2_distances(X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
    """Compute the χ² distance Σ (x − y)² / (x + y) from each row of `X` to each row of `Y`.

    A bin that is empty in both rows contributes 0. The result is accurate to about five digits. All
    cores are used, and their number does not affect the result.

    Explained in ``1_classifiers/5_svm``.

    Args:
        X: Non-negative histograms, shape (n_x, n_bins).
        Y: Non-negative histograms, shape (n_y, n_bins). None means `X`, at half the cost.

    Returns:
        Distances as float32, shape (n_x, n_y).

    Examples:
        >>> chi2_distances([[1, 0, 0]], [[0.5, 0.5, 0], [0, 1, 0]]).round(3)
        array([[0.667, 2.   ]], dtype=float32)
    """
    return compute_chi2_sums(*_validate_histograms(X, Y, "the χ² (chi2) distance"))


def intersection_kernel(X: ArrayLike, Y: ArrayLike | None = None) -> np.ndarray:
    """Compute the histogram intersection Σ min(x, y) of each row of `X` with each row of `Y`.

    Explained in ``1_classifiers/5_svm``.

    Args:
        X: Non-negative histograms, shape (n_x, n_bins).
        Y: Non-negative histograms, shape (n_y, n_bins). None means `X`, at half the cost.

    Returns:
        Kernel values as float32, shape (n_x, n_y).

    Examples:
        >>> intersection_kernel([[3, 1, 0], [1, 2, 2]])
        array([[4., 2.],
               [2., 5.]], dtype=float32)
    """
    return compute_intersections(*_validate_histograms(X, Y, "the intersection kernel")[:2])
