"""Score the paper's method on VOC 2007: from pyramid histograms to average precisions."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import precision_recall_curve

from scenecat_lib.classifiers.histograms import chi2_distances
from scenecat_lib.classifiers.kernels import (
    compute_off_diagonal_mean,
    convert_to_exponential_kernel,
)
from scenecat_lib.classifiers.svm import MultiLabelSVM
from scenecat_lib.datasets.dataset import Dataset
from scenecat_lib.evaluation.metrics import (
    bootstrap_average_precision,
    voc_average_precision,
)

RECALLS = np.arange(0, 101, 5)  # percent; where the precision-recall curves are recorded


def normalize_pyramids(pyramids: np.ndarray, power: float, stripes: bool) -> np.ndarray:
    """Apply two refinements that the paper does not have to pyramids of three levels, in place.

    Args:
        pyramids: Pyramid histograms of shape (n_images, 21 × words).
        power: Exponent of each bin. Below 1, it discounts a word that occurs in bursts.
        stripes: Whether each row of the 4×4 cells is merged into its first cell.

    Returns:
        `pyramids`, in which each level again sums to 1.
    """
    cells = pyramids.reshape(len(pyramids), 21, -1)
    if stripes:
        for row in np.split(cells[:, 5:], 4, axis=1):
            row[:, 0], row[:, 1:] = row.sum(axis=1), 0
    for level in np.split(cells, [1, 5], axis=1):
        level **= power
        level /= level.sum(axis=(1, 2), keepdims=True)
    return pyramids


def compute_level_distances(train: np.ndarray, test: np.ndarray | None, levels: int) -> np.ndarray:
    """Compute χ² distances separately for each level of spatial pyramids.

    Args:
        train: Pyramid histograms of shape (n_train, n_bins).
        test: Pyramid histograms of shape (n_test, n_bins), or None.
        levels: Number of pyramid levels.

    Returns:
        Array of shape (levels, n_train + n_test, n_train). Its sum over levels is the distance
        between pyramids, and level 0 is the distance between plain histograms.
    """
    bounds = np.cumsum([0, *4 ** np.arange(levels)])
    bounds = bounds * train.shape[1] // bounds[-1]
    count = len(train)
    distances = np.empty((levels, count + (0 if test is None else len(test)), count), np.float32)
    for level, bins in zip(distances, map(slice, bounds, bounds[1:])):
        level[:count] = chi2_distances(train[:, bins])
        if test is not None:
            level[count:] = chi2_distances(test[:, bins], train[:, bins])
    return distances


def average_distances(
    distance_arrays: Iterable[np.ndarray], weights: Sequence[float] | None = None
) -> np.ndarray:
    """Average the distances under several codebooks, whatever their scales.

    Args:
        distance_arrays: Results of `compute_level_distances`, of one shape. They are overwritten.
        weights: Weight of each codebook. None weights them equally.

    Returns:
        Their mean, after each is scaled to the first one's mean distance between training images.
    """
    total, *others = distance_arrays
    train_count = total.shape[2]
    reference_mean = total[:, :train_count].mean(dtype=np.float64)
    first_weight, *other_weights = weights or [1] * (1 + len(others))
    total *= first_weight
    for distances, weight in zip(others, other_weights, strict=True):
        distances *= weight * reference_mean / distances[:, :train_count].mean(dtype=np.float64)
        total += distances
    total /= first_weight + sum(other_weights)
    return total


def compute_kernels(
    distances: np.ndarray, weights: Sequence[float], gamma: float = 1.0
) -> list[np.ndarray]:
    """Compute exp(−γ D/A), where A is the mean of D between different training images.

    Args:
        distances: Result of `compute_level_distances`.
        weights: Weight of each level in D.
        gamma: The factor γ.

    Returns:
        The kernel matrices of shapes (n_train, n_train) and (n_test, n_train).
    """
    total = np.tensordot(np.array(weights, np.float32), distances, 1)
    count = total.shape[1]
    total /= compute_off_diagonal_mean(total[:count])
    return np.split(convert_to_exponential_kernel(total, gamma), [count])


def compute_svm_scores(
    distances: np.ndarray,
    weights: Sequence[float],
    labels: np.ndarray,
    costs: Sequence[float],
    gamma: float = 1.0,
) -> Iterator[np.ndarray]:
    """Train one binary SVM per class, and score the test images.

    Args:
        distances: Result of `compute_level_distances`.
        weights: Weight of each level in the distance.
        labels: Training labels of shape (n_train, n_classes), with values 1, 0 and −1.
        costs: Values of C.
        gamma: The factor γ of `compute_kernels`.

    Yields:
        Decision values of shape (n_test, n_classes), for each C.
    """
    train_kernel, test_kernel = compute_kernels(distances, weights, gamma)
    for C in costs:
        # Posterior probabilities would give the same ranking as the decision values.
        svm = MultiLabelSVM(C=C, kernel="precomputed", probability=False)
        yield svm.fit(train_kernel, labels).decision_function(test_kernel)


def tabulate_precisions(test: Dataset, scores: np.ndarray) -> tuple[pd.DataFrame, np.ndarray]:
    """Compute the average precision of each class, and their mean, in percent.

    Args:
        test: The test set.
        scores: Decision values of shape (n_test, n_classes).

    Returns:
        A table, and the mAP of each bootstrap resample. The table also has the bootstrap standard
        deviation, its 95% interval, and the interpolated precision at each of `RECALLS`.
    """
    values = 100 * np.asarray(voc_average_precision(test.labels, scores))
    resampled = 100 * bootstrap_average_precision(test.labels, scores)
    resampled = np.column_stack([resampled, np.nanmean(resampled, axis=1)])
    low, high = np.nanpercentile(resampled, [2.5, 97.5], axis=0)
    table = pd.DataFrame({"class": [*test.class_names, "mean"], "AP": [*values, values.mean()]})
    table = table.assign(sd=np.nanstd(resampled, axis=0, ddof=1), low=low, high=high)
    curves = np.array([_interpolate_precision(*pair) for pair in zip(test.labels.T, scores.T)])
    table[[f"at {recall}" for recall in RECALLS]] = np.vstack([curves, curves.mean(0)]).round(1)
    return table.round(2), resampled[:, -1].round(2)


def _interpolate_precision(labels: np.ndarray, scores: np.ndarray) -> list[float]:
    precision, recall, _ = precision_recall_curve(labels[labels != 0], scores[labels != 0])
    # The last point, precision 1 at recall 0, is a convention and belongs to no threshold.
    return [100 * precision[:-1][100 * recall[:-1] >= minimum - 1e-9].max() for minimum in RECALLS]
