"""Kernels: measures of similarity between feature vectors."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from scenecat_lib.classifiers._inputs import validate_features
from scenecat_lib.classifiers.histograms import chi2_distances, intersection_kernel
from scenecat_lib.validation import check_choice

KERNELS = ("linear", "poly", "rbf", "chi2", "intersection", "precomputed")


def convert_to_squared_distances(
    products: np.ndarray, row_norms: np.ndarray, column_norms: np.ndarray
) -> np.ndarray:
    """Overwrite inner products with squared distances, ‖x − y‖² = ‖x‖² + ‖y‖² − 2 x·y.

    The subtraction loses precision for vectors far from the origin, so center them first.

    Args:
        products: x·y, a floating-point array of shape (n_rows, n_columns).
        row_norms: ‖x‖², shape (n_rows,).
        column_norms: ‖y‖², shape (n_columns,).

    Returns:
        The array `products`, with no negative entry.
    """
    products *= -2
    products += row_norms[:, None]
    products += column_norms
    return np.maximum(products, 0, out=products)


def compute_off_diagonal_mean(distances: np.ndarray) -> float:
    """Compute the mean distance between distinct samples, the A of exp(−D / A).

    ``distances.mean()`` includes the zero diagonal, and is smaller by the factor (n − 1) / n.

    Args:
        distances: Square matrix with a zero diagonal, shape (n_samples, n_samples).

    Returns:
        The mean of the entries off the diagonal, or 0 for a single sample.
    """
    return float(distances.sum(dtype=np.float64) / max(distances.size - len(distances), 1))


def convert_to_exponential_kernel(distances: np.ndarray, gamma: float = 1.0) -> np.ndarray:
    """Overwrite distances D with the kernel exp(−γ D).

    Args:
        distances: Floating-point array of any shape.
        gamma: γ. The usual choice is 1 / A, where A is the mean distance between training samples.

    Returns:
        The array `distances`.
    """
    distances *= -gamma
    return np.exp(distances, out=distances)


class KernelMatrix(TransformerMixin, BaseEstimator):
    """Transform feature vectors into their kernel values with the training samples.

    The result suits any classifier with ``kernel="precomputed"``, so several can share it.

    Explained in ``1_classifiers/5_svm``.

    Args:
        kernel: ``"linear"`` for x·x', ``"poly"`` for (γ x·x' + coef0)^degree, ``"rbf"`` for exp(−γ
            ‖x − x'‖²), ``"chi2"`` for exp(−γ D) with D the χ² distance, ``"intersection"`` for Σ
            min(x, x'), or ``"precomputed"`` if the input is already a kernel matrix.
        gamma: γ, positive. ``"scale"`` is 1 / (n_features · variance of X), as in scikit-learn. For
            ``"chi2"`` it is 1 / A, where A is the mean distance between distinct training samples
            (Abdedayem et al., 2018).
        degree: Degree of the polynomial kernel.
        coef0: Constant term of the polynomial kernel.

    Examples:
        >>> KernelMatrix("chi2").fit_transform([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0]])[0].round(4)
        array([1.    , 0.5488, 0.1653], dtype=float32)
    """

    def __init__(
        self, kernel: str = "rbf", gamma: float | str = "scale", degree: int = 3, coef0: float = 0.0
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Store the training samples and estimate γ from them.

        Args:
            X: Feature matrix, shape (n_samples, n_features).
            y: Ignored.

        Returns:
            The fitted transformer.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: ArrayLike, y: Any = None) -> np.ndarray:
        """Fit, and compute the kernel matrix of the training samples.

        Args:
            X: Feature matrix, shape (n_samples, n_features).
            y: Ignored.

        Returns:
            Kernel matrix, shape (n_samples, n_samples).
        """
        check_choice("kernel", self.kernel, KERNELS)
        if self.gamma != "scale" and (isinstance(self.gamma, str) or not 0 < self.gamma < np.inf):
            raise ValueError(f'gamma must be "scale" or a positive number; got {self.gamma!r}.')
        rows = validate_features(self, X, dtype=[np.float64, np.float32])
        if self.kernel == "precomputed":
            if rows.shape[0] != rows.shape[1]:
                raise ValueError(f"a precomputed kernel X must be square; got {rows.shape}")
            return rows
        self.examples_ = rows
        values = self._compare_with_training_set(rows)
        scale = 0.0
        if self.kernel == "chi2":
            scale = compute_off_diagonal_mean(values)
        elif self.kernel in ("rbf", "poly"):
            scale = rows.shape[1] * rows.var(dtype=np.float64)
        self.gamma_ = float(1 / (scale or 1) if self.gamma == "scale" else self.gamma)
        return self._apply_kernel_function(values)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Compute the kernel between new samples and the training samples.

        Args:
            X: Feature matrix, shape (n_samples, n_features).

        Returns:
            Kernel matrix, shape (n_samples, n_training_samples).
        """
        check_is_fitted(self)
        rows = validate_features(self, X, dtype=[np.float64, np.float32], reset=False)
        return (
            rows
            if self.kernel == "precomputed"
            else self._apply_kernel_function(self._compare_with_training_set(rows))
        )

    def _compare_with_training_set(self, X: np.ndarray) -> np.ndarray:
        """Return the distances or inner products between `X` and the training samples."""
        if self.kernel == "chi2":
            return chi2_distances(X, self.examples_)
        if self.kernel == "intersection":
            return intersection_kernel(X, self.examples_)
        # Centering changes no distance, and avoids cancellation.
        origin = self.examples_.mean(axis=0, dtype=np.float64) if self.kernel == "rbf" else None
        Y = np.asarray(self.examples_, np.float64) if origin is None else self.examples_ - origin
        X = Y if X is self.examples_ else X if origin is None else X - origin
        values = X @ Y.T
        if self.kernel == "rbf":
            norms = (np.einsum("ij,ij->i", rows, rows) for rows in (X, Y))
            return convert_to_squared_distances(values, *norms)
        return values

    def _apply_kernel_function(self, values: np.ndarray) -> np.ndarray:
        """Convert distances or inner products to kernel values, in place to save memory."""
        if self.kernel in ("rbf", "chi2"):
            return convert_to_exponential_kernel(values, self.gamma_)
        if self.kernel == "poly":
            values *= self.gamma_
            values += self.coef0
            values **= self.degree
        return values

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.positive_only = self.kernel in ("chi2", "intersection")
        tags.transformer_tags.preserves_dtype = [] if tags.input_tags.positive_only else ["float64"]
        return tags
