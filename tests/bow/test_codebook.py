import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

from scenecat_lib.bow import BagOfWords, Codebook, dense_sift


def concatenate_pairs(grid, gap=1):
    """Concatenate the pairs to the right, down, down-right and down-left."""
    g = gap
    members = [
        (grid[:, :-g], grid[:, g:]),
        (grid[:-g], grid[g:]),
        (grid[:-g, :-g], grid[g:, g:]),
        (grid[:-g, g:], grid[g:, :-g]),
    ]
    return [np.concatenate(pair, axis=-1) for pair in members]


def assert_nearest(words, rows, centers):
    assert words.shape == rows.shape[:-1]
    distances = cdist(rows.reshape(-1, centers.shape[1]), centers)
    actual = distances[np.arange(len(distances)), words.ravel()]
    np.testing.assert_allclose(actual, distances.min(axis=1), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("components", [None, 32, 7])
def test_assign_pairs_finds_nearest_center_for_sift(rgb_image, components):
    sample = concatenate_pairs(dense_sift(rgb_image, 8, 4, "opponent"))[0].reshape(-1, 768)
    codebook = Codebook(words=300, paired=True, components=components, iterations=3).fit(sample)
    assert codebook.centers_.shape == (300, 768)
    grid = dense_sift(rgb_image[::-1, :200], 16, 8, "opponent")
    for words, pairs in zip(codebook.assign_pairs(grid), concatenate_pairs(grid), strict=True):
        assert_nearest(words, pairs, codebook.centers_)


@given(
    shape=st.tuples(st.integers(1, 9), st.integers(1, 9), st.integers(1, 11)),
    words=st.integers(1, 140),
    gap=st.integers(1, 3),
    size=st.sampled_from([1e-3, 0.3, 1, 1.5, 50]),
    unit=st.sampled_from([1e-4, 1, 1e4]),
)
def test_assign_pairs_finds_nearest_center_at_any_scale(shape, words, gap, size, unit):
    rng = np.random.default_rng(words)
    codebook = Codebook(words, paired=True, components=None, iterations=2)
    codebook.fit(unit * rng.normal(size=(200, 2 * shape[2])))
    grid = (unit * size * rng.normal(size=shape)).astype(np.float32)
    for actual, pairs in zip(
        codebook.assign_pairs(grid, gap), concatenate_pairs(grid, gap), strict=True
    ):
        assert_nearest(actual, pairs / unit, codebook.centers_ / unit)


@pytest.mark.parametrize("components", [None, 5])
def test_predict_finds_nearest_center(components):
    rows = np.random.default_rng(0).random((600, 13))
    codebook = Codebook(70, components=components).fit(rows[:400])
    assert_nearest(codebook.predict(rows), rows, codebook.centers_)


def test_fit_inertia_is_close_to_scikit_learn(rgb_image):
    rows = dense_sift(rgb_image, 16, 4).reshape(-1, 128)
    actual = cdist(rows, Codebook(50, components=None).fit(rows).centers_, "sqeuclidean")
    assert actual.min(axis=1).sum() < 1.03 * KMeans(50, random_state=0).fit(rows).inertia_


def test_fit_depends_only_on_random_state():
    rows = np.random.default_rng(0).random((300, 8))
    first, repeated, other = (Codebook(9, random_state=s).fit(rows).centers_ for s in (1, 1, 2))
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)


def test_fit_gives_finite_centers_for_identical_rows():
    assert np.allclose(Codebook(5, components=2).fit(np.ones((20, 6))).centers_, 1)


def test_predict_gives_same_words_without_avx2(tmp_path):
    program = (
        "import numpy as np; from scenecat_lib.bow import Codebook;"
        "rows = np.random.default_rng(0).integers(0, 99, (500, 12));"
        "print(Codebook(90, iterations=0).fit(rows).predict(rows).tolist())"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    process = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, check=True
    )
    rows = np.random.default_rng(0).integers(0, 99, (500, 12))
    words = Codebook(90, iterations=0).fit(rows).predict(rows)
    assert process.stdout.decode().strip() == str(words.tolist())


def test_assign_pairs_rejects_invalid_grid():
    codebook = Codebook(2, paired=True).fit(np.eye(4))
    with pytest.raises(ValueError, match=r"\(rows, cols, 2\)"):
        codebook.assign_pairs(np.zeros((3, 3, 4)))
    with pytest.raises(ValueError, match="NaN"):
        codebook.assign_pairs(np.full((3, 3, 2), np.nan))


@parametrize_with_checks([Codebook(words=3)])
def test_codebook_passes_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("shape", [(3, 3, 2), (3, 3, 12), (9, 4)])
def test_assign_projected_rejects_wrong_shape(paired, shape):
    codebook = Codebook(2, paired=paired).fit(np.eye(8))
    with pytest.raises(ValueError, match=rf"\(rows, cols, {4 if paired else 8}\)"):
        codebook.assign_projected(np.zeros(shape, np.float32))


