"""SIFT descriptors of fixed scale and orientation, on a grid or at given points."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np

from scenecat_lib.bow import conventions
from scenecat_lib.bow._simd.sift_loops import gather_patches, normalize_rows, pool_cells
from scenecat_lib.bow.color import as_precise_rgb, color_channels
from scenecat_lib.bow.sampling import frame_centers
from scenecat_lib.images import Picture
from scenecat_lib.validation import check_choice

_BAND_SIZE = 2048  # descriptors per band of the grid, so that their cells stay in the CPU cache
# Cells are pooled at every (row, column) combination of a batch, which is quadratic in its size.
_POINT_BATCH_SIZE = 256
_NORMALIZATION_BATCH_SIZE = 16


def dense_sift(
    image: Picture,
    patch: int = 16,
    step: int = 8,
    color: str = "gray",
    normalize: str = "alone",
    root: bool = False,
    weights: Sequence[float] | None = None,
    smooth: bool = False,
    contrast: float = 0.0,
    *,
    convention: str = "literal",
) -> np.ndarray:
    """Compute SIFT descriptors on a regular grid.

    A patch has 4×4 cells, s = ``patch / 4`` pixels apart. Let m(p) and θ(p) be the magnitude and
    the angle of the gradient at pixel p, and Λ(u) = max(0, 1 − abs(u)). Before normalization, bin t
    of the cell with center c is proportional to::

        g(c) Σₚ m(p) Λ((θ(p) − 45° t) / 45°) Λ((p.x − c.x) / s) Λ((p.y − c.y) / s)

    where g(c) is the cell's mean under a Gaussian with σ = ``patch / 2`` at the patch center.

    The first cell of descriptor (i, j) is centered on pixel (i × step, j × step), and the patch
    ``3 × patch / 8`` further along each axis (see `frame_centers`). The grid ends where the last
    cell's center would leave the image. Frames, order and values match VLFeat's
    ``vl_dsift_new_basic(cols, rows, step, patch / 4)`` with a flat window.

    Explained in ``2_representation/6_sift_and_words``.

    Args:
        image: Path or array. A float or uint16 array is not quantized to 8 bits.
        patch: Side of a patch in pixels, at least 4. It need not be a multiple of 4.
        step: Distance between patches in pixels.
        color: A color space of `color_channels`.
        normalize: Scale to unit length, clip at 0.2 and scale again: each channel ``"alone"``, or
            all ``"together"``. A channel with no gradient stays zero.
        root: Whether to compute RootSIFT: the square roots of the L1-normalized clipped values.
        weights: One factor per channel; it matters with ``normalize="together"``.
        smooth: Whether to blur the image first, with σ = s / 6.
        contrast: A descriptor is zeroed if the mean gradient magnitude of its luma (0 to 1) is
            below this threshold.
        convention: ``"literal"`` is the definition above. The other two follow a program, and
            exclude the options from `normalize` to `contrast`; both keep our grid and element
            order, and treat hue as an ordinary channel. ``"vl_phow"`` is VLFeat's function with
            ``Sizes = patch / 4``, before it rounds to bytes: a blur of σ = s / 6, a window of
            σ = 1.5 s, its own opponent space, and zeros below a contrast of 0.005. ``"lazebnik"``
            is ``sp_dense_sift`` of her spatial pyramid code, on each channel: Gaussian derivatives,
            cos⁹ votes, cells 1.5 pixels further along each axis, no window, and normalization only
            where the norm exceeds 1.

    Returns:
        float32 array of shape (grid rows, grid cols, 128 × channels). Element ``32 y + 8 x + t``
        of a channel is bin t of the cell in row y and column x. Angles increase from +x (right)
        toward +y (down).

    Examples:
        >>> ramp = np.tile(np.arange(32, dtype=np.uint8), (24, 1))
        >>> grid = dense_sift(ramp, patch=16, step=8)
        >>> grid.shape, (grid[0, 0, :8] > 0).tolist()
        ((2, 3, 128), [True, False, False, False, False, False, False, False])
    """
    options = (color, normalize, root, weights, smooth, contrast, convention)
    return SiftExtractor(image, patch, *options).describe_grid(step)


def sift_at(image: Picture, points: np.ndarray, patch: int = 16, **options: Any) -> np.ndarray:
    """Compute SIFT descriptors at given points.

    A patch is shifted by up to half a pixel, so that its first cell is centered on a pixel. Outside
    the image, the gradients of the border are replicated.

    Explained in ``2_representation/6_sift_and_words``.

    Args:
        image: Path or array.
        points: Array of shape (n_points, 2) of (row, column) coordinates inside the image.
        patch: Side of a patch in pixels, at least 4.
        **options: The parameters of `dense_sift` from `color` on.

    Returns:
        float32 array of shape (n_points, 128 × channels).
    """
    return SiftExtractor(image, patch, **options).describe_points(points)


class SiftExtractor:
    """Computes the descriptors of one image at one patch size. See `dense_sift` for details.

    Args:
        image: Path or array.
        patch: Side of a patch in pixels.
        color: A color space of `color_channels`.
        normalize: ``"alone"`` or ``"together"``.
        root: Whether to compute RootSIFT.
        weights: One factor per channel.
        smooth: Whether to blur the image first.
        contrast: Threshold on the mean gradient magnitude.
        convention: ``"literal"``, ``"vl_phow"`` or ``"lazebnik"``.
    """

    def __init__(
        self,
        image: Picture,
        patch: int,
        color: str = "gray",
        normalize: str = "alone",
        root: bool = False,
        weights: Sequence[float] | None = None,
        smooth: bool = False,
        contrast: float = 0.0,
        convention: str = "literal",
    ) -> None:
        if not patch >= 4:
            raise ValueError(f"patch must be at least 4 pixels, one per cell; got {patch}")
        check_choice("normalize", normalize, ("alone", "together"))
        self.convention = check_choice("convention", convention, conventions.CONVENTIONS)
        has_options = normalize != "alone" or root or weights is not None or smooth or contrast
        if convention != "literal" and has_options:
            raise ValueError(
                f"convention={convention!r} fixes normalize, root, weights, smooth and contrast; "
                "leave them at their defaults"
            )
        self.color = str(color).lower()
        image, sigma = as_precise_rgb(image), patch / 24 if smooth else 0
        self.patch, self.shape, self.contrast = patch, image.shape[:2], contrast
        if min(self.shape) < (min_side := int(np.ceil(0.75 * patch)) + 1):
            raise ValueError(
                f"patch={patch} needs an image of at least {min_side}×{min_side} pixels; "
                f"got {self.shape[0]}×{self.shape[1]}"
            )
        if contrast > 0:
            self._contrast_map = _compute_contrast(color_channels(image, "gray", sigma)[0], patch)
        self.channels = self._compute_channels(image, sigma, normalize == "together")
        self._gradients = [
            conventions.compute_gaussian_gradients(channel) if convention == "lazebnik" else None
            for channel in self.channels
        ]
        channel_count = len(self.channels)
        self.descriptor_size = 128 * channel_count
        factors = np.ones(channel_count) if weights is None else np.asarray(weights, float)
        if factors.shape != (channel_count,) or not all(0 <= f < np.inf for f in factors):
            raise ValueError(f"weights must be {channel_count} numbers ≥ 0; got {weights}")
        window = np.multiply.outer(factors, _compute_window(patch / 4, convention))
        self._window, self._root = window.astype(np.float32), bool(root) or None
        self._norm_length = self.descriptor_size if normalize == "together" else 128
        self._has_hue = self.color == "hsv" and convention == "literal"

    def describe_grid(self, step: int) -> np.ndarray:
        """Compute all descriptors of the grid.

        Args:
            step: Distance between patches in pixels.

        Returns:
            float32 array of shape (grid rows, grid cols, descriptor_size).
        """
        rows, cols = (len(frame_centers(side, self.patch, step)) for side in self.shape)
        grid = np.empty((rows, cols, self.descriptor_size), np.float32)
        for _ in self.iter_bands(step, grid):
            pass
        return grid

    def iter_bands(self, step: int, out: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Compute the grid a few rows at a time.

        Args:
            step: Distance between patches in pixels.
            out: Array that receives the entire grid. If None, each band overwrites the last.

        Yields:
            float32 arrays of shape (band rows, grid cols, descriptor_size).
        """
        rows, cols = (len(frame_centers(side, self.patch, step)) for side in self.shape)
        step, band_rows = int(step), max(_BAND_SIZE // cols, int(3 * self.patch / step))
        shape = (min(band_rows, rows), cols, self.descriptor_size)
        buffer = np.empty(shape, np.float32) if out is None else out
        lefts = range(0, cols * step, step)
        for row in range(0, rows, band_rows):
            tops = range(row * step, min(row + band_rows, rows) * step, step)
            band = buffer[0 if out is None else row :][: len(tops)]
            self._fill_descriptors(tops, lefts, band)
            yield band

    def describe_points(self, points: np.ndarray) -> np.ndarray:
        """Compute the descriptors of given patches.

        Args:
            points: Array of shape (n_points, 2) of (row, column) patch centers.

        Returns:
            float32 array of shape (n_points, descriptor_size).
        """
        points = np.asarray(points, float)
        if points.ndim != 2 or points.shape[1] != 2:
            raise ValueError(f"points must have shape (n_points, 2); got {points.shape}")
        if not ((points > -1) & (points < self.shape)).all():
            raise ValueError(f"points must be (row, column) inside the image of shape {self.shape}")
        corners = np.rint(points - 0.375 * self.patch).astype(int)
        descriptors = np.empty((len(points), self.descriptor_size), np.float32)
        order = np.argsort(corners[:, 0], kind="stable")
        for start in range(0, len(order), _POINT_BATCH_SIZE):
            indices = order[start : start + _POINT_BATCH_SIZE]
            batch = np.empty((len(indices), 1, self.descriptor_size), np.float32)
            self._fill_descriptors(corners[indices, 0], corners[indices, 1], batch)
            descriptors[indices] = batch[:, 0]
        return descriptors

    def _compute_channels(self, image: np.ndarray, sigma: float, is_joint: bool) -> list:
        if self.convention != "literal":
            image = image / np.float32(255 if image.dtype == np.uint8 else 1)
            if self.convention == "lazebnik":
                return conventions.compute_lazebnik_channels(image, self.color)
            return conventions.compute_phow_channels(image, self.color, self.patch / 4)
        # Gradients are told from rounding errors by a fixed threshold, so a dark float image is
        # scaled up. That would change the relative weights of the channels only in this case:
        mixes_units = is_joint and self.color in ("hsv", "rg")
        if image.dtype != np.uint8 and not mixes_units and (peak := image.max()) > 0:
            image = image.clip(0) / peak
        return color_channels(image, self.color, sigma)

    def _fill_descriptors(self, tops: Any, lefts: Any, out: np.ndarray) -> None:
        """Ranges of first-cell coordinates define a grid; arrays define one patch per element."""
        compute_taps = _compute_taps_cached if isinstance(tops, range) else _compute_taps
        row_cells, *row_taps = compute_taps(tops, self.patch / 4, self.shape[0], self.convention)
        col_cells, *col_taps = compute_taps(lefts, self.patch / 4, self.shape[1], self.convention)
        cells = np.empty((len(self.channels), len(row_taps[0]), 8 * len(col_taps[0])), np.float32)
        shapes = (3, self.shape[1]), (self.shape[1], 8), (col_taps[0].shape[1], cells.shape[2])
        arrays = *row_taps, *col_taps, *(np.empty(shape, np.float32) for shape in shapes)
        for index, channel in enumerate(self.channels):
            period = np.float32(self._has_hue and index == 0)
            pool_cells(channel, self._gradients[index], period, *arrays, cells[index])
        gather_patches(cells, row_cells, col_cells.reshape(-1, out.shape[1], 4), self._window, out)
        if self.convention == "vl_phow":
            out[conventions.find_low_contrast(out, self.color, self.patch / 4)] = 0
        min_norm = np.float32(self.convention == "lazebnik")
        scratch = np.empty((2, _NORMALIZATION_BATCH_SIZE), np.float32)
        normalize_rows(out.reshape(-1, self._norm_length), min_norm, self._root, scratch)
        if self.contrast > 0:
            y, x = (
                np.clip(np.add(starts, round(0.375 * self.patch)), 0, side - 1)
                for starts, side in zip((tops, lefts), self.shape)
            )
            out[self._contrast_map[y[:, None], x.reshape(-1, out.shape[1])] < self.contrast] = 0


def _compute_taps(starts: Sequence[int], cell_size: float, side: int, convention: str) -> tuple:
    """Along one axis: each patch's four cell indices, and each cell's triangular filter taps."""
    is_lazebnik = convention == "lazebnik"
    offsets = cell_size * np.arange(4) + (1.5 if is_lazebnik else 0)
    centers, cell_indices = np.unique(np.add.outer(starts, offsets), return_inverse=True)
    tap_count = int(np.ceil(2 * cell_size)) - (cell_size == int(cell_size) and not is_lazebnik)
    taps = np.floor(centers - cell_size).astype(np.int64)[:, None] + 1 + np.arange(tap_count)
    weights = np.maximum(0, 1 - np.abs(taps - centers[:, None]) / cell_size)
    weights /= weights.sum(axis=1, keepdims=True)
    if is_lazebnik:  # sums instead of means, and no votes from outside the image
        weights *= cell_size * ((taps >= 0) & (taps < side))
    return cell_indices.reshape(-1, 4), taps.clip(0, side - 1), weights.astype(np.float32)


_compute_taps_cached = functools.lru_cache(maxsize=512)(_compute_taps)


@functools.cache
def _compute_window(cell_size: float, convention: str) -> np.ndarray:
    """Compute the weight g(c) of each of the 4×4 cells."""
    sigma = cell_size * {"literal": 2, "vl_phow": 1.5, "lazebnik": np.inf}[convention]
    pixel_offsets = np.arange(1 - round(cell_size), round(cell_size))
    offsets = np.add.outer(cell_size * (np.arange(4) - 1.5), pixel_offsets)
    profile = np.exp(-0.5 * (offsets / sigma) ** 2).mean(axis=1)
    return np.outer(profile, profile)


def _compute_contrast(luma: np.ndarray, patch: int) -> np.ndarray:
    """Compute the mean gradient magnitude of the patch around each pixel."""
    dx, dy = (cv2.Sobel(luma, -1, *order, ksize=1, scale=0.5) for order in [(1, 0), (0, 1)])
    return cv2.blur(cv2.magnitude(dx, dy), (int(patch), int(patch)))
