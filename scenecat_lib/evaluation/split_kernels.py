"""The candidate kernel matrices of some joined features, on one split."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.classifiers.histograms import chi2_distances
from scenecat_lib.classifiers.kernels import (
    convert_to_exponential_kernel,
    convert_to_squared_distances,
)
from scenecat_lib.classifiers.scalers import SCALERS, DecimalScaler, ZScoreScaler
from scenecat_lib.validation import check_choice


class Feature(NamedTuple):
    """A feature matrix of shape (n_images, n_features), and whether its rows are histograms."""

    values: np.ndarray
    is_histogram: bool


class KernelOptions(NamedTuple):
    """How features become a kernel.

    Attributes:
        kernel: ``"linear"``, ``"rbf"``, or ``"exponential"``, which offers several distances and
            widths for validation to select from.
        scale_by: Whether a scaler learns one rule per ``"feature"`` or per ``"dimension"``.
        centered: Whether the training mean is subtracted after scaling.
        scaler: Key of `SCALERS`, or None for no scaling. ``"default"`` is decimal scaling, except
            that the exponential kernel then measures a distance for each feature separately.
    """

    kernel: str
    scale_by: str
    centered: bool = False
    scaler: str | None = "default"


class KernelBuilder:
    """Computes kernel matrices, doing once what does not depend on the split.

    Args:
        features: The features to join (thesis eq. 5.1).
        options: The kernel and the scaling.
    """

    def __init__(self, features: Sequence[Feature], options: KernelOptions) -> None:
        check_choice("kernel", options.kernel, ("linear", "rbf", "exponential"))
        self.features, self.options = features, options
        self._sums_products = options == KernelOptions("linear", "feature")
        self._averages_distances = (options.kernel, options.scaler) == ("exponential", "default")
        with limit_blas_threads():
            self._matrices = [self._precompute(*feature) for feature in features]

    def compute(self, train: np.ndarray) -> list[np.ndarray]:
        """Compute the candidate kernels, learning scales and widths from the training images.

        Args:
            train: Indices of the training images.

        Returns:
            Matrices of shape (n_images, n_train): one, or several for the exponential kernel.
        """
        if self._sums_products:
            # Joining features adds their inner products, and x / 10ⁿ divides those by 10²ⁿ.
            scaled_products = (
                products.take(train, axis=1) / DecimalScaler().fit(maxima[train]).scale_[0] ** 2
                for products, maxima in self._matrices
            )
            return [reduce(np.add, scaled_products)]
        if self._averages_distances:
            distances = [
                _select_distances(feature, matrices, train)
                for feature, matrices in zip(self.features, self._matrices)
            ]
            kernels = [_compute_exponential_kernel(each, train) for each in zip(*distances)]
        else:
            joined = self._join_and_scale(train)
            if self.options.kernel == "linear":
                return [_compute_products(joined, train)]
            kernels = [_compute_exponential_kernel([_compute_distances(joined, train)], train)]
        if self.options.kernel == "rbf":
            return kernels
        return [candidate for kernel in kernels for candidate in (kernel, kernel**2)]

    def _precompute(self, values: np.ndarray, is_histogram: bool) -> list[np.ndarray]:
        if self._sums_products:
            return [values @ values.T, np.abs(values).max(axis=1, keepdims=True)]
        if not self._averages_distances:
            return []
        if is_histogram:
            hellinger = _compute_distances(np.sqrt(values), np.arange(len(values)))
            return [chi2_distances(values), hellinger]
        # For signed values, the first candidate loses information, and validation rejects it.
        return [np.log(np.maximum(values, 0) + 1e-8), values]

    def _join_and_scale(self, train: np.ndarray) -> np.ndarray:
        joined = np.hstack([feature.values for feature in self.features])
        if (name := self.options.scaler) is not None:
            widths = [feature.values.shape[1] for feature in self.features]
            per = widths if self.options.scale_by == "feature" else "dimension"
            scaler = SCALERS["decimal" if name == "default" else name](per)
            joined = scaler.fit(joined[train]).transform(joined).astype(np.float32)
        return joined - joined[train].mean(axis=0) if self.options.centered else joined


def _select_distances(
    feature: Feature, matrices: list[np.ndarray], train: np.ndarray
) -> list[np.ndarray]:
    """Return a feature's two candidate distances to the training images.

    For a histogram, these are χ² and the squared Hellinger distance. For any other feature, they
    are the squared distances of z-scored logarithms and of z-scores.
    """
    if feature.is_histogram:
        return [distances.take(train, axis=1) for distances in matrices]
    scaled = (ZScoreScaler().fit(values[train]).transform(values) for values in matrices)
    return [_compute_distances(values, train) for values in scaled]


def _compute_distances(values: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Compute squared Euclidean distances from every row to the rows `train`."""
    # An origin within the data changes no distance, and preserves float32 precision.
    shifted = np.subtract(values, values[train[0]], dtype=np.float32)
    norms = np.einsum("ij,ij->i", shifted, shifted)
    return convert_to_squared_distances(_compute_products(shifted, train), norms, norms[train])


def _compute_products(values: np.ndarray, train: np.ndarray) -> np.ndarray:
    """Compute ``values @ values[train].T``. BLAS needs half the time for its symmetric part."""
    products = np.empty((len(values), len(train)), values.dtype)
    train_values, is_other = values[train], np.bincount(train, minlength=len(values)) == 0
    products[train] = train_values @ train_values.T
    products[is_other] = values[is_other] @ train_values.T
    return products


def _compute_exponential_kernel(distances: Sequence[np.ndarray], train: np.ndarray) -> np.ndarray:
    """Compute exp(−mean of D/A), where A is D's mean over training pairs, diagonal included."""
    terms = (D * (1 / len(distances) / (D.mean(axis=1)[train].mean() or 1)) for D in distances)
    return convert_to_exponential_kernel(reduce(np.add, terms))
