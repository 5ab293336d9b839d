"""Power spectra, signatures and gist."""

import cv2
import numpy as np
import pytest

from scenecat_lib import features
from scenecat_lib.images import as_gray


def iter_reference_gains():
    fy, fx = np.meshgrid(np.fft.fftfreq(256), np.fft.fftfreq(256), indexing="ij")
    for scale, orientation in np.ndindex(4, 8):
        theta = (np.arctan2(fy, fx) + np.pi * orientation / 8 + np.pi) % (2 * np.pi) - np.pi
        yield np.exp(-3.5 * (np.hypot(fx, fy) * 1.85**scale / 0.3 - 1) ** 2 - 2 * np.pi * theta**2)


@pytest.fixture(scope="module")
def full_size_responses(rgb_image):
    cycles = np.fft.fftfreq(256, 1 / 256)
    low_pass = 0.5 ** ((cycles**2 + cycles[:, None] ** 2) / 16)
    plane = np.log(1.0 + as_gray(rgb_image))
    plane -= np.fft.ifft2(np.fft.fft2(plane) * low_pass).real
    plane /= 0.2 + np.sqrt(np.abs(np.fft.ifft2(np.fft.fft2(plane**2) * low_pass)))
    return np.abs(np.fft.ifft2(np.fft.fft2(plane) * list(iter_reference_gains())))


@pytest.mark.parametrize("grid", [1, 2, 4, 8, 16])
def test_gist_is_within_one_percent_of_full_size_filter_bank(rgb_image, full_size_responses, grid):
    expected = (
        full_size_responses.reshape(32, grid, 256 // grid, grid, -1).mean(axis=(2, 4)).ravel()
    )
    assert np.linalg.norm(features.gist(rgb_image, grid) - expected) < 0.01 * np.linalg.norm(
        expected
    )


def test_gist_is_nearly_invariant_to_size_and_exposure(rgb_image):
    gray = as_gray(rgb_image).clip(40)
    expected = features.gist(gray)
    enlarged = cv2.resize(gray, (768, 512), interpolation=cv2.INTER_NEAREST)
    np.testing.assert_array_equal(features.gist(enlarged), expected)
    assert np.linalg.norm(features.gist(gray / 400) - expected) < 0.02 * np.linalg.norm(expected)


def test_gist_energies_match_mean_squared_responses_under_shift(rgb_image):
    gray = as_gray(rgb_image) / 255
    responses = np.fft.ifft2(np.fft.fft2(gray - gray.mean()) * list(iter_reference_gains()))
    expected = np.mean(np.abs(responses) ** 2, axis=(1, 2))
    for image in rgb_image, np.roll(rgb_image, (50, 99), axis=(0, 1)):
        np.testing.assert_allclose(features.gist_energies(image), expected, rtol=1e-3)


def test_power_spectrum_matches_numpy(rgb_image):
    expected = np.fft.fftshift(np.abs(np.fft.fft2(as_gray(rgb_image[:31, :50]) / 255)) ** 2)
    np.testing.assert_allclose(features.power_spectrum(rgb_image[:31, :50]), expected, 1e-3, 1e-5)
    by_block = features.power_spectrum(rgb_image, window=True, block=64)
    one_block = features.power_spectrum(rgb_image[64:128, 128:192], True)
    # In float32, a batched FFT rounds differently from a single one on aarch64.
    np.testing.assert_allclose(by_block[1, 2], one_block, 1e-3, 1e-5)


def test_power_spectrum_window_suppresses_leakage():
    ramp = np.tile(np.linspace(0, 1, 64), (64, 1))
    unwindowed, windowed = (
        features.power_spectrum(ramp, window)[32, 48] for window in (False, True)
    )
    assert windowed < unwindowed / 1000


def test_spectral_signature_weights_images_equally():
    stripes = np.tile([0, 0, 1, 1], (32, 12))
    signature = features.spectral_signature([stripes * 250, stripes.T * 4], size=32)
    np.testing.assert_allclose(signature, signature.T, atol=1e-6)
    assert signature[16, 24] == pytest.approx(signature.max(), rel=1e-4)


def test_spectral_signature_handles_constant_and_empty_input():
    assert not features.spectral_signature([np.full((5, 9), 7)], size=8).any()
    with pytest.raises(ValueError, match="images is empty"):
        features.spectral_signature([])


@pytest.mark.parametrize("shape", [(1, 1), (1, 6), (7, 1), (6, 8), (7, 9), (6, 9), (7, 8)])
def test_power_spectrum_equals_the_full_transform_for_odd_and_even_sides(shape):
    gray = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    expected = np.abs(np.fft.fftshift(np.fft.fft2(gray / 255))) ** 2
    np.testing.assert_allclose(features.power_spectrum(gray), expected, rtol=1e-4, atol=1e-5)
