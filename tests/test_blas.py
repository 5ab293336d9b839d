import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from scenecat_lib.blas import limit_blas_threads
from scenecat_lib.features import gist, spatial_envelope


@pytest.fixture
def get_thread_counts():
    controller = ThreadpoolController().select(user_api="blas")
    if not controller.lib_controllers:
        pytest.skip("this BLAS has no thread control")
    with controller.limit(limits=2):
        yield lambda: {library["num_threads"] for library in controller.info()}


def test_limit_lasts_until_the_last_of_overlapping_holders_exits(get_thread_counts):
    first, second = limit_blas_threads(), limit_blas_threads()
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert get_thread_counts() == {1}
    assert get_thread_counts() == {2}


def test_gist_multiplies_matrices_on_one_thread(get_thread_counts, monkeypatch):
    counts = set()

    class RecordingMatrix(np.ndarray):
        def __matmul__(self, other):
            counts.update(get_thread_counts())
            return np.asarray(self) @ other

    basis = spatial_envelope._get_low_pass_basis().view(RecordingMatrix)
    monkeypatch.setattr(spatial_envelope, "_get_low_pass_basis", lambda: basis)
    gist(np.eye(16))
    assert counts == {1}
