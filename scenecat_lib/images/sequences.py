"""Sequences of images: lazily decoded files, their digests, and their common bit depth."""

import contextlib
import functools
import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from scenecat_lib.cache import compute_cache_key, get_or_compute
from scenecat_lib.images.conversion import Picture, as_rgb
from scenecat_lib.images.decoding import read_image, read_sample_range
from scenecat_lib.images.samples import (
    SampleRange,
    is_uint16,
    measure_sample_range,
    select_bit_depth,
)
from scenecat_lib.validation import check_integer

_DECODER_THREADS = 2  # each can need 2 GB for an image of MAX_PIXELS
_MIN_CACHED_FILE_BYTES = 2**19  # a smaller file decodes in a few milliseconds


class ImageFiles(Sequence):
    """A sequence of image files, each decoded when it is accessed.

    An integer index gives an array. A slice, a mask or a list of indices gives another
    `ImageFiles`, so scikit-learn can split a data set without decoding it.

    Explained in ``0_start_here``.

    Args:
        paths: Paths of the files.
        max_side: Largest height and width in pixels; larger images are downscaled.
        bit_depth: Significant bits in the files with 16-bit samples, from 8 to 16. The loaders
            set it to `infer_bit_depth` of the data set, which is None for 8-bit files.
    """

    bit_depth: int | None = None  # for instances that were pickled without it

    def __init__(
        self,
        paths: Iterable[str | os.PathLike],
        max_side: int | None = None,
        bit_depth: int | None = None,
    ) -> None:
        self.paths = [path if isinstance(path, Path) else Path(path) for path in paths]
        self.max_side = max_side
        self.bit_depth = None if bit_depth is None else check_integer("bit_depth", bit_depth, 8, 16)

    @property
    def shape(self) -> tuple[int]:
        """``(len(self),)``, which makes scikit-learn index this object like an array."""
        return (len(self),)

    def __len__(self) -> int:
        return len(self.paths)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, int | np.integer):
            return _read_reduced(self.paths[index], self.max_side, self.bit_depth)
        if isinstance(index, slice):
            paths = self.paths[index]
        else:
            paths = [self.paths[i] for i in np.arange(len(self))[index]]
        return ImageFiles(paths, self.max_side, self.bit_depth)

    def __repr__(self) -> str:
        return f"<{len(self):,} image files>"

    def unreadable(self) -> list[str]:
        """Decode every file, and return one error message for each that fails."""

        def get_error(path: Path) -> str | None:
            try:
                _read_reduced(path, self.max_side or 8, self.bit_depth)
            except (ValueError, FileNotFoundError) as error:
                return str(error)
            return None

        with ThreadPoolExecutor(_DECODER_THREADS) as pool:
            return [message for message in pool.map(get_error, self.paths) if message]

    def content_digest(self) -> str:
        """Return a SHA-256 digest of the files' bytes in order, `max_side` and `bit_depth`."""
        content: tuple = ([file_digest(path) for path in self.paths], self.max_side)
        if self.bit_depth is not None:  # recorded results contain digests of 8-bit data sets
            content += (self.bit_depth,)
        return hashlib.sha256(repr(content).encode()).hexdigest()


def as_image_sequence(images: Iterable[Picture], bit_depth: int | None = None) -> Sequence:
    """Convert a collection of images to a sequence with one bit depth.

    Args:
        images: Paths, arrays, Pillow images, a stacked array, or `ImageFiles`.
        bit_depth: Significant bits of 16-bit samples. If None, it is `infer_bit_depth(images)`.

    Returns:
        `ImageFiles` if all images are paths, otherwise a list in which 16-bit images are
        converted to 8 bits.
    """
    _check_is_collection(images)
    sequence: Any = images if isinstance(images, ImageFiles) else list(images)
    if isinstance(sequence, list) and all(isinstance(each, str | os.PathLike) for each in sequence):
        sequence = ImageFiles(sequence)
    if bit_depth is None:
        bit_depth = infer_bit_depth(sequence)
    if bit_depth is None:
        return sequence
    if isinstance(sequence, ImageFiles):
        return ImageFiles(sequence.paths, sequence.max_side, bit_depth)
    return [as_rgb(image, bit_depth=bit_depth) for image in sequence]


