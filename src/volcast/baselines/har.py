"""Range HAR: least squares of log volatility on averages of range-based variance and of returns.

After Corsi (2009), "A simple approximate long-memory model of realized volatility", with exponential
averages in place of flat ones, and the daily variance of Garman and Klass (1980).
"""

import numpy as np

from volcast.baselines.smoothing import SMALLEST_DAILY_VARIANCE, exponential_average
from volcast.data.asset import Asset
from volcast.features.reference import log_of_positive

VARIANCE_SPANS = (1, 4, 10, 40, 120)
RETURN_SPANS = (1, 4, 10, 40)
CURRENT_SPAN = 20
# Columns of `har_regressors`: a constant, the log of current variance, then the two sets of averages.
REGRESSORS = 2 + len(VARIANCE_SPANS) + len(RETURN_SPANS)
_LOG_CURRENT_VARIANCE = 1
_LOG_VARIANCES = slice(1, 2 + len(VARIANCE_SPANS))
_VIX_AVERAGE = slice(REGRESSORS, REGRESSORS + 1)  # Empty without `vix_regressors`.
# A flat bar or a zero outcome has no log. Each is raised to this share of current volatility.
_SMALLEST_SHARE = 0.1
# One misprinted high or low would sit in the long averages for a year. A bar's range-based volatility is
# held to this multiple of what its own return and recent ones suggest.
_WILDEST_RANGE = 5


def daily_variance(asset: Asset) -> np.ndarray:
    """(bars,) Garman-Klass variance plus the squared overnight return; with no range, the squared return."""
    prices = asset.bars[["Open", "High", "Low", "Close"]].to_numpy()
    logs = log_of_positive(prices)
    opening, high, low, close = logs.T
    # Some vendors' opens and closes lie just outside the range, which could make the estimate negative.
    span = logs.max(axis=1) - logs.min(axis=1)
    within_day = 0.5 * span**2 - (2 * np.log(2) - 1) * (close - opening) ** 2
    overnight = (opening - np.concatenate([[np.nan], close[:-1]])) ** 2 / asset.elapsed_days
    ranged = within_day + overnight
    squared_return = asset.log_returns**2
    has_range = (high > low) & np.isfinite(ranged) & np.isfinite(squared_return)
    plausible = _WILDEST_RANGE**2 * (squared_return + exponential_average(squared_return, CURRENT_SPAN))
    return np.where(has_range, np.fmin(ranged, plausible), squared_return)


def current_variance(variance: np.ndarray, returns: np.ndarray) -> np.ndarray:
    """(bars,) A month's average of daily variance, half from `daily_variance` and half from the returns."""
    blend = (variance + returns**2) / 2
    return np.maximum(exponential_average(blend, CURRENT_SPAN), SMALLEST_DAILY_VARIANCE)


def har_regressors(asset: Asset) -> np.ndarray:
    """(bars, REGRESSORS) From each bar and earlier ones; NaN during the warm-up."""
    returns, variance = asset.log_returns, daily_variance(asset)
    current = current_variance(variance, returns)
    smallest = _SMALLEST_SHARE**2 * current
    return np.column_stack(
        [
            np.ones(len(asset)),
            np.log(current),
            *(np.log(np.maximum(exponential_average(variance, span), smallest)) for span in VARIANCE_SPANS),
            *(exponential_average(returns, span) / np.sqrt(current) for span in RETURN_SPANS),
        ]
    )


def vix_regressors(closes: np.ndarray) -> np.ndarray:
    """(bars, 2) The long average of log VIX, and log VIX itself, from the close known before each bar."""
    logs = log_of_positive(closes)
    return np.column_stack([exponential_average(logs, VARIANCE_SPANS[-1]), logs])


def fit_har(regressors: np.ndarray, outcome: np.ndarray, scale_free: bool = False) -> np.ndarray:
    """Coefficients for the log of `outcome`, a daily volatility. Every row must be finite.

    Args:
        scale_free: Makes twice the returns give twice the forecast. A fit across assets needs this, or it
            would pull bonds and coins alike towards the volatility of the average asset.
    """
    log_current = regressors[:, _LOG_CURRENT_VARIANCE]
    target = np.log(np.maximum(outcome, _SMALLEST_SHARE * np.exp(log_current / 2)))
    design = regressors.copy()
    if not scale_free:
        design[:, _VIX_AVERAGE] = 0  # The constant and the variances already say what level of VIX is usual.
        return _least_squares(design, target)
    design[:, _LOG_VARIANCES] -= log_current[:, None]
    coefficients = _least_squares(design, target - log_current / 2)
    coefficients[_LOG_CURRENT_VARIANCE] += 0.5 - coefficients[_LOG_VARIANCES].sum()
    return coefficients


def _least_squares(regressors: np.ndarray, target: np.ndarray) -> np.ndarray:
    # The normal equations are small however many rows there are; `lstsq` copes if a column is redundant.
    return np.linalg.lstsq(regressors.T @ regressors, regressors.T @ target)[0]


def har_volatility(regressors: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    """(bars,) Daily volatility, of 100% at most: a geometric mean, until it is rescaled."""
    return np.exp(np.clip(regressors @ coefficients, np.log(SMALLEST_DAILY_VARIANCE) / 2, 0))
