"""Co-occurrence, wavelets and Gabor filters."""

import numpy as np
import pytest
import pywt
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.feature import graycomatrix, graycoprops
from skimage.filters import gabor_kernel

from scenecat_lib import features
from scenecat_lib.images import as_gray

EXAMPLE = 64 * np.array([[0, 0, 1, 1], [0, 0, 1, 1], [0, 2, 2, 2], [2, 2, 3, 3]])
grays = arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, min_side=4, max_side=9))


def test_glcm_measures_match_worked_example():
    expected = [7 / 48, 3.022055, 0.808333, 7 / 12]
    counts = features.cooccurrence_matrix(EXAMPLE, (0, 1), levels=4, symmetric=True)
    np.testing.assert_allclose(features.glcm_measures(counts), expected, atol=1e-6)
    per_direction = features.glcm_features(EXAMPLE, levels=4, average=False)
    np.testing.assert_allclose(per_direction[:4], expected, atol=1e-6)


@pytest.mark.parametrize(("offset", "pairs"), [((1, 1), 9), ((2, 2), 4), ((0, -3), 4), ((4, 0), 0)])
def test_cooccurrence_matrix_counts_pairs_inside_image(offset, pairs):
    assert features.cooccurrence_matrix(EXAMPLE, offset).sum() == pairs


@given(grays, st.integers(-5, 5), st.integers(-5, 5))
def test_cooccurrence_matrix_matches_pair_enumeration(gray, row_offset, column_offset):
    expected = np.zeros((4, 4), int)
    for (row, col), value in np.ndenumerate(gray):
        if 0 <= row + row_offset < gray.shape[0] and 0 <= col + column_offset < gray.shape[1]:
            expected[value // 64, gray[row + row_offset, col + column_offset] // 64] += 1
    np.testing.assert_array_equal(
        features.cooccurrence_matrix(gray, (row_offset, column_offset), 4), expected
    )


def compute_reference_measures(gray, levels, distance):
    quantized = (gray.astype(int) * levels // 256).astype(np.uint8)
    steps = [(distance * (2**0.5 if turn % 2 else 1), turn * np.pi / 4) for turn in range(4)]
    matrices = [graycomatrix(quantized, [d], [angle], levels, True) for d, angle in steps]
    names = "ASM", "entropy", "homogeneity", "contrast"
    measures = np.array([[graycoprops(m, name).item() for name in names] for m in matrices])
    return measures / [1, np.log(2), 1, 1]


@given(grays, st.sampled_from([2, 7, 16]), st.integers(1, 3))
def test_glcm_features_match_scikit_image(gray, levels, distance):
    actual = features.glcm_features(gray, levels, distance=distance, average=False)
    np.testing.assert_allclose(
        actual, compute_reference_measures(gray, levels, distance).ravel(), atol=1e-9
    )


@pytest.mark.parametrize("levels", [16, 256])
def test_glcm_features_are_invariant_to_rotation_and_reflection(rgb_image, levels):
    expected = compute_reference_measures(as_gray(rgb_image), levels, 1).mean(axis=0)
    for image in rgb_image, np.rot90(rgb_image), rgb_image[:, ::-1]:
        np.testing.assert_allclose(features.glcm_features(image, levels), expected)


def test_wavelet_energies_match_multilevel_transform(rgb_image):
    approximation, *levels = pywt.wavedec2(as_gray(rgb_image) / 255, "db4", level=4)
    bands = [band for level in reversed(levels) for band in level] + [approximation]
    expected = [np.mean(band**2) for band in bands]
    np.testing.assert_allclose(features.wavelet_energies(rgb_image), expected, rtol=1e-4)


def test_haar_energies_sum_to_image_energy(rgb_image):
    coefficients = np.repeat([128**2, 64**2], [3, 4])
    total = features.wavelet_energies(rgb_image, "haar", levels=2) @ coefficients
    assert total == pytest.approx(np.sum((as_gray(rgb_image) / 255) ** 2), rel=1e-5)


def test_gabor_responses_match_spatial_convolution(rgb_image):
    gray = as_gray(rgb_image)[40:121, 70:160]
    responses = features.gabor_responses(gray, scales=3)
    radial_std = 3 * np.sqrt(2 * np.log(2)) / (2 * np.pi * 0.4)
    tangential_std = radial_std / (np.sqrt(8) * np.tan(np.pi / 12))
    for scale, n in (0, 0), (0, 5), (1, 2), (2, 3):
        dilation = 2**scale
        kernel = gabor_kernel(
            0.4 / dilation, -n * np.pi / 6, 1, radial_std * dilation, tangential_std * dilation, 5
        )
        plane = (gray - gray.mean()) / 255
        expected = np.abs(scipy.signal.convolve2d(plane, dilation * kernel, "same", "wrap"))
        np.testing.assert_allclose(responses[scale, n], expected, atol=0.005 * expected.max())


@pytest.mark.parametrize("grid", [1, 2, 8])
def test_gabor_features_are_within_one_percent_of_full_responses(rgb_image, grid):
    cells = features.gabor_responses(rgb_image).reshape(24, grid, 256 // grid, grid, -1)
    expected = np.transpose([cells.mean(axis=(2, 4)), cells.std(axis=(2, 4))], (2, 3, 1, 0)).ravel()
    error = features.gabor_features(rgb_image, grid=grid) - expected
    assert np.linalg.norm(error) < 0.01 * np.linalg.norm(expected)


def test_gabor_features_shift_under_quarter_turn(rgb_image):
    original = features.gabor_features(rgb_image).reshape(4, 6, 2)
    rotated = features.gabor_features(np.rot90(rgb_image)).reshape(4, 6, 2)
    np.testing.assert_allclose(rotated, np.roll(original, 3, axis=1), rtol=0.01)


@pytest.mark.parametrize("shape", [(37, 52), (700, 451)])
def test_wavelet_energies_equal_those_of_wavedec2_across_strips(shape):
    gray = np.random.default_rng(0).integers(0, 256, shape, np.uint8).cumsum(0, np.uint8) // 2
    approximation, *levels = pywt.wavedec2(gray / 255, "db4", mode="symmetric", level=2)
    bands = [*levels[1], *levels[0], approximation]
    expected = [np.mean(band**2) for band in bands]
    np.testing.assert_allclose(features.wavelet_energies(gray, levels=2), expected, rtol=1e-5)
