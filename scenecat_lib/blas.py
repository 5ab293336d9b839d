"""Limit the threads of BLAS, the library behind NumPy's matrix products."""

import functools
import sys
import threading
from contextlib import AbstractContextManager
from typing import Any

from threadpoolctl import ThreadpoolController

#: Environment variables that limit BLAS to one thread in a process that has not yet started.
SINGLE_THREAD_ENVIRONMENT = dict.fromkeys(
    ["OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def limit_blas_threads() -> AbstractContextManager:
    """Limit BLAS to one thread in this process.

    Sums then round identically on any number of cores, and a small product does not wait for a
    thread whose core is busy. Any number of threads may hold the limit at once.

    Returns:
        A context manager. When its last holder exits, it restores the previous limit.
    """
    return _get_shared_limit()


class _SharedLimit(AbstractContextManager):
    def __init__(self) -> None:
        self._lock, self._holder_count = threading.Lock(), 0
        self._limiters: dict[ThreadpoolController, Any] = {}

    def __enter__(self) -> None:
        with self._lock:
            controller = _find_libraries("scipy.linalg" in sys.modules)
            if controller not in self._limiters:
                self._limiters[controller] = controller.limit(limits=1)
            self._holder_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holder_count -= 1
            while self._holder_count == 0 and self._limiters:
                self._limiters.popitem()[1].restore_original_limits()


@functools.cache
def _get_shared_limit() -> _SharedLimit:
    return _SharedLimit()


@functools.cache
def _find_libraries(has_scipy: bool) -> ThreadpoolController:
    """The search is slow. It is repeated once SciPy, which has its own BLAS, is imported."""
    return ThreadpoolController().select(user_api="blas")


_get_shared_limit()  # before any thread can race to create it
