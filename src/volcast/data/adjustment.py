"""Put prices and volume on one scale across dividends and splits."""

import math
from collections.abc import Mapping
from fractions import Fraction

import numpy as np

from volcast.data.options import Day
from volcast.data.parsing.vocabulary import PRICES
from volcast.data.wording import listed

# float64 arrays by field.
Values = dict[str, np.ndarray]

_SMALLEST_SPLIT = 1.15  # Smaller steps in the adjustment are taken for dividends.
_SPLIT_TOLERANCE = 0.02  # A dividend may fall on the day of a split.


def adjust(days: np.ndarray, values: Values, notes: list[str]) -> Values:
    """Scale all four prices by adjusted close ÷ close, and volume by the splits in that factor."""
    plain = {field: values[field] for field in (*PRICES, "volume")}
    adjusted_close = values.get("adjusted_close")
    if adjusted_close is None or np.array_equal(adjusted_close, values["close"], equal_nan=True):
        return plain
    usable = (adjusted_close > 0) & (values["close"] > 0)
    factor = np.divide(adjusted_close, values["close"], out=np.ones(len(days)), where=usable)
    scaled = {field: values[field] * factor for field in PRICES}
    # A close that is missing or not positive stays so, in either column, and becomes a fault.
    scaled["close"] = np.where(usable, adjusted_close, np.minimum(adjusted_close, values["close"]))
    note = "Scaled open, high, low and close by the adjusted close"

    rows = np.flatnonzero(usable)
    steps = factor[rows[1:]] / factor[rows[:-1]]
    large = np.flatnonzero(np.abs(np.log(steps)) > math.log(_SMALLEST_SPLIT))
    splits = {
        int(rows[step + 1]): ratio
        for step in large
        if (ratio := nearest_split(steps[step], _SPLIT_TOLERANCE))
    }
    if splits:
        note += f", and volume across the split of {listed(days[list(splits)])}"
    notes.append(note + ".")
    volume = values.get("adjusted_volume", values["volume"] * _later_splits(len(days), splits))
    return scaled | {"volume": volume}


def nearest_split(ratio: float, tolerance: float) -> Fraction | None:
    """New shares per old share, if `ratio` is near a simple fraction such as 4, 3/2 or 1/10."""
    if not 1e-4 < ratio < 1e4:
        return None
    size = max(ratio, 1 / ratio)
    for denominator in range(1, 6):
        simple = Fraction(round(size * denominator), denominator)
        if simple > 1 and abs(size / simple - 1) <= tolerance:
            return simple if ratio > 1 else 1 / simple
    return None


def apply_splits(
    days: np.ndarray, values: Values, declared: Mapping[Day, float], notes: list[str]
) -> tuple[Values, tuple[str, ...]]:
    """Apply the user's splits where the prices show them, and say which were applied."""
    splits, applied = {}, []
    for day, ratio in declared.items():
        row = int(np.searchsorted(days, np.datetime64(day, "D")))
        if not 0 < row < len(days):
            notes.append(f"Did not apply the split of {day}: the bars run from {days[0]} to {days[-1]}.")
            continue
        before = values["close"][row - 1]
        after = values["open"][row] if values["open"][row] > 0 else values["close"][row]
        gap = math.log(after / before) if before > 0 and after > 0 else 0.0
        if abs(gap + math.log(ratio)) >= abs(gap) or row in splits:
            notes.append(
                f"Did not apply the split of {day}: the price goes from {before:.6g} to {after:.6g}, "
                f"which is not {ratio:g} new shares for each old one."
            )
            continue
        splits[row] = ratio
        applied.append(str(day))
        notes.append(f"Adjusted prices and volume before {days[row]} for a split of {ratio:g} for 1.")
    if not splits:
        return values, ()
    shares = _later_splits(len(days), splits)
    return {field: values[field] / shares for field in PRICES} | {"volume": values["volume"] * shares}, tuple(
        applied
    )


def _later_splits(count: int, splits: Mapping[int, float | Fraction]) -> np.ndarray:
    """(bars,) How many of today's shares one share of each day has become."""
    logs = np.zeros(count)
    for row, ratio in splits.items():
        logs[row - 1] = math.log2(ratio)
    return np.exp2(np.cumsum(logs[::-1])[::-1].clip(-100, 100))
