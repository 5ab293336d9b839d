"""The compiled loops of `WordSearch`."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from scenecat_lib._simd import (
    LANES,
    add,
    add_saturating,
    load,
    mask_less_equal,
    minimum,
    multiply_add_bytes,
    reduce_min,
    store,
)
from scenecat_lib.jit import jit

GROUP_SIZE = 5  # descriptors per pass over the words; more would not fit the registers
WORD_STRIDE = 2 * LANES
_MAX_DISTANCE = 2**16 - 1
MAX_NORM = 181  # two vectors of this norm are at most √(2 × _MAX_DISTANCE) apart


@jit(allocates=False, fastmath=True)
def quantize_group(
    vectors: np.ndarray, start: int, scale: float, codes: np.ndarray, norms: np.ndarray
) -> int:
    """Quantize a group of vectors to 8 bits. Bit i of the result is set if vector i overflows."""
    overflows = 0
    for i in range(GROUP_SIZE):
        index = min(start + i, len(vectors) - 1)
        norm, max_abs = np.float32(0), np.float32(0)
        for j in range(len(codes)):
            a, b = (
                np.rint(vectors[index, 2 * j] * scale),
                np.rint(vectors[index, 2 * j + 1] * scale),
            )
            norm += a * a + b * b
            max_abs = max(max_abs, abs(a), abs(b))
            codes[j, i] = (np.int32(a) + 128 + 256 * (np.int32(b) + 128)) * 0x10001
        norms[i] = np.int64(norm + 1) // 2
        overflows |= (max_abs > 127 or norm > MAX_NORM**2) << i
    return overflows


@jit(allocates=False)
def fill_tables(
    codes: np.ndarray, norms: np.ndarray, weights: np.ndarray, bias: np.ndarray, out: np.ndarray
) -> None:
    """``out[i, word]`` = ½‖a‖² + ½‖c‖² − a·c, which is half the squared distance."""
    word_count, pair_count = len(bias), len(codes)
    for block in range(word_count // LANES):
        word = block * LANES
        start = load(bias, word)
        s0, s1, s2 = add(start, norms[0]), add(start, norms[1]), add(start, norms[2])
        s3, s4 = add(start, norms[3]), add(start, norms[4])
        for j in range(pair_count):
            c = load(weights, word * pair_count + j * LANES)
            s0 = add(s0, multiply_add_bytes(c, codes[j, 0]))
            s1 = add(s1, multiply_add_bytes(c, codes[j, 1]))
            s2 = add(s2, multiply_add_bytes(c, codes[j, 2]))
            s3 = add(s3, multiply_add_bytes(c, codes[j, 3]))
            s4 = add(s4, multiply_add_bytes(c, codes[j, 4]))
        store(out, word, s0)
        store(out, word + word_count, s1)
        store(out, word + 2 * word_count, s2)
        store(out, word + 3 * word_count, s3)
        store(out, word + 4 * word_count, s4)


@jit(inline="always")
def _find_candidates(
    first_tables: np.ndarray, a: int, second_tables: np.ndarray, b: int, candidates: np.ndarray
) -> int:
    """Store the words whose approximate distance is near the minimum, and return their count."""
    word_count = first_tables.shape[1]
    a_offset, b_offset = a * word_count, b * word_count
    even = add_saturating(load(first_tables, a_offset), load(second_tables, b_offset))
    odd = add_saturating(
        load(first_tables, a_offset + LANES), load(second_tables, b_offset + LANES)
    )
    for word in range(WORD_STRIDE, word_count, WORD_STRIDE):
        even = minimum(
            even,
            add_saturating(
                load(first_tables, a_offset + word), load(second_tables, b_offset + word)
            ),
        )
        word += LANES
        odd = minimum(
            odd,
            add_saturating(
                load(first_tables, a_offset + word), load(second_tables, b_offset + word)
            ),
        )
    min_distance = reduce_min(minimum(even, odd))
    # Quantization perturbs the difference between two words with σ = 0.29 × their distance, and
    # competing words are about as far from each other as from the pair. The margin is 5σ.
    limit = min_distance + np.int64(1.5 * np.sqrt(2.0 * min_distance)) + 4
    clamped = min(limit, _MAX_DISTANCE)
    mask, count = (
        mask_less_equal(even, clamped) | mask_less_equal(odd, clamped) << LANES,
        np.uint64(0),
    )
    while mask:
        for word in range(trailing_zeros(mask), word_count, WORD_STRIDE):
            k = np.uint64(word)  # an unsigned index skips numba's negative-index check
            candidates[count] = k
            count += np.uint64(first_tables[a, k] + second_tables[b, k] <= np.uint64(limit))
        mask &= mask - 1
    return np.int64(count) if limit < _MAX_DISTANCE else 0


@jit(fastmath=True, error_model="numpy")
def search_words(
    first: np.ndarray,
    second: np.ndarray,
    offsets: np.ndarray,
    scale: float,
    centers: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    first_tables: np.ndarray,
    second_tables: np.ndarray,
    out: np.ndarray,
) -> None:
    """Iterate over the descriptors in reverse, with the recent second tables in a ring buffer."""
    size, ring_size, length = len(first), len(second_tables), first.shape[1]
    codes, norms = np.empty((length // 2, GROUP_SIZE), np.uint32), np.empty(GROUP_SIZE, np.uint16)
    candidates, overflows = (
        np.empty(first_tables.shape[1] + 1, np.int64),
        np.empty(ring_size, np.int64),
    )
    for start in range((size - 1) // GROUP_SIZE * GROUP_SIZE, -1, -GROUP_SIZE):
        slot = start % ring_size
        overflow_mask = quantize_group(second, start, scale, codes, norms)
        fill_tables(codes, norms, weights[1], bias[1], second_tables[slot:])
        for i in range(GROUP_SIZE):
            overflows[slot + i] = overflow_mask >> i & 1
        overflow_mask = quantize_group(first, start, scale, codes, norms)
        fill_tables(codes, norms, weights[0], bias[0], first_tables)
        for a in range(start, min(start + GROUP_SIZE, size)):
            for j in range(len(offsets)):
                b = a + offsets[j]
                if b >= size:
                    continue
                count = 0
                if not (overflow_mask >> (a - start) & 1 or overflows[b % ring_size]):
                    count = _find_candidates(
                        first_tables, a - start, second_tables, b % ring_size, candidates
                    )
                best_word, min_distance = candidates[0] % len(centers), np.float32(np.inf)
                # No candidates means that the 8-bit tables overflowed: compare all words.
                for n in range(0 if count == 1 else count or len(centers)):
                    word = candidates[n] % len(centers) if count else n
                    distance = np.float32(0)
                    for k in range(length):
                        u = first[a, k] - centers[word, 0, k]
                        v = second[b, k] - centers[word, 1, k]
                        distance += u * u + v * v
                    if (
                        n == 0
                        or distance < min_distance
                        or (distance == min_distance and word < best_word)
                    ):
                        best_word, min_distance = word, distance
                out[j, a] = best_word
