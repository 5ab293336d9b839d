import errno
import os
import pickle
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from scenecat_lib import cache
from scenecat_lib.cache import cached, compute_cache_key, get_or_compute
from scenecat_lib.images import as_gray

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")


def list_entries(directory):
    return [path for path in directory.rglob("*") if path.is_file()]


def get_or_store(number, value):
    return get_or_compute(compute_cache_key(number), lambda: value)


def test_cache_key_changes_with_library_versions(monkeypatch):
    original_key = compute_cache_key(1)
    monkeypatch.setattr(cache, "get_library_versions", lambda: {"numpy": "0"})
    assert compute_cache_key(1) not in (original_key, None)


def test_cached_returns_the_stored_result_for_equal_arguments(cache_directory):
    convert = cached(as_gray)
    first = convert(np.uint8([[1]]))
    [entry] = list_entries(cache_directory)
    cache._write_entry(str(entry), pickle.dumps("stored"), max_bytes=1e9)
    assert first.tolist() == [[1]]
    assert convert(np.uint8([[1]])) == "stored"
    assert convert(np.uint8([[2]])).tolist() == [[2]]


@pytest.mark.parametrize(
    "damage", [lambda data: data[:200], lambda data: data[:1024] + bytes(512) + data[1536:]]
)
def test_get_or_compute_recomputes_a_damaged_entry(cache_directory, damage):
    get_or_store(1, np.ones(999))
    [entry] = list_entries(cache_directory)
    entry.write_bytes(damage(entry.read_bytes()))
    assert get_or_store(1, "recomputed") == "recomputed"
    assert get_or_store(1, "unused") == "recomputed"


@posix_only
def test_get_or_compute_ignores_an_entry_of_another_user(monkeypatch):
    get_or_store(1, "foreign")
    other_user_id = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: other_user_id)
    assert get_or_store(1, "recomputed") == "recomputed"


@posix_only
def test_get_or_compute_replaces_a_world_writable_entry_by_a_private_one(cache_directory):
    get_or_store(1, "exposed")
    [entry] = list_entries(cache_directory)
    entry.chmod(0o666)
    (cache_directory / "computed").chmod(0o755)
    assert get_or_store(1, "recomputed") == "recomputed"
    assert stat.S_IMODE(entry.stat().st_mode) == 0o600
    assert stat.S_IMODE((cache_directory / "computed").stat().st_mode) == 0o700


def test_get_or_compute_leaves_no_file_on_a_full_disk(cache_directory, monkeypatch):
    def fail_after_creation(path, payload):
        assert Path(path).exists()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "_compute_checksum", fail_after_creation)
    assert get_or_store(1, 5) == 5
    assert list_entries(cache_directory) == []


def test_get_or_compute_allows_concurrent_writers_of_one_entry(cache_directory):
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda _: get_or_store(1, np.ones(10**5)), range(32))
    assert all(result.sum() == 10**5 for result in results)
    assert len(list_entries(cache_directory)) == 1


def test_size_limit_evicts_only_lru_entries(cache_directory, monkeypatch):
    monkeypatch.setenv("SCENECAT_CACHE_GB", "0.001")
    archive = cache_directory / "datasets" / "archive.zip"
    archive.parent.mkdir()
    archive.write_bytes(bytes(2 * 10**6))
    for number in range(40):
        get_or_store(number, bytes(10**5))
        for path in list_entries(cache_directory):  # advance the clock by a minute
            os.utime(path, (path.stat().st_mtime - 60,) * 2)
        assert get_or_store(0, "evicted") != "evicted"
    assert sum(path.stat().st_size for path in list_entries(cache_directory / "computed")) <= 10**6
    assert get_or_store(1, "evicted") == "evicted"
    assert archive.exists()


@pytest.mark.parametrize("value", ["2GB", "-1", "nan"])
def test_invalid_size_limit_names_the_variable(monkeypatch, value):
    monkeypatch.setenv("SCENECAT_CACHE_GB", value)
    with pytest.raises(ValueError, match=f"SCENECAT_CACHE_GB .* got '{value}'"):
        get_or_store(1, 1)
