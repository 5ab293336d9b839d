"""Texture as the energy in the sub-bands of a wavelet transform."""

import numpy as np
import pywt

from scenecat_lib.features.blocks import split_blocks
from scenecat_lib.images import Picture, as_gray
from scenecat_lib.validation import check_integer

_STRIP_SIZE = 2**16  # coefficients


def wavelet_energies(
    image: Picture, wavelet: str = "db4", levels: int = 4, block: int | None = None, grid: int = 1
) -> np.ndarray:
    """Compute the mean squared coefficient of each wavelet sub-band (thesis §3.5.5.1).

    Gray is scaled to 0-1, and borders are mirrored. Each block is transformed separately.

    Explained in ``2_representation/3_texture``.

    Args:
        image: Path, PIL image, or array of shape (rows, cols) or (rows, cols, 3).
        wavelet: Name in PyWavelets. The thesis's "Daubechies-4" is ``"db4"`` if 4 counts vanishing
            moments, and ``"db2"`` if it counts taps.
        levels: Number of decomposition levels, 1 to 16.
        block: Side of a block in pixels, for one result per block; see `split_blocks`.
        grid: Number of blocks along each side, as an alternative to `block`.

    Returns:
        ``3 * levels + 1`` values per block: horizontal, vertical and diagonal detail at each level,
        from fine to coarse, and then the approximation.

    Examples:
        >>> wavelet_energies(np.array([[0.0, 1.0], [0.0, 1.0]]), "haar", levels=1).round(3).tolist()
        [0.0, 1.0, 0.0, 1.0]
    """
    approximation = split_blocks(as_gray(image), block, grid) / np.float32(255)
    energies = []
    # `pywt.wavedec2` would warn on small blocks, and a warning cannot be silenced per thread.
    for _ in range(check_integer("levels", levels, 1, 16)):
        approximation, detail_energies = _decompose_once(approximation, wavelet)
        energies += detail_energies
    mean_square = _sum_squares(approximation) / approximation[0, 0].size
    return np.stack([*energies, mean_square], axis=-1).ravel()


def _decompose_once(planes: np.ndarray, wavelet: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the approximation of `pywt.dwt2`, and the mean square of each detail band."""
    halves = pywt.dwt(planes, wavelet, mode="symmetric", axis=-1)
    # Columns are transformed a strip at a time, which keeps a large image in the CPU cache.
    width = max(_STRIP_SIZE // planes[..., 0].size, 16)
    approximations, totals = [], np.zeros((3, *planes.shape[:2]))
    for left in range(0, halves[0].shape[-1], width):
        (approximation, horizontal), (vertical, diagonal) = (
            pywt.dwt(half[..., left : left + width], wavelet, mode="symmetric", axis=-2)
            for half in halves
        )
        approximations.append(approximation)
        totals += [_sum_squares(band) for band in (horizontal, vertical, diagonal)]
    approximation = np.concatenate(approximations, axis=-1)
    return approximation, list(totals / approximation[0, 0].size)


def _sum_squares(band: np.ndarray) -> np.ndarray:
    return np.square(band).sum(axis=(-2, -1), dtype=float)
