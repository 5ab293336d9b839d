"""A disk cache of computed results, keyed by a digest of everything that they depend on.

The cache is disposable: deleting it costs only time. It is private to its owner.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from scenecat_lib.config import get_cache_max_bytes, get_cache_root
from scenecat_lib.fingerprint import compute_fingerprint, get_library_versions

P = ParamSpec("P")
T = TypeVar("T")

_DISK_BLOCK_BYTES = 4096
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_NAME_LENGTH = 62  # the first two digits of a key name a subdirectory
_ACCESS_RESOLUTION_SECONDS = 30


def get_cache_directory(name: str) -> Path:
    """Return a subdirectory of the cache, created if possible, that only its owner can read.

    Args:
        name: ``"computed"`` or ``"datasets"``.

    Returns:
        The absolute path.
    """
    directory = get_cache_root() / name
    with contextlib.suppress(OSError):  # a read-only cache can still be read
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        if directory.stat().st_mode & 0o077:
            directory.chmod(0o700)
    return directory


def compute_cache_key(*parts: Any) -> str | None:
    """Compute the key of a result.

    Args:
        *parts: The function that computes the result, and all its inputs.

    Returns:
        A hexadecimal digest, or None if the result must not be cached (see `compute_fingerprint`).

    Examples:
        >>> compute_cache_key([0, 1]) == compute_cache_key([0, 1]) != compute_cache_key([0, 2])
        True
        >>> compute_cache_key(Path("image.png")) is None
        True
    """
    return compute_fingerprint((parts, get_library_versions(), sys.version_info[:2]))


def get_or_compute(key: str | None, compute: Callable[[], T]) -> T:
    """Return the result stored under a key, or compute and store it.

    Args:
        key: Result of `compute_cache_key`. None bypasses the cache.
        compute: Function without arguments that computes the result.

    Returns:
        The result.
    """
    if key is None:
        return compute()
    max_bytes = get_cache_max_bytes()
    # There is an entry per image, and `pathlib` would take longer than reading one.
    path = f"{get_cache_root()}/computed/{key[:2]}/{key[2:]}"
    with contextlib.suppress(Exception):  # any unusable entry is a cache miss
        return _read_entry(path)
    result = compute()
    with contextlib.suppress(OSError):  # a full or read-only disk only disables caching
        _write_entry(path, pickle.dumps(result, protocol=5), max_bytes)
    return result


def cached(function: Callable[P, T]) -> Callable[P, T]:
    """Decorate a library function so that each distinct call is computed once.

    Args:
        function: Deterministic function whose result is picklable.

    Returns:
        The function with the same signature.
    """

    @functools.wraps(function)
    def call_cached(*args: P.args, **kwargs: P.kwargs) -> T:
        key = compute_cache_key(function, args, sorted(kwargs.items()))
        return get_or_compute(key, lambda: function(*args, **kwargs))

    return call_cached


def _compute_checksum(path: str, payload: bytes | memoryview) -> bytes:
    checksum = hashlib.sha256(path[-_NAME_LENGTH:].encode())
    checksum.update(payload)
    return checksum.digest()


def _read_entry(path: str) -> Any:
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        # Unpickling runs code, so an entry that another user could have written is never read.
        status = os.fstat(file.fileno())
        if hasattr(os, "geteuid") and (status.st_uid != os.geteuid() or status.st_mode & 0o022):
            raise PermissionError(f"{path} is not private")
        content = memoryview(file.read())
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    if checksum != _compute_checksum(path, payload):
        raise ValueError(f"{path} is damaged")
    if time.time() - status.st_mtime > _ACCESS_RESOLUTION_SECONDS:
        with contextlib.suppress(OSError):
            os.utime(path)  # the modification time orders the entries for eviction
    return pickle.loads(payload)


def _write_entry(path: str, payload: bytes, max_bytes: float) -> None:
    """The write need not be atomic: to a reader, an incomplete entry is a damaged one."""
    if len(payload) > max_bytes:
        return
    create: Any = functools.partial(open, path, "xb", opener=functools.partial(os.open, mode=0o600))
    try:
        file = create()
    except (FileNotFoundError, FileExistsError):
        get_cache_directory("computed")
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).unlink(missing_ok=True)
        file = create()
    try:
        with file:
            file.writelines([_compute_checksum(path, payload), payload])
    except OSError:
        Path(path).unlink()
        raise
    # Eviction scans the directory, so it runs on average once per max_bytes / 50 written. The key
    # is uniformly distributed, which replaces a counter shared between processes.
    if int(path[-8:], 16) / 16**8 < (len(payload) + _DISK_BLOCK_BYTES) / (max_bytes / 50):
        _evict_lru_entries(get_cache_directory("computed"), 0.9 * max_bytes)


def _evict_lru_entries(directory: Path, max_bytes: float) -> None:
    entries = []
    for path in directory.glob("[0-9a-f][0-9a-f]/*"):
        with contextlib.suppress(OSError):
            if re.fullmatch(r"[0-9a-f]+", path.name) and len(path.name) == _NAME_LENGTH:
                status = path.stat()
                entries.append((status.st_mtime_ns, max(status.st_size, _DISK_BLOCK_BYTES), path))
    total_bytes = 0
    for _, size, path in sorted(entries, reverse=True):
        total_bytes += size
        if total_bytes > max_bytes:
            with contextlib.suppress(OSError):
                path.unlink()
