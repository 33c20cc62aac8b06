"""From assets to training rows: purged by date, scaled on those rows alone."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from volcast.data import Asset
from volcast.features import FeatureTable, Inputs, Scaler
from volcast.features.windows import trailing_count
from volcast.training.jobs import Rows
from volcast.training.protocol import Augment, Period
from volcast.training.tasks import Task


@dataclass(frozen=True)
class Examples:
    """One asset's features and targets, and which of its bars can be anchors."""

    asset: Asset
    table: FeatureTable
    targets: np.ndarray
    usable: np.ndarray

    def position(self, date: object, side: str = "left") -> int:
        return int(self.asset.dates.searchsorted(pd.Timestamp(date), side=side))

    def ending_before(self, date: object, reach: int) -> np.ndarray:
        """The anchors whose targets are all known, and end before `date`."""
        anchors = np.flatnonzero(self.usable & np.isfinite(self.targets).all(axis=1))
        return anchors[anchors + reach < self.position(date)]

    def within(self, period: Period) -> np.ndarray:
        anchors = np.flatnonzero(self.usable)
        return anchors[
            (anchors >= self.position(period.first)) & (anchors < self.position(period.last, "right"))
        ]


Selected = Sequence[tuple[Examples, np.ndarray]]  # each asset's examples, and the anchors to use


def prepare(task: Task, window: int, asset: Asset, vix: pd.Series | None) -> Examples:
    table = task.features.table(asset, vix)
    targets = task.targets(asset, table).astype(np.float32)
    return Examples(asset, table, targets, task.features.usable(table, window))


def degraded_copies(task: Task, window: int, asset: Asset, augment: Augment) -> Iterator[Asset]:
    """Stretches of `asset` as a poorer file would hold them: without volume, or without earlier bars."""
    draws = np.random.default_rng(zlib.crc32(str(asset.ticker).encode()))
    if draws.random() < augment.without_volume:
        yield replace(asset, bars=asset.bars.assign(Volume=np.nan))
    length = task.features.deciding_bars(window) + task.reach
    for start in range(length, len(asset), length):
        if draws.random() < augment.short_history:
            yield asset.slice(start, start + length)


def fit_scaler(task: Task, window: int, selected: Selected) -> Scaler:
    """A scaler of the feature rows that the anchors read, each row counted once."""
    rows = []
    for examples, anchors in selected:
        is_anchor = np.zeros(len(examples.asset), bool)
        is_anchor[anchors] = True
        is_read = trailing_count(is_anchor[::-1], task.features.scaled_rows(window))[::-1] > 0
        rows.append(examples.table.rows[is_read])
    return Scaler.fit(np.concatenate(rows))


def gather_inputs(task: Task, window: int, selected: Selected, scaler: Scaler) -> Inputs:
    by_asset = [
        task.features.inputs(examples.table, anchors, scaler, window) for examples, anchors in selected
    ]
    return tuple(np.concatenate(arrays) for arrays in zip(*by_asset, strict=True))


def gather_rows(task: Task, window: int, selected: Selected, scaler: Scaler) -> Rows:
    targets = np.concatenate([examples.targets[anchors] for examples, anchors in selected])
    return Rows(gather_inputs(task, window, selected, scaler), targets)
