import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("statement", "unneeded"),
    [
        ("from scenecat_lib.bow import dense_sift", {"sklearn", "pandas", "joblib"}),
        ("from scenecat_lib.features import gist", {"sklearn", "pandas", "joblib", "numba"}),
        ("from scenecat_lib.classifiers import chi2_distances", {"sklearn", "pandas", "joblib"}),
        ("from scenecat_lib.course import predict_directory", {"sklearn.svm", "matplotlib"}),
    ],
)
def test_import_loads_no_unneeded_library(statement, unneeded):
    code = f"{statement}; import sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not unneeded & set(modules)
