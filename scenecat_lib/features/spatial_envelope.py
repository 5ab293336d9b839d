"""The gist of a scene (Oliva and Torralba, 2001): energy by scale, orientation and position."""

import functools

import cv2
import numpy as np
from numpy.typing import ArrayLike

from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.features.blocks import split_blocks
from scenecat_lib.images import Picture, as_gray
from scenecat_lib.validation import check_integer

SIDE = 256  # every image is resized to this side, so scales are relative to the image
SCALES, ORIENTATIONS = 4, 8

# A filter passes a narrow band, so the magnitude of its response varies slowly. This many samples
# per side, from the finest scale to the coarsest, give its mean over each cell of a 4×4 grid.
_SAMPLE_COUNTS = (128, 96, 64, 64)
_MIN_GAIN = 3e-3  # smaller filter gains are treated as 0
_LOG_TABLE = np.log1p(np.arange(256, dtype=np.float32))
_CYCLES = np.rint(np.fft.fftfreq(SIDE) * SIDE).astype(int)  # per image, in the FFT's order


@functools.cache
def gist_filters() -> np.ndarray:
    """Compute the transfer functions of the 32 gist filters.

    Filter (s, o) is exp(−3.5 (f / fₛ − 1)² − 2π θ²), where fₛ = 0.3 / 1.85ˢ cycles per pixel and θ
    is the frequency's angle plus π o / 8. Orientation 0 responds to vertical stripes, and 4 to
    horizontal ones.

    Explained in ``2_representation/5_gist``.

    Returns:
        Read-only gains over the frequencies of ``fft2``, shape (4, 8, 256, 256).
    """
    frequency = (_CYCLES + 1j * _CYCLES[:, None]) / SIDE
    peaks = 0.3 / 1.85 ** np.arange(SCALES).reshape(-1, 1, 1, 1)
    rotations = np.pi / ORIENTATIONS * np.arange(ORIENTATIONS).reshape(-1, 1, 1)
    theta = (np.angle(frequency) + rotations + np.pi) % (2 * np.pi) - np.pi
    radial = np.exp(-3.5 * (np.abs(frequency) / peaks - 1) ** 2)
    gains = radial * np.exp(-2 * np.pi * theta**2)
    gains = np.where(gains > 1e-9, gains, 0).astype(np.float32)  # subnormal floats are slow
    gains.flags.writeable = False
    return gains


def normalize_contrast(image: Picture) -> np.ndarray:
    """Remove illumination and normalize local contrast, as the first step of `gist`.

    A low-pass version (half gain at 4 cycles per image) is subtracted from log(1 + gray). The
    result is divided by 0.2 plus its local standard deviation under the same filter.

    Explained in ``2_representation/5_gist``.

    Args:
        image: Path, PIL image, or array of shape (rows, cols) or (rows, cols, 3).

    Returns:
        Array of float32, shape (256, 256).

    Examples:
        >>> float(np.abs(normalize_contrast(np.full((3, 3), 90))).max())
        0.0
    """
    gray = _resize_to_square(image)
    # Subtracting a constant changes nothing, except that a constant image gives exactly 0.
    detail = cv2.LUT(gray, _LOG_TABLE - _LOG_TABLE[gray[0, 0]])
    detail -= _apply_low_pass(detail)
    variance = _apply_low_pass(np.square(detail))
    detail /= np.sqrt(np.abs(variance, out=variance), out=variance) + 0.2
    return detail


