import dataclasses

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.metrics.pairwise import additive_chi2_kernel

from scenecat_lib.bow import BagOfWords, spatial_pyramid
from scenecat_lib.datasets.voc import VOC_CLASSES
from scenecat_lib.replication import paper
from scenecat_lib.replication.paper.scoring import (
    average_distances,
    compute_kernels,
    compute_level_distances,
    normalize_pyramids,
)
from scenecat_lib.replication.paper.settings import SEED_ROWS, load_rows
from scenecat_lib.replication.paper.voc_runs import VocRuns
from scenecat_lib.replication.records import read_record, write_record
from scenecat_lib.replication.sensitivity import CELL_COLUMNS, CLAIM_COLUMNS, summarize_claims
from scenecat_lib.shipped import shipped

RECORDED = shipped("data", "results", "paper")


def test_level_distances_sum_to_the_pyramid_distance():
    train, test = np.split(np.random.default_rng(0).random((9, 21 * 3)), [6])
    distances = compute_level_distances(train, test, 3)
    stacked = np.vstack([train, test])
    np.testing.assert_allclose(distances.sum(0), -additive_chi2_kernel(stacked, train), atol=1e-4)
    plain = -additive_chi2_kernel(stacked[:, :3], train[:, :3])
    np.testing.assert_allclose(distances[0], plain, atol=1e-5)


def test_kernel_width_depends_only_on_training_images():
    train = np.array([[1, 0, 0], [0.5, 0.5, 0], [0, 1, 0]])
    train_kernel, test_kernel = compute_kernels(
        compute_level_distances(train, np.array([[0, 0, 1.0]]), 1), [1]
    )
    np.testing.assert_allclose(train_kernel[0], [1, 0.548812, 0.165299], atol=1e-5)
    np.testing.assert_allclose(test_kernel, [[0.165299] * 3], atol=1e-5)


def test_average_distances_gives_each_codebook_equal_weight():
    first = np.float32([[[0, 1], [1, 0], [3, 1]]])
    second = np.float32([[[0, 10], [10, 0], [10, 50]]])  # the last row is a test image
    np.testing.assert_allclose(average_distances([first, second]), [[[0, 1], [1, 0], [2, 3]]])


@pytest.fixture
def tiny_voc(tmp_path, monkeypatch):
    """Even classes are present in images of vertical stripes, and odd ones in the others."""
    root = tmp_path / "VOCdevkit" / "VOC2007"
    lists = root / "ImageSets" / "Main"
    lists.mkdir(parents=True)
    (root / "JPEGImages").mkdir()
    rng, stripes = np.random.default_rng(0), np.tile(90 * np.sin(np.arange(48)) + 120, (48, 1))
    for part in "trainval", "test":
        stems = [f"{part}{i}" for i in range(16)]
        (lists / f"{part}.txt").write_text("\n".join(stems))
        for i, stem in enumerate(stems):
            image = (stripes.T if i % 2 else stripes) + rng.uniform(-20, 20, (48, 48))
            Image.fromarray(image.astype(np.uint8)).save(root / "JPEGImages" / f"{stem}.jpg")
        for c, name in enumerate(VOC_CLASSES):
            lines = [f"{stem} {1 if i % 2 == c % 2 else -1}" for i, stem in enumerate(stems)]
            (lists / f"{name}_{part}.txt").write_text("\n".join(lines))
    monkeypatch.setenv("SCENECAT_DATA", str(tmp_path))
    rows = load_rows()
    for row in rows.values():
        for options in row.codebooks:
            options["words"] = 8
    monkeypatch.setattr("scenecat_lib.replication.paper.run.load_rows", lambda: rows)
    return tmp_path / "out"


def test_replicate_accumulates_rows_and_gives_no_verdict_on_partial_data(tiny_voc):
    paper.replicate(tiny_voc, ["gray"])
    cells, claims = paper.replicate(tiny_voc, ["transformed"])
    assert list(pd.read_csv(tiny_voc / "cells.csv")) == CELL_COLUMNS
    assert list(pd.read_csv(tiny_voc / "claims.csv")) == CLAIM_COLUMNS
    assert set(pd.read_csv(tiny_voc / "summary.csv")["verdict"]) == {"not run"}
    printed = (
        cells.dropna(subset="published").query("setting == '32 joint components'").set_index("row")
    )
    assert printed["published"].to_dict() == {"gray": 53.0, "rgb": 54.7, "transformed": 54.2}
    assert (printed["mean"] == 100).all()
    assert {*printed["verdict"], *claims["verdict"]} == {"no verdict: not all of VOC 2007"}


@pytest.mark.parametrize("row", ["val-bare", "val-two-codebooks", "screen-lazebnik-rgb-1"])
def test_validation_run_never_opens_the_test_set(tiny_voc, row):
    (tiny_voc.parent / "VOCdevkit/VOC2007/ImageSets/Main/test.txt").unlink()
    table = paper.replicate(tiny_voc, [row]).cells
    assert (table["mAP"] == 100).all()
    assert pd.read_csv(tiny_voc / "rows.csv").query("recorded")["row"].tolist() == [row]
    assert set(pd.read_csv(tiny_voc / "summary.csv")["verdict"]) == {"not run"}


def test_tuned_row_combines_codebooks_and_is_labeled_tuned(tiny_voc):
    cells = paper.replicate(tiny_voc, ["tuned-codebooks"]).cells
    assert set(cells["setting"]) == {"tuned"}
    assert (cells["mean"] == 100).all()
    assert len(read_record(tiny_voc / "test", "tuned-codebooks")[1]["settings"]["codebooks"]) == 3


