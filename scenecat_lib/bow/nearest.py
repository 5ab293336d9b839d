"""Find the nearest word to each pair of descriptors, without concatenating the two.

The squared distance from a pair [a, b] to a word [c, d] is ‖a − c‖² + ‖b − d‖². So two tables per
*descriptor*, its distances to the first and to the second halves of all words, serve every pair
that contains it.

The tables are computed from values quantized to 8 bits, four times as fast as from floats. That
eliminates all but one or two candidate words, which are then compared in float32.
"""

import numpy as np

from scenecat_lib._simd import LANES, allocate_aligned, copy_aligned
from scenecat_lib.bow._simd.nearest_loops import GROUP_SIZE, MAX_NORM, WORD_STRIDE, search_words


def compute_quantization_scale(vectors: np.ndarray) -> float:
    """Compute the largest factor at which the vectors, and any mean of them, fit in int8.

    Args:
        vectors: Array of shape (n_vectors, length), with an even length.

    Returns:
        The `scale` for `WordSearch`.
    """
    pair_sums = np.abs(vectors[:, 0::2]) + np.abs(vectors[:, 1::2])
    max_norm = np.sqrt(np.einsum("ij,ij->i", vectors, vectors).max())
    rounding_error = np.sqrt(vectors.shape[1]) / 2
    step = max(pair_sums.max() / 126, max_norm / max(MAX_NORM - rounding_error, 1))
    return 1 / float(step) if step > 0 else 1.0


def pack_words(quantized: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Arrange words in the layout that `fill_tables` reads.

    Args:
        quantized: Integers of shape (words, 2, length). The word count is a multiple of `LANES`.

    Returns:
        The weights and the bias, as uint16 arrays with one row for each half of a word.
    """
    # ½‖c‖², plus a term that cancels the offset of 128 that makes a descriptor unsigned.
    bias = ((quantized**2).sum(axis=2) + 1) // 2 + 128 * quantized.sum(axis=2)
    byte_pairs = np.ascontiguousarray(-quantized, np.int8).view(np.uint16)
    blocks = byte_pairs.reshape(-1, LANES, *byte_pairs.shape[1:])
    weights = blocks.transpose(2, 0, 3, 1).reshape(2, -1)
    return weights, np.ascontiguousarray(bias.T).astype(np.uint16)


class WordSearch:
    """An index for nearest-word queries.

    Args:
        centers: Array of shape (words, 2, length): both halves of each word. The length is even.
        scale: Result of `compute_quantization_scale`.

    Attributes:
        centers: The centers, rounded to integer multiples of ``1 / scale``.
    """

    def __init__(self, centers: np.ndarray, scale: float) -> None:
        quantized = np.rint(centers * scale).astype(np.int64)
        self.centers, self.scale = (quantized / scale).astype(np.float32), scale
        padded = quantized[np.arange(-(-len(centers) // WORD_STRIDE) * WORD_STRIDE) % len(centers)]
        self._weights, self._bias = pack_words(padded)

    def find_nearest(self, first: np.ndarray, second: np.ndarray, offsets: list[int]) -> np.ndarray:
        """Find the nearest word to each pair ``[first[i], second[i + offsets[j]]]``.

        Args:
            first: First halves, of shape (n_descriptors, length).
            second: Second halves, of the same shape.
            offsets: Non-negative index offsets from a first half to its second half.

        Returns:
            Word indices, of shape (len(offsets), n_descriptors); −1 where a pair is out of range.
        """
        first, second = (np.require(half, np.float32, ["C", "W"]) for half in (first, second))
        shape = (len(first), self.centers.shape[2])
        # The compiled loop does not check bounds.
        if not first.shape == second.shape == shape or min(offsets) < 0:
            raise ValueError(
                f"expected two halves of shape {shape} and offsets ≥ 0; "
                f"got {first.shape}, {second.shape} and {offsets}"
            )
        shifts = np.array([min(offset, len(first)) for offset in offsets], np.int64)
        words = np.full((len(offsets), len(first)), -1, np.int32)
        ring_size = (int(shifts.max()) // GROUP_SIZE + 2) * GROUP_SIZE
        tables = allocate_aligned((GROUP_SIZE + ring_size, self._bias.shape[1]), np.uint16)
        weights = copy_aligned(self._weights)
        arrays = (self.centers, weights, self._bias, tables[:GROUP_SIZE], tables[GROUP_SIZE:])
        search_words(first, second, shifts, np.float32(self.scale), *arrays, words)
        return words
