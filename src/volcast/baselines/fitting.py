"""Fit a baseline on training bars, rescale it there, and forecast from every bar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.baselines.scaling import apply_scales, fit_scales
from volcast.baselines.table import BASELINES, Coefficients, Sample
from volcast.data.asset import Asset
from volcast.features.targets import RISK_STATISTICS, VOLATILITY_STATISTICS, future_log_return

FEWEST_TRAINING_ROWS = 40
STATISTICS = ("unscaled", *VOLATILITY_STATISTICS, *RISK_STATISTICS)


@dataclass(frozen=True)
class BaselineForecast:
    """Arrays with a row per bar, NaN where there is no forecast. Volatilities are annualised.

    Attributes:
        statistics: `median`, `rms`, `q05` … `q95`, `var95` … `es99`, and the textbook forecast, `unscaled`.
        converged: False if a GARCH fit failed, and other parameters stood in.
    """

    statistics: Mapping[str, np.ndarray]
    converged: bool = True

    @property
    def median(self) -> np.ndarray:
        return self.statistics["median"]

    @property
    def rms(self) -> np.ndarray:
        return self.statistics["rms"]


@dataclass(frozen=True)
class FittedBaseline:
    """A baseline's coefficients, and the multiple of its forecast that gives each statistic, by horizon."""

    name: str
    coefficients: Coefficients
    scales: Mapping[int, Mapping[str, float]]
    converged: bool = True

    def forecast(self, asset: Asset, inputs: np.ndarray, horizon: int) -> BaselineForecast:
        """Forecasts from every bar of `asset`, whose `inputs` come from `BASELINES[name].inputs`."""
        daily = BASELINES[self.name].volatility(inputs, self.coefficients[horizon], horizon)
        statistics = apply_scales(daily, self.scales[horizon], horizon, asset.days_per_year)
        return BaselineForecast(statistics, self.converged)


def fit_baseline(
    name: str, samples: Sequence[Sample], horizons: Sequence[int], earlier: FittedBaseline | None = None
) -> FittedBaseline | None:
    """Fit on one asset's sample, or on many together; None if there are too few training rows."""
    baseline = BASELINES[name]
    coefficients, converged = baseline.fit(samples, horizons, earlier.coefficients if earlier else None)
    scales = {}
    for horizon in horizons:
        residuals = np.concatenate(
            [_residuals(name, s, coefficients[horizon], horizon) for s in samples], axis=1
        )
        if residuals.shape[1] < FEWEST_TRAINING_ROWS:
            return None
        scales[horizon] = fit_scales(*residuals)
        if scales[horizon]["rms"] == 0:
            return None
    return FittedBaseline(name, coefficients, scales, converged)


def _residuals(name: str, sample: Sample, coefficients: tuple[float, ...], horizon: int) -> np.ndarray:
    """(3, training rows) The arguments of `fit_scales`."""
    rows = np.array(
        [
            BASELINES[name].volatility(sample.inputs, coefficients, horizon),
            sample.outcome(horizon),
            future_log_return(sample.asset, horizon) / np.sqrt(horizon),
        ]
    )
    return rows[:, np.isfinite(rows).all(axis=0)]


def forecast_baseline(
    name: str,
    asset: Asset,
    horizon: int,
    train_stop: int,
    train_start: int = 0,
    vix: pd.Series | None = None,
) -> BaselineForecast:
    """Forecast from every bar, fitted on anchors from `train_start` whose targets end before `train_stop`.

    Rows before `train_stop - 1` are in-sample. Every row is NaN if under 40 anchors can be trained on.
    """
    inputs = BASELINES[name].inputs(asset, vix)
    fitted = fit_baseline(name, [Sample(asset, inputs, train_start, train_stop)], [horizon])
    if fitted is None:
        return BaselineForecast({statistic: np.full(len(asset), np.nan) for statistic in STATISTICS})
    return fitted.forecast(asset, inputs, horizon)
