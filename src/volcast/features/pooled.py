"""Scale-free inputs from one asset's last year of bars."""

from functools import cache, partial

import numpy as np
import pandas as pd

from volcast.data.asset import Asset
from volcast.features.contract import FeatureSet, FeatureTable, Inputs
from volcast.features.reference import log_of_positive
from volcast.features.scaler import Scaler
from volcast.features.targets import DISTRIBUTION_OUTPUTS
from volcast.features.windows import known_before, trailing_count, windows

MIN_BARS = 60
DECIDING_BARS = 261
SPANS = (1, 4, 10, 40, 120)


@cache
def _kernel(span: int) -> np.ndarray:
    return (1 - 2 / (span + 1)) ** np.arange(DECIDING_BARS - 1)


def _average(values: np.ndarray, span: int) -> np.ndarray:
    known = np.isfinite(values)
    weight = np.convolve(known, _kernel(span))[: len(values)]
    return np.convolve(np.where(known, values, 0), _kernel(span))[: len(values)] / np.maximum(weight, 1e-9)


def _table(asset: Asset, vix: pd.Series | None, *, with_vix: bool) -> FeatureTable:
    returns = asset.log_returns
    ranges = log_of_positive(asset.column("High")) - log_of_positive(asset.column("Low"))
    variance = 0.5 * (np.nan_to_num(ranges) ** 2 * 0.36 + returns**2)
    level = _average(variance, 20) + 1e-10
    columns = [np.log(_average(variance, span) / level + 0.01) for span in SPANS]
    columns += [_average(returns, span) / np.sqrt(level) for span in SPANS]
    if with_vix:
        closes = known_before(pd.Series(dtype=float) if vix is None else vix, asset.dates)
        columns.append(log_of_positive(closes) - 0.5 * np.log(level))
    whole = (trailing_count(~asset.sound, DECIDING_BARS) == 0) & (np.arange(len(asset)) >= MIN_BARS - 1)
    whole &= 2 * trailing_count(ranges > 0, MIN_BARS) > MIN_BARS
    rows = np.where(whole[:, None], np.column_stack(columns), np.nan)
    return FeatureTable(rows, {"level": np.sqrt(level), "returns": returns})


def _inputs(table: FeatureTable, anchors: np.ndarray, scaler: Scaler, window: int) -> Inputs:
    level = table.series["level"][anchors, None]
    sequence = (windows(table.series["returns"], anchors, window) / level)[:, :, None]
    return scaler.transform(table.rows[anchors]), sequence.astype(np.float32), level.astype(np.float32)


def _feature_set(name: str, *, with_vix: bool) -> FeatureSet:
    names = [f"{series}_{span}" for series in ("variance", "return") for span in SPANS] + ["vix"] * with_vix
    return FeatureSet(
        name=name,
        definitions={},
        formulas={name: name for name in names},
        input_formulas={"summary": "scaled(columns)", "sequence": "recent(r) / level", "level": "level"},
        outputs=DISTRIBUTION_OUTPUTS,
        needs_volume=False,
        needs_vix=with_vix,
        min_bars=lambda window: MIN_BARS,
        deciding_bars=lambda window: DECIDING_BARS,
        table=partial(_table, with_vix=with_vix),
        usable=lambda table, window: np.isfinite(table.rows).all(axis=1),
        inputs=_inputs,
        scaled_rows=lambda window: 1,
    )


POOLED = _feature_set("pooled", with_vix=False)
POOLED_VIX = _feature_set("pooled-vix", with_vix=True)
