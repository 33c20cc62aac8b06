"""Inputs from VIX, read as its latest close before each bar's date."""

import numpy as np
import pandas as pd

from volcast.data.asset import Asset
from volcast.features.pooled.averages import YEAR, Averages, correlation, lag
from volcast.features.pooled.character import direction
from volcast.features.pooled.daily import Daily
from volcast.features.reference import log_of_positive
from volcast.features.targets import TRADING_DAYS
from volcast.features.windows import known_before

_SPANS = (3, 10, 40, YEAR)
DEFINITIONS = {"implied": "ln(VIX / 100 / sqrt(252))", "implied_change": "implied - lag(implied, 1)"}
FORMULAS = {
    "vix_level": "implied",
    "vix_over_level": "implied - ln(level)",
    "vix_change": "implied_change",
    **{f"vix_over_average_{span}": f"implied - average(implied, {span})" for span in _SPANS},
    "vix_leverage_same_day": "corr(implied_change, lag(direction, 1))",
    "vix_leverage_next_day": "corr(implied_change, direction)",
}


def implied_volatility(asset: Asset, vix: pd.Series | None) -> np.ndarray:
    """(bars,) The log of VIX as a daily volatility; NaN where no close is fresh enough."""
    closes = known_before(pd.Series(dtype=float) if vix is None else vix, asset.dates)
    return log_of_positive(closes / 100 / np.sqrt(TRADING_DAYS))


def implied_columns(
    implied: np.ndarray, daily: Daily, level: np.ndarray, first: int
) -> dict[str, np.ndarray]:
    averages, change, signed = Averages(implied, first), implied - lag(implied, 1), direction(daily)
    return {
        "vix_level": implied[first:],
        "vix_over_level": implied[first:] - np.log(level),
        "vix_change": change[first:],
        **{f"vix_over_average_{span}": implied[first:] - averages.exponential(span) for span in _SPANS},
        "vix_leverage_same_day": correlation(change, lag(signed, 1), first),
        "vix_leverage_next_day": correlation(change, signed, first),
    }
