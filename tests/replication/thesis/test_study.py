import dataclasses
import functools
import itertools
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from scenecat_lib.datasets import DataNotFound, Dataset
from scenecat_lib.datasets.scenes8 import CLASS_COUNTS
from scenecat_lib.images import ImageFiles
from scenecat_lib.replication import load_claims, read_record, summarize_claims, thesis
from scenecat_lib.replication.thesis import SPECIFICATIONS, descriptors, runner, study
from scenecat_lib.shipped import shipped

CELL_KEY = ["table", "row", "column", "measure"]
RECORD_DIRECTORY = shipped("data", "results", "thesis")


def make_results(accuracies):
    """Build a table like that of `run`, from {(table, row, column): accuracy of each split}."""
    rows = [
        (*cell, "accuracy", "2008", split, value, 400, 200)
        for cell, values in accuracies.items()
        for split, value in enumerate(values)
    ]
    return pd.DataFrame(rows, columns=[*CELL_KEY, "setting", "split", "value", "trained", "tested"])


def test_published_tables_agree_with_each_other():
    cells = thesis.published_cells().set_index(CELL_KEY[:3])["published"].sort_index()
    for row, table in enumerate(["5.10", "5.11", "5.12", "5.13"], start=1):
        printed = cells[table].unstack()
        np.testing.assert_allclose(printed["Kappa"], (printed["Acc"] - 25) / 75, atol=0.0015)
        for first, second in itertools.combinations(["Fm", "Acc", "Kappa"], 2):
            r = stats.pearsonr(printed[first], printed[second]).statistic
            assert r == pytest.approx(cells["5.14", str(row), f"{first}-{second}"], abs=2e-4)
    np.testing.assert_allclose(cells["5.5"].unstack().mean(), [84, 83.6, 85.2], atol=0.06)
    np.testing.assert_allclose(cells["5.6"].unstack().mean(), [77.7, 91.6, 79.25], atol=0.2)
    assert 100 * cells["§5.9.2"].mean() == pytest.approx(cells["5.11", "OAA", "Acc"], abs=0.1)


def test_every_claim_holds_for_the_numbers_that_the_thesis_prints():
    printed = thesis.published_cells().query("measure == 'accuracy' and table != '§5.5'")
    cells = {tuple(row[:3]): [row[4]] * 2 for row in printed.to_numpy()}
    cells["5.4", "JPEG 2000", "0.01"] = [93.001] * 2  # the printed loss is the claim's own bound
    claims = thesis.claim_table(make_results(cells))
    assert len(claims) == 14
    assert claims.query("verdict != 'holds'")["claim"].tolist() == []


def test_cell_table_uses_the_prediction_interval_of_one_split():
    scores = np.tile([89.0, 93.0], 10)  # the mean is 91 ± 1, and one split gives 91 ± 4.4
    values = {("5.5", "Forest/Highway", column): scores for column in ("Color", "Texture", "New")}
    cells = thesis.cell_table(make_results(values))
    assert list(cells["verdict"]) == ["matches", "ours lower", ""]
    assert list(cells["published"].fillna(0)) == [94, 96, 0]


def test_claim_table_pairs_splits_and_checks_the_printed_numbers(monkeypatch):
    ranking_claims = [claim for claim in load_claims("thesis") if "70 groups" in claim.claim]
    stated = [
        dataclasses.replace(claim, numbers=[f"{table} | * | Texture"])
        for claim, table in zip(ranking_claims, ["5.8", "5.9"], strict=True)
    ]
    monkeypatch.setattr("scenecat_lib.replication.thesis.tables.load_claims", lambda _: stated)
    shared, jitter = np.random.default_rng(0).normal(0, [[5], [0.1]], (2, 20))
    printed = thesis.published_cells().query("table in ['5.8', '5.9']").to_numpy()
    values = {tuple(row[:3]): row[4] + jitter for row in printed}
    values["5.8", "Forest/Coast", "Texture"] += 1
    for row, scores in {"A": 90 + shared, "B": 70 + shared, "C": 69 + shared + jitter}.items():
        values["groups", row, "Texture"] = scores
    claims = thesis.claim_table(make_results(values))
    assert claims[["claim", "verdict", "reproduced"]].to_numpy().tolist() == [
        ["A is the easiest of the 70 groups of four classes", "holds", False],
        ["B is the hardest of the 70 groups of four classes", "contradicted", True],
    ]
    assert claims["effect"][1] == pytest.approx(jitter.mean() - 1)


