"""A Gaussian mixture with diagonal covariances, and the Fisher vector of descriptors under it."""

from typing import Any, Self

import numpy as np
import sklearn  # loads a submodule on first use
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from scenecat_lib._simd import allocate_aligned
from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.bow._simd.fisher_loops import BLOCK_SIZE, PANEL_SIZE, accumulate_statistics
from scenecat_lib.validation import check_integer

_CHUNK_SIZE = 16_384  # descriptors summed in float32 before the sum is added in float64
_MIN_COUNT = 1e-3  # a component with less total responsibility keeps its mean and variance

#: Σ γ of shape (K,), and Σ γ x and Σ γ x² of shape (K, d), where γ is a responsibility.
Statistics = tuple[np.ndarray, ...]


class Mixture(BaseEstimator):
    """Fit a Gaussian mixture with diagonal covariances by expectation-maximization (EM).

    It is scikit-learn's ``GaussianMixture(covariance_type="diag")`` with a faster E-step and a
    fixed number of iterations. Explained in ``6_going_further/1_how_far``.

    Args:
        gaussians: Number K of components.
        iterations: Number of EM iterations.
        floor: Lower bound on each variance, as a fraction of the variance of the data.
        random_state: Seed of the initialization.

    Attributes:
        weights_: Mixing weights, of shape (K,).
        means_: Means, of shape (K, n_features).
        covariances_: Variances, of shape (K, n_features).

    Examples:
        >>> mixture = Mixture(2).fit([[0.0], [2], [9], [11]])
        >>> sorted(mixture.means_.round(3).ravel().tolist()), mixture.covariances_.round(3).tolist()
        ([1.0, 10.0], [[1.0], [1.0]])
    """

    def __init__(
        self, gaussians: int = 256, iterations: int = 20, floor: float = 0.01, random_state: Any = 0
    ) -> None:
        self.gaussians = gaussians
        self.iterations = iterations
        self.floor = floor
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Estimate the weights, means and variances.

        Args:
            X: Descriptors, of shape (n_samples, n_features).
            y: Ignored.

        Returns:
            The fitted mixture.
        """
        X = validate_data(self, X, dtype=np.float32)
        if check_integer("gaussians", self.gaussians, 1) > len(X):
            raise ValueError(
                f"gaussians={self.gaussians} needs at least as many descriptors; "
                f"got n_samples={len(X)}"
            )
        with limit_blas_threads():
            self._run_em(X, int(self.gaussians))
        return self

    def _run_em(self, X: np.ndarray, gaussian_count: int) -> None:
        rng = check_random_state(self.random_state)
        variance = X.var(axis=0, dtype=np.float64)
        variance = np.maximum(variance, 1e-4 * variance.mean() or 1)  # a column may be constant
        sample = X[rng.permutation(len(X))[: 1000 + 8 * gaussian_count]].astype(np.float64)
        means, _ = sklearn.cluster.kmeans_plusplus(
            sample, gaussian_count, random_state=rng, n_local_trials=1
        )
        # Equal weights and small, equal variances make the first iteration one of k-means.
        self.weights_, self.means_ = np.full(gaussian_count, 1 / gaussian_count), means
        self.covariances_ = np.full(means.shape, variance.mean() / 100)
        for iteration in range(self.iterations):
            # Early iterations need only approximate means, so they use a quarter of the data.
            stride = 4 if iteration < 0.7 * self.iterations and len(X) > 100 * gaussian_count else 1
            batch = X[iteration % stride :: stride]
            counts, sums, square_sums = SufficientStatistics(self).compute(batch)
            active = counts > _MIN_COUNT
            means[active] = sums[active] / counts[active, None]
            mean_squares = square_sums[active] / counts[active, None]
            self.covariances_[active] = mean_squares - means[active] ** 2
            self.covariances_ = np.maximum(self.covariances_, self.floor * variance)
            counts = np.maximum(counts, _MIN_COUNT)
            self.weights_ = counts / counts.sum()


def fisher_vector(
    descriptors: ArrayLike, gmm: Any, improved: bool = False, alpha: float = 0.5
) -> np.ndarray:
    """Compute the Fisher vector of a set of descriptors.

    Let γ be a component's responsibility for the descriptor x, w its weight, and z = (x − μ) / σ.
    The vector contains the means over all descriptors of::

        (γ − w) / √w,    γ z / √w,    γ (1 − z²) / √(2w)

    in the order and with the signs of ``skimage.feature.fisher_vector``. A responsibility below
    1e-5 of a descriptor's largest is treated as 0. Explained in ``6_going_further/1_how_far``.

    Args:
        descriptors: Array of shape (n_descriptors, d).
        gmm: A fitted `Mixture` or ``GaussianMixture(covariance_type="diag")`` with K components.
        improved: Whether to apply signed power normalization and then L2 normalization.
        alpha: Exponent of the power normalization.

    Returns:
        Array of shape (K + 2 K d,).

    Examples:
        >>> fisher_vector([[2.0]], Mixture(1).fit([[-1.0], [1.0]])).round(2).tolist()
        [0.0, 2.0, -2.12]
    """
    X = np.asarray(descriptors, np.float32)
    if X.size == 0:
        raise ValueError(f"descriptors must not be empty; got shape {X.shape}")
    if not np.isfinite([X.min(), X.max()]).all():
        raise ValueError("descriptors contains NaN or infinity")
    statistics = SufficientStatistics(gmm).compute(X)
    if not abs(statistics[0].sum() - len(X)) < 0.5 + 1e-3 * len(X):
        raise ValueError("descriptors contains rows so far from gmm that float32 overflows")
    vector = np.concatenate(compute_gradients(gmm, statistics), axis=None)
    if improved:
        vector = np.copysign(np.abs(vector) ** alpha, vector)
        vector /= np.linalg.norm(vector) or 1
    return vector


def compute_gradients(gmm: Any, statistics: Statistics) -> tuple[np.ndarray, ...]:
    """Compute the three terms of `fisher_vector` from sufficient statistics.

    Args:
        gmm: A fitted mixture with K diagonal components in d dimensions.
        statistics: Result of `SufficientStatistics.compute`.

    Returns:
        The terms for the weights (K, 1), the means (K, d) and the variances (K, d).
    """
    weights, means, variances = gmm.weights_[:, None], gmm.means_, gmm.covariances_
    counts, sums, square_sums = statistics
    counts, total = counts[:, None], counts.sum() or 1
    scale = 1 / (total * np.sqrt(weights))
    centered_sums = sums - counts * means
    centered_square_sums = square_sums - (sums + centered_sums) * means
    return (
        (counts - total * weights) * scale,
        centered_sums / np.sqrt(variances) * scale,
        (counts - centered_square_sums / variances) * (scale / np.sqrt(2)),
    )


class SufficientStatistics:
    """The E-step: sums descriptors per component, weighted by responsibility.

    The log density of a Gaussian is linear in (x, x², 1), so one matrix product scores all
    components. Only the few with a non-negligible responsibility are then accumulated.

    Args:
        gmm: A fitted mixture with diagonal covariances.
    """

    def __init__(self, gmm: Any) -> None:
        if (
            not hasattr(gmm, "means_")
            or getattr(gmm, "covariance_type", "diag") != "diag"
            or gmm.covariances_.shape != gmm.means_.shape
        ):
            raise ValueError("gmm must be a fitted mixture with diagonal covariances")
        weights, means, variances = gmm.weights_, gmm.means_.astype(float), gmm.covariances_
        # Standardizing the coordinates avoids cancellation in float32.
        self.origin = (weights @ means).astype(np.float32)
        self.scale = np.sqrt(weights @ variances).astype(np.float32)
        means, variances = (means - self.origin) / self.scale, variances / np.square(self.scale)
        constant = np.log(weights) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
        self.gaussian_count, term_count = len(weights), 2 * means.shape[1] + 1
        panel_count = -(-len(weights) // PANEL_SIZE)
        terms = np.zeros((panel_count * PANEL_SIZE, term_count))
        terms[:, -1] = -1e30  # the components that pad the last panel get no responsibility
        terms[: len(weights)] = np.column_stack([means / variances, -0.5 / variances, constant])
        self.panels = allocate_aligned((panel_count, term_count, PANEL_SIZE), np.float32)
        self.panels[:] = terms.reshape(-1, PANEL_SIZE, term_count).transpose(0, 2, 1)

    def compute(self, descriptors: np.ndarray) -> Statistics:
        """Compute Σ γ, Σ γ x and Σ γ x², where γ is a component's responsibility for x.

        Args:
            descriptors: Array of shape (n_descriptors, d).

        Returns:
            The three sums, of shapes (K,), (K, d) and (K, d).
        """
        X, d = np.require(descriptors, np.float32, ["C", "W"]), len(self.origin)
        if X.shape[1:] != (d,):  # the compiled loop does not check bounds
            raise ValueError(f"descriptors must have shape (n_descriptors, {d}); got {X.shape}")
        width = 2 * d // 8 * 8 + 8
        powers = allocate_aligned((BLOCK_SIZE, width), np.float32)
        partial_sums = allocate_aligned((len(self.panels) * PANEL_SIZE, width), np.float32)
        powers[:], totals = 0, np.zeros((self.gaussian_count, width))
        for start in range(0, len(X), _CHUNK_SIZE):
            partial_sums[:], chunk = 0, X[start : start + _CHUNK_SIZE]
            accumulate_statistics(
                chunk, self.origin, 1 / self.scale, self.panels, powers, partial_sums
            )
            totals += partial_sums[: self.gaussian_count]
        origin, scale = self.origin.astype(float), self.scale.astype(float)
        counts = totals[:, 2 * d, None]
        sums = totals[:, :d] * scale + counts * origin
        square_sums = totals[:, d : 2 * d] * scale**2 + (2 * sums - counts * origin) * origin
        return counts[:, 0], sums, square_sums
