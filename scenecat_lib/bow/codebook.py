"""A visual vocabulary: k-means over descriptors, or over pairs of neighboring descriptors."""

from typing import Any, Self

import numpy as np
import scipy.sparse
import sklearn  # loads a submodule on first use
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.bow.encodings import DIRECTIONS, neighbors
from scenecat_lib.bow.inverted_file import InvertedFileSearch
from scenecat_lib.bow.nearest import WordSearch, compute_quantization_scale
from scenecat_lib.bow.projection import fit_channel_axes, project_channels
from scenecat_lib.validation import check_integer


class Codebook(BaseEstimator):
    """Learn visual words by k-means, and assign each descriptor x the word argminₖ ‖x − cₖ‖².

    Explained in ``5_color_pairwise_bow/2_pairs_and_pyramids``.

    Args:
        words: Number of clusters.
        paired: Whether each row is two concatenated descriptors (the local pairwise codebook).
        components: Number of principal components kept per channel of a descriptor; None disables
            PCA.
        iterations: Maximum number of iterations of Lloyd's algorithm.
        random_state: Seed of the initialization.
        channels: Number of equally long color channels in a descriptor. None means 3 for the 384
            values of color SIFT, and otherwise 1. The channels are decorrelated, and each then gets
            its own PCA: a single PCA spends its components on what the channels have in common,
            and so discards the color.

    Attributes:
        centers_: The words cₖ, of shape (words, n_features), in the space of the rows given to
            `fit`. They are quantized to about 1/250 of the data's range for the 8-bit search. A
            row's word is the nearest of these, with or without `components`.

    Examples:
        >>> points = np.array([[0.0, 0], [0, 2], [9, 0], [9, 2]])
        >>> codebook = Codebook(words=2).fit(points)
        >>> (codebook.centers_[codebook.predict([[8, 8]])].round()).tolist()
        [[9.0, 1.0]]
    """

    channels: int | None = 1  # for codebooks that were pickled without this parameter

    def __init__(
        self,
        words: int = 3200,
        paired: bool = False,
        components: int | None = 32,
        iterations: int = 15,
        random_state: Any = 0,
        *,
        channels: int | None = None,
    ) -> None:
        self.words = words
        self.paired = paired
        self.components = components
        self.iterations = iterations
        self.random_state = random_state
        self.channels = channels

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        """Cluster descriptors.

        Args:
            X: Descriptors or pairs, of shape (n_samples, n_features).
            y: Ignored.

        Returns:
            The fitted codebook.
        """
        X = validate_data(self, X, dtype=np.float32)
        if check_integer("words", self.words, 1) > len(X):
            raise ValueError(
                f"words={self.words} needs at least as many descriptors; got n_samples={len(X)}. "
                "Use more images or fewer words"
            )
        if self.paired and X.shape[1] % 2:
            raise ValueError(f"paired=True needs an even number of features; got {X.shape[1]}")
        descriptors = X.reshape(-1, X.shape[1] // (1 + self.paired))
        self.mean_ = descriptors.mean(axis=0, dtype=np.float64).astype(np.float32)
        with limit_blas_threads():
            self.axes_ = fit_channel_axes(descriptors, self._channel_count, self.components)
            self.search_ = self._run_kmeans(self._project_halves(X))
            centers = self.search_.centers.reshape(self.words * (1 + self.paired), -1)
            if self.axes_ is not None:
                centers = centers[:, : self.axes_.shape[1]] @ self.axes_.T
        self.centers_ = (centers[:, : len(self.mean_)] + self.mean_).reshape(self.words, -1)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        """Find the nearest word to each row.

        Args:
            X: Descriptors or pairs, of shape (n_samples, n_features).

        Returns:
            Word indices, of shape (n_samples,).
        """
        check_is_fitted(self)
        first, second = self._project_halves(validate_data(self, X, dtype=np.float32, reset=False))
        return self.search_.find_nearest(first, second, [0])[0]

    def assign_pairs(self, descriptor_grid: np.ndarray, gap: int = 1) -> list[np.ndarray]:
        """Find the nearest word to each descriptor concatenated with each of its neighbors.

        Args:
            descriptor_grid: Array of shape (rows, cols, descriptor size).
            gap: Distance between the members of a pair, in grid points.

        Returns:
            Four arrays of word indices. With ``gap=1`` they are for the neighbor to the right
            (rows, cols − 1), below (rows − 1, cols), below right and below left (both
            (rows − 1, cols − 1)). In the last, ``[i, j]`` pairs ``[i, j + 1]`` with ``[i + 1, j]``.
        """
        check_is_fitted(self)
        if not self.paired:
            raise ValueError("assign_pairs needs paired=True; use predict for single descriptors")
        grid = np.asarray(descriptor_grid, np.float32)
        _check_grid_shape("descriptor_grid", grid, len(self.mean_))
        return self.assign_projected(self.project(grid), gap)

    def project(self, descriptors: np.ndarray) -> np.ndarray:
        """Center descriptors and project them on the principal axes.

        Args:
            descriptors: Array of shape (..., descriptor size).

        Returns:
            Array of shape (..., projected size), zero-padded to the size that the search needs.
        """
        check_is_fitted(self)
        if descriptors.shape[-1:] != self.mean_.shape:
            raise ValueError(
                f"descriptors must have shape (..., {len(self.mean_)}); got {descriptors.shape}"
            )
        flat = descriptors.reshape(-1, len(self.mean_))
        if self.axes_ is None:
            flat = flat - self.mean_
        else:
            flat = project_channels(flat, self.axes_, self._channel_count)
            flat -= self.mean_ @ self.axes_
        if padding := -flat.shape[1] % (2 if self.paired else 4):  # two halves of even length
            flat = np.pad(flat, [(0, 0), (0, padding)])
        return flat.reshape(*descriptors.shape[:-1], flat.shape[1])

    def assign_projected(
        self, grid: np.ndarray, gap: int = 1, *, index: InvertedFileSearch | None = None
    ) -> list[np.ndarray]:
        """Find the nearest words for a grid of projected descriptors.

        Args:
            grid: Result of `project`, of shape (rows, cols, projected size).
            gap: Distance between the members of a pair, in grid points.
            index: If `paired`, an approximate search over these words to use instead.

        Returns:
            If `paired`, the four arrays of `assign_pairs`; otherwise one, of shape (rows, cols).
        """
        check_is_fitted(self)
        gap = check_integer("gap", gap, 1)
        _check_grid_shape("grid", grid, self.search_.centers.shape[2] * (1 if self.paired else 2))
        if not np.isfinite(grid).all():
            raise ValueError("the descriptors contain NaN or infinity")
        rows, cols, size = grid.shape
        flat = grid.reshape(rows * cols, size)
        if not self.paired:
            return [self.search_.find_nearest(*np.hsplit(flat, 2), [0]).reshape(rows, cols)]
        # A neighbor has a constant offset in the flat array. Pairs that wrap a row are sliced off.
        offsets = [gap * (y * cols + x) for y, x in DIRECTIONS]
        if index is None:
            words = self.search_.find_nearest(flat, flat, offsets)
        else:
            words = index.find_near(flat, offsets)
        return [neighbors(w.reshape(rows, cols), gap)[j][0] for j, w in enumerate(words)]

    @property
    def _channel_count(self) -> int:
        return (3 if len(self.mean_) == 384 else 1) if self.channels is None else self.channels

    def _project_halves(self, X: np.ndarray) -> np.ndarray:
        projected = self.project(X.reshape(-1, len(self.mean_)))
        return np.ascontiguousarray(projected.reshape(len(X), 2, -1).transpose(1, 0, 2))

    def _run_kmeans(self, halves: np.ndarray) -> WordSearch:
        _, sample_count, length = halves.shape
        rng = check_random_state(self.random_state)
        scale = compute_quantization_scale(halves.reshape(-1, length))
        # k-means++ is slow for thousands of words, so it runs on a subset of rows and columns.
        indices = rng.permutation(sample_count)[: 2000 + 3 * self.words]
        subset = np.hstack(list(halves[:, indices, :: length // 32 | 1])).astype(np.float64)
        _, initial = sklearn.cluster.kmeans_plusplus(
            subset, self.words, random_state=rng, n_local_trials=2
        )
        search = WordSearch(halves[:, indices[initial]].transpose(1, 0, 2), scale)
        previous_labels = np.full(sample_count, -1)
        for _ in range(self.iterations):
            labels = search.find_nearest(halves[0], halves[1], [0])[0]
            if np.array_equal(labels, previous_labels):
                break
            sizes, previous_labels = np.bincount(labels, minlength=self.words), labels
            weights = (1 / sizes[labels]).astype(np.float32)
            averaging_matrix = scipy.sparse.csr_array(
                (weights, (labels, np.arange(sample_count))), (self.words, sample_count)
            )
            centers = np.stack([averaging_matrix @ half for half in halves], axis=1)
            replacements = rng.randint(sample_count, size=np.sum(sizes == 0))  # for empty clusters
            centers[sizes == 0] = halves[:, replacements].transpose(1, 0, 2)
            search = WordSearch(centers, scale)
        return search


def _check_grid_shape(name: str, grid: np.ndarray, size: int) -> None:
    if grid.shape[2:] != (size,):
        raise ValueError(f"{name} must have shape (rows, cols, {size}); got {grid.shape}")
