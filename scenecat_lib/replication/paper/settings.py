"""The rows of the paper's replication, as ``data/published/paper-specifications.toml`` declares."""

import dataclasses
import itertools
import tomllib
from collections.abc import Iterator, Sequence
from typing import Any

from scenecat_lib.bow.color import COLOR_SPACES
from scenecat_lib.replication.sensitivity import load_specifications
from scenecat_lib.shipped import shipped

#: The paper's ideas, added one at a time: each step's row, and whether it has the pyramid.
LADDER = {
    "single words": ("single-words", False),
    "quadratic pairs": ("quadratic-pairs", False),
    "local pairs": ("one-scale", False),
    "local pairs, pyramid": ("one-scale", True),
    "local pairs, pyramid, more scales": ("opponent", True),
    "the same in gray": ("gray", True),
}
#: The rows that differ only in the seed of the codebook.
SEED_ROWS = ("one-scale", "one-scale-seed-1", "one-scale-seed-2")

_VALIDATION_GRID = {"costs": (1, 2, 4, 8), "level_weights": ((1, 1, 1), (2, 1, 1))}


@dataclasses.dataclass(frozen=True)
class Row:
    """One run on VOC 2007.

    Attributes:
        specification: Name of the specification that the row belongs to or modifies.
        codebooks: The parameters of each `BagOfWords`. Their χ² distances are averaged.
        split: ``"test"`` trains on trainval and scores the test set. ``"val"`` trains on one seeded
            half of trainval and scores the other.
        costs: Values of the SVM's C. A test row has one value of this and of the next two.
        level_weights: Weightings of the pyramid levels in the distance D.
        gammas: Values of γ in the kernel exp(−γ D / A). The paper has 1.
        image_count: Number of images in each half of a validation row. None means all.
        is_tuned: Whether the row is our best setting, rather than a reading of the paper.
        keeps_codebooks: Whether a test row keeps the codebooks that were validated, which saw only
            the training half of trainval.
        codebook_weights: Weight of each codebook in the average. None weights them equally.
        power: Exponent of each histogram bin; see `normalize_pyramids`.
        stripes: Whether four horizontal stripes replace the 4×4 cells.
    """

    specification: str
    codebooks: Sequence[dict[str, Any]]
    split: str = "test"
    costs: Sequence[float] = (4,)
    level_weights: Sequence[Sequence[float]] = ((1, 1, 1),)
    gammas: Sequence[float] = (1,)
    image_count: int | None = None
    is_tuned: bool = False
    keeps_codebooks: bool = False
    codebook_weights: Sequence[float] | None = None
    power: float = 1.0
    stripes: bool = False


def load_rows() -> dict[str, Row]:
    """Load every declared row on VOC 2007.

    Returns:
        The rows by name: those of the specifications, the other rows, and then the screen.
    """
    specifications = load_specifications("paper")
    rows: dict[str, Row] = {}
    for name, specification in specifications.items():
        for experiment, row_name in specification["rows"].items():
            rows.setdefault(row_name, Row(name, [_get_options(specification, experiment)]))
    path = shipped("data", "published", "paper-specifications.toml")
    declarations = tomllib.loads(path.read_text(encoding="utf-8"))
    for name, entry in declarations["row"].items():
        base = specifications[entry["specification"]]["options"]
        codebooks = [_convert_options(base | changes) for changes in entry["codebooks"]]
        defaults = {"split": "val", **_VALIDATION_GRID} if name.startswith("val-") else {}
        rows[name] = Row(**defaults | entry | {"codebooks": codebooks})
    for shortcut in declarations["shortcut"]:
        for name in shortcut["rows"]:
            codebooks = [options | shortcut["options"] for options in rows[name].codebooks]
            rows[name] = dataclasses.replace(rows[name], codebooks=codebooks)
    return rows | dict(_iter_screen_rows(declarations["screen"], specifications))


def _iter_screen_rows(screen: dict, specifications: dict) -> Iterator[tuple[str, Row]]:
    for scale_count, name, color in itertools.product(
        (1, 3), screen["specifications"], screen["colors"]
    ):
        options = _get_options(specifications[name], "one-scale" if scale_count == 1 else color)
        options |= {"color": color, "words": screen["words"]}
        row = Row(name, [options], "val", image_count=screen["image_count"])
        yield f"screen-{name}-{color}-{scale_count}", row


def _get_options(specification: dict[str, Any], experiment: str) -> dict[str, Any]:
    options, one_scale = specification["options"], {"patches": [specification["one_scale"]]}
    changes = {color: {"color": color} for color in COLOR_SPACES} | {
        "one-scale": one_scale,
        "gray-one-scale": one_scale | {"color": "gray"},
        # A pair keeps twice the components of one descriptor, so a single word keeps as many.
        "single-words": one_scale | {"pairs": None, "components": 2 * options["components"]},
    }
    return _convert_options(options | changes[experiment])


def _convert_options(options: dict[str, Any]) -> dict[str, Any]:
    """Convert TOML's lists to tuples, and the string "none" to None, which TOML lacks."""
    return {
        key: tuple(value) if isinstance(value, list) else None if value == "none" else value
        for key, value in options.items()
    }
