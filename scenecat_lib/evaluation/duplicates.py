"""Group near-duplicate images, which inflate a score if a split separates them.

The search has four stages:

1. `keypoints.detect_keypoints` describes a gray thumbnail of each image.
2. `candidates.find_candidate_pairs` proposes a few pairs per image.
3. `keypoints.estimate_affine_map` aligns each pair with RANSAC.
4. `correlation.correlate_details` compares the aligned pixels.
"""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.evaluation.candidates import find_candidate_pairs
from scenecat_lib.evaluation.correlation import (
    correlate_details,
    discount_correlation,
    warp_thumbnail,
)
from scenecat_lib.evaluation.keypoints import (
    Keypoints,
    detect_keypoints,
    estimate_affine_map,
    make_thumbnail,
)
from scenecat_lib.images import Picture, as_image_sequence, as_rgb
from scenecat_lib.parallel import map_images
from scenecat_lib.validation import check_nonempty

#: Default threshold on `shot_similarity`, above which two images are near-duplicates.
SIMILARITY = 0.6
_MAX_PASS_COUNT = 4


class _Signature(NamedTuple):
    digest: bytes
    thumbnail: np.ndarray
    keypoints: Keypoints


def shot_similarity(first: Picture, second: Picture) -> float:
    """Measure the evidence that two images are near-duplicates (one *shot*).

    The images are aligned by their keypoints, with and without mirroring. The result is the
    correlation of their fine detail in the overlap, reduced if there is little detail.

    Explained in ``6_going_further/2_your_images``.

    Args:
        first: Image, as an array or a path.
        second: Another image, of any size.

    Returns:
        A value from 0, for images that cannot be aligned, to 1, for identical pixels.
    """
    signatures = [_compute_signature(as_rgb(image)) for image in (first, second)]
    if signatures[0].digest == signatures[1].digest:
        return 1.0
    return max(_compare_signatures(*signatures, mirrored=flag) for flag in (False, True))


def find_shots(images: Iterable[Picture], similarity: float = SIMILARITY) -> np.ndarray:
    """Group each image with its near-duplicates.

    These are the frames of a burst, and copies that were resized, recompressed, mirrored, rotated,
    cropped or recolored. Another viewpoint of one subject is not found, and an altered copy of a
    plain drawing or of an image under 64 pixels a side is often missed. The number of aligned
    pairs is proportional to the number of images.

    Explained in ``6_going_further/2_your_images``.

    Args:
        images: Paths, arrays or `ImageFiles`.
        similarity: Threshold in (0, 1] that the `shot_similarity` of a pair must exceed. At 1, only
            images with identical pixels are grouped.

    Returns:
        Integer array of shape (n_images,): group IDs, numbered in order of first occurrence.

    Examples:
        >>> a, b = np.random.default_rng(0).random((2, 48, 48))
        >>> find_shots([a, b, 0.9 * np.fliplr(a)]).tolist()
        [0, 1, 0]
    """
    if not 0 < similarity <= 1:
        raise ValueError(f"similarity must be above 0 and at most 1; got {similarity}")
    sequence = as_image_sequence(images)
    check_nonempty("images", sequence)
    signatures = list(map_images(_compute_signature, sequence, label="duplicates"))
    digests = [signature.digest for signature in signatures]
    # Sorted by digest, so that the groups do not depend on the order of the images.
    distinct = dict(sorted(dict(zip(digests, signatures)).items()))
    with limit_blas_threads():
        group_ids = dict(zip(distinct, _group_signatures(list(distinct.values()), similarity)))
    numbering: dict[int, int] = {}
    return np.array([numbering.setdefault(group_ids[each], len(numbering)) for each in digests])


def count_detail_samples(image: Picture) -> float:
    """Estimate how many independent samples of fine detail an image has.

    Args:
        image: Image, as an array or a path.

    Returns:
        0 for a constant image, about 10 for a plain shape, and several hundred for a photograph.
    """
    thumbnail = make_thumbnail(image)
    return correlate_details(thumbnail, *warp_thumbnail(thumbnail, np.eye(2, 3)))[1]


def _compute_signature(image: np.ndarray) -> _Signature:
    digest = hashlib.sha256(repr(image.shape).encode() + image.tobytes()).digest()
    thumbnail = make_thumbnail(image)
    return _Signature(digest, thumbnail, detect_keypoints(thumbnail))


def _compare_signatures(first: _Signature, second: _Signature, *, mirrored: bool) -> float:
    if first.digest > second.digest:  # makes the measure symmetric
        first, second = second, first
    matrix = estimate_affine_map(first.keypoints, second.keypoints, mirrored)
    if matrix is None:
        return 0.0
    warped, mask = warp_thumbnail(second.thumbnail, matrix)
    return discount_correlation(*correlate_details(first.thumbnail, warped, mask))


def _group_signatures(signatures: Sequence[_Signature], similarity: float) -> np.ndarray:
    """Return a group ID for each signature: the connected components of the similar pairs."""
    group_ids = np.arange(len(signatures))
    groups, rejected = DisjointSet(range(len(signatures))), set()
    keypoints, rng = [each.keypoints for each in signatures], np.random.default_rng(0)
    # The closest copies of an image take all its votes. The next pass looks beyond their group.
    for _ in range(_MAX_PASS_COUNT if similarity < 1 else 0):
        group_count = groups.n_subsets
        for pair in find_candidate_pairs(keypoints, group_ids, rng):
            i, j, mirrored = pair
            if pair in rejected or groups.connected(i, j):
                continue
            if _compare_signatures(signatures[i], signatures[j], mirrored=mirrored) > similarity:
                groups.merge(i, j)
            else:
                rejected.add(pair)
        group_ids = np.array([groups[index] for index in range(len(signatures))])
        if groups.n_subsets == group_count:
            break
    return group_ids
