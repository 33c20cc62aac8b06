"""Find what makes bars unfit to forecast from. Each bar is judged by itself and earlier bars alone."""

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from volcast.data.adjustment import nearest_split
from volcast.data.asset import Fault
from volcast.data.calendar import WEEKLY_STEP, recent_count
from volcast.data.options import Day, ReadOptions
from volcast.data.parsing.vocabulary import PRICES
from volcast.data.tidying import RANGE_TOLERANCE, Bars

SPLIT_GAP = 0.35  # |ln(open / previous close)|. A 3-for-2 split is 0.405.
LONGEST_GAP_DAYS = 14  # Holidays in China and Taiwan last up to 12.
FROZEN_RETURNS = 5
STRAY_RANGE = 8.0  # Highest ÷ lowest price of one bar. The flash crash of 2010 reached 3.5.
_UNIT_SLIP = (70, 140)  # Pence among pounds, give or take a day's move.
_WEEKLY_RUN = 4


def find_faults(bars: Bars, ticker: str | None, options: ReadOptions) -> tuple[np.ndarray, tuple[Fault, ...]]:
    """Which bars are sound, and a fault for each run of bars that break one rule."""
    view = _View(bars, ticker, options)
    sound = np.ones(len(bars.days), dtype=bool)
    faults = []
    for rule in _RULES:
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            broken = rule.broken(view)
        # A wrong price also looks like a jump, into its bar and out of it. The first rule names it.
        broken = broken & (~view.mispriced if rule.spoils_next else sound)
        if not broken.any():
            continue
        edges = np.flatnonzero(np.diff(broken, prepend=False, append=False))
        for first, stop in zip(edges[::2].tolist(), edges[1::2].tolist(), strict=True):
            last = min(stop - 1 + rule.spoils_next, len(sound) - 1)
            sound[first : last + 1] = False
            day = str(bars.days[first])
            kind, message = bars.spoilt.get(day) or (rule.kind, rule.describe(view, first))
            faults.append(Fault(kind, pd.Timestamp(day), pd.Timestamp(str(bars.days[last])), message))
        if rule.spoils_next:
            view.mispriced |= broken
    return sound, tuple(sorted(faults, key=lambda fault: fault.first))


def opening_gaps(opens: np.ndarray, closes: np.ndarray) -> np.ndarray:
    """(bars,) Open ÷ previous close; the close stands in for a missing open."""
    return np.r_[np.nan, np.where(np.isnan(opens), closes, opens)[1:] / closes[:-1]]


class _View:
    """What the rules look at."""

    def __init__(self, bars: Bars, ticker: str | None, options: ReadOptions) -> None:
        self.days, self.options = bars.days, options
        self.open, self.high, self.low, self.close = (bars.values[field] for field in PRICES)
        self.top, self.bottom = np.fmax(self.open, self.close), np.fmin(self.open, self.close)
        self.highest = np.fmax(self.top, np.fmax(self.high, self.low))
        self.lowest = np.fmin(self.bottom, np.fmin(self.high, self.low))
        self.steps = np.r_[1, np.diff(self.days.view(np.int64))]
        self.mispriced = np.zeros(len(self.days), dtype=bool)
        self.undeclared = ~self.on(options.real_moves)
        self.false_jumps = self.on(options.false_jumps.get(ticker or "", ()))

    def on(self, days: Iterable[Day]) -> np.ndarray:
        flags = np.zeros(len(self.days), dtype=bool)
        for day in days:
            flags |= self.days == np.datetime64(day, "D")
        return flags

    @cached_property
    def gap_sizes(self) -> np.ndarray:
        """(bars,) The factor, 1 or more, by which each bar opens away from the close before it."""
        gaps = opening_gaps(self.open, self.close)
        return np.maximum(gaps, 1 / gaps)

    def prices(self, row: int) -> str:
        columns = zip(PRICES, (self.open, self.high, self.low, self.close), strict=True)
        return ", ".join(f"{name} {column[row]:.6g}" for name, column in columns if not np.isnan(column[row]))

    def jump(self, row: int) -> tuple[float, float]:
        return self.close[row - 1], self.close[row] if np.isnan(self.open[row]) else self.open[row]


def _in_a_row(flags: np.ndarray, bars: int) -> np.ndarray:
    """True from the `bars`-th flag of a run on: the earlier ones could not yet be told from chance."""
    return recent_count(flags, bars) == bars if np.count_nonzero(flags) >= bars else np.zeros_like(flags)


