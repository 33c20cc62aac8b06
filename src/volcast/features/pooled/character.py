"""Inputs that describe the asset itself over the last year, so that one network can suit each."""

import numpy as np

from volcast.data.asset import Asset
from volcast.features.pooled.averages import YEAR, correlation, lag, mean
from volcast.features.pooled.daily import Daily
from volcast.features.targets import TRADING_DAYS
from volcast.features.windows import trailing_count

DEFINITIONS = {
    "direction": "r / sqrt(variance + r ** 2 + 1e-10)",
    "week": "mean(log_variance, 5)",
    "month": "mean(log_variance, 20)",
}
FORMULAS = {
    "leverage_same_day": "corr(direction, log_variance - lag(week, 1))",
    "leverage_next_day": "corr(lag(direction, 1), log_variance - lag(week, 2))",
    "leverage_next_week": "corr(lag(mean(direction, 5), 5), week - lag(month, 10))",
    "persistence_day": "corr(log_variance, lag(log_variance, 1))",
    "persistence_week": "corr(week, lag(week, 5))",
    "persistence_month": "corr(week, lag(month, 5))",
    "return_autocorrelation": "corr(direction, lag(direction, 1))",
    "volume_correlation": "corr(volume_surprise, log_variance - lag(month, 1))",
    "variance_of_variance": "sqrt(max(mean(week ** 2, 250) - mean(week, 250) ** 2, 0) + 0.01)",
    "variance_noise": "mean(abs(log_variance - lag(week, 1)), 250)",
    "variance_kurtosis": "ln(mean((variance + 1e-10) ** 2, 250) / mean(variance + 1e-10, 250) ** 2)",
    "volume_noise": "tanh(mean(abs(volume_surprise), 250))",
    "zero_return_share": "mean(r == 0, 60)",
    "stale_open_share": "mean(abs(overnight) < 1e-5, 60)",
    "range_share": "mean(has_range, 20)",
    "volume_share": "mean(Volume > 0, 10)",
    "body_share_60": "mean(body_share, 60)",
    "seven_day_market": "days_per_year > 252",
    "history_share": "count(r, 250) / 250",
}


def direction(daily: Daily) -> np.ndarray:
    """The return as a share of the day's own movement, from -1 to 1: a sign that outliers cannot swamp."""
    return daily.returns / np.sqrt(daily.variance + daily.returns**2 + 1e-10)


def character_columns(asset: Asset, daily: Daily, first: int) -> dict[str, np.ndarray]:
    day, signed, variance = daily.log_variance, direction(daily), daily.variance + 1e-10
    week, month = mean(day, 5), mean(day, 20)
    surprise = day - lag(week, 1)
    pairs = {
        "leverage_same_day": (signed, surprise),
        "leverage_next_day": (lag(signed, 1), day - lag(week, 2)),
        "leverage_next_week": (lag(mean(signed, 5), 5), week - lag(month, 10)),
        "persistence_day": (day, lag(day, 1)),
        "persistence_week": (week, lag(week, 5)),
        "persistence_month": (week, lag(month, 5)),
        "return_autocorrelation": (signed, lag(signed, 1)),
        "volume_correlation": (daily.volume_surprise, day - lag(month, 1)),
    }
    spread = mean(week**2, YEAR, first) - mean(week, YEAR, first) ** 2
    return {name: correlation(*pair, first) for name, pair in pairs.items()} | {
        "variance_of_variance": np.sqrt(np.maximum(spread, 0) + 0.01),
        "variance_noise": mean(np.abs(surprise), YEAR, first),
        "variance_kurtosis": np.log(mean(variance**2, YEAR, first) / mean(variance, YEAR, first) ** 2),
        "volume_noise": np.tanh(mean(np.abs(daily.volume_surprise), YEAR, first)),
        "zero_return_share": mean(daily.returns == 0, 60, first),
        "stale_open_share": mean(np.abs(daily.overnight) < 1e-5, 60, first),
        "range_share": mean(daily.has_range, 20, first),
        "volume_share": mean(np.isfinite(daily.log_volume), 10, first),
        "body_share_60": mean(daily.body_share, 60, first),
        "seven_day_market": asset.days_per_year[first:] > TRADING_DAYS,
        "history_share": trailing_count(np.isfinite(daily.returns), YEAR)[first:] / YEAR,
    }
