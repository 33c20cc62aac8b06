"""What is forecast: realised volatility and the return over the next days."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from volcast.data.asset import Asset

TRADING_DAYS = 252
HORIZONS = (1, 5, 10, 21)
QUANTILES = {"q05": 0.05, "q10": 0.10, "q25": 0.25, "median": 0.5, "q75": 0.75, "q90": 0.90, "q95": 0.95}
RISK_LEVELS = {"95": 0.95, "99": 0.99}
VOLATILITY_STATISTICS = (*QUANTILES, "rms")
RISK_STATISTICS = tuple(f"{measure}{level}" for level in RISK_LEVELS for measure in ("var", "es"))
DISTRIBUTION_OUTPUTS = tuple(
    f"{statistic}_{horizon}"
    for statistics in (VOLATILITY_STATISTICS, RISK_STATISTICS)
    for horizon in HORIZONS
    for statistic in statistics
)


def trailing_sum(values: np.ndarray, days: int) -> np.ndarray:
    """Sum of each row and the `days - 1` before it; NaN where any of them is NaN or missing."""
    sums = np.full(len(values), np.nan)
    if len(values) >= days:
        sums[days - 1 :] = sliding_window_view(values, days).sum(axis=1)
    return sums


def ahead(values: np.ndarray, days: int) -> np.ndarray:
    """Each row takes the value `days` rows later; NaN past the end."""
    shifted = np.full(len(values), np.nan)
    shifted[: max(len(values) - days, 0)] = values[days:]
    return shifted


def annualisation(asset: Asset) -> np.ndarray:
    """(bars,) The factor from a network's volatility, annualised with 252 days, to the asset's own."""
    return np.sqrt(asset.days_per_year / TRADING_DAYS)


def trailing_volatility(asset: Asset, days: int) -> np.ndarray:
    """(bars,) Annualised root mean square of the last `days` log returns, as a decimal."""
    return np.sqrt(asset.days_per_year * trailing_sum(asset.log_returns**2, days) / days)


def realised_volatility(asset: Asset, horizon: int) -> np.ndarray:
    """(bars,) The target: sqrt(days_per_year / h × (r²[t+1] + … + r²[t+h])); NaN where unknown."""
    squares = ahead(trailing_sum(asset.log_returns**2, horizon), horizon)
    return np.sqrt(asset.days_per_year * squares / horizon)


def future_log_return(asset: Asset, horizon: int) -> np.ndarray:
    """(bars,) r[t+1] + … + r[t+h]; NaN where unknown."""
    return ahead(trailing_sum(asset.log_returns, horizon), horizon)


def future_loss(asset: Asset, horizon: int) -> np.ndarray:
    """(bars,) The fraction lost over the next days, which VaR and ES describe; NaN where unknown."""
    return -np.expm1(future_log_return(asset, horizon))
