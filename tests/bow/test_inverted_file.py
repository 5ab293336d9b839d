import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone

from scenecat_lib.bow import BagOfWords, Codebook, dense_sift
from scenecat_lib.bow.inverted_file import InvertedFileSearch
from scenecat_lib.bow.nearest import WordSearch, compute_quantization_scale


def build_index(centers):
    scale = compute_quantization_scale(centers.reshape(-1, centers.shape[2]))
    exact = WordSearch(centers, scale)
    return InvertedFileSearch(exact), exact.centers.reshape(len(centers), -1)


@pytest.mark.parametrize("components", [None, 32])
def test_find_near_is_close_to_brute_force_for_sift(rgb_image, components):
    sample = dense_sift(rgb_image, 8, 4, "opponent")
    sample = np.concatenate([sample[:, :-1], sample[:, 1:]], axis=2).reshape(-1, 768)
    codebook = Codebook(600, paired=True, components=components, iterations=2).fit(sample)
    descriptors = codebook.project(dense_sift(rgb_image[:, ::-1], 16, 8, "opponent"))
    descriptors = descriptors.reshape(-1, descriptors.shape[2])
    words = InvertedFileSearch(codebook.search_).find_near(descriptors, [1])[0, :-1]
    pairs = np.hstack([descriptors[:-1], descriptors[1:]])
    distances = cdist(pairs, codebook.search_.centers.reshape(600, -1), "sqeuclidean")
    assert np.mean(words == distances.argmin(axis=1)) > 0.75
    assert distances[np.arange(len(words)), words].sum() < 1.02 * distances.min(axis=1).sum()


@given(
    word_count=st.integers(1, 200),
    length=st.sampled_from([6, 24, 50]),
    offset=st.integers(1, 30),
    unit=st.sampled_from([1e-4, 1, 1e4]),
)
def test_find_near_recovers_words_from_their_halves(word_count, length, offset, unit):
    rng = np.random.default_rng(word_count)
    index, centers = build_index(unit * rng.normal(size=(word_count, 2, length)))
    expected = rng.integers(word_count, size=offset)
    descriptors = np.vstack(np.hsplit(centers[expected], 2))
    [words] = index.find_near(descriptors, [offset])
    assert np.sum(words[:offset] != expected) <= 1 + offset // 3
    assert words[:offset].min() >= 0
    assert words[offset:].tolist() == [-1] * offset


def test_find_near_is_exact_for_values_that_overflow():
    rng = np.random.default_rng(0)
    index, centers = build_index(rng.normal(size=(90, 2, 40)))
    descriptors = 50 * rng.normal(size=(30, 40))
    expected = cdist(np.hstack([descriptors, descriptors]), centers).argmin(axis=1)
    assert index.find_near(descriptors, [0])[0].tolist() == expected.tolist()


@pytest.mark.parametrize(("shape", "offset"), [((5, 6), 1), ((5, 8), -1)])
def test_find_near_rejects_invalid_input(shape, offset):
    index, _ = build_index(np.random.default_rng(0).normal(size=(9, 2, 8)))
    with pytest.raises(ValueError, match="expected two halves"):
        index.find_near(np.zeros(shape), [offset])


def test_approximate_search_gives_similar_histograms_with_same_codebook(rgb_image):
    images = [rgb_image, rgb_image[::-1]]
    exact = BagOfWords(words=300, patches=(16,), levels=1).fit(images)
    approximate = clone(exact).set_params(search="approximate").fit(images)
    assert np.array_equal(exact.codebook_.centers_, approximate.codebook_.centers_)
    assert 0 < np.abs(exact.transform(images) - approximate.transform(images)).sum(1).max() < 0.2


def test_approximate_search_accepts_constant_images():
    images = np.zeros((2, 24, 24, 3))
    histograms = BagOfWords(words=5, levels=1, search="approximate").fit_transform(images)
    np.testing.assert_allclose(histograms.sum(axis=1), 1)


@pytest.mark.parametrize("options", [{"pairs": None}, {"encoding": "soft"}])
def test_approximate_search_needs_local_pairs_and_hard_encoding(options):
    with pytest.raises(ValueError, match="needs pairs='local' and encoding='hard'"):
        BagOfWords(search="approximate", **options).fit(np.zeros((2, 24, 24, 3)))
