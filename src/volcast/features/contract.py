"""What every feature set provides, to training and to prediction alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd

from volcast.data.asset import Asset
from volcast.features.scaler import Scaler

Inputs = tuple[np.ndarray, ...]


@dataclass(frozen=True)
class FeatureTable:
    """One asset's features, a row per bar. A row depends on that bar and earlier ones only.

    Attributes:
        rows: (bars, columns) The unscaled columns; NaN where the bars cannot give them.
        series: Further per-bar arrays from which the feature set builds its inputs.
    """

    rows: np.ndarray
    series: Mapping[str, np.ndarray] = field(default_factory=dict)


class Tabulate(Protocol):
    def __call__(self, asset: Asset, vix: pd.Series | None, first: int = 0) -> FeatureTable:
        """The features of `asset`. To save work, those of anchors before position `first` may be left out."""


@dataclass(frozen=True)
class FeatureSet:
    """A way from bars to a network's inputs.

    Attributes:
        definitions: Formulas of the intermediate series, in order.
        formulas: Formulas of the scaled columns, in order.
        input_formulas: What each of the network's inputs holds, in order.
        min_bars: From a window length, the fewest bars that give a forecast.
        deciding_bars: From a window length, how many bars decide a forecast. Older ones change nothing.
        table: Computes the features of an asset, given VIX closes if the set reads them.
        usable: From a table and a window length, whether each bar can be an anchor.
        inputs: From a table, anchor positions, a scaler and a window length, the float32 inputs.
        scaled_rows: From a window length, how many rows up to the anchor pass through the scaler.
    """

    name: str
    definitions: Mapping[str, str]
    formulas: Mapping[str, str]
    input_formulas: Mapping[str, str]
    outputs: tuple[str, ...]
    needs_volume: bool
    needs_vix: bool
    min_bars: Callable[[int], int]
    deciding_bars: Callable[[int], int]
    table: Tabulate
    usable: Callable[[FeatureTable, int], np.ndarray]
    inputs: Callable[[FeatureTable, np.ndarray, Scaler, int], Inputs]
    scaled_rows: Callable[[int], int]

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.formulas)
