"""The rendered frames of a live explorer. The next ones are rendered while the reader looks."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Sequence

from IPython import get_ipython

Indices = tuple[int, ...]

_PREFETCH_DELAY_SECONDS = 0.02  # lets the kernel send a frame, and receive the next request
_MAX_PREFETCH_SECONDS = 1.0  # a slower frame would noticeably delay a cell


class FrameCache:
    """Renders each frame once, until a cell runs and perhaps changes what it shows.

    Args:
        render: Function from the index of each slider to an encoded image.
        sizes: Number of values of each slider.
    """

    def __init__(self, render: Callable[[Indices], bytes], sizes: Sequence[int]) -> None:
        self._render, self._sizes = render, sizes
        self._frames: dict[Indices, bytes] = {}
        self._pending: list[Indices] = []
        self._execution_count, self._render_seconds = _get_execution_count(), 0.0

    def clear(self) -> None:
        """Discard all frames, and cancel the prefetching."""
        self._frames, self._pending = {}, []
        self._execution_count = _get_execution_count()

    def get_frame(self, indices: Indices) -> bytes:
        """Return a frame, and render it if it is not cached.

        Args:
            indices: Index of each slider.

        Returns:
            The encoded image.
        """
        if self._execution_count != _get_execution_count():
            self.clear()
        if indices not in self._frames:
            start = time.perf_counter()
            self._frames[indices] = self._render(indices)
            self._render_seconds = time.perf_counter() - start
        return self._frames[indices]

    def prefetch_neighbors(self, indices: Indices, slider: int, direction: int) -> None:
        """Render the frames one step away, one at a time, whenever the kernel is idle.

        Args:
            indices: Index of each slider.
            slider: Position in `indices` of the slider that moved last. Its frames come first.
            direction: 1 or −1, the direction in which it moved.
        """
        self._pending = [
            (*indices[:axis], indices[axis] + step, *indices[axis + 1 :])
            for axis in dict.fromkeys([slider, *range(len(indices))])
            for step in (direction, -direction)
            if 0 <= indices[axis] + step < self._sizes[axis]
        ]
        self._schedule(self._pending)

    def _schedule(self, pending: list[Indices]) -> None:
        if pending and self._render_seconds < _MAX_PREFETCH_SECONDS:
            with contextlib.suppress(RuntimeError):  # outside a kernel, no event loop runs
                asyncio.get_running_loop().call_later(
                    _PREFETCH_DELAY_SECONDS, self._render_next, pending
                )

    def _render_next(self, pending: list[Indices]) -> None:
        if pending is self._pending and self._execution_count == _get_execution_count():
            with contextlib.suppress(Exception):  # reported if the reader moves to this frame
                self.get_frame(pending.pop(0))
            self._schedule(pending)


def _get_execution_count() -> int | None:
    return getattr(get_ipython(), "execution_count", None)
