"""Histograms of oriented gradients (HOG) and local binary patterns (LBP)."""

import functools
import itertools
import math

import cv2
import numpy as np
import skimage.feature

from scenecat_lib.features.blocks import count_in_blocks, split_blocks
from scenecat_lib.images import Picture, as_gray
from scenecat_lib.validation import check_integer

_HOG_SIDE = 128
_NEIGHBOR_COUNT = 8
_STRIP_PIXELS = 2**14  # so that the float64 temporaries stay in the CPU cache


def hog_features(image: Picture, *, grid: int = 8, bins: int = 9) -> np.ndarray:
    """Compute the histogram of oriented gradients of Dalal and Triggs (2005).

    The image is converted to gray and resized to 128×128 pixels, so the length of the result does
    not depend on its size. Each overlapping block of 2×2 cells is normalized with L2-Hys.

    Explained in ``2_representation/4b_hog_and_lbp``.

    Args:
        image: Image array or file path.
        grid: Number of cells along each side, from 2 to 32. If it does not divide 128, the image
            is resized to the next smaller multiple of ``grid``.
        bins: Number of orientation bins between 0° and 180°, from 1 to 180.

    Returns:
        Vector that reshapes to ``(grid - 1, grid - 1, 2, 2, bins)``: block row, block column, cell
        row, cell column and orientation. Orientation 0 is the gradient of a vertical edge.

    Examples:
        >>> hog_features(np.zeros((30, 50))).shape
        (1764,)
    """
    grid = check_integer("grid", grid, 2, 32)
    bins = check_integer("bins", bins, 1, 180)
    cell_side = _HOG_SIDE // grid
    resized = cv2.resize(as_gray(image), (grid * cell_side,) * 2, interpolation=cv2.INTER_AREA)
    return skimage.feature.hog(
        resized, orientations=bins, pixels_per_cell=(cell_side, cell_side), cells_per_block=(2, 2)
    )


def lbp_histogram(
    image: Picture,
    *,
    radius: int = 1,
    rotation_invariant: bool = False,
    block: int | None = None,
    grid: int = 1,
) -> np.ndarray:
    """Compute the histogram of uniform local binary patterns of Ojala et al. (2002).

    Each gray pixel is compared with 8 points on a circle around it. The image is reflected at its
    borders. The patterns are computed on the full image and then counted in each block.

    Explained in ``2_representation/4b_hog_and_lbp``.

    Args:
        image: Image array or file path.
        radius: Radius of the circle in pixels, from 1 to 64.
        rotation_invariant: If True, patterns that are rotations of each other have the same bin.
        block: Side of each square block in pixels. If None, ``grid`` sets the blocks.
        grid: Number of blocks along each side.

    Returns:
        Fraction of the pixels in each bin, for each block in row-major order. A block has 59 bins,
        or 10 with ``rotation_invariant``. Its last bin contains all non-uniform patterns.

    Examples:
        >>> lbp_histogram(np.zeros((5, 7)), rotation_invariant=True).tolist()
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0]
    """
    radius = check_integer("radius", radius, 1, 64)
    bins = _get_bin_table(bool(rotation_invariant))
    blocks = split_blocks(cv2.LUT(_compute_patterns(as_gray(image), radius), bins), block, grid)
    return count_in_blocks(blocks, int(bins.max()) + 1).ravel() / blocks[0, 0].size


def _compute_patterns(gray: np.ndarray, radius: int) -> np.ndarray:
    """Set bit p where neighbor p, interpolated bilinearly, is at least as bright as the center."""
    # The arithmetic is that of `skimage.feature.local_binary_pattern`, so that ties round equally.
    padded = np.pad(gray, radius + 1, mode="reflect")
    (rows, cols), patterns = gray.shape, np.zeros_like(gray)
    angles = 2 * np.pi * np.arange(_NEIGHBOR_COUNT) / _NEIGHBOR_COUNT
    offsets = np.round(radius * np.column_stack([-np.sin(angles), np.cos(angles)]), 5)
    strip_rows = max(_STRIP_PIXELS // cols, 8)
    for top, (bit, (dy, dx)) in itertools.product(range(0, rows, strip_rows), enumerate(offsets)):
        center = gray[top : top + strip_rows]
        y, x = radius + 1 + top + math.floor(dy), radius + 1 + math.floor(dx)
        window = padded[y : y + len(center) + 1, x : x + cols + 1]
        if dy % 1 or dx % 1:
            down = (radius + top + np.arange(len(center)) + dy)[:, None] % 1
            right = (radius + np.arange(cols) + dx) % 1
            window = window.astype(float)
            window = (1 - right) * window[:, :-1] + right * window[:, 1:]
            neighbors = (1 - down) * window[:-1] + down * window[1:]
        else:
            neighbors = window[:-1, :-1]
        patterns[top : top + strip_rows] += (neighbors >= center) * np.uint8(1 << bit)
    return patterns


@functools.cache
def _get_bin_table(rotation_invariant: bool) -> np.ndarray:
    """Return the bin of each of the 256 patterns, in scikit-image's order."""
    bins = np.full(256, 9 if rotation_invariant else 58, np.uint8)
    bins[0], bins[255] = 0, 8 if rotation_invariant else 57
    for one_count, rotation in itertools.product(range(1, 8), range(8)):
        pattern = 0x101 * (2**one_count - 1) >> rotation & 255  # a run of ones, rotated right
        bins[pattern] = one_count if rotation_invariant else 8 * one_count - 7 + rotation
    return bins
