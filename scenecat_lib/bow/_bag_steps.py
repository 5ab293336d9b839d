"""What `BagOfWords` computes for one image: a training sample, word counts, or an aggregation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from scenecat_lib.bow.aggregation import aggregate_pyramid
from scenecat_lib.bow.encodings import (
    DIRECTIONS,
    cell_counts,
    locate_cells,
    neighbors,
    quadratic_pairs,
)
from scenecat_lib.bow.inverted_file import InvertedFileSearch
from scenecat_lib.bow.sampling import frame_centers, make_image_rng, sample_points
from scenecat_lib.bow.sift import SiftExtractor

if TYPE_CHECKING:
    from scenecat_lib.bow.bag import BagOfWords


def sample_descriptors(image: np.ndarray, bag: BagOfWords, count: int, seed: int) -> np.ndarray:
    """Draw up to `count` descriptors or pairs, uniformly over all scales, without replacement."""
    rng, scales = make_image_rng(image, seed), list(_iter_scales(image, bag))
    point_sets = [sample_points(image, bag.sampling, s.patch, step, seed) for s, step in scales]
    direction_count = len(DIRECTIONS) if bag.pairs == "local" else 1
    sizes = [direction_count * len(points) for points in point_sets]
    sample_counts = rng.multivariate_hypergeometric(sizes, min(count, sum(sizes)))
    samples = []
    for (sift, step), points, size, sample_count in zip(scales, point_sets, sizes, sample_counts):
        draws = rng.choice(size, sample_count, replace=False)
        point_indices, direction_indices = np.divmod(draws, direction_count)
        centers = points[point_indices][:, None]
        if bag.pairs == "local":
            seconds = centers + np.array(DIRECTIONS)[direction_indices, None] * step * bag.density
            is_on_grid = ((seconds >= points[0]) & (seconds <= points[-1])).all(axis=(1, 2))
            centers = np.hstack([centers, seconds])[is_on_grid]
        descriptors = sift.describe_points(centers.reshape(-1, 2))
        samples.append(descriptors.reshape(-1, centers.shape[1] * sift.descriptor_size))
    return np.concatenate(samples)


def count_words(image: np.ndarray, bag: BagOfWords, index: InvertedFileSearch | None) -> np.ndarray:
    """Compute the counts of the finest pyramid level, in the smallest dtype that fits them."""
    counts = np.zeros((), np.int64)
    for words, rows, cols in _iter_local_features(image, bag, index):
        counts = counts + cell_counts(words, bag._bin_count, bag.levels, rows, cols)
    return counts.astype(np.min_scalar_type(counts.max()))


def aggregate_descriptors(image: np.ndarray, bag: BagOfWords) -> np.ndarray:
    """Compute the pyramid of an encoding other than hard assignment."""
    codebook = bag.codebook_
    centers = codebook.project(codebook.centers_.reshape(-1, len(codebook.mean_)))
    centers = centers.reshape(bag.words, -1)
    descriptors, cells = [], []
    for grid, rows, cols in _iter_local_features(image, bag):
        descriptors.append(grid.reshape(-1, centers.shape[1]))
        cells.append(locate_cells(rows, cols, bag.levels).ravel())
    return aggregate_pyramid(
        np.concatenate(descriptors), centers, bag.encoding, np.concatenate(cells), bag.levels
    )


def _iter_local_features(
    image: np.ndarray, bag: BagOfWords, index: InvertedFileSearch | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield grids of words, or of projected descriptors, with their positions from 0 to 1."""
    codebook = bag.codebook_
    for sift, step in _iter_scales(image, bag):
        if bag.sampling == "grid":
            projected = np.concatenate([codebook.project(band) for band in sift.iter_bands(step)])
            y, x = np.ix_(*(frame_centers(side, sift.patch, step) for side in image.shape[:2]))
        else:
            points = sample_points(image, bag.sampling, sift.patch, step, bag.seed_)
            projected = codebook.project(sift.describe_points(points)[None])
            y, x = points.T
        positions = [(y, x)]
        if bag.pairs:  # at their midpoints
            y_pairs, x_pairs = (neighbors(axis, bag.density) for axis in np.broadcast_arrays(y, x))
            positions = [
                ((y0[:, :1] + y1[:, :1]) / 2, (x0[:1] + x1[:1]) / 2)
                for (y0, y1), (x0, x1) in zip(y_pairs, x_pairs)
            ]
        for grid, (y, x) in zip(_assign_grid(projected, bag, index), positions):
            yield grid, (y + 0.5) / image.shape[0], (x + 0.5) / image.shape[1]


def _assign_grid(
    projected: np.ndarray, bag: BagOfWords, index: InvertedFileSearch | None
) -> list[np.ndarray]:
    """Return one grid per pair direction: of words if the encoding is hard, else of descriptors."""
    if bag.encoding != "hard":
        pairs = neighbors(projected, bag.density) if bag.pairs else [(projected,)]
        return [np.concatenate(members, axis=-1) for members in pairs]
    grids = bag.codebook_.assign_projected(projected, bag.density, index=index)
    return quadratic_pairs(grids[0], bag.words, bag.density) if bag.pairs == "quadratic" else grids


def _iter_scales(image: np.ndarray, bag: BagOfWords) -> Iterator[tuple[SiftExtractor, int]]:
    """Yield an extractor and a grid step for each patch size that fits the image."""
    steps = [int(patch // (2 * bag.density)) for patch in bag.patches]
    gap = bag.density if bag.pairs else 0
    min_sides = [np.ceil(0.75 * p) + 1 + gap * step for p, step in zip(bag.patches, steps)]
    if min(image.shape[:2]) < (min_side := int(min(min_sides))):
        raise ValueError(
            f"patches={bag.patches} needs an image of at least {min_side}×{min_side} pixels; "
            f"got {image.shape[0]}×{image.shape[1]}"
        )
    options = (bag.color, bag.normalize, bag.root, bag.weights, bag.smooth, bag.contrast)
    for patch, step, side in zip(bag.patches, steps, min_sides):
        if min(image.shape[:2]) >= side:
            yield SiftExtractor(image, patch, *options, bag.convention), step
