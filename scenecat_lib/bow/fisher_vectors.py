"""Fisher vectors, from images to a feature matrix, as a scikit-learn transformer."""

import functools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self

import cv2
import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.bow.color import color_statistics
from scenecat_lib.bow.fisher_mixture import (
    Mixture,
    Statistics,
    SufficientStatistics,
    compute_gradients,
)
from scenecat_lib.bow.sampling import frame_centers, make_image_rng, sample_images
from scenecat_lib.bow.sift import SiftExtractor
from scenecat_lib.cache import cached
from scenecat_lib.features.extract import ImageTransformer
from scenecat_lib.images import Picture, as_image_sequence, as_rgb
from scenecat_lib.parallel import map_images, stack_features
from scenecat_lib.validation import check_choice, check_integer

_MAX_TRAINING_IMAGES, _SAMPLES_PER_GAUSSIAN = 192, 400
_MIN_AREA, _MAX_AREA = 96**2, 360**2
# How a horizontal flip permutes a descriptor: the columns of cells are reversed, and in SIFT a
# gradient at t × 45° becomes one at 180° − t × 45°.
_MIRROR_PERMUTATIONS = {
    "sift": np.arange(128).reshape(4, 4, 8)[:, ::-1, (4 - np.arange(8)) % 8].ravel(),
    "color": np.arange(96).reshape(4, 4, 6)[:, ::-1].ravel(),
}

# Rows of a descriptor grid, the y of each row and the x of each column, both from −½ to ½.
_Band = tuple[np.ndarray, np.ndarray, np.ndarray]