def infer_bit_depth(images: Iterable[Picture]) -> int | None:
    """Infer how many bits the 16-bit images of a data set use.

    Cameras and microscopes store 10 to 14 bits in 16-bit samples. One depth for all images
    keeps both their gray levels and their relative brightness.

    Args:
        images: Paths, arrays, Pillow images or `ImageFiles`. Unreadable files are ignored.

    Returns:
        The smallest of 8, 10, 12, 14 and 16 that represents every sample (16 if all are multiples
        of 257), or None if no image has 16-bit samples. `ImageFiles.bit_depth` takes precedence.

    Examples:
        >>> infer_bit_depth([np.uint16([[0, 900]]), np.uint16([[0, 4000]])])
        12
    """
    if isinstance(images, ImageFiles):
        return images.bit_depth or infer_bit_depth(images.paths)
    sample_ranges = list(filter(None, map(_get_sample_range, images)))
    return select_bit_depth(sample_ranges) if sample_ranges else None


def check_readable(images: Sequence) -> None:
    """Raise one `ValueError` that names every file that cannot be decoded. Success is cached.

    Args:
        images: Result of `as_image_sequence`. Only `ImageFiles` are checked.
    """
    if isinstance(images, ImageFiles):
        can_open = all(path.is_file() and os.access(path, os.R_OK) for path in images.paths)
        key = compute_cache_key(_decode_all, images) if can_open else None
        get_or_compute(key, functools.partial(_decode_all, images))


def file_digest(path: str | os.PathLike) -> str:
    """Compute the SHA-256 digest of a file, once per process while the file is unchanged.

    Args:
        path: Any file.

    Returns:
        64 hexadecimal digits.
    """
    return _compute_digest(os.fspath(path), _get_file_version(path))


def _read_reduced(path: Path, max_side: int | None, bit_depth: int | None) -> np.ndarray:
    """Read an image. The result is cached if it is much smaller than the file."""
    read, key = functools.partial(read_image, path, max_side, bit_depth=bit_depth), None
    with contextlib.suppress(OSError):  # `read_image` reports it
        if max_side and path.stat().st_size > max(2 * max_side**2, _MIN_CACHED_FILE_BYTES):
            decoder = _get_decoder_key()
            key = decoder and compute_cache_key(decoder, file_digest(path), max_side, bit_depth)
    return get_or_compute(key, read)


@functools.cache
def _get_decoder_key() -> str | None:
    return compute_cache_key(read_image)  # takes as long as a small image does to decode


def _decode_all(images: ImageFiles) -> None:
    if errors := images.unreadable():
        heading = "Some images cannot be read. Remove or replace these files:"
        raise ValueError("\n  ".join([heading, *errors])) from None


def _check_is_collection(images: Any) -> None:
    if isinstance(images, str | os.PathLike) and Path(images).expanduser().is_dir():
        raise ValueError(
            f"expected a list of images but got the directory {images}: pass the images and "
            "labels of scenecat_lib.datasets.load_folder(directory), or use load_unlabeled"
        )
    shape = images.shape if isinstance(images, np.ndarray) and images.dtype.kind in "biuf" else None
    is_one_array = shape is not None and shape[2:] in [(), (1,), (3,), (4,)]
    if is_one_array or isinstance(images, str | os.PathLike | Image.Image):
        raise ValueError("expected many images but got one: put it in a list, as in [image]")
    if shape is not None and len(shape) == 3 and shape[0] == 3:
        raise ValueError(
            f"an array of shape {shape} is ambiguous: for one channel-first RGB image pass "
            "[np.moveaxis(image, 0, -1)], and for three gray images pass list(images)"
        )


def _get_sample_range(image: Any) -> SampleRange | None:
    if isinstance(image, str | os.PathLike):
        if not os.fspath(image).lower().endswith((".jpg", ".jpeg")):
            with contextlib.suppress(OSError, ValueError):  # reported when the file is decoded
                return _read_sample_range(os.fspath(image), _get_file_version(image))
        return None
    if isinstance(image, Image.Image) and image.mode.startswith("I"):
        image = np.asarray(image).astype(np.uint16)
    return measure_sample_range(image) if is_uint16(image) else None


def _get_file_version(path: str | os.PathLike) -> tuple[int, ...]:
    status = os.stat(path)  # noqa: PTH116, twice as fast
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@functools.lru_cache(maxsize=2**16)
def _compute_digest(path: str, version: tuple[int, ...]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.lru_cache(maxsize=2**16)
def _read_sample_range(path: str, version: tuple[int, ...]) -> SampleRange | None:
    return read_sample_range(path)
