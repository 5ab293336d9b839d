"""Canny edges, their directions, and the edge direction histogram."""

import cv2
import numpy as np
from scipy.ndimage import convolve1d

from scenecat_lib.features.blocks import count_in_blocks, split_blocks
from scenecat_lib.images import Picture, as_gray
from scenecat_lib.validation import check_integer

_GRADIENT_SCALE = 16  # OpenCV's Canny takes integers, so gradients are in 1/16 gray levels


def edge_directions(
    image: Picture, bins: int = 72, sigma: float = 1.0, threshold: float = 8.0
) -> np.ndarray:
    """Detect edges (Canny, 1986), and quantize their gradient directions.

    Edges are the maxima of the gradient magnitude that reach `threshold`, extended by hysteresis
    down to half of it. A direction points from dark to bright, counterclockwise from the right. Bin
    i is *centered* on i × 360° / bins, so vertical and horizontal edges do not straddle two bins.

    Explained in ``2_representation/4_edges``.

    Args:
        image: Path, PIL image, or array of shape (rows, cols) or (rows, cols, 3).
        bins: Number of direction bins, 1 to 360.
        sigma: Standard deviation of the Gaussian smoothing in pixels, 0 to 100.
        threshold: Canny's upper threshold in gray levels per pixel, 0 to 255.

    Returns:
        Bin index of each pixel, or `bins` for a non-edge pixel; shape (rows, cols).

    Examples:
        >>> edge_directions(np.array([[0, 0, 0, 128, 255, 255, 255]]), bins=4).tolist()
        [[4, 4, 4, 0, 4, 4, 4]]
    """
    bins = check_integer("bins", bins, 1, 360)
    if not (0 <= sigma <= 100 and 0 <= threshold <= 255):
        raise ValueError(f"sigma must be 0-100 and threshold 0-255; got {sigma}, {threshold}")
    gray = as_gray(image).astype(np.float32)
    if sigma > 0:
        gray = cv2.GaussianBlur(gray, (0, 0), sigma)
    gradient_x = cv2.Sobel(gray, cv2.CV_32F, 1, 0, scale=_GRADIENT_SCALE / 8)
    gradient_y = cv2.Sobel(gray, cv2.CV_32F, 0, 1, scale=_GRADIENT_SCALE / 8)
    high_threshold = threshold * _GRADIENT_SCALE
    edge_map = cv2.Canny(
        gradient_x.astype(np.int16),
        gradient_y.astype(np.int16),
        high_threshold / 2,
        high_threshold,
        L2gradient=True,
    )
    edge_indices = np.flatnonzero(edge_map > 0)
    turns = np.arctan2(-gradient_y.ravel()[edge_indices], gradient_x.ravel()[edge_indices]) / (
        2 * np.pi
    )
    directions = np.full(gray.size, bins, dtype=np.int16)
    directions[edge_indices] = np.floor(turns * bins + 0.5).astype(np.int16) % bins
    return directions.reshape(gray.shape)


def smooth_histogram(histogram: np.ndarray, k: int) -> np.ndarray:
    """Smooth a histogram with a circular moving average (thesis eq. 3.33).

    Explained in ``2_representation/4_edges``.

    Args:
        histogram: Array of shape (..., n_bins).
        k: Number of neighbors on each side, less than n_bins / 2.

    Returns:
        Array of float64 with the shape of `histogram`.

    Examples:
        >>> smooth_histogram(np.array([3.0, 0, 0, 0]), 1).tolist()
        [1.0, 1.0, 0.0, 1.0]
    """
    width = 2 * check_integer("smooth", k, 0, (histogram.shape[-1] - 1) // 2) + 1
    return convolve1d(histogram.astype(float), np.ones(width), mode="wrap") / width


def edge_direction_histogram(
    image: Picture,
    bins: int = 72,
    smooth: int = 0,
    sigma: float = 1.0,
    threshold: float = 8.0,
    block: int | None = None,
    grid: int = 1,
) -> np.ndarray:
    """Compute the histogram of `edge_directions` (Vailaya, Jain and Zhang; thesis eq. 3.32).

    Edges are detected in the entire image, and counted per block.

    Explained in ``2_representation/4_edges``.

    Args:
        image: Path, PIL image, or array of shape (rows, cols) or (rows, cols, 3).
        bins: Number of direction bins, 1 to 360.
        smooth: Number of neighboring bins on each side to average; see `smooth_histogram`.
        sigma: Standard deviation of the Gaussian smoothing in pixels, 0 to 100.
        threshold: Canny's upper threshold in gray levels per pixel, 0 to 255.
        block: Side of a block in pixels, for one result per block; see `split_blocks`.
        grid: Number of blocks along each side, as an alternative to `block`.

    Returns:
        ``bins + 1`` values per block: the fraction of the edge pixels in each direction, then the
        fraction of non-edge pixels. A block without edges gives zeros and a final 1.

    Examples:
        >>> ramp = np.array([[0, 0, 0, 128, 255, 255, 255, 255]])
        >>> edge_direction_histogram(ramp, bins=4).tolist()
        [1.0, 0.0, 0.0, 0.0, 0.875]
    """
    blocks = split_blocks(edge_directions(image, bins, sigma, threshold), block, grid)
    counts = count_in_blocks(blocks, bins + 1)[:, :bins]
    edge_counts = counts.sum(axis=1, keepdims=True)
    fractions = smooth_histogram(counts, smooth) / np.maximum(edge_counts, 1)
    return np.hstack([fractions, 1 - edge_counts / blocks[0, 0].size]).ravel()
