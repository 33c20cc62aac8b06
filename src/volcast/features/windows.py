"""Windows of past rows, and joins that use only what was known on the day."""

import numpy as np
import pandas as pd

MAX_AGE_DAYS = 5


def windows(rows: np.ndarray, anchors: np.ndarray, length: int) -> np.ndarray:
    """(anchors, length, ...) The `length` rows that end at each anchor position, oldest first."""
    return rows[anchors[:, None] + np.arange(1 - length, 1)]


def trailing_count(flags: np.ndarray, length: int) -> np.ndarray:
    """How many of each row and the `length - 1` before it are true."""
    counts = np.cumsum(flags)
    counts[length:] = counts[length:] - counts[:-length]
    return counts


def complete_windows(rows: np.ndarray, length: int) -> np.ndarray:
    """(rows,) True where the window of `length` rows that ends there is whole and finite."""
    return trailing_count(np.isfinite(rows).all(axis=1), length) == length


def known_before(series: pd.Series, dates: pd.DatetimeIndex, max_age_days: int = MAX_AGE_DAYS) -> np.ndarray:
    """The latest value of `series` dated before each date; NaN if it is over `max_age_days` old."""
    known = series.dropna().sort_index()
    if known.empty:
        return np.full(len(dates), np.nan)
    published, days = known.index.to_numpy("datetime64[D]"), dates.to_numpy("datetime64[D]")
    latest = np.searchsorted(published, days, side="left") - 1
    fresh = (latest >= 0) & (days - published[latest] <= np.timedelta64(max_age_days, "D"))
    return np.where(fresh, known.to_numpy(dtype=float)[latest], np.nan)