def gist(image: Picture, grid: int = 4, block: int | None = None) -> np.ndarray:
    """Compute the mean response magnitude of each gist filter in each cell of a grid.

    The `gist_filters` are applied to `normalize_contrast` of the image, with periodic borders.

    Explained in ``2_representation/5_gist``.

    Args:
        image: Path, PIL image, or array of shape (rows, cols) or (rows, cols, 3).
        grid: Number of cells along each side, 1 to 256.
        block: Side of a cell in pixels, as an alternative to `grid`; see `split_blocks`.

    Returns:
        32 values per cell (512 by default), ordered by scale (fine to coarse), orientation, row and
        column.

    Examples:
        >>> gist(np.zeros((300, 400))).shape
        (512,)
    """
    if block is None:
        cell_rows = cell_cols = check_integer("grid", grid, 1, SIDE)
    else:
        gray = as_gray(image)
        cell_rows, cell_cols = split_blocks(gray, block, 1 if grid == 4 else grid).shape[:2]
        image = gray[: cell_rows * block, : cell_cols * block]
    spectrum = _compute_spectrum(normalize_contrast(image))
    cells = np.empty((SCALES, ORIENTATIONS, cell_rows, cell_cols))
    for scale, sample_count in enumerate(_SAMPLE_COUNTS):
        # Smaller cells need more samples.
        n = min(SIDE, sample_count * -(-max(cell_rows, cell_cols) // 4))
        bands = _fold_spectrum(spectrum, scale, n)
        for band in bands.view(np.float32).reshape(ORIENTATIONS, n, n, 2):
            cv2.dft(band, band, cv2.DFT_INVERSE)  # in place, and twice as fast as SciPy's
        row_pooling, col_pooling = (_get_pooling_matrix(count, n) for count in cells.shape[2:])
        with limit_blas_threads():
            cells[scale] = row_pooling @ np.abs(bands) @ col_pooling.T
    return cells.ravel()


def gist_energies(image: Picture) -> np.ndarray:
    """Compute the gist without a grid (thesis eq. 3.35): Σ Γ G² for each of the `gist_filters` G.

    Γ is the power spectrum of the image at 256×256, with gray scaled to 0-1 and its mean removed.

    Explained in ``2_representation/5_gist``.

    Args:
        image: Path, PIL image, or array of shape (rows, cols) or (rows, cols, 3).

    Returns:
        The mean squared response of each filter, shape (32,).

    Examples:
        >>> stripes = np.tile([0, 0, 255, 255], (256, 64))
        >>> int(gist_energies(stripes).argmax())  # the finest scale, vertical
        0
    """
    gray = _resize_to_square(image).astype(np.float32)
    power = np.abs(_compute_spectrum((gray - gray.mean()) / (255 * SIDE**2))) ** 2
    with limit_blas_threads():
        return (_get_squared_gains() @ power).astype(float)


def _compute_spectrum(plane: np.ndarray) -> np.ndarray:
    return cv2.dft(plane, flags=cv2.DFT_COMPLEX_OUTPUT).view(np.complex64).ravel()


def _resize_to_square(image: Picture) -> np.ndarray:
    gray = as_gray(image)
    # One side at a time, because one may have to shrink while the other grows.
    for size in (SIDE, gray.shape[0]), (SIDE, SIDE):
        if size != gray.shape[::-1]:
            shrinking = size[0] * size[1] < gray.size
            method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
            gray = cv2.resize(gray, size, interpolation=method)
    return gray


@functools.cache
def _get_squared_gains() -> np.ndarray:
    return gist_filters().reshape(SCALES * ORIENTATIONS, -1) ** 2


@functools.cache
def _get_low_pass_basis() -> np.ndarray:
    """Return W such that WᵀW is the 1-D low-pass filter; gains beyond 15 cycles are negligible."""
    cycles = np.arange(-15, 16)[:, None]
    phase = 2 * np.pi * cycles * np.arange(SIDE) / SIDE
    gain = 0.5 ** ((cycles / 4) ** 2)
    return (np.sqrt(gain / SIDE) * (np.cos(phase) + np.sin(phase))).astype(np.float32)


def _apply_low_pass(plane: np.ndarray) -> np.ndarray:
    basis = _get_low_pass_basis()
    with limit_blas_threads():
        return basis.T @ (basis @ plane @ basis.T @ basis)


@functools.lru_cache(maxsize=16)
def _get_folding_table(scale: int, n: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return source index, index in an n×n spectrum, and weight of each passed frequency."""
    # Sampling a response at n×n points aliases its spectrum onto an n×n array, so a small inverse
    # FFT replaces a large one. The phase centers the samples.
    orientation, row, col = np.nonzero(gist_filters()[scale] > _MIN_GAIN)
    cycles_y, cycles_x = _CYCLES[row], _CYCLES[col]
    phase = np.exp(1j * np.pi * (cycles_y + cycles_x) * (1 / n - 1 / SIDE))
    weight = gist_filters()[scale, orientation, row, col] * phase / SIDE**2
    source, target = row * SIDE + col, (orientation * n + cycles_y % n) * n + cycles_x % n
    return source, target, weight.astype(np.complex64)


def _fold_spectrum(spectrum: np.ndarray, scale: int, n: int) -> np.ndarray:
    """Return the filtered spectra of one scale, aliased to the shape (orientations, n, n)."""
    source, target, weight = _get_folding_table(scale, n)
    bands = np.zeros(ORIENTATIONS * n * n, np.complex64)
    np.add.at(bands, target, weight * spectrum.take(source))
    return bands.reshape(ORIENTATIONS, n, n)


@functools.lru_cache(maxsize=32)
def _get_pooling_matrix(cells: int, n: int) -> np.ndarray:
    """Return the fraction of each of `cells` equal intervals that each of n samples covers."""
    covered = np.linspace(0, n, cells + 1)[:, None] - np.arange(n)
    return (np.diff(covered.clip(0, 1), axis=0) * cells / n).astype(np.float32)


def gist_plane(gists: ArrayLike) -> np.ndarray:
    """Project gists onto two interpretable axes, so that decision regions can be plotted.

    *Detail* is log₂ of the ratio of the energies at the finest and the coarsest scale.
    *Uprightness* is log₂ of the ratio of the energies of vertical and horizontal edges.

    Explained in ``1_classifiers/1_bayes``.

    Args:
        gists: Default `gist` vectors, shape (n_images, 512).

    Returns:
        Detail and uprightness, shape (n_images, 2).

    Examples:
        >>> gist_plane(np.ones((1, 512)))
        array([[0., 0.]])
    """
    rows = np.asarray(gists, float)
    if rows.ndim != 2 or rows.shape[1] != 512:
        raise ValueError(f"gists must have shape (n_images, 512); got {rows.shape}")
    energy = rows.reshape(-1, 4, 8, 16).mean(axis=3) + 1e-9  # image, scale, orientation
    by_scale, by_orientation = np.log2(energy.mean(axis=2)), np.log2(energy.mean(axis=1))
    detail = by_scale[:, 0] - by_scale[:, 3]
    return np.column_stack([detail, by_orientation[:, 0] - by_orientation[:, 4]])