def _unit_slips(view: _View) -> np.ndarray:
    return (view.gap_sizes > _UNIT_SLIP[0]) & (view.gap_sizes < _UNIT_SLIP[1]) & view.undeclared


def _describe_jump(view: _View, row: int, suspicion: str) -> str:
    before, after = view.jump(row)
    ratio = nearest_split(before / after, 0.07) or nearest_split(before / after, 0.2)
    shares = f"{ratio.numerator}:{ratio.denominator}" if ratio else f"{before / after:.3g}"
    day = view.days[row]
    return (
        f"On {day} the price jumps from {before:.6g} to {after:.6g}, which looks like "
        f"{suspicion}an unadjusted {shares} {'split' if after < before else 'reverse split'}. "
        f"Use adjusted prices, or declare it: --split {day}={shares} if it was a split (new shares to old), "
        f"--real-move {day} if the move was real."
    )


class _Rule(NamedTuple):
    kind: str
    broken: Callable[[_View], np.ndarray]
    describe: Callable[[_View, int], str]
    spoils_next: bool = False  # The bar's own prices are wrong, and so is the return out of it.


_RULES = (
    _Rule(
        "missing_price",
        lambda view: np.isnan(view.close),
        lambda view, row: (
            f"The bar of {view.days[row]} has no close, or no adjusted close where other bars have one. "
            "Fill it in from your source."
        ),
        spoils_next=True,
    ),
    _Rule(
        "non_positive",
        lambda view: view.lowest <= 0,
        lambda view, row: (
            f"The bar of {view.days[row]} has a zero or negative price ({view.prices(row)}). "
            "Vendors write 0 for a price that they lack: correct that row."
        ),
        spoils_next=True,
    ),
    _Rule(
        "stray_price",
        lambda view: (view.highest > STRAY_RANGE * view.lowest) & view.undeclared,
        lambda view, row: (
            f"The bar of {view.days[row]} has a stray price, {view.highest[row] / view.lowest[row]:.0f} "
            f"times another ({view.prices(row)}), as when pence and pounds are mixed. Correct that row, "
            f"or give --real-move {view.days[row]} if it is right."
        ),
        spoils_next=True,
    ),
    _Rule(
        "high_below_low",
        lambda view: view.high < view.low,
        lambda view, row: (
            f"The bar of {view.days[row]} has its high below its low ({view.prices(row)}). "
            "Correct that row, or the header if the columns are swapped."
        ),
        spoils_next=True,
    ),
    _Rule(
        "outside_range",
        lambda view: (
            (view.top > view.high * (1 + RANGE_TOLERANCE)) | (view.bottom < view.low * (1 - RANGE_TOLERANCE))
        ),
        lambda view, row: (
            f"The bar of {view.days[row]} opens or closes outside its range ({view.prices(row)}). Correct "
            "that row. If only the close is adjusted, include the unadjusted close as well."
        ),
        spoils_next=True,
    ),
    _Rule(
        "false_jump",
        lambda view: view.false_jumps,
        lambda view, row: f"The return into {view.days[row]} is declared a data error. Use corrected prices.",
    ),
    _Rule(
        "not_daily",
        lambda view: _in_a_row(view.steps >= WEEKLY_STEP, _WEEKLY_RUN),
        lambda view, row: (
            f"Around {view.days[row]} the bars are weekly or monthly, not daily. "
            "Download that period with an interval of one day."
        ),
    ),
    _Rule(
        "gap",
        lambda view: view.steps > LONGEST_GAP_DAYS,
        lambda view, row: (
            f"There is a gap of {view.steps[row]:,} days without trading between {view.days[row - 1]} and "
            f"{view.days[row]}. Add the missing bars, or keep only the rows after the gap."
        ),
    ),
    _Rule(
        "stray_price",
        _unit_slips,
        lambda view, row: _describe_jump(
            view, row, "a stray price (pence among pounds: correct that row) or "
        ),
    ),
    _Rule(
        "split",
        lambda view: (
            (view.gap_sizes > math.exp(SPLIT_GAP)) & view.undeclared & (not view.options.all_gaps_real)
        ),
        lambda view, row: _describe_jump(view, row, ""),
    ),
    _Rule(
        "frozen",
        lambda view: _in_a_row(np.r_[False, view.close[1:] == view.close[:-1]], FROZEN_RETURNS),
        lambda view, row: (
            f"The close is frozen at {view.close[row]:.6g} from {view.days[row - FROZEN_RETURNS]} to "
            f"{view.days[row]}: a halt or a stale feed. Use fresh prices, or an earlier --as-of date."
        ),
    ),
)
