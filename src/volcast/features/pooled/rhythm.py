"""Scheduled events, seen through their rhythm: did the coming weekdays bring a jolt a year or a quarter ago?

Companies report every 13 weeks or so, and on nearly the same weekday each year. A report shows as an opening
gap and a burst of volume.
"""

import numpy as np

from volcast.data.asset import Asset
from volcast.features.pooled.averages import YEAR, Averages, mean
from volcast.features.pooled.daily import Daily
from volcast.features.targets import TRADING_DAYS

WEEKDAYS_PER_YEAR = 260
_LAGS = {"year": (260,), "quarters": (65, 130, 195)}
_AHEAD = ((1, 1), (2, 3), (4, 5), (6, 7), (8, 10), (11, 16), (17, 22))
_RECENT = (5, 15, 45)
_EVENTS = ("gap", "burst")

DEFINITIONS = {
    "gap_size": "ln(overnight ** 2 + variance / 4 + 1e-9)",
    "gap": "otherwise(max(gap_size - mean(gap_size, 21), 0) ** 2 / 4, 0)",
    "burst": "otherwise(min(max(volume_surprise, 0), 2) ** 2, 0)",
}
FORMULAS = {
    f"{event}_{season}_{start}_{end}": "ln(1 + {})".format(
        " + ".join(f"weekdays({event}, {start - lag}, {end - lag})" for lag in lags)
    )
    for event in _EVENTS
    for season, lags in _LAGS.items()
    for start, end in _AHEAD
} | {
    f"{event}_recent_{bars}": f"ln(1 + 5 * mean({event} ** 2, {bars}))"
    for event in _EVENTS
    for bars in (*_RECENT, YEAR)
}


def _events(daily: Daily) -> np.ndarray:
    gap_size = np.log(daily.overnight**2 + daily.variance / 4 + 1e-9)
    gap = np.fmax(gap_size - mean(gap_size, 21), 0) ** 2 / 4
    return np.array([gap, np.minimum(np.fmax(daily.volume_surprise, 0), 2) ** 2])


def _seasonal(asset: Asset, events: np.ndarray, first: int) -> np.ndarray:
    """(events × seasons × stretches ahead, bars from `first`)"""
    days = asset.dates.to_numpy("datetime64[D]")
    # Each bar's place among weekdays, after a year of padding. A weekend bar anchors at the Friday before.
    place = WEEKDAYS_PER_YEAR + np.busday_count(days[0], days + 1)
    on_weekday = np.is_busday(days)
    by_weekday = np.zeros((len(events), place[-1] + 1))
    by_weekday[:, place[on_weekday]] = events[:, on_weekday]
    running = by_weekday.cumsum(axis=1)

    starts, ends = np.array(_AHEAD).T[:, :, None]
    seasons = [
        sum(
            running[:, place[first:] + ends - lag] - running[:, place[first:] + starts - lag - 1]
            for lag in lags
        )
        for lags in _LAGS.values()
    ]
    # With weekend bars, a year of weekdays would reach past the bars that decide a forecast.
    applies = asset.days_per_year == TRADING_DAYS
    applies[WEEKDAYS_PER_YEAR:] &= place[WEEKDAYS_PER_YEAR:] - place[:-WEEKDAYS_PER_YEAR] >= WEEKDAYS_PER_YEAR
    return np.stack(seasons, axis=1).reshape(-1, len(days) - first) * applies[first:]


def rhythm_columns(asset: Asset, daily: Daily, first: int) -> dict[str, np.ndarray]:
    events = _events(daily)
    squares = [Averages(event**2, first) for event in events]
    recent = [5 * square.flat(bars) for square in squares for bars in (*_RECENT, YEAR)]
    return dict(zip(FORMULAS, np.log1p([*_seasonal(asset, events, first), *recent]), strict=True))
