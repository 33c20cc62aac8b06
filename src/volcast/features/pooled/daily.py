"""What each bar says on its own, or with the few before it. The pooled inputs are built from these series."""

from dataclasses import dataclass

import numpy as np

from volcast.data.asset import Asset
from volcast.features.pooled.averages import lag, mean
from volcast.features.reference import RETURN_FORMULA, log_of_positive

DEFINITIONS = {
    "r": RETURN_FORMULA,
    "has_range": "High > Low",
    "opening": "otherwise(Open, lag(Close, 1))",
    "top": "where(has_range, ln(max(High, opening)))",
    "bottom": "where(has_range, ln(min(Low, opening)))",
    "overnight": "where(has_range, ln(opening / lag(Close, 1)) / sqrt(elapsed_days))",
    "garman_klass": "0.5 * (top - bottom) ** 2 - (2 * ln(2) - 1) * ln(Close / opening) ** 2",
    "intraday": "min(garman_klass, 25 * (r ** 2 + mean(r ** 2, 20)))",
    "variance": "otherwise(intraday + overnight ** 2, r ** 2)",
    "closing_position": "2 * ln(Close) - top - bottom",
    "body_share": "abs(ln(Close / opening)) / (top - bottom)",
    "log_variance": "ln(variance + 1e-9)",
    "log_volume": "ln(Volume)",
    "volume_surprise": "log_volume - lag(mean(log_volume, 20), 1)",
}


@dataclass(frozen=True)
class Daily:
    """(bars,) arrays, as in DEFINITIONS. Returns are logs, variances are daily, and NaN is unknown."""

    returns: np.ndarray
    has_range: np.ndarray
    overnight: np.ndarray
    intraday: np.ndarray
    variance: np.ndarray
    closing_position: np.ndarray
    body_share: np.ndarray
    log_variance: np.ndarray
    log_volume: np.ndarray
    volume_surprise: np.ndarray


def daily_series(asset: Asset) -> Daily:
    opening, high, low, close, log_volume = log_of_positive(asset.bars.to_numpy()).T
    returns, previous, has_range = asset.log_returns, lag(close, 1), high > low
    opening = np.where(has_range, np.where(np.isnan(opening), previous, opening), np.nan)
    top, bottom = np.maximum(high, opening), np.minimum(low, opening)
    overnight = (opening - previous) / np.sqrt(asset.elapsed_days)
    garman_klass = 0.5 * (top - bottom) ** 2 - (2 * np.log(2) - 1) * (close - opening) ** 2
    # A misprinted high or low would otherwise count for weeks.
    intraday = np.minimum(garman_klass, 25 * (returns**2 + mean(returns**2, 20)))
    ranged = intraday + overnight**2
    variance = np.where(np.isnan(ranged), returns**2, ranged)
    return Daily(
        returns=returns,
        has_range=has_range,
        overnight=overnight,
        intraday=intraday,
        variance=variance,
        closing_position=2 * close - top - bottom,
        body_share=np.abs(close - opening) / (top - bottom),
        log_variance=np.log(variance + 1e-9),
        log_volume=log_volume,
        volume_surprise=log_volume - lag(mean(log_volume, 20), 1),
    )
