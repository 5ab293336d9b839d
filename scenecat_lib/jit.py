"""Compile loops with numba, and reuse machine code only while it matches the Python code."""

import contextlib
from collections.abc import Callable
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

from scenecat_lib.fingerprint import compute_fingerprint


def jit(*, allocates: bool = True, **options: Any) -> Callable[[Callable], Any]:
    """Make a decorator like ``numba.njit(cache=True, nogil=True)``.

    Where no directory is writable, the function is compiled in each process instead.

    Args:
        allocates: Whether the function creates an array. If it does not, reference counting is
            omitted, which shortens compilation.
        **options: Further options of `numba.njit`.

    Returns:
        The decorator.
    """

    def decorate(function: Callable) -> Any:
        dispatcher = numba.njit(
            function, nogil=True, no_cfunc_wrapper=True, _nrt=allocates, **options
        )
        with contextlib.suppress(RuntimeError):  # "no locator available"
            dispatcher._cache = _FingerprintedCache(function)
        return dispatcher

    return decorate


class _FingerprintedCache(FunctionCache):
    """numba checks only the function's own file, and misses changes in what it calls."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple:
        return *super()._index_key(signature, codegen), compute_fingerprint(self._py_func)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba would first import all of its compiler, which takes longer than the rest of a call.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(signature, target_context)
        except Exception:  # such as an index that names a module of an earlier release
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, data: Any) -> None:
        if compute_fingerprint(self._py_func) is not None:
            with contextlib.suppress(Exception):  # a full disk only disables caching
                super().save_overload(signature, data)
