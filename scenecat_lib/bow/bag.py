"""The bag of visual words, from images to histograms, as a scikit-learn transformer."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from scenecat_lib.bow._bag_steps import aggregate_descriptors, count_words, sample_descriptors
from scenecat_lib.bow.codebook import Codebook
from scenecat_lib.bow.encodings import (
    resolve_level_weights,
    spatial_pyramid,
)
from scenecat_lib.bow.inverted_file import InvertedFileSearch
from scenecat_lib.bow.sampling import (
    SAMPLINGS,
    sample_images,
)
from scenecat_lib.cache import cached
from scenecat_lib.features.extract import ImageTransformer
from scenecat_lib.images import Picture, as_image_sequence
from scenecat_lib.parallel import map_images, stack_features
from scenecat_lib.validation import check_choice, check_integer

_MAX_FEATURE_COUNT = 2_000_000
_MAX_TRAINING_IMAGES = 800
_SAMPLES_PER_WORD, _MIN_SAMPLES, _MAX_SAMPLES = 64, 20_000, 400_000


class BagOfWords(ImageTransformer):
    """Encode images as spatial pyramids of visual words.

    The defaults are the method of Abdedayem et al. (2018): 21 cells × 3,200 words, which sum to 3.
    Explained in ``5_color_pairwise_bow/2_pairs_and_pyramids``.

    Args:
        words: Size K of the codebook.
        color: A color space of `color_channels`.
        patches: Patch sides in pixels. A size that does not fit an image is skipped for it.
        pairs: None counts single words. ``"local"`` clusters each descriptor concatenated with its
            neighbor, half a patch away in each of four directions. ``"quadratic"`` clusters single
            descriptors and counts pairs of neighboring words, in K(K + 1)/2 bins.
        levels: Number of pyramid levels; 1 is a plain histogram. A pair counts at its midpoint.
        components: Number of principal components kept per color channel. None disables PCA, as
            in the paper.
        sampling: ``"grid"``; with ``pairs=None`` also ``"interest"`` or ``"random"``.
        density: Grid points per half patch, along each axis.
        normalize: Normalize the channels ``"alone"`` or ``"together"``; see `dense_sift`.
        root: Whether to use RootSIFT.
        weights: One factor per color channel, for ``normalize="together"``.
        smooth: Whether to blur the image in proportion to the patch size.
        contrast: Mean gradient magnitude below which a descriptor is zeroed.
        random_state: Seed of the training sample, of k-means and of random sampling.
        convention: ``"literal"``, ``"vl_phow"`` or ``"lazebnik"``; see `dense_sift`.
        projection: ``"channels"`` gives each decorrelated channel its own PCA; see `Codebook`.
            ``"joint"`` keeps `components` for all channels together, which discards most color.
        encoding: ``"hard"`` counts the nearest word. ``"soft"`` sums `soft_assignment`, ``"llc"``
            max-pools `llc`, and ``"vlad"`` computes `vlad` in each cell, for which use few words.
        level_weights: One factor per pyramid level, the coarsest first, or ``"lazebnik"``, which
            is 1/4, 1/4, 1/2 for three levels. None weights them equally.
        search: ``"exact"`` finds each pair's nearest word. ``"approximate"`` is two to four times
            as fast among 3,200 words, and gives one or two pairs in ten another word, almost as
            near. It needs local pairs and the hard encoding, and does not change the codebook.

    Attributes:
        codebook_: The fitted `Codebook`.

    Examples:
        >>> images = np.random.default_rng(0).random((3, 40, 40, 3))
        >>> vectors = BagOfWords(words=10).fit_transform(images)
        >>> vectors.shape, round(float(vectors[0].sum()), 3)
        ((3, 210), 3.0)
    """

    # The values for models that were pickled without these parameters.
    convention, projection, encoding, search = "literal", "joint", "hard", "exact"
    level_weights: str | Sequence[float] | None = None

    def __init__(
        self,
        words: int = 3200,
        color: str = "opponent",
        patches: Sequence[int] = (4, 8, 16),
        pairs: str | None = "local",
        levels: int = 3,
        components: int | None = 32,
        sampling: str = "grid",
        density: int = 1,
        normalize: str = "alone",
        root: bool = False,
        weights: Sequence[float] | None = None,
        smooth: bool = False,
        contrast: float = 0.0,
        random_state: Any = 0,
        *,
        convention: str = "literal",
        projection: str = "channels",
        encoding: str = "hard",
        level_weights: str | Sequence[float] | None = None,
        search: str = "exact",
    ) -> None:
        self.words = words
        self.color = color
        self.patches = patches
        self.pairs = pairs
        self.levels = levels
        self.components = components
        self.sampling = sampling
        self.density = density
        self.normalize = normalize
        self.root = root
        self.weights = weights
        self.smooth = smooth
        self.contrast = contrast
        self.random_state = random_state
        self.convention = convention
        self.projection = projection
        self.encoding = encoding
        self.level_weights = level_weights
        self.search = search

    def fit(self, X: Iterable[Picture], y: Any = None) -> Self:
        """Learn one codebook for all patch sizes.

        It draws 64 descriptors or pairs per word (20,000 to 400,000) from at most 800 images.

        Args:
            X: Paths, arrays or `ImageFiles`.
            y: Ignored.

        Returns:
            The fitted transformer.
        """
        self._check_parameters()
        rng = check_random_state(self.random_state)
        self.seed_ = int(rng.randint(2**31))
        images = sample_images(X, _MAX_TRAINING_IMAGES, rng)
        # The codebook does not depend on these parameters, so all their values share a cache entry.
        bag = clone(self).set_params(levels=1, encoding="hard", level_weights=None, search="exact")
        self.codebook_ = _fit_codebook(bag, images, self.seed_)
        return self

    def transform(self, X: Iterable[Picture]) -> np.ndarray:
        """Compute the spatial pyramid of each image.

        Each image's counts are cached, so an interrupted run resumes.

        Args:
            X: Paths, arrays or `ImageFiles`.

        Returns:
            float32 array of shape (n_images, cells × bins), the coarsest level first.
        """
        check_is_fitted(self)
        images = as_image_sequence(X)
        vectors: Iterable[np.ndarray]
        if self.encoding == "hard":
            index = None if self.search == "exact" else InvertedFileSearch(self.codebook_.search_)
            encode = functools.partial(count_words, bag=self, index=index)
            vectors = map(spatial_pyramid, map_images(encode, images, label="words"))
        else:
            encode = functools.partial(aggregate_descriptors, bag=self)
            vectors = map_images(encode, images, label="words")
        features = stack_features(vectors, len(images))
        if self.level_weights is not None:
            weights = resolve_level_weights(self.level_weights, self.levels)
            cell_weights = weights.repeat(4 ** np.arange(self.levels))
            features *= cell_weights.repeat(features.shape[1] // len(cell_weights))
        return features

    @property
    def _bin_count(self) -> int:
        return self.words * (self.words + 1) // 2 if self.pairs == "quadratic" else self.words

    def _check_parameters(self) -> None:
        for name in "words", "levels", "density":
            check_integer(name, getattr(self, name), 1)
        if self.components is not None:
            check_integer("components", self.components, 1)
        check_choice("projection", self.projection, ("channels", "joint"))
        check_choice("pairs", self.pairs, (None, "local", "quadratic"))
        if check_choice("sampling", self.sampling, SAMPLINGS) != "grid" and self.pairs:
            raise ValueError(f"sampling={self.sampling!r} needs pairs=None; got {self.pairs!r}")
        if np.ndim(self.patches) != 1 or min(self.patches, default=0) < max(4, 2 * self.density):
            raise ValueError(
                "patches must be a sequence of sizes of at least max(4, 2 × density) pixels, "
                f"such as (8, 16); got {self.patches!r}"
            )
        check_choice("encoding", self.encoding, ("hard", "soft", "llc", "vlad"))
        if self.encoding != "hard" and self.pairs == "quadratic":
            raise ValueError(f"pairs='quadratic' needs encoding='hard'; got {self.encoding!r}")
        is_exact = check_choice("search", self.search, ("exact", "approximate")) == "exact"
        if not is_exact and (self.pairs, self.encoding) != ("local", "hard"):
            raise ValueError(
                "search='approximate' needs pairs='local' and encoding='hard'; "
                f"got {self.pairs!r} and {self.encoding!r}"
            )
        feature_count = self._bin_count * (4**self.levels - 1) // 3
        if self.encoding == "vlad":
            channel_count = 1 if self.color == "gray" else 3
            feature_count *= (self.components or 128) * channel_count * (2 if self.pairs else 1)
        if feature_count > _MAX_FEATURE_COUNT:
            raise ValueError(
                f"words={self.words}, pairs={self.pairs!r}, encoding={self.encoding!r} and "
                f"levels={self.levels} give {feature_count:,} features "
                f"({4 * feature_count / 1e6:,.0f} MB) per image; the limit is "
                f"{_MAX_FEATURE_COUNT:,}. Use fewer words, such as 80 quadratic or 64 for VLAD"
            )
        self._check_weights()

    def _check_weights(self) -> None:
        """Three channels and three levels make `weights` easy to mistake for `level_weights`."""
        if self.level_weights is not None:
            resolve_level_weights(self.level_weights, self.levels)
        if self.weights is not None and (
            self.normalize == "alone"
            or np.array_equal(self.weights, resolve_level_weights("lazebnik", self.levels))
        ):
            raise ValueError(
                f"weights={self.weights!r} would weight the color channels. For the pyramid, pass "
                "level_weights instead. For the channels, pass normalize='together' and ratios "
                "such as weights=(1, 1, 2)"
            )


@cached
def _fit_codebook(bag: BagOfWords, images: Sequence, seed: int) -> Codebook:
    total = max(np.clip(_SAMPLES_PER_WORD * bag.words, _MIN_SAMPLES, _MAX_SAMPLES), 2 * bag.words)
    draw = functools.partial(sample_descriptors, bag=bag, count=-(-total // len(images)), seed=seed)
    sample = np.concatenate(list(map_images(draw, images, cache=False, label="codebook")))
    if len(sample) == 0:
        raise ValueError("the images contain no interest points; use sampling='grid'")
    channels = 1 if bag.projection == "joint" else None
    return Codebook(
        bag.words, bag.pairs == "local", bag.components, random_state=seed, channels=channels
    ).fit(sample)