def test_assign_projected_rejects_nan_and_nonpositive_gap():
    codebook = Codebook(2, paired=True).fit(np.eye(8))
    with pytest.raises(ValueError, match="NaN"):
        codebook.assign_projected(np.full((3, 3, 4), np.nan))
    for gap in 0, -1:
        with pytest.raises(ValueError, match="gap"):
            codebook.assign_projected(np.zeros((3, 3, 4)), gap)


def test_assign_projected_returns_no_pairs_when_gap_exceeds_grid():
    grids = Codebook(2, paired=True).fit(np.eye(8)).assign_projected(np.zeros((3, 3, 4)), 10**12)
    assert [grid.size for grid in grids] == [0] * 4


def test_project_rejects_wrong_descriptor_size():
    with pytest.raises(ValueError, match=r"\(\.\.\., 8\)"):
        Codebook(2).fit(np.eye(8)).project(np.zeros((3, 1)))


def test_word_search_rejects_wrong_length():
    search = Codebook(2).fit(np.eye(8)).search_
    with pytest.raises(ValueError, match=r"shape \(3, 4\)"):
        search.find_nearest(np.zeros((3, 6)), np.zeros((3, 6)), [0])


def test_fit_is_independent_of_blas_thread_count(rgb_image):
    X = dense_sift(rgb_image, patch=8, step=4, color="opponent").reshape(-1, 384)
    centers = []
    for thread_count in 1, 2:
        with threadpool_limits(thread_count, "blas"):
            centers.append(Codebook(20, components=200, iterations=1).fit(X).centers_)
    np.testing.assert_array_equal(*centers)


def compute_color_variance(descriptors):
    """Sum the variances of the differences between each channel and the mean of the three."""
    channels = descriptors.reshape(-1, 3, 128)
    return (channels - channels.mean(axis=1, keepdims=True)).var(axis=0).sum()


@pytest.mark.parametrize("color", ["rgb", "opponent", "hsv", "rg", "transformed"])
@pytest.mark.parametrize("patch", [4, 8, 16])
def test_default_projection_retains_between_channel_variance(rgb_image, color, patch):
    X = dense_sift(rgb_image, patch, 5, color).reshape(-1, 384)
    axes = Codebook(2, iterations=0).fit(X).axes_
    np.testing.assert_allclose(axes.T @ axes, np.eye(96), atol=1e-5)
    assert compute_color_variance(X @ axes @ axes.T) > 0.4 * compute_color_variance(X)


def test_joint_projection_discards_color_of_rgb_sift(rgb_image):
    X = dense_sift(rgb_image, 4, 5, "rgb").reshape(-1, 384)
    axes = Codebook(2, iterations=0, channels=1).fit(X).axes_
    assert compute_color_variance(X @ axes @ axes.T) < 0.1 * compute_color_variance(X)


def test_projection_of_one_channel_is_pca(rgb_image):
    X = dense_sift(rgb_image).reshape(-1, 128)
    expected = PCA(32, svd_solver="covariance_eigh").fit(X.astype(float)).components_.T
    np.testing.assert_array_equal(Codebook(2).fit(X).axes_, expected.astype(np.float32))


def test_fit_rejects_channels_that_do_not_divide_the_descriptor():
    with pytest.raises(ValueError, match="channels=3"):
        Codebook(2, channels=3).fit(np.eye(8))


@pytest.mark.parametrize(("projection", "axis_count"), [("channels", 96), ("joint", 32)])
def test_bag_of_words_selects_projection(rgb_image, projection, axis_count):
    bag = BagOfWords(4, patches=(32,), projection=projection).fit([rgb_image])
    assert bag.codebook_.axes_.shape == (384, axis_count)


def test_bag_pickled_without_projection_parameter_stays_joint(rgb_image):
    bag = BagOfWords(4, patches=(32,), projection="joint").fit([rgb_image])
    expected = bag.transform([rgb_image])
    del bag.projection, bag.convention, bag.codebook_.channels
    restored = pickle.loads(pickle.dumps(bag))
    np.testing.assert_array_equal(restored.transform([rgb_image]), expected)
    np.testing.assert_array_equal(clone(restored).fit_transform([rgb_image]), expected)


@pytest.mark.parametrize("row_count", [0, 1, 256, 700])
@pytest.mark.parametrize(("size", "channels"), [(384, None), (384, 1), (30, 3), (30, 2)])
def test_project_equals_product_with_axes(row_count, size, channels):
    rows = np.random.default_rng(0).random((700, size), np.float32)
    codebook = Codebook(3, components=4, iterations=0, channels=channels).fit(rows)
    expected = (rows[:row_count].astype(float) - codebook.mean_) @ codebook.axes_
    np.testing.assert_allclose(codebook.project(rows[:row_count]), expected, atol=2e-5)
