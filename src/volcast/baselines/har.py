"""Range HAR: least squares of log volatility on averages of range-based variance and of returns.

After Corsi (2009), "A simple approximate long-memory model of realized volatility", with exponential
averages in place of flat ones, and the daily variance of Garman and Klass (1980).
"""

import numpy as np

from volcast.baselines.smoothing import SMALLEST_DAILY_VARIANCE, exponential_average
from volcast.data.asset import Asset

VARIANCE_SPANS = (1, 4, 10, 40, 120)
RETURN_SPANS = (1, 4, 10, 40)
CURRENT_SPAN = 20
# Columns of `har_regressors`: a constant, the log of current variance, then the two sets of averages.
REGRESSORS = 2 + len(VARIANCE_SPANS) + len(RETURN_SPANS)
_LOG_CURRENT_VARIANCE = 1
# A flat bar or a zero outcome has no log. Each is raised to this share of current volatility.
_SMALLEST_SHARE = 0.1


def daily_variance(asset: Asset) -> np.ndarray:
    """(bars,) Garman-Klass variance plus the squared overnight return; without a range, the squared return."""
    prices = asset.bars[["Open", "High", "Low", "Close"]].to_numpy()
    logs = np.log(np.where(prices > 0, prices, np.nan))
    opening, high, low, close = logs.T
    # Some vendors' opens and closes lie just outside the range, which could make the estimate negative.
    span = logs.max(axis=1) - logs.min(axis=1)
    within_day = 0.5 * span**2 - (2 * np.log(2) - 1) * (close - opening) ** 2
    overnight = (opening - np.concatenate([[np.nan], close[:-1]])) ** 2 / asset.elapsed_days
    ranged = within_day + overnight
    squared_return = asset.log_returns**2
    has_range = (high > low) & np.isfinite(ranged) & np.isfinite(squared_return)
    return np.where(has_range, ranged, squared_return)


def har_regressors(asset: Asset) -> np.ndarray:
    """(bars, REGRESSORS) From each bar and earlier ones; NaN during the warm-up."""
    returns, variance = asset.log_returns, daily_variance(asset)
    current = exponential_average((variance + returns**2) / 2, CURRENT_SPAN)
    current = np.maximum(current, SMALLEST_DAILY_VARIANCE)
    smallest = _SMALLEST_SHARE**2 * current
    return np.column_stack(
        [
            np.ones(len(asset)),
            np.log(current),
            *(np.log(np.maximum(exponential_average(variance, span), smallest)) for span in VARIANCE_SPANS),
            *(exponential_average(returns, span) / np.sqrt(current) for span in RETURN_SPANS),
        ]
    )


def fit_har(regressors: np.ndarray, outcome: np.ndarray) -> np.ndarray:
    """Coefficients for the log of `outcome`, a daily volatility. Every row must be finite."""
    smallest = _SMALLEST_SHARE * np.exp(regressors[:, _LOG_CURRENT_VARIANCE] / 2)
    target = np.log(np.maximum(outcome, smallest))
    # The normal equations are a tenth of the work; `lstsq` copes if a column repeats another.
    return np.linalg.lstsq(regressors.T @ regressors, regressors.T @ target)[0]


def har_volatility(regressors: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """(bars,) Daily volatility: a geometric mean, until it is rescaled."""
    return np.exp(regressors @ coefficients)
