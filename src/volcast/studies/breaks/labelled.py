"""Labelled series in the layout of ADIA Lab's Structural Break Challenge."""

from pathlib import Path

import numpy as np
import pandas as pd

from volcast.data import read_table
from volcast.errors import VolcastError
from volcast.features.break_series import MIN_SIDE, Boundary, Series
from volcast.studies.breaks.generator import NO_BREAK, Example

LABELLED = "labelled"  # Their source, and the kind of their breaks.
FEWEST_OF_A_CLASS = 15
_SHARES = ("train", "validation", "train", "unseen", "train")
_ANSWERS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def _table(path: Path, names: list[str]) -> pd.DataFrame:
    table = read_table(path)
    if missing := [name for name in names if name not in table.columns]:
        raise VolcastError(f"{path.name} has no {missing[0]} column. It needs: {', '.join(names)}.")
    if table.empty or table["id"].isna().any():
        raise VolcastError(f"{path.name} has no rows, or a row without an id. Give every row its series' id.")
    # One file's 7 is the other's 7.0 if only one of them is Parquet.
    ids = table["id"].astype("category").cat.rename_categories(lambda key: str(key).removesuffix(".0"))
    return table[names].assign(id=ids)


def _read_labels(path: Path) -> dict[str, bool]:
    table = _table(path, ["id", "structural_breakpoint"]).astype(str)
    answers = table["structural_breakpoint"].str.strip().str.lower().map(_ANSWERS)
    if (wrong := table["id"][answers.isna() | table["id"].duplicated()]).size:
        raise VolcastError(
            f"{path.name} must label series {wrong.iloc[0]:.40} once, as true or false (or 1 or 0)."
        )
    return dict(zip(table["id"], answers, strict=True))


def _boundary(rows: pd.DataFrame, name: str) -> Boundary:
    rows = rows.sort_values("time")
    values, period = (
        pd.to_numeric(rows[key], errors="coerce").to_numpy(float) for key in ("value", "period")
    )
    cut = int(np.sum(period == 0))
    faults = {
        "has a missing or repeated time": rows["time"].hasnans or rows["time"].duplicated().any(),
        "has a value that is not a finite number": not np.isfinite(values).all(),
        "must have period 0, and then period 1": not np.array_equal(period, np.arange(len(rows)) >= cut),
        f"needs {MIN_SIDE} values in each period": min(cut, len(rows) - cut) < MIN_SIDE,
    }
    for fault, found in faults.items():
        if found:
            raise VolcastError(f"{name} {fault}. Mend it, or leave it out of both files.")
    return Boundary(Series(values), cut).nearby()


def read_labelled(series_path: Path, labels_path: Path) -> list[Example]:
    """Rows of id, time, value and period (0 before the boundary, 1 after); and each id's label."""
    labels = _read_labels(labels_path)
    table = _table(series_path, ["id", "time", "value", "period"])
    boundaries = {
        str(key): _boundary(rows, f"Series {key!s:.40} of {series_path.name}")
        for key, rows in table.groupby("id")
    }
    if unmatched := sorted(labels.keys() ^ boundaries.keys()):
        raise VolcastError(
            f"Series {unmatched[0]:.40} is in only one of {series_path.name} and {labels_path.name}. "
            "Give both the same ids."
        )
    return [
        Example(boundary, LABELLED if labels[key] else NO_BREAK, LABELLED, key)
        for key, boundary in boundaries.items()
    ]


def split_labelled(examples: list[Example], seed: int) -> dict[str, list[Example]]:
    """Whole series by role: 60% train, 20% validate and 20% stay unseen, within each class."""
    roles: dict[str, list[Example]] = {role: [] for role in _SHARES}
    for kind, wording in ((LABELLED, "with"), (NO_BREAK, "without")):
        members = [example for example in examples if example.kind == kind]
        if len(members) < FEWEST_OF_A_CLASS:
            raise VolcastError(
                f"Training needs {FEWEST_OF_A_CLASS} series {wording} a break, and the labels give "
                f"{len(members)}. Add more, or train on [generated] series and score these as [holdout]."
            )
        for turn, position in enumerate(np.random.default_rng(seed).permutation(len(members))):
            roles[_SHARES[turn % len(_SHARES)]].append(members[position])
    return roles
