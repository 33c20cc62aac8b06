"""Out-of-sample baseline forecasts: fitted once or every year, and from the panel while history is short."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.baselines.fitting import STATISTICS, FittedBaseline, fit_baseline
from volcast.baselines.table import BASELINES, Sample
from volcast.data.asset import Asset

OWN_FIT_BARS = 750
"""With fewer bars to train on, an asset's own fit is a straw man, and the panel's takes its place."""
_FEWEST_BARS_WITHOUT_PANEL = 250


@dataclass(frozen=True)
class ScheduledForecast:
    """One baseline's forecasts from the first fit on.

    Attributes:
        statistics: By horizon and then statistic, an array with a row per bar; NaN where there is none.
        from_panel: (bars,) True where the panel's coefficients were used.
        short_fit: (bars,) True where the fit had under 750 bars, for want of the panel's.
        failed_fits: Fits that did not converge, for which earlier or textbook parameters stood in.
    """

    statistics: Mapping[int, Mapping[str, np.ndarray]]
    from_panel: np.ndarray
    short_fit: np.ndarray
    failed_fits: int


def yearly_refits(asset: Asset, start: int, stop: int) -> list[int]:
    """Positions to fit at: `start`, each new year's first bar, and where an own fit gets possible or fair."""
    new_years = np.flatnonzero(np.diff(asset.dates.year)) + 1
    bars_so_far = np.cumsum(np.isfinite(asset.log_returns)) + 1
    enough = np.searchsorted(bars_so_far, [_FEWEST_BARS_WITHOUT_PANEL, OWN_FIT_BARS]) + 1
    return sorted({start, *(int(bar) for bar in (*new_years, *enough) if start < bar < stop)})


def forecast_on_schedule(
    name: str,
    asset: Asset,
    horizons: Sequence[int],
    fits: Sequence[int],
    panel: FittedBaseline | None = None,
    vix: pd.Series | None = None,
) -> ScheduledForecast:
    """Fit on the bars before each position in `fits`, and forecast from there until the next."""
    inputs = BASELINES[name].inputs(asset, vix)
    statistics = {horizon: {key: np.full(len(asset), np.nan) for key in STATISTICS} for horizon in horizons}
    from_panel, short_fit = np.zeros((2, len(asset)), dtype=bool)
    # A bar counts if its return and its inputs are there: years without VIX teach HAR with VIX nothing.
    usable = np.isfinite(asset.log_returns)
    if BASELINES[name].needs_vix:
        usable &= np.isfinite(inputs[:, -1])
    own, failed_fits = None, 0
    for start, stop in zip(fits, [*fits[1:], len(asset)], strict=True):
        bars = int(usable[:start].sum()) + 1
        fitted = None
        if bars >= (OWN_FIT_BARS if panel else _FEWEST_BARS_WITHOUT_PANEL):
            fitted = own = fit_baseline(name, [Sample(asset, inputs, 0, start)], horizons, earlier=own)
        fitted = fitted or panel
        if fitted is None:
            continue
        failed_fits += not fitted.converged
        from_panel[start:stop] = fitted is panel
        short_fit[start:stop] = fitted is not panel and bars < OWN_FIT_BARS
        for horizon in horizons:
            for key, values in fitted.forecast(asset, inputs, horizon).statistics.items():
                statistics[horizon][key][start:stop] = values[start:stop]
    return ScheduledForecast(statistics, from_panel, short_fit, failed_fits)
