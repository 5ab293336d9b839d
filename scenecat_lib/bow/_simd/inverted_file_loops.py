"""The compiled loops of `InvertedFileSearch`. Distances are halved and squared, as uint16."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from scenecat_lib._simd import (
    LANES,
    add,
    add_saturating,
    dot_integers,
    load,
    mask_less_equal,
    minimum,
    multiply_add_bytes,
    reduce_min,
    store,
)
from scenecat_lib.bow._simd.nearest_loops import GROUP_SIZE, fill_tables, quantize_group
from scenecat_lib.jit import jit

QUERY_FACTOR = 32  # for reranking, a descriptor is quantized this much more finely than a word


@jit(inline="always")
def _copy_row(matrix: np.ndarray, row: np.uint64, out: np.ndarray, start: int) -> None:
    for k in range(matrix.shape[1]):
        out[np.uint64(start + k)] = matrix[row, k]


@jit(inline="always")
def _select_near_minimum(
    distances: np.ndarray, size: int | np.int64, margin: int, out: np.ndarray
) -> np.int64:
    """List the indices below `size` within `margin` of the minimum, and return their count."""
    minima = load(distances, 0)
    for offset in range(LANES, size, LANES):
        minima = minimum(minima, load(distances, offset))
    limit, count = min(reduce_min(minima) + margin, 2**16 - 1), np.uint64(0)
    for offset in range(0, size, 2 * LANES):  # `size` is a multiple of this step
        mask = mask_less_equal(load(distances, offset), limit)
        mask |= mask_less_equal(load(distances, offset + LANES), limit) << LANES
        while mask:
            out[count] = offset + trailing_zeros(mask)
            count += np.uint64(1)
            mask &= mask - 1
    return np.int64(count)


@jit(inline="always")
def _scan_clusters(
    codes: np.ndarray,
    norm: np.uint16,
    clusters: np.ndarray,
    count: np.int64,
    weights: np.ndarray,
    bias: np.ndarray,
    out: np.ndarray,
) -> None:
    """Compute the distances from one pair to the words of `count` clusters, two at a time."""
    for n in range(count // 2):
        p, q = clusters[2 * n] * LANES, clusters[2 * n + 1] * LANES
        s, t = add(load(bias, p), norm), add(load(bias, q), norm)
        p, q = p * len(codes), q * len(codes)
        for j in range(len(codes)):
            s = add(s, multiply_add_bytes(load(weights, p + j * LANES), codes[j]))
            t = add(t, multiply_add_bytes(load(weights, q + j * LANES), codes[j]))
        store(out, 2 * n * LANES, s)
        store(out, (2 * n + 1) * LANES, t)


@jit(inline="always")
def _rerank(
    pair: np.ndarray,
    clusters: np.ndarray,
    shortlist: np.ndarray,
    count: np.int64,
    words: np.ndarray,
    half_norms: np.ndarray,
) -> int:
    """Return the nearest of `count` words, given as lanes of `clusters`, in all dimensions."""
    best, lanes = 2**62, np.uint64(LANES)
    for n in range(count):
        word = clusters[shortlist[n] // lanes] * LANES + np.int64(shortlist[n] % lanes)
        product = dot_integers(pair, words, word * len(pair), len(pair))
        best = min(best, (half_norms[np.uint64(word)] - product) * 2**32 + word)
    return best & (2**32 - 1)


@jit(fastmath=True, error_model="numpy")
def search_clusters(
    descriptors: np.ndarray,
    reduced: np.ndarray,
    offsets: np.ndarray,
    scales: tuple[float, float],
    margins: tuple[int, int],
    centroids: tuple[np.ndarray, np.ndarray],
    members: tuple[np.ndarray, np.ndarray],
    words: np.ndarray,
    half_norms: np.ndarray,
    out: np.ndarray,
) -> None:
    """Iterate over the descriptors in reverse, with the recent ones in ring buffers.

    `scales` are those of `descriptors` and of `reduced`, and `margins` those for clusters and for
    words. `centroids` and `members` each consist of weights and a bias.
    """
    (size, length), code_count = descriptors.shape, reduced.shape[1] // 2
    ring_size, width = (offsets.max() // GROUP_SIZE + 2) * GROUP_SIZE, centroids[1].shape[1]
    tables, norms = np.empty((2, ring_size, width), np.uint16), np.empty(ring_size, np.uint16)
    group_codes = np.empty((code_count, GROUP_SIZE), np.uint32)
    codes = np.empty((ring_size, code_count), np.uint32)
    queries = np.empty((ring_size, length), np.int16)
    pair, pair_codes = np.zeros(words.shape[1], np.int16), np.empty(2 * code_count, np.uint32)
    distances, clusters = np.empty(width * LANES, np.uint16), np.empty(width + 1, np.int64)
    shortlist = np.empty(len(distances), np.uint64)
    for start in range((size - 1) // GROUP_SIZE * GROUP_SIZE, -1, -GROUP_SIZE):
        slot, group = start % ring_size, range(min(GROUP_SIZE, size - start))
        quantize_group(reduced, start, scales[1], group_codes, norms[slot:])
        for half in range(2):
            weights, bias = centroids[0][half], centroids[1][half]
            fill_tables(group_codes, norms[slot:], weights, bias, tables[half, slot:])
        for i in group:
            a, index = np.uint64(slot + i), np.uint64(start + i)
            for k in range(length):
                queries[a, k] = np.int32(np.rint(descriptors[index, k] * scales[0]))
            for k in range(code_count):
                codes[a, k] = group_codes[k, i]
        for i in group:
            a = np.uint64(slot + i)
            _copy_row(queries, a, pair, 0)
            _copy_row(codes, a, pair_codes, 0)
            for j in range(len(offsets)):
                if start + i + offsets[j] >= size:
                    continue
                b = np.uint64((slot + i + offsets[j]) % ring_size)
                _copy_row(queries, b, pair, length)
                _copy_row(codes, b, pair_codes, code_count)
                for k in range(0, width, LANES):
                    second = load(tables, (ring_size + b) * width + k)
                    store(distances, k, add_saturating(load(tables, a * width + k), second))
                count = _select_near_minimum(distances, width, margins[0], clusters)
                clusters[count] = 0  # any cluster completes an odd count
                count += count & 1
                norm = np.uint16(norms[a] + norms[b])
                _scan_clusters(pair_codes, norm, clusters, count, members[0], members[1], distances)
                count = _select_near_minimum(distances, count * LANES, margins[1], shortlist)
                out[j, start + i] = _rerank(pair, clusters, shortlist, count, words, half_norms)
