"""`map_images`: order, caching and error reporting."""

import contextlib
import sys

import joblib
import numpy as np
import pytest
from PIL import Image

from scenecat_lib.images import ImageFiles, as_gray, read_image, shrink
from scenecat_lib.parallel import map_images


@pytest.fixture
def images():
    return np.random.default_rng(0).integers(0, 256, (12, 6, 8, 3), dtype=np.uint8)


@pytest.fixture
def paths(images, tmp_path):
    paths = [tmp_path / f"{index}.png" for index in range(len(images))]
    for image, path in zip(images, paths):
        Image.fromarray(image).save(path)
    return paths


@contextlib.contextmanager
def record_decoded_paths(interrupt_at=None):
    """Record the calls of `read_image` with a profiler, since patching it disables the cache."""
    decoded_paths = []

    def profile(frame, event, _):
        if event == "call" and frame.f_code is read_image.__code__:
            path = frame.f_locals[frame.f_code.co_varnames[0]]
            if path == interrupt_at:
                raise KeyboardInterrupt
            decoded_paths.append(path)

    previous = sys.getprofile()
    sys.setprofile(profile)
    try:
        with joblib.parallel_config(n_jobs=1):  # the profiler sees only this thread
            yield decoded_paths
    finally:
        sys.setprofile(previous)


def test_map_images_keeps_input_order_across_threads(images, paths):
    with joblib.parallel_config(n_jobs=3):
        np.testing.assert_array_equal(list(map_images(np.copy, paths)), images)


def test_map_images_decodes_only_new_and_changed_files(images, paths):
    list(map_images(as_gray, paths[:10]))
    images[0] = 255 - images[0]
    Image.fromarray(images[0]).save(paths[0])
    with record_decoded_paths() as decoded_paths:
        results = list(map_images(as_gray, paths))
    assert decoded_paths == [paths[0], *paths[10:]]
    np.testing.assert_array_equal(results, [as_gray(image) for image in images])


def test_map_images_resumes_after_interruption(paths):
    with pytest.raises(KeyboardInterrupt), record_decoded_paths(interrupt_at=paths[7]):
        list(map_images(as_gray, paths))
    with record_decoded_paths() as decoded_paths:
        list(map_images(as_gray, paths))
    assert decoded_paths == paths[7:]


def get_maximum(image):
    return image.max()


def test_map_images_never_caches_user_function(paths, cache_directory):
    state = [1]

    def read_state(image):
        return state[0]

    assert set(map_images(read_state, paths)) == {1}
    state[0] = 2
    assert set(map_images(read_state, paths)) == {2}
    list(map_images(get_maximum, paths))
    assert list(cache_directory.iterdir()) == []


def test_map_images_names_every_corrupt_file_in_one_error(paths):
    paths[1].write_bytes(b"")
    paths[11].write_bytes(paths[11].read_bytes()[:80])
    with pytest.raises(ValueError, match=r"(?s)\b1\.png.*\b11\.png"):
        list(map_images(as_gray, paths))


def test_map_images_names_missing_file(paths):
    paths[3].unlink()
    with pytest.raises(FileNotFoundError, match=r"3\.png"):
        list(map_images(as_gray, paths))


def test_large_file_is_decoded_once_per_size_and_again_after_a_change(tmp_path, monkeypatch):
    path, rng = tmp_path / "large.png", np.random.default_rng(0)
    opened = []
    monkeypatch.setattr(Image, "_decompression_bomb_check", opened.append)
    for _ in range(2):
        pixels = rng.integers(0, 256, (600, 600, 3), np.uint8)
        Image.fromarray(pixels).save(path)
        opened.clear()
        for max_side in (60, 100, 60, 100):
            assert np.array_equal(ImageFiles([path], max_side)[0], shrink(pixels, max_side))
        assert len(opened) == 2
