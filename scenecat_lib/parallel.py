"""Map a function over images in threads, through the cache, with a progress bar."""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import joblib
import numpy as np

from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.cache import compute_cache_key, get_or_compute
from scenecat_lib.fingerprint import compute_fingerprint
from scenecat_lib.images import ImageFiles, Picture, as_image_sequence, as_rgb, check_readable
from scenecat_lib.progress import create_progress_bar
from scenecat_lib.validation import check_nonempty

T = TypeVar("T")

_MAX_CHUNK_SIZE = 16  # images per task


def map_images(
    function: Callable[[np.ndarray], T],
    images: Iterable[Picture],
    *,
    cache: bool = True,
    label: str | None = None,
) -> Iterator[T]:
    """Apply a function to each image.

    The work runs in one thread per core, unless `joblib.parallel_config` selects another backend
    or number of jobs. Explained in ``0_start_here``.

    Args:
        function: Function of one uint8 RGB array of shape (rows, cols, 3).
        images: Paths, arrays or `ImageFiles`.
        cache: Whether to cache each result, so that an interrupted run resumes and a subset costs
            nothing. A function from outside the library is never cached.
        label: Text beside the progress bar.

    Yields:
        The result for each image, in order.

    Raises:
        ValueError: If files cannot be decoded. The message names all of them.
    """
    sequence = as_image_sequence(images)
    key = compute_cache_key(function, as_rgb, ImageFiles) if cache else None
    if len(sequence) <= 1:
        with limit_blas_threads():
            results = _process_chunk(function, sequence, key)
        yield from results
        return
    job_count = joblib.parallel.get_active_backend()[1] or -1
    size = int(np.clip(len(sequence) // (4 * joblib.cpu_count()), 1, _MAX_CHUNK_SIZE))
    tasks = (
        joblib.delayed(_process_chunk)(function, sequence[start : start + size], key)
        for start in range(0, len(sequence), size)
    )
    with limit_blas_threads(), create_progress_bar(len(sequence), label) as progress:
        try:
            for results in joblib.Parallel(job_count, prefer="threads", return_as="generator")(
                tasks
            ):
                progress.update(len(results))
                yield from results
        except _DecodeError:
            check_readable(sequence)
            raise


def stack_features(vectors: Iterable[np.ndarray], row_count: int) -> np.ndarray:
    """Stack feature vectors as they arrive, without a second copy in memory.

    Args:
        vectors: One array per image. Each is flattened, and all must have the same size.
        row_count: Number of vectors.

    Returns:
        Floating-point array of shape (row_count, n_features).
    """
    check_nonempty("the list of images", range(row_count))
    for index, vector in enumerate(map(np.ravel, vectors)):
        if index == 0:
            matrix = np.empty((row_count, vector.size), np.result_type(vector.dtype, np.float32))
        if vector.size != matrix.shape[1]:
            raise ValueError(
                f"image 0 gives {matrix.shape[1]} values but image {index} gives {vector.size}. "
                "Features by block need images of one size: resize them, or use block=None"
            )
        matrix[index] = vector
    return matrix


class _DecodeError(ValueError):
    """A file could not be decoded, as opposed to an error in the mapped function."""


def _process_chunk(
    function: Callable[[np.ndarray], T], chunk: Sequence, key: str | None
) -> list[T]:
    if isinstance(chunk, ImageFiles):
        return [_process_file(function, chunk[i : i + 1], key) for i in range(len(chunk))]
    return [
        get_or_compute(
            key and compute_fingerprint((key, image)), functools.partial(function, image)
        )
        for image in map(as_rgb, chunk)
    ]


def _process_file(function: Callable[[np.ndarray], T], file: ImageFiles, key: str | None) -> T:
    def compute() -> T:
        try:
            image = file[0]
        except ValueError as error:
            raise _DecodeError(error) from None
        try:
            return function(image)
        except ValueError as error:
            raise ValueError(f"{file.paths[0]}: {error}") from error

    return get_or_compute(key and compute_fingerprint((key, file.content_digest())), compute)
