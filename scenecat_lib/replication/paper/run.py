"""The command ``scenecat replicate paper``."""

import dataclasses
import itertools
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scenecat_lib.bow.bag import BagOfWords
from scenecat_lib.cache import cached
from scenecat_lib.datasets.dataset import Dataset
from scenecat_lib.datasets.scenes8 import load_scenes8
from scenecat_lib.datasets.voc import load_voc2007
from scenecat_lib.evaluation.metrics import voc_average_precision
from scenecat_lib.replication.paper.scene_ablation import scenes_ladder
from scenecat_lib.replication.paper.scoring import (
    average_distances,
    compute_level_distances,
    compute_svm_scores,
    normalize_pyramids,
    tabulate_precisions,
)
from scenecat_lib.replication.paper.settings import Row, load_rows
from scenecat_lib.replication.paper.voc_runs import VocRuns, tabulate_rows
from scenecat_lib.replication.records import check_records_writable, write_record
from scenecat_lib.replication.sensitivity import (
    CLAIM_COLUMNS,
    STUDY_RECORDS,
    StudyResult,
    write_study,
)
from scenecat_lib.validation import check_choice

ROWS = (*load_rows(), "scenes")


def replicate(out: str | os.PathLike, rows: Sequence[str] | None = None) -> StudyResult:
    """Run the paper's experiments, and record each row when it ends.

    A row that was interrupted resumes from the cache, which has each image's word counts.
    Explained in ``5_color_pairwise_bow/3_voc2007``.

    Args:
        out: Output directory. Runs on the test set go to ``test/``, and runs within trainval to
            ``val/``. ``cells.csv``, ``claims.csv`` and ``summary.csv`` cover every run in
            ``test/`` that used the same images. ``rows.csv`` says which declared rows are recorded.
        rows: Names from `ROWS`. By default all of them, which takes many hours.

    Returns:
        The cells and claims tables. If no row uses the test set, `cells` is the last row's table
        and `claims` is empty.
    """
    names = list(dict.fromkeys("rgb" if row == "transformed" else row for row in rows or ROWS))
    for name in names:
        check_choice("row", name, ROWS)
    declared = load_rows()
    test_rows, validation_rows = (
        [name for name in names if name in declared and declared[name].split == split]
        for split in ("test", "val")
    )
    data = {"trainval": load_voc2007("trainval")} if names != ["scenes"] else {}
    data |= {"test": load_voc2007("test")} if test_rows else {}
    scenes = load_scenes8() if "scenes" in names else None
    out = Path(out).expanduser()
    check_records_writable(out, *STUDY_RECORDS, "scenes", "rows")
    check_records_writable(out / "test", *test_rows, *(f"{name}-resamples" for name in test_rows))
    check_records_writable(out / "val", *validation_rows)
    latest_test_row = None
    for index, name in enumerate(names, 1):
        print(f"Row {index} of {len(names)}: {name}", file=sys.stderr)
        command = f"scenecat replicate paper --row {name}"
        if name in test_rows:
            _record_test_row(name, declared[name], data, out / "test", command)
            latest_test_row = name
        elif name in validation_rows:
            settings, trainval = dataclasses.asdict(declared[name]), data["trainval"]
            table = _score_on_validation(declared[name], trainval)
            write_record(
                out / "val", name, table, command=command, settings=settings, data=trainval
            )
        elif scenes is not None:
            table = scenes_ladder(scenes, full=True)[0]
            settings = {"specification": declared["opponent"].specification}
            write_record(out, name, table, command=command, settings=settings, data=scenes)
        result = _write_summary(out, latest_test_row)
    missing_count = (~tabulate_rows(out)["recorded"]).sum()
    print(f"{missing_count} declared rows are not recorded: {out / 'rows.csv'}", file=sys.stderr)
    return result if test_rows else StudyResult(table, pd.DataFrame(columns=CLAIM_COLUMNS))


def _write_summary(directory: Path, like: str | None) -> StudyResult:
    runs = VocRuns(directory, like, allow_empty=True)
    result = StudyResult(runs.cells(), runs.claims())
    # The record of each row has its settings and the digest of its images.
    write_study(directory, "paper", result, settings={"rows": list(runs.notes)}, data={})
    write_record(directory, "rows", tabulate_rows(directory), command="scenecat replicate paper")
    return result


def _split_trainval(image_count: int, max_count: int | None = None) -> list[np.ndarray]:
    """Return the indices of the seeded training and validation halves, up to `max_count` each."""
    order = np.random.default_rng(0).permutation(image_count)
    return [np.sort(half[:max_count]) for half in np.split(order, [image_count // 2])]


def _compute_distances(
    options: dict[str, Any], power: float, stripes: bool, *image_sets: Sequence
) -> np.ndarray:
    """`image_sets` are the images for the codebook, for training and for testing."""
    bag = BagOfWords(**options).fit(image_sets[0])
    train, test = map(bag.transform, image_sets[1:])
    if power != 1 or stripes:
        train, test = (normalize_pyramids(each, power, stripes) for each in (train, test))
    return compute_level_distances(train, test, bag.levels)


def _record_test_row(
    name: str, row: Row, data: dict[str, Dataset], directory: Path, command: str
) -> None:
    start, trainval, test = time.process_time(), data["trainval"], data["test"]
    codebook_images = trainval.images
    if row.keeps_codebooks:
        codebook_images = codebook_images[_split_trainval(len(trainval))[0]]
    arguments = row.power, row.stripes, codebook_images, trainval.images, test.images
    distances = average_distances(
        (_compute_distances(options, *arguments) for options in row.codebooks), row.codebook_weights
    )
    [pyramid_weights], [gamma] = row.level_weights, row.gammas
    tables, resamples = [], {}
    for column, weights in {"pyramid": pyramid_weights, "plain": (1, 0, 0)}.items():
        [scores] = compute_svm_scores(distances, weights, trainval.labels, row.costs, gamma)
        table, resamples[column] = tabulate_precisions(test, scores)
        table.insert(0, "column", column)
        tables.append(table)
    settings = dataclasses.asdict(row)
    settings["processor minutes"] = round((time.process_time() - start) / 60, 1)
    records = {f"{name}-resamples": pd.DataFrame(resamples), name: pd.concat(tables)}
    for record_name, table in records.items():
        write_record(directory, record_name, table, command=command, settings=settings, data=data)


def _score_on_validation(row: Row, trainval: Dataset) -> pd.DataFrame:
    """Compute the mAP on one half of trainval, after training on the other."""
    train, val = _split_trainval(len(trainval), row.image_count)
    images = trainval.images[train], trainval.images[train], trainval.images[val]
    # Candidates share codebooks, so their distances are cached. Those of a test row are too large.
    arguments = row.power, row.stripes, *images
    distances = average_distances(
        (cached(_compute_distances)(options, *arguments) for options in row.codebooks),
        row.codebook_weights,
    )
    results = []
    for weights, gamma in itertools.product(row.level_weights, row.gammas):
        scores = compute_svm_scores(distances, weights, trainval.labels[train], row.costs, gamma)
        for C, decision_values in zip(row.costs, scores):
            mean = 100 * np.mean(voc_average_precision(trainval.labels[val], decision_values))
            results.append((":".join(map(str, weights)), gamma, C, round(mean, 2)))
    return pd.DataFrame(results, columns=["level weights", "gamma", "C", "mAP"])
