import pickle
import sys

import joblib
import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from scenecat_lib.bow import BagOfWords, cell_counts, dense_sift, spatial_pyramid
from scenecat_lib.bow._bag_steps import sample_descriptors
from scenecat_lib.bow.sift import SiftExtractor
from scenecat_lib.classifiers import OneAgainstAll


@pytest.fixture
def crops(rgb_image):
    return [rgb_image[y : y + 60, x : x + 75] for y in (0, 70, 140) for x in (10, 90)]


def compute_reference_pyramid(image, model):
    """Compute the pyramid with an explicit loop over pairs, as the paper defines it."""
    K, centers = model.words, model.codebook_.centers_
    unordered = [(a, b) for a in range(K) for b in range(a, K)]
    bins = len(unordered) if model.pairs == "quadratic" else K
    levels = [np.zeros((2**level, 2**level, bins)) for level in range(model.levels)]
    directions = [(0, 1), (1, 0), (1, 1), (1, -1)] if model.pairs else [(0, 0)]
    for patch in model.patches:
        step = patch // 2 // model.density
        grid = dense_sift(image, patch, step, model.color)
        for first in np.ndindex(grid.shape[:2]):
            for direction in directions:
                second = tuple(np.add(first, np.multiply(direction, model.density)))
                if min(second) < 0 or np.any(np.array(second) >= grid.shape[:2]):
                    continue
                if model.pairs == "local":
                    word = cdist([np.r_[grid[first], grid[second]]], centers).argmin()
                else:
                    pair = tuple(sorted(cdist([grid[first], grid[second]], centers).argmin(axis=1)))
                    word = unordered.index(pair) if model.pairs else pair[0]
                midpoint = np.add(first, second) / 2 * step + 3 * patch / 8 + 0.5
                for level in levels:
                    row, col = (midpoint / image.shape[:2] * len(level)).astype(int)
                    level[row, col, word] += 1
    return np.concatenate([level.ravel() / level.sum() for level in levels])


@pytest.mark.parametrize("pairs", [None, "local", "quadratic"])
@pytest.mark.parametrize(("patches", "density"), [((8, 16), 1), ((16,), 2)])
def test_transform_counts_each_pair_at_its_midpoint(crops, pairs, patches, density):
    model = BagOfWords(6, patches=patches, pairs=pairs, density=density).fit(crops[1:])
    expected = compute_reference_pyramid(crops[0], model)
    np.testing.assert_allclose(model.transform(crops[:1])[0], expected, atol=1e-6)


def test_transform_counts_twenty_pairs_in_a_3x3_grid(crops):
    vector = BagOfWords(40, patches=(16,), levels=1).fit(crops).transform([crops[0][:29, :29]])[0]
    counts = vector * 20
    assert np.allclose(counts, counts.round(), atol=1e-4)
    assert counts[counts > 0].min() == pytest.approx(1)


