"""Trailing averages with a finite memory, which pass over missing values."""

from functools import cache

import numpy as np

YEAR = 250  # No average looks further back. As a span, it stands for the flat mean of that many bars.
_SPANS_REMEMBERED = 6  # An exponential average has lost all but 6 millionths of its weight by then.


@cache
def _weights(span: int) -> np.ndarray:
    """Newest first."""
    if span == YEAR:
        return np.ones(YEAR)
    return (1 - 2 / (span + 1)) ** np.arange(min(_SPANS_REMEMBERED * span, YEAR))


def lag(values: np.ndarray, bars: int) -> np.ndarray:
    lagged = np.full(len(values), np.nan)
    lagged[bars:] = values[: max(len(values) - bars, 0)]
    return lagged


class Averages:
    """Averages of one series at each bar from position `first` on; NaN where they cover no value."""

    def __init__(self, values: np.ndarray, first: int = 0) -> None:
        known = np.isfinite(values)
        self._rows = len(values) - first
        self._values, self._known = np.zeros((2, YEAR + len(values)))
        np.copyto(self._values[YEAR:], values, where=known)
        self._known[YEAR:] = known

    def _weighted(self, weights: np.ndarray) -> np.ndarray:
        start = 1 - self._rows - len(weights)
        oldest_first = weights[::-1]
        return np.correlate(self._values[start:], oldest_first) / np.correlate(
            self._known[start:], oldest_first
        )

    def exponential(self, span: int) -> np.ndarray:
        return self._weighted(_weights(span))

    def flat(self, bars: int) -> np.ndarray:
        return self._weighted(_weights(YEAR)[:bars])


def mean(values: np.ndarray, bars: int, first: int = 0) -> np.ndarray:
    return Averages(values, first).flat(bars)


def correlation(left: np.ndarray, right: np.ndarray, first: int) -> np.ndarray:
    """Pearson's correlation over the last YEAR bars on which both are known, from position `first` on."""
    both = np.isfinite(left + right)
    x, y = np.where(both, left, 0), np.where(both, right, 0)
    sums = np.zeros((6, YEAR + len(x)))
    np.cumsum([both, x, y, x * x, y * y, x * y], axis=1, out=sums[:, YEAR:])
    totals = sums[:, YEAR + first :] - sums[:, first : len(x)]
    x, y, xx, yy, xy = totals[1:] / np.where(totals[0] > 0, totals[0], np.nan)
    return (xy - x * y) / np.sqrt((xx - x * x + 1e-4) * (yy - y * y + 1e-4))