def test_replicate_rejects_an_unknown_row(tiny_voc):
    with pytest.raises(ValueError, match="'literal-opponent'"):
        paper.replicate(tiny_voc, ["lab"])


def write_runs(directory, values):
    shared = np.random.default_rng(0).normal(0, 3, 200)  # would hide every effect, if unpaired
    for run, value in values.items():
        table = pd.DataFrame({"column": ["pyramid", "plain"], "class": "mean", "sd": 3.0})
        write_record(directory / "test", run, table.assign(AP=[value, value - 4.5]), command="")
        resamples = pd.DataFrame({"pyramid": value + shared, "plain": value - 4.5 + shared})
        write_record(directory / "test", f"{run}-resamples", resamples, command="")


@pytest.fixture
def partial_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("scenecat_lib.replication.paper.voc_runs._FULL_IMAGE_COUNTS", {})
    values = {"opponent": 55, "gray": 55.3, "single-words": 45, "gray-one-scale": 54.9}
    values |= {"phow-opponent": 55.5, "phow-one-scale": 59}
    write_runs(tmp_path, values | dict(zip(SEED_ROWS, [49.8, 50, 50.2])))
    return VocRuns(tmp_path)


def test_claims_pair_the_bootstrap_and_include_seed_variance(partial_runs):
    claims = partial_runs.claims().query("setting == '32 joint components'").set_index("claim")
    assert claims["verdict"].tolist() == [
        "no verdict: needs hsv, rgb, rg",
        "no verdict: needs hsv, rgb, rg",
        "holds",
        "holds",
        "holds",
        "no difference shown",
    ]
    # Seeds deviate by 0.2, one run meets the mean of three, and t is 4.303 for two degrees.
    scales = claims.loc["Three scales beat one, for opponent SIFT"]
    assert scales["effect"] == pytest.approx(5)
    assert scales["high"] - 5 == pytest.approx(4.303 * 0.2 * (4 / 3) ** 0.5, abs=1e-3)
    assert claims.at["The pyramid improves opponent SIFT", "effect"] == pytest.approx(4.5)


def test_summary_counts_only_specifications_with_recorded_rows(partial_runs):
    summary = summarize_claims("paper", partial_runs.claims()).set_index("claim")
    columns = ["specifications", "holds", "contradicted", "verdict"]
    scales = summary.loc["Three scales beat one, for opponent SIFT", columns].tolist()
    assert scales == [2, 1, 1, "depends on the setting"]
    assert summary.at["Each color descriptor beats gray SIFT", "verdict"] == "not run"


def test_printed_number_is_judged_against_seed_noise_only(partial_runs):
    cells = partial_runs.cells().query("setting == '32 joint components'").dropna()
    # The bootstrap's deviation of 3 would let 55.3 match the printed 53.0.
    assert dict(zip(cells["row"], cells["verdict"])) == {
        "gray": "ours higher",
        "opponent": "matches",
    }


def test_declared_rows_are_distinct_and_valid():
    rows = load_rows()
    assert len({repr(dataclasses.replace(row, specification="")) for row in rows.values()}) == len(
        rows
    )
    for row in rows.values():
        for options in row.codebooks:
            BagOfWords(**options)._check_parameters()
        assert row.split == "val" or len(row.costs) * len(row.level_weights) * len(row.gammas) == 1
    assert sum(name.startswith("screen-") for name in rows) == 3 * 3 * 2


def test_shipped_rows_were_run_with_their_declared_options():
    declared = load_rows()
    for row in paper.tabulate_rows().query("recorded").itertuples():
        settings = read_record(RECORDED / row.split, row.row)[1]["settings"]
        # A record without a list of codebooks has one, and the joint projection.
        recorded = settings.get("codebooks", [{"projection": "joint"} | settings])
        for actual, expected in zip(recorded, declared[row.row].codebooks, strict=True):
            if expected["color"] == "gray" or expected["components"] is None:
                actual["projection"] = expected["projection"]  # it has no effect
            for key, value in BagOfWords(**expected).get_params().items():
                default = BagOfWords().get_params()[key]
                assert np.array_equal(actual.get(key, default), value), (row.row, key)


def test_shipped_summary_follows_from_shipped_rows():
    claims = VocRuns().claims()
    tables = {
        "claims": claims,
        "summary": summarize_claims("paper", claims),
        "rows": paper.tabulate_rows(),
    }
    for name, expected in tables.items():
        actual = read_record(RECORDED, name)[0]
        pd.testing.assert_frame_equal(actual, expected, check_dtype=False, atol=1e-3)


def test_normalize_pyramids_merges_rows_of_cells_and_takes_roots():
    counts = np.random.default_rng(0).integers(1, 9, (4, 4, 5))
    result = normalize_pyramids(spatial_pyramid(counts)[None], 0.5, stripes=True).reshape(21, 5)
    for actual, histogram in [(result[0], counts.sum((0, 1))), (result[5::4], counts.sum(1))]:
        np.testing.assert_allclose(actual, histogram**0.5 / (histogram**0.5).sum(), rtol=1e-5)
    assert result.sum() == pytest.approx(3)


def test_average_distances_weights_codebooks_after_scaling_them():
    first, second = np.array([[[[0, 2.0], [2, 0], [4, 0]]], [[[0, 20], [20, 0], [0, 40]]]])
    assert average_distances([first, second], [3, 1])[0, 2].tolist() == [3, 1]