@pytest.mark.parametrize(("name", "message"), [("a | b | d", "no accuracy"), ("a|b|c", "named")])
def test_compare_rejects_an_unknown_cell(name, message):
    with pytest.raises(ValueError, match=message):
        thesis.compare(make_results({("a", "b", "c"): [1, 2]}), "2008", "a | b | c", name)


def test_every_specification_names_known_descriptors_and_differs_from_the_others():
    known = descriptors._LIVE_DESCRIPTORS | descriptors._OTHER_DESCRIPTORS
    choices = set()
    for setting in SPECIFICATIONS.values():
        assert setting.descriptors.keys() == thesis.AS_IN_2008.descriptors.keys()
        assert set(setting.descriptors.values()) <= known.keys()
        choices.add(repr(dataclasses.replace(setting, name="", description="", live=())))
    assert len(choices) == len(SPECIFICATIONS) >= 15


def test_replicate_records_every_published_cell_and_claim(tmp_path, monkeypatch, rgb_image):
    labels = np.repeat(np.arange(8), 106)
    (tmp_path / "image").touch()
    scenes = Dataset(ImageFiles([tmp_path / "image"] * len(labels)), labels, list(CLASS_COUNTS))
    # Random matrices replace the features, which have their own tests.
    values = np.random.default_rng(0).random((len(labels), 8)) + 0.6 * np.eye(8)[labels]
    vectors = descriptors._describe_compressed(rgb_image)
    textures = {key: np.tile(np.resize(vector, 8), (212, 1)) for key, vector in vectors.items()}
    names = ["2008", "C × 10"]
    monkeypatch.setattr(runner, "extract_group", lambda _, name: {name: values})
    monkeypatch.setattr(runner, "extract_compressed_textures", lambda _: textures)
    monkeypatch.setattr(study, "load_scenes8", lambda: scenes)
    monkeypatch.setattr(study, "SPECIFICATIONS", {name: SPECIFICATIONS[name] for name in names})
    monkeypatch.setattr(study, "run", functools.partial(thesis.run, n_splits=2))

    cells, claims = thesis.replicate(tmp_path / "out")
    headers = [
        (tmp_path / "out" / f"{name}.csv").read_text(encoding="utf-8").splitlines()[0]
        for name in ("cells", "claims", "summary")
    ]
    assert headers == [
        "table,row,column,measure,setting,published,mean,sd,verdict,low,high,maximum",
        "claim,setting,effect,low,high,verdict,reproduced",
        "claim,source,reproduced,specifications,holds,contradicted,verdict",
    ]
    assert len(claims) == 2 * len(load_claims("thesis"))
    assert not cells.duplicated([*CELL_KEY, "setting"]).any()
    printed = cells[cells["published"].notna() & (cells["measure"] == "accuracy")]
    assert printed["setting"].value_counts().to_dict() == dict.fromkeys(names, 71)
    assert (printed["verdict"] == "calibration").sum() == 12
    assert (cells["published"].isna() == (cells["verdict"] == "")).all()
    ratios = cells.query("measure == 'ratio' and row == 'JPEG 2000' and column == '0.01'")
    assert ratios["mean"].tolist() == pytest.approx([100], rel=0.05)
    # All compressed images have the same features, so only the originals can beat chance.
    by_rate = cells.query("table == '5.4' and measure == 'accuracy'").groupby("column")["mean"]
    assert by_rate.min()["1"] > 70
    assert by_rate.max()["0.1"] == 50


def test_replicate_never_substitutes_synthetic_scenes(tmp_path, monkeypatch):
    monkeypatch.setenv("SCENECAT_DATA", str(tmp_path))
    with pytest.raises(DataNotFound):
        thesis.replicate(tmp_path / "out")


def test_shipped_record_covers_every_claim_under_every_declared_specification():
    claims, metadata = read_record(RECORD_DIRECTORY, "claims")
    expected = itertools.product([claim.claim for claim in load_claims("thesis")], SPECIFICATIONS)
    assert list(zip(claims["claim"], claims["setting"])) == list(expected)
    for name, setting in SPECIFICATIONS.items():
        assert metadata["settings"][name] == json.loads(json.dumps(dataclasses.asdict(setting)))
    summary = read_record(RECORD_DIRECTORY, "summary")[0]
    pd.testing.assert_frame_equal(summary, summarize_claims("thesis", claims))


def test_shipped_record_meets_the_calibration_and_tuning_targets():
    cells, _ = read_record(RECORD_DIRECTORY, "cells")
    calibration = cells[cells["verdict"] == "calibration"]
    assert (calibration["mean"] - calibration["published"]).abs().mean() <= 2
    tuned = cells.query("setting == 'tuned' and measure == 'accuracy' and table != '§5.5'")
    assert 100 - tuned.dropna()["mean"].mean() <= 6