class FisherVectors(ImageTransformer):
    """Encode images as Fisher vectors of their local descriptors.

    An image is resized, if necessary, to an area between 96² and 360² pixels. Each descriptor is
    projected on its principal components, and its y and x are appended. The `fisher_vector` is
    normalized by a signed square root, then to equal length per Gaussian, then to unit length.

    Explained in ``6_going_further/1_how_far``.

    Args:
        descriptor: ``"sift"`` for RootSIFT, or ``"color"`` for `color_statistics`.
        gaussians: Number of mixture components, from 1 to 4,096.
        components: Number of principal components kept per descriptor.
        patches: Patch sides in pixels; multiples of 4. A size that does not fit is skipped.
        steps: Grid step in pixels for each patch size. For color, it is rounded down to a
            multiple of the cell size.
        mirror: Whether a patch and its mirror image are encoded identically. This is as good as
            doubling both the Gaussians and the training images.
        random_state: Seed of the training sample and of the mixture.

    Attributes:
        axes_: Principal axes, of shape (descriptor size, components).
        mixture_: The fitted `Mixture`.

    Examples:
        >>> images = np.random.default_rng(0).random((3, 40, 40, 3))
        >>> FisherVectors(gaussians=4, components=8).fit_transform(images).shape
        (3, 84)
    """

    def __init__(
        self,
        descriptor: str = "sift",
        gaussians: int = 256,
        components: int = 72,
        patches: Sequence[int] = (8, 12, 16, 24, 32, 48),
        steps: Sequence[int] = (6, 6, 4, 6, 8, 12),
        mirror: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.descriptor = descriptor
        self.gaussians = gaussians
        self.components = components
        self.patches = patches
        self.steps = steps
        self.mirror = mirror
        self.random_state = random_state

    def fit(self, X: Iterable[Picture], y: Any = None) -> Self:
        """Learn the principal axes and the mixture from at most 192 images.

        Args:
            X: Paths, arrays or `ImageFiles`.
            y: Ignored.

        Returns:
            The fitted transformer.
        """
        self._check_parameters()
        rng = check_random_state(self.random_state)
        images = sample_images(X, _MAX_TRAINING_IMAGES, rng)
        seed = int(rng.randint(2**31))
        self.axes_, self.mirrored_, self.mixture_ = _fit_axes_and_mixture(clone(self), images, seed)
        return self

    def transform(self, X: Iterable[Picture]) -> np.ndarray:
        """Compute the Fisher vector of each image.

        Args:
            X: Paths, arrays or `ImageFiles`.

        Returns:
            float32 array of shape (n_images, gaussians × (2 × components + 5)), grouped by
            Gaussian. Values have the precision of float16, in which they are cached.
        """
        check_is_fitted(self)
        images = as_image_sequence(X)
        statistics = SufficientStatistics(self.mixture_)
        encode = functools.partial(_encode_image, encoder=self, statistics=statistics)
        return stack_features(map_images(encode, images, label="Fisher vectors"), len(images))

    def transform_without(self, image: Picture, boxes: np.ndarray) -> np.ndarray:
        """Compute an image's Fisher vector without the patches centered in each box.

        Args:
            image: Path or array.
            boxes: Array of shape (n_boxes, 4): top, bottom, left and right, from 0 to 1.

        Returns:
            float32 array with one row per box, as in `transform`.
        """
        check_is_fitted(self)
        points = self._extract_points(as_rgb(image))
        y, x = points[:, -2:].T + 0.5
        statistics = SufficientStatistics(self.mixture_)
        totals, vectors = statistics.compute(self._canonicalize_points(points)), []
        for top, bottom, left, right in boxes:
            # A box is small, so subtracting it is faster than summing its complement.
            inside = statistics.compute(
                points[(top <= y) & (y < bottom) & (left <= x) & (x < right)]
            )
            vectors.append(self._compute_vector(tuple(map(np.subtract, totals, inside))))
        return np.array(vectors, np.float32)

    def _extract_points(self, image: np.ndarray) -> np.ndarray:
        """Compute one row per patch: its projected descriptor, y and x."""
        batches = []
        for band, y, x in self._iter_bands(image):
            points = np.empty((len(y) * len(x), self.axes_.shape[1] + 2), np.float32)
            np.matmul(band.reshape(len(points), -1), self.axes_, out=points[:, :-2])
            points[:, -2], points[:, -1] = y.repeat(len(x)), np.tile(x, len(y))
            batches.append(points)
        return np.concatenate(batches)

    def _iter_bands(self, image: np.ndarray) -> Iterator[_Band]:
        """Yield the descriptors of all patch sizes. The next band may overwrite the last."""
        area = image.shape[0] * image.shape[1]
        zoom = math.sqrt(min(max(area, _MIN_AREA), _MAX_AREA) / area)
        size = [max(round(zoom * side), min(self.patches)) for side in image.shape[1::-1]]
        image = cv2.resize(
            image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
        )
        iter_scale = _iter_sift_bands if self.descriptor == "sift" else _iter_color_bands
        for patch, step in zip(self.patches, self.steps):
            if patch <= min(size):
                yield from iter_scale(image, patch, step)

    def _canonicalize_points(self, points: np.ndarray) -> np.ndarray:
        """Mirror, in place, each point whose first antisymmetric coordinate is negative."""
        if self.mirror:
            is_negative = points[:, self.mirrored_.argmin()] < 0
            signs = np.stack([np.ones_like(self.mirrored_), self.mirrored_])
            points *= signs.take(is_negative.astype(np.intp), axis=0)
        return points

    def _compute_vector(self, statistics: Statistics) -> np.ndarray:
        blocks = np.hstack(compute_gradients(self.mixture_, statistics), dtype=np.float32)
        # L1 normalization before the square root is L2 normalization after it.
        magnitudes = np.abs(blocks)
        norms = magnitudes.sum(axis=1, keepdims=True) * len(blocks)
        magnitudes /= np.maximum(norms, np.float32(1e-20))
        return np.copysign(np.sqrt(magnitudes), blocks).ravel().astype(np.float16)

    def _check_parameters(self) -> None:
        check_choice("descriptor", self.descriptor, _MIRROR_PERMUTATIONS)
        check_integer("gaussians", self.gaussians, 1, 4096)
        check_integer("components", self.components, 1, len(_MIRROR_PERMUTATIONS[self.descriptor]))
        patches, steps = np.asarray(self.patches), np.asarray(self.steps)
        if not (
            patches.ndim == 1
            and patches.shape == steps.shape
            and patches.dtype.kind == steps.dtype.kind == "i"
            and ((patches >= 4) & (patches % 4 == 0) & (steps >= 1)).all()
        ):
            raise ValueError(
                "patches must be a sequence of multiples of 4, and steps one positive integer per "
                f"patch, such as (16, 32) and (4, 8); got {self.patches!r} and {self.steps!r}"
            )


def _iter_sift_bands(image: np.ndarray, patch: int, step: int) -> Iterator[_Band]:
    y, x = ((frame_centers(side, patch, step) + 0.5) / side - 0.5 for side in image.shape[:2])
    for band in SiftExtractor(image, patch, root=True).iter_bands(step):
        yield band, y[: len(band)], x
        y = y[len(band) :]


def _iter_color_bands(image: np.ndarray, patch: int, step: int) -> Iterator[_Band]:
    grid, stride = color_statistics(image, patch), max(1, 4 * step // patch)
    y, x = (
        (np.arange(0, count, stride) - (count - 1) / 2) * patch / 4 / side
        for count, side in zip(grid.shape, image.shape[:2])
    )
    yield grid[::stride, ::stride], y, x


def _encode_image(
    image: np.ndarray, encoder: FisherVectors, statistics: SufficientStatistics
) -> np.ndarray:
    points = encoder._canonicalize_points(encoder._extract_points(image))
    return encoder._compute_vector(statistics.compute(points))


@cached
def _fit_axes_and_mixture(
    encoder: FisherVectors, images: Sequence, seed: int
) -> tuple[np.ndarray, np.ndarray, Mixture]:
    """Return the principal axes, the sign of each coordinate under mirroring, and the mixture."""
    count = -(-_SAMPLES_PER_GAUSSIAN * max(encoder.gaussians, 32) // len(images))
    draw = functools.partial(_sample_descriptors, encoder=encoder, count=count, seed=seed)
    sample = np.concatenate(list(map_images(draw, images, cache=False, label="mixture")))
    order = _MIRROR_PERMUTATIONS[encoder.descriptor]
    with limit_blas_threads():
        covariance = np.cov(sample[:: len(sample) // 30_000 | 1, :-2].T)
        if encoder.mirror:
            # With mirrored copies in the data, each axis is symmetric or antisymmetric. The small
            # term separates the two kinds where their eigenvalues would be equal.
            identity = np.eye(len(order))
            covariance += covariance[order][:, order] + 1e-10 * (identity - identity[order])
        axes = np.linalg.eigh(covariance)[1][:, ::-1][:, : encoder.components]
        axes = np.ascontiguousarray(axes, np.float32)
        points = np.hstack([sample[:, :-2] @ axes, sample[:, -2:]])
    is_symmetric = (axes * axes[order]).sum(axis=0) > 0
    encoder.mirrored_ = np.where([*is_symmetric, True, False], 1, -1).astype(np.float32)
    mixture = Mixture(encoder.gaussians, random_state=seed)
    return axes, encoder.mirrored_, mixture.fit(encoder._canonicalize_points(points))


def _sample_descriptors(
    image: np.ndarray, encoder: FisherVectors, count: int, seed: int
) -> np.ndarray:
    """Draw `count` descriptors with replacement, each followed by its y and x."""
    bands = [(band.copy(), y, x) for band, y, x in encoder._iter_bands(image)]
    sizes = np.array([len(y) * len(x) for _, y, x in bands])
    rng, samples = make_image_rng(image, seed), []
    for (band, y, x), sample_count in zip(bands, rng.multinomial(count, sizes / sizes.sum())):
        i, j = rng.integers(len(y), size=sample_count), rng.integers(len(x), size=sample_count)
        samples.append(np.column_stack([band[i, j], y[i], x[j]]).astype(np.float32))
    return np.concatenate(samples)
