"""Find a near word for each pair of descriptors, without comparing it with all words.

The words are clustered, as in an inverted file index. A pair is compared with the centroids, then
with the words of the nearest clusters, both in the words' first principal components. The nearest
few of those words are then compared with it in all dimensions.
"""

import numpy as np

from scenecat_lib._simd import LANES, copy_aligned
from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.bow._simd.inverted_file_loops import QUERY_FACTOR, search_clusters
from scenecat_lib.bow.nearest import WordSearch, pack_words

_MIN_COMPONENTS = 24
# A cluster is searched if its half squared distance exceeds the smallest by at most this multiple
# of the clusters' variance. For a word, it is a multiple of the variance that the PCA discards.
_CLUSTER_MARGIN, _WORD_MARGIN = 0.35, 0.25
_MAX_QUANTIZED_NORM = 126
_UNUSED_CLUSTER_PENALTY = 2**14


class InvertedFileSearch:
    """An index for approximate nearest-word queries.

    Args:
        exact: The exact index of the same words.
    """

    def __init__(self, exact: WordSearch) -> None:
        self._exact, self._scale = exact, exact.scale / 2  # a pair's distance must fit in uint16
        word_count, _, length = exact.centers.shape
        halves = exact.centers.reshape(-1, length).astype(np.float64)
        component_count = max(_MIN_COMPONENTS, length // 20 * 2)
        with limit_blas_threads():
            basis = np.linalg.eigh(halves.T @ halves)[1][:, ::-1][:, :component_count]
            reduced = self._scale * exact.centers @ basis
            clusters = _find_balanced_clusters(reduced.reshape(word_count, -1))
        self._basis = np.ascontiguousarray(basis, np.float32)
        # The compiled loop reads the centroids in multiples of 2 × LANES.
        cluster_count = len(clusters)
        clusters = np.resize(clusters, (-(-cluster_count // (2 * LANES)) * 2 * LANES, LANES))
        self._word_indices = clusters.ravel().astype(np.int32)

        # A nearby descriptor shares about half of what the PCA discards from a word.
        discarded = np.square(self._scale * exact.centers).sum(2) - np.square(reduced).sum(2)
        penalties = np.rint(discarded.clip(0) / 4)[clusters]
        members = reduced[clusters]
        centroid_penalties = penalties.mean(axis=1)
        centroid_penalties[cluster_count:] += _UNUSED_CLUSTER_PENALTY
        self._centroids = _pack_with_penalties(members.mean(axis=1), centroid_penalties)
        weights, bias = _pack_with_penalties(np.concatenate(members), np.concatenate(penalties))
        weights = weights.reshape(2, len(clusters), -1).swapaxes(0, 1)
        self._members = copy_aligned(weights), bias[0] + bias[1]
        variances = members.var(axis=1).sum(axis=(1, 2)).mean(), discarded.sum(axis=1).mean()
        margins = np.multiply(variances, (_CLUSTER_MARGIN, _WORD_MARGIN)) + np.sqrt(variances[0])
        self._margins = int(margins[0]), int(margins[1])

        words = np.rint(exact.scale * exact.centers[self._word_indices]).astype(np.int8)
        words = np.pad(words.reshape(len(words), -1), [(0, 0), (0, -2 * length % LANES)])
        self._words = copy_aligned(words)
        self._half_norms = QUERY_FACTOR // 2 * np.square(words, dtype=np.int64).sum(axis=1)

    def find_near(self, descriptors: np.ndarray, offsets: list[int]) -> np.ndarray:
        """Find a near word to each pair ``[descriptors[i], descriptors[i + offsets[j]]]``.

        Args:
            descriptors: Array of shape (n_descriptors, length).
            offsets: Non-negative index offsets from a first half to its second half.

        Returns:
            Word indices, of shape (len(offsets), n_descriptors); −1 where a pair is out of range.
        """
        descriptors = np.require(descriptors, np.float32, ["C", "W"])
        # The exact search validates these cases, and accepts values that overflow 8 bits.
        if not (
            descriptors.shape[1:] == self._basis.shape[:1]
            and min(offsets) >= 0
            and np.vecdot(descriptors, descriptors).max(initial=0) ** 0.5 * self._scale
            <= _MAX_QUANTIZED_NORM
        ):
            return self._exact.find_nearest(descriptors, descriptors, offsets)
        shifts = np.minimum(offsets, len(descriptors), dtype=np.int64)
        scales = np.float32(QUERY_FACTOR * self._exact.scale), np.float32(self._scale)
        positions = np.full((len(offsets), len(descriptors)), -1, np.int32)
        tables = self._margins, self._centroids, self._members, self._words, self._half_norms
        search_clusters(descriptors, descriptors @ self._basis, shifts, scales, *tables, positions)
        return np.append(self._word_indices, np.int32(-1))[positions]


def _pack_with_penalties(words: np.ndarray, penalties: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the result of `pack_words`, with a penalty added to each half's distance."""
    weights, bias = pack_words(np.rint(words).astype(np.int64))
    return copy_aligned(weights), copy_aligned(bias + penalties.T.astype(np.uint16))


def _find_balanced_clusters(points: np.ndarray) -> np.ndarray:
    """Run k-means with clusters of equal size, and return indices of shape (clusters, LANES)."""
    indices = np.arange(-(-len(points) // LANES) * LANES) % len(points)
    points, cluster_count = points[indices], len(indices) // LANES
    centroids, prices = points[::LANES], np.zeros(cluster_count)
    step = points.var(axis=0).sum() / (100 * LANES)
    for _ in range(8):
        costs = np.square(centroids).sum(axis=1) / 2 - points @ centroids.T
        for _ in range(30):  # raise the price of each cluster that is too large
            sizes = np.bincount((costs + prices).argmin(axis=1), minlength=cluster_count)
            prices += step * (sizes - LANES)
        costs += prices
        # Points choose among the clusters that are not full, the most decided point first.
        clusters, sizes = np.empty((cluster_count, LANES), np.intp), np.zeros(cluster_count, int)
        regrets = np.ptp(np.sort(costs, axis=1)[:, :2], axis=1)
        for point in np.argsort(-regrets, kind="stable"):
            cluster = np.where(sizes < LANES, costs[point], np.inf).argmin()
            clusters[cluster, sizes[cluster]] = point
            sizes[cluster] += 1
        centroids = points[clusters].mean(axis=1)
    return indices[clusters]