def test_sample_descriptors_draws_grid_pairs_of_every_scale(crops):
    model = BagOfWords(patches=(8, 16))
    sample = sample_descriptors(crops[0].copy(), model, 10**6, seed=0)
    pairs = []
    for patch in 8, 16:
        grid = dense_sift(crops[0], patch, patch // 2, "opponent")
        members = (
            (grid[:, :-1], grid[:, 1:]),
            (grid[:-1], grid[1:]),
            (grid[:-1, :-1], grid[1:, 1:]),
            (grid[:-1, 1:], grid[1:, :-1]),
        )
        pairs += [np.concatenate(pair, axis=-1).reshape(-1, 768) for pair in members]
    distances = cdist(sample, np.concatenate(pairs))
    assert distances.shape[0] == distances.shape[1]
    assert distances.min(axis=0).max() < 1e-4
    assert len(sample_descriptors(crops[0].copy(), model, 50, seed=0)) <= 50


def test_spatial_pyramid_matches_worked_values():
    assert cell_counts(np.array([[0, 1, 2, 2]]), bins=3, levels=1).ravel().tolist() == [1, 1, 2]
    vector = spatial_pyramid(cell_counts(np.arange(16).reshape(4, 4), bins=16))
    assert np.array_equal(vector[80:].reshape(16, 16), np.eye(16) / 16)
    assert np.flatnonzero(vector[32:48]).tolist() == [2, 3, 6, 7]  # the top right quarter
    with pytest.raises(ValueError, match="from 0 to 2"):
        cell_counts(np.array([[3]]), 3)


@pytest.mark.parametrize("sampling", ["interest", "random"])
def test_transform_is_reproducible_with_an_empty_cache(crops, sampling, tmp_path, monkeypatch):
    options = {"words": 5, "patches": (16,), "pairs": None}
    vectors = BagOfWords(**options, sampling=sampling).fit_transform(crops)
    np.testing.assert_allclose(vectors.sum(axis=1), 3, 1e-5)
    assert not np.allclose(vectors, BagOfWords(**options).fit_transform(crops))
    monkeypatch.setenv("SCENECAT_CACHE", str(tmp_path))  # a cache hit would hide unseeded draws
    model = BagOfWords(**options, sampling=sampling).fit(crops)
    np.testing.assert_array_equal(model.transform(crops[::-1])[::-1], vectors)
    assert not np.allclose(model.set_params(random_state=1).fit_transform(crops), vectors)


def test_transform_agrees_for_paths_arrays_and_pickles(crops, tmp_path):
    images = [*crops, crops[0].transpose(1, 0, 2), crops[1][:9, :9], np.zeros((30, 30), np.uint8)]
    paths = [tmp_path / f"{i}.png" for i in range(len(images))]
    for image, path in zip(images, paths):
        Image.fromarray(image).save(path)
    model = BagOfWords(20).fit(paths)
    vectors = pickle.loads(pickle.dumps(model)).transform(paths)
    assert np.array_equal(vectors, BagOfWords(20).fit_transform(iter(images)))
    np.testing.assert_allclose(vectors.sum(axis=1), 3, 1e-5)
    with pytest.raises(ValueError, match="at least 6×6"):
        model.transform([crops[0][:3, :3]])


def test_second_run_describes_only_new_images(crops):
    BagOfWords(8).fit(crops).transform(crops[:4])
    patch_sizes = []

    # Patching the extractor would disable the cache, so a profiler records its calls.
    def record_call(frame, event, _):
        if event == "call" and frame.f_code is SiftExtractor.__init__.__code__:
            patch_sizes.append(frame.f_locals["patch"])

    sys.setprofile(record_call)
    try:
        with joblib.parallel_config(backend="sequential"):
            BagOfWords(8).fit(X=crops).transform(X=crops)
    finally:
        sys.setprofile(None)
    assert sorted(patch_sizes) == [4, 4, 8, 8, 16, 16]


def test_grid_search_over_words_separates_textures():
    import skimage.data

    textures = skimage.data.brick(), skimage.data.grass()
    images = [t[y : y + 48, y : y + 48] for t in textures for y in range(0, 400, 50)]
    model = make_pipeline(BagOfWords(color="gray", levels=1), OneAgainstAll(kernel="chi2"))
    search = GridSearchCV(model, {"bagofwords__words": [1, 12]}, cv=2).fit(
        images, [0] * 8 + [1] * 8
    )
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pairs": "quadratic"}, "430 MB"),
        ({"pairs": "lpc"}, "pairs must be"),
        ({"sampling": "random"}, "pairs=None"),
        ({"patches": 16}, r"such as \(8, 16\)"),
        ({"words": 0}, "words must be"),
        ({"patches": (16,)}, "fewer words"),
    ],
)
def test_fit_rejects_invalid_parameters(crops, options, message):
    with pytest.raises(ValueError, match=message):
        BagOfWords(**options).fit(crops)
