"""The power spectrum of an image, and the spectral signature of a class."""

import functools
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
import scipy.fft

from scenecat_lib.cache import cached
from scenecat_lib.features.blocks import split_blocks
from scenecat_lib.images import Picture, as_gray, as_image_sequence
from scenecat_lib.parallel import map_images
from scenecat_lib.validation import check_integer, check_nonempty


def power_spectrum(
    image: Picture, window: bool = False, block: int | None = None, grid: int = 1
) -> np.ndarray:
    """Compute the squared magnitude of the Fourier transform (thesis eq. 3.34), for gray in 0-1.

    Explained in ``2_representation/5_gist``.

    Args:
        image: Path, PIL image, or array of shape (rows, cols) or (rows, cols, 3).
        window: Whether to remove the mean and apply a Hann window, which suppresses the spectral
            leakage from the borders.
        block: Side of a block in pixels, for one result per block; see `split_blocks`.
        grid: Number of blocks along each side, as an alternative to `block`.

    Returns:
        Array of shape (rows, cols), with frequency 0 at ``[rows // 2, cols // 2]``. With `block` or
        `grid`, one spectrum per block, in the shape that `split_blocks` returns.

    Examples:
        >>> power_spectrum(np.array([[0.0, 1.0, 0.0, 1.0]])).tolist()
        [[4.0, 0.0, 4.0, 0.0]]
    """
    planes = split_blocks(as_gray(image), block, grid).astype(np.float32)
    if window:
        planes -= planes.mean(axis=(2, 3), keepdims=True, dtype=float)
        row_window, column_window = (
            np.hanning(side + 2)[1:-1].astype(np.float32) for side in planes.shape[2:]
        )
        planes *= row_window[:, None] * column_window
    half = np.abs(scipy.fft.rfft2(planes))
    half /= 255
    np.square(half, out=half)
    # The spectrum of a real image is symmetric about frequency 0, which is moved to the center.
    (rows, cols), power = planes.shape[2:], planes
    frequencies = np.arange(rows) - rows // 2
    power[..., cols // 2 :] = half[..., frequencies, : cols - cols // 2]
    power[..., : cols // 2] = half[..., -frequencies, cols // 2 : 0 : -1]
    return power[0, 0] if block is None and grid == 1 else power


def spectral_signature(images: Iterable[Picture], size: int = 256) -> np.ndarray:
    """Average the windowed `power_spectrum` of many images (Oliva and Torralba, 2001).

    Each image is cropped to its central square and resized. Each spectrum is normalized to sum to
    1, so that images have equal weight regardless of contrast.

    Explained in ``2_representation/5_gist``.

    Args:
        images: Paths, arrays or `ImageFiles`.
        size: Side in pixels after resizing, 2 to 4,096.

    Returns:
        Array of shape (size, size).

    Examples:
        >>> stripes = np.tile([0, 0, 255, 255], (8, 2))
        >>> round(float(spectral_signature([stripes], size=8).sum()), 5)
        1.0
    """
    sequence = as_image_sequence(images)
    check_nonempty("images", sequence)
    return _compute_mean_spectrum(sequence, check_integer("size", size, 2, 4096))


@cached
def _compute_mean_spectrum(images: Sequence, size: int) -> np.ndarray:
    spectra = map_images(
        functools.partial(_compute_normalized_spectrum, size=size), images, cache=False
    )
    return sum(spectra, np.zeros((size, size))) / len(images)


def _compute_normalized_spectrum(image: np.ndarray, size: int) -> np.ndarray:
    side = min(image.shape[:2])
    top, left = (image.shape[0] - side) // 2, (image.shape[1] - side) // 2
    method = cv2.INTER_AREA if side > size else cv2.INTER_LINEAR
    square = cv2.resize(
        image[top : top + side, left : left + side], (size, size), None, 0, 0, method
    )
    power = power_spectrum(square, window=True)
    return power / (power.sum() or 1)
