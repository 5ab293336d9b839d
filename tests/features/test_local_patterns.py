"""HOG and LBP, against values derived by hand and their invariances."""

import numpy as np
import pytest
from skimage.feature import local_binary_pattern

from scenecat_lib.features import hog_features, lbp_histogram


def create_noise(shape, high=256):
    return np.random.default_rng(0).integers(high, size=shape, dtype=np.uint8)


@pytest.mark.parametrize(("descriptor", "length"), [(hog_features, 1764), (lbp_histogram, 59)])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (37, 61, 3), (300, 200, 3)])
def test_descriptor_has_fixed_length_for_any_image_size(descriptor, length, shape):
    for image in create_noise(shape), np.zeros(shape):
        vector = descriptor(image)
        assert vector.shape == (length,)
        assert np.isfinite(vector).all()


@pytest.mark.parametrize(("grid", "bins"), [(2, 1), (5, 6), (24, 9)])
def test_hog_length_follows_grid_and_bins(grid, bins):
    vector = hog_features(create_noise((50, 70)), grid=grid, bins=bins)
    assert len(vector) == (grid - 1) ** 2 * 4 * bins


@pytest.mark.parametrize(("axes", "bin_index"), [((0, 1), 0), ((1, 0), 4)])
def test_hog_of_ramp_fills_one_bin_per_cell(axes, bin_index):
    # Four equal values with unit norm are 0.5 each. A gradient at 90° is in the bin 80° to 100°.
    ramp = np.tile(np.arange(128), (128, 1)).transpose(axes)
    expected = np.zeros((7, 7, 2, 2, 9))
    expected[..., bin_index] = 0.5
    np.testing.assert_allclose(hog_features(ramp), expected.ravel(), atol=1e-6)


def test_hog_keeps_right_border_when_grid_does_not_divide_side():
    image = np.zeros((128, 128))
    image[:, -3:] = 1
    assert hog_features(image, grid=24).reshape(23, 23, -1)[:, -1].any()


def test_hog_is_invariant_to_contrast_offset_and_inversion():
    image = create_noise((128, 128), high=100)
    for transformed in 2 * image + 30, 255 - image:
        np.testing.assert_allclose(hog_features(transformed), hog_features(image), atol=1e-6)


def test_lbp_of_ramp_counts_five_neighbors_inside_and_reflects_borders():
    # Inside, the three brighter neighbors and the two equal ones give five set bits. The darkest
    # column is a minimum (eight bits); the brightest has two opposite bits, which is non-uniform.
    ramp = np.tile(10 * np.arange(10), (6, 1))
    expected = [0, 0, 0, 0, 0, 0.8, 0, 0, 0.1, 0.1]
    np.testing.assert_allclose(lbp_histogram(ramp, rotation_invariant=True), expected)


@pytest.mark.parametrize("radius", [1, 3])
def test_lbp_merges_rotations_only_when_rotation_invariant(radius):
    ramp = np.tile(4 * np.arange(40), (40, 1))
    for rotation_invariant in False, True:
        original, rotated = (
            lbp_histogram(image, radius=radius, rotation_invariant=rotation_invariant)
            for image in (ramp, np.rot90(ramp))
        )
        assert np.allclose(original, rotated) == rotation_invariant


def test_lbp_blocks_are_in_row_major_order():
    image = create_noise((40, 40))
    image[:21, 19:] = 77  # the top right block and its neighboring pixels are constant
    histograms = lbp_histogram(image, rotation_invariant=True, grid=2).reshape(4, 10)
    assert (histograms[:, 8] == 1).tolist() == [False, True, False, False]
    np.testing.assert_allclose(histograms.sum(axis=1), 1)
    np.testing.assert_array_equal(lbp_histogram(image, block=20), lbp_histogram(image, grid=2))


@pytest.mark.parametrize(
    ("descriptor", "parameter", "value"),
    [
        (hog_features, "grid", 1),
        (hog_features, "grid", 33),
        (hog_features, "bins", 0),
        (lbp_histogram, "radius", 0),
        (lbp_histogram, "radius", 1.5),
    ],
)
def test_invalid_parameter_is_named_in_error(descriptor, parameter, value):
    with pytest.raises(ValueError, match=parameter):
        descriptor(np.zeros((16, 16)), **{parameter: value})


@pytest.mark.parametrize("rotation_invariant", [False, True])
@pytest.mark.parametrize("radius", [1, 2, 7])
@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (150, 131)])
def test_lbp_equals_scikit_image_even_where_pixels_tie(shape, radius, rotation_invariant):
    gray = np.random.default_rng(radius).integers(99, 102, shape, np.uint8)
    method, bin_count = ("uniform", 10) if rotation_invariant else ("nri_uniform", 59)
    codes = local_binary_pattern(np.pad(gray, radius, mode="reflect"), 8, radius, method)
    codes = codes[radius:-radius, radius:-radius].astype(int).ravel()
    actual = lbp_histogram(gray, radius=radius, rotation_invariant=rotation_invariant)
    assert np.array_equal(actual, np.bincount(codes, minlength=bin_count) / gray.size)
