import asyncio
import types

from scenecat_lib.display import frame_cache
from scenecat_lib.display.frame_cache import FrameCache


def create_cache(sizes):
    calls = []

    def render(indices):
        calls.append(indices)
        return bytes([6 // (3 - indices[0])])

    return FrameCache(render, sizes), calls


def prefetch_until_idle(cache, *moves, before_idle=lambda: None):
    async def run_moves():
        for move in moves:
            cache.prefetch_neighbors(*move)
        before_idle()
        await asyncio.sleep(0.5)

    asyncio.run(run_moves())


def test_prefetch_starts_in_the_direction_of_the_last_move_and_survives_an_error():
    cache, calls = create_cache([4, 2])
    prefetch_until_idle(cache, ((0, 0), 1, 1), ((2, 1), 0, 1))
    assert calls == [(3, 1), (1, 1), (2, 0)]
    assert cache.get_frame((1, 1)) == bytes([3])
    assert len(calls) == 3


def test_running_a_cell_discards_the_frames_and_cancels_the_prefetch(monkeypatch):
    shell = types.SimpleNamespace(execution_count=1)
    monkeypatch.setattr(frame_cache, "get_ipython", lambda: shell)
    cache, calls = create_cache([3])
    cache.get_frame((0,))
    prefetch_until_idle(
        cache, ((0,), 0, 1), before_idle=lambda: setattr(shell, "execution_count", 2)
    )
    cache.get_frame((0,))
    assert calls == [(0,), (0,)]
