import pickle
from pathlib import Path

import numba
import numpy as np

from scenecat_lib.features._loops import compute_intensity_and_saturation
from scenecat_lib.jit import jit


def test_cache_index_that_names_a_missing_module_is_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def call_new_dispatcher():
        dispatcher = jit()(compute_intensity_and_saturation.py_func)
        assert dispatcher(np.ones((1, 1, 3), np.uint8)).ravel().tolist() == [3, 0]
        return sum(dispatcher.stats.cache_hits.values())

    call_new_dispatcher()
    [index] = Path(tmp_path).rglob("*.nbi")
    index.write_bytes(pickle.dumps(numba.__version__) + b"cremoved_module\nName\n.")
    assert [call_new_dispatcher(), call_new_dispatcher()] == [0, 1]
