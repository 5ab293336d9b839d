"""What a fitted recipe needs to score a feature matrix. A linear kernel needs no training data."""

from typing import Any, NamedTuple

import numpy as np

from scenecat_lib.classifiers.histograms import chi2_distances, intersection_kernel
from scenecat_lib.classifiers.kernel_sum import KernelSum
from scenecat_lib.classifiers.kernels import (
    KernelMatrix,
    convert_to_exponential_kernel,
    convert_to_squared_distances,
)
from scenecat_lib.recipes.calibration import Calibration
from scenecat_lib.recipes.machines import Machines


class KernelTerm(NamedTuple):
    """The contribution of one feature and its kernel to each output.

    Attributes:
        kernel: A kernel name of `KernelSum`.
        factor: Multiplier of the kernel.
        gamma: γ of the kernels exp(−γ D). The others ignore it.
        origin: Vector that is subtracted from the features, of shape (width,).
        basis: Training samples minus `origin`, of shape (n_basis, width); None if linear.
        coefficients: Array of shape (n_basis, n_outputs), or (width, n_outputs) if linear.
    """

    kernel: str
    factor: float
    gamma: float
    origin: np.ndarray
    basis: Any
    coefficients: np.ndarray

    def evaluate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute this term for each sample x.

        Args:
            X: This feature's columns, of shape (n_samples, width).

        Returns:
            The outputs, of shape (n_samples, n_outputs), and k(x, x), of shape (n_samples,).
        """
        if self.kernel == "hellinger" and X.min() < 0:
            raise ValueError(f"the hellinger kernel needs features ≥ 0; got {X.min():.3g}")
        X = (np.sqrt(X) if self.kernel == "hellinger" else X) - self.origin
        norms, diagonal = np.einsum("ij,ij->i", X, X), np.ones(len(X))
        if self.kernel == "linear":
            values, diagonal = X, norms
        elif self.kernel == "intersection":
            values, diagonal = intersection_kernel(X, self.basis), X.sum(axis=1)
        elif self.kernel == "chi2":
            values = convert_to_exponential_kernel(chi2_distances(X, self.basis), self.gamma)
        else:
            basis_norms = np.einsum("ij,ij->i", self.basis, self.basis)
            distances = convert_to_squared_distances(X @ self.basis.T, norms, basis_norms)
            values = convert_to_exponential_kernel(distances, self.gamma)
        return self.factor * (values @ self.coefficients).astype(float), self.factor * diagonal


class Predictor(NamedTuple):
    """The classifiers of a recipe.

    The first n_classes outputs of the terms add up to the scores. If there is a threshold, the
    other n_classes add up to the inner products with the class centroids.

    Attributes:
        terms: One per feature, in the order of the columns.
        biases: Array of shape (n_classes,), added to the scores.
        calibration: Converts scores to probabilities.
        centroid_norms: Squared length of each centroid, or None for a recipe of scenecat 0.1.0.
        min_squared_norm: See `Centroids`.
        novelty_threshold: See `Centroids`. It is None if `centroid_norms` is.
    """

    terms: list[KernelTerm]
    biases: np.ndarray
    calibration: Calibration
    centroid_norms: np.ndarray | None = None
    min_squared_norm: float = 0.0
    novelty_threshold: float | None = None

    def evaluate(self, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Compute the scores and the novelty of each sample.

        Args:
            X: Feature matrix, of shape (n_samples, n_features).

        Returns:
            Scores of shape (n_samples, n_classes), and the squared distance to the nearest
            centroid divided by the threshold, of shape (n_samples,); NaN without a threshold.
        """
        blocks = np.split(X, np.cumsum([len(term.origin) for term in self.terms])[:-1], axis=1)
        results = [term.evaluate(block) for term, block in zip(self.terms, blocks)]
        outputs, diagonal = (np.sum(each, axis=0) for each in zip(*results))
        if not np.isfinite(outputs).all():
            raise ValueError("the features, or the scores of the model, contain NaN or infinity")
        scores, products = np.hsplit(outputs, [len(self.biases)])
        if self.centroid_norms is None:
            return scores + self.biases, np.full(len(X), np.nan)
        diagonal = np.maximum(diagonal, self.min_squared_norm)
        distances = diagonal + (self.centroid_norms - 2 * products).min(axis=1)
        return scores + self.biases, distances / self.novelty_threshold


def build_predictor(kernel: KernelSum, classifiers: Machines) -> Predictor:
    """Convert fitted classifiers, summing the training samples of each linear kernel in advance.

    Args:
        kernel: The fitted kernel.
        classifiers: The classifiers that were fitted on it.

    Returns:
        A predictor that gives the same scores, up to rounding.
    """
    weights, centroids = classifiers.weights, classifiers.centroids
    if centroids is not None:
        weights = np.hstack([weights, centroids.weights])
    terms = [_build_term(*each, weights) for each in zip(kernel.parts_, kernel.factors_)]
    novelty = () if centroids is None else centroids[1:]
    return Predictor(terms, classifiers.biases, classifiers.calibration, *novelty)


def _build_term(part: Any, factor: float, weights: np.ndarray) -> KernelTerm:
    if isinstance(part, KernelMatrix):
        origin = np.zeros_like(part.examples_[0])
        return KernelTerm(part.kernel, factor, part.gamma_, origin, part.examples_, weights)
    if part.kernel == "linear":
        coefficients = part.examples.T @ weights.astype(part.examples.dtype)
        return KernelTerm("linear", factor, 1.0, part.origin, None, coefficients)
    return KernelTerm(part.kernel, factor, 1 / part.spread, part.origin, part.examples, weights)
