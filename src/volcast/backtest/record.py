"""One asset's forecasts beside their outcomes, on the anchors that every forecaster can be scored on."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.data.asset import Asset
from volcast.features.targets import future_loss, realised_volatility, trailing_volatility

TRAILING_DAYS = 21
EXCLUSIONS = {
    "outcome_not_yet_known": "the bars end before the outcome does",
    "fault_in_outcome": "a data fault lies in the outcome",
    "no_model_forecast": "the model has too few sound bars before them, or lacks an input",
    "no_baseline_forecast": "a baseline has too little history",
}

Statistics = Mapping[str, np.ndarray]
"""One forecaster's `median`, and any of `rms`, `q05` … `q95` and `var95` … `es99`, with a row per bar."""


@dataclass(frozen=True)
class Record:
    """What was forecast from each scored anchor at one horizon, and what happened.

    Attributes:
        outcomes: By anchor date: `volatility` (annualised), `loss` (fractional, over the horizon),
            `trailing_volatility` (21 days), and `disjoint`, True on anchors whose outcomes do not overlap.
        forecasts: By forecaster, a frame on the same dates with a column per statistic.
        excluded: By reason (a key of `EXCLUSIONS`), how many of the period's anchors are left out for all.
    """

    ticker: str | None
    horizon: int
    outcomes: pd.DataFrame
    forecasts: Mapping[str, pd.DataFrame]
    excluded: Mapping[str, int]

    def __len__(self) -> int:
        return len(self.outcomes)


def model_statistics(outputs: pd.DataFrame, asset: Asset, horizon: int) -> Statistics:
    """One horizon's columns of `Forecaster.outputs`, with a row for every bar of `asset`."""
    suffix = f"_{horizon}"
    columns = outputs.loc[:, outputs.columns.str.endswith(suffix)].reindex(asset.dates)
    return {name.removesuffix(suffix): columns[name].to_numpy(dtype=float) for name in columns.columns}


def make_record(
    asset: Asset,
    horizon: int,
    period: slice,
    models: Mapping[str, Statistics],
    baselines: Mapping[str, Statistics],
) -> Record:
    """Line up the forecasts from the bars at positions `period` with their outcomes."""
    volatility = realised_volatility(asset, horizon)
    positions = np.arange(len(asset))
    reasons = (
        positions + horizon >= len(asset),
        np.isnan(volatility),
        _lacking(models, len(asset)),
        _lacking(baselines, len(asset)),
    )
    scored = np.zeros(len(asset), dtype=bool)
    scored[period] = True
    excluded = {}
    for reason, applies in zip(EXCLUSIONS, reasons, strict=True):
        excluded[reason] = int((scored & applies).sum())
        scored &= ~applies
    anchors = positions[scored]
    dates = asset.dates[scored].rename("date")
    outcomes = {
        "volatility": volatility[scored],
        "loss": future_loss(asset, horizon)[scored],
        "trailing_volatility": trailing_volatility(asset, TRAILING_DAYS)[scored],
        "disjoint": (anchors - anchors[:1]) % horizon == 0,
    }
    forecasts = {
        name: pd.DataFrame({key: values[scored] for key, values in statistics.items()}, index=dates)
        for name, statistics in {**models, **baselines}.items()
    }
    return Record(asset.ticker, horizon, pd.DataFrame(outcomes, index=dates), forecasts, excluded)


def _lacking(forecasters: Mapping[str, Statistics], bars: int) -> np.ndarray:
    lacking = np.zeros(bars, dtype=bool)
    for statistics in forecasters.values():
        for values in statistics.values():
            lacking |= ~np.isfinite(values)
    return lacking
