"""Reasons to doubt a forecast that can still be made: what its inputs lack, and outputs that disagree."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np
import pandas as pd

from volcast.data import Asset
from volcast.data.calendar import FIVE_DAY_YEAR
from volcast.data.wording import counted, listed

_RECENT_BARS = 60
_LONGEST_CLOSURE = 3  # Weekdays. Easter and Christmas close most markets for fewer.
_LEAST_COVERAGE = 0.85  # A quarter with China's New Year holidays still has 90% of its weekdays.


def bar_cautions(asset: Asset) -> Iterator[str]:
    days = asset.bars.index[-_RECENT_BARS:].to_numpy("datetime64[D]")
    if len(days) < 2:
        return
    values = asset.bars.to_numpy()[-_RECENT_BARS:]
    opens, highs, lows, _, volumes = values.T
    lacking = {"open": ~(opens > 0), "range": ~(highs > lows), "volume": ~(volumes > 0)}
    for field, missing in lacking.items():
        if missing.all():
            yield f"The last {len(days)} bars have no {field}. If the source has it, check the column names."
        elif missing[-1]:
            yield f"The bar of {days[-1]} has no {field}. If it is unfinished, remove it."

    copies = (values[1:, :4] == values[:-1, :4]).all(axis=1) & ~lacking["range"][1:]
    if copies.any():
        yield (
            f"{counted(int(copies.sum()), 'recent bar')} with the same four prices as the bar before "
            f"({listed(days[1:][copies])}). Holidays filled forward lower the forecast: remove them."
        )
    if asset.days_per_year[-1] == FIVE_DAY_YEAR:
        yield from _missing_weekdays(days)


def _missing_weekdays(days: np.ndarray) -> Iterator[str]:
    """The reader cannot tell a closed market from a lost row, and takes each for a holiday."""
    effect = "A return across them counts as one day's, which raises the forecast if the market was open."
    weekdays = int(np.busday_count(days[0], days[-1])) + 1
    skipped = np.busday_count(days[:-1], days[1:]) - 1
    if len(days) < _LEAST_COVERAGE * weekdays:
        yield f"The last {len(days)} bars span {weekdays} weekdays, so many days are missing. {effect}"
    elif skipped.max() > _LONGEST_CLOSURE:
        longest = int(skipped.argmax())
        yield f"The {skipped[longest]} weekdays after {days[longest]} have no bar. {effect}"


def vix_cautions(vix: pd.Series, asset: Asset, deciding_bars: int) -> Iterator[str]:
    """The model reads VIX's averages over the deciding bars, and not only its latest close."""
    days = asset.dates[-deciding_bars:].to_numpy("datetime64[D]")
    weekdays = int(np.busday_count(days[0], days[-1]))
    closes = int(((vix.index >= days[0]) & (vix.index < days[-1])).sum())
    if closes < _LEAST_COVERAGE * weekdays:
        yield (
            f"VIX has {counted(closes, 'close')} for the {weekdays} weekdays since {days[0]}, and the model "
            "reads them all. Give daily closes for the whole period."
        )


def output_cautions(horizons: Mapping[int, Mapping[str, float]]) -> Iterator[str]:
    """The network orders each horizon's quantiles, but ties neither the rms to them nor horizons together."""
    rows = [horizons[horizon] for horizon in sorted(horizons) if "rms" in horizons[horizon]]
    signs = {
        "an rms below its median": any(row["rms"] < row["median"] for row in rows),
        "a VaR that falls as the horizon grows": any(
            later["var95"] < earlier["var95"] for earlier, later in pairwise(rows)
        ),
    }
    if found := [sign for sign, is_present in signs.items() if is_present]:
        yield (
            f"The model gives {' and '.join(found)}, as it can in extreme markets. "
            "Its rms, move, VaR and ES are probably too low here."
        )
