"""The ways in: a file or a DataFrame becomes validated daily bars."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from volcast.data import calendar
from volcast.data.asset import Asset
from volcast.data.faults import find_faults
from volcast.data.options import DEFAULT_OPTIONS, ReadOptions
from volcast.data.parsing.dates import NotDailyError
from volcast.data.parsing.rows import Rows, rows_by_ticker
from volcast.data.parsing.sources import Source, named, open_sheets
from volcast.data.parsing.vocabulary import PRICES
from volcast.data.tidying import Bars, tidy
from volcast.data.wording import counted, listed, quote, shortened
from volcast.errors import VolcastError

Readers = dict[str | None, Callable[[], Rows]]

_COLUMNS = pd.Index(["Open", "High", "Low", "Close", "Volume"])
_MEMORY_KEY = "volcast"
_MEMORY_VERSION = 1


def read_bars(
    source: Source, ticker: str | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> pd.DataFrame:
    """Adjusted daily Open, High, Low, Close and Volume by date, oldest first.

    `source` is a path, "-" for standard input, bytes, an open file or a DataFrame. `ticker` names
    the asset, or picks it out of several. Faults such as a suspected split are left in the prices
    and refused only by a forecast that needs them. A bar that cannot be trusted at all is NaN.
    The frame may be sliced or edited; its `attrs` keep the ticker, the notes and the declarations.
    """
    ticker, bars, options = _read_one(source, ticker, options)
    frame = _frame(bars.days, bars.values).copy()
    # Plain JSON, because pandas writes attrs into Parquet files.
    frame.attrs[_MEMORY_KEY] = {
        "format_version": _MEMORY_VERSION,
        "ticker": ticker,
        "notes": list(bars.notes),
        "adjusted": bars.adjusted,
        "spoilt": bars.spoilt,
        "splits": list(bars.splits),
        "real_moves": list(options.real_moves),
        "all_gaps_real": options.all_gaps_real,
        "false_jumps": list(options.false_jumps.get(ticker or "", ())),
        "last_bar_final": options.last_bar_final,
    }
    return frame


def read_asset(source: Source, ticker: str | None = None, options: ReadOptions = DEFAULT_OPTIONS) -> Asset:
    """One asset's bars with their faults, which are recorded and not raised."""
    return _asset(*_read_one(source, ticker, options))


def to_asset(frame: pd.DataFrame, ticker: str | None = None, options: ReadOptions = DEFAULT_OPTIONS) -> Asset:
    """Validate any DataFrame of bars. Faults are found afresh, so edits to a frame count."""
    if not isinstance(frame, pd.DataFrame | pd.Series):
        raise VolcastError(
            f"Bars must be a DataFrame, not {type(frame).__name__}. Read a file with read_bars."
        )
    return read_asset(frame, ticker, options)


def read_assets(
    source: Source, tickers: Iterable[str] = (), options: ReadOptions = DEFAULT_OPTIONS
) -> dict[str | None, Asset | VolcastError]:
    """The chosen tickers, or all, from one pass over the source. Each is an asset or its own error.

    An error that concerns the whole source is raised. An asset that nothing names has the key None.
    """
    with open_sheets(source, options) as sheets:
        readers = rows_by_ticker(sheets, options)
    wanted: list[str | None] = list(dict.fromkeys(tickers))
    if len(wanted) > 1 and None in readers:
        unnamed = VolcastError(f"This is one asset, so it cannot be {listed(wanted)}. Give one --ticker.")
        raise named(unnamed, source)
    wanted = wanted or list(readers)
    assets: dict[str | None, Asset | VolcastError] = {}
    for ticker in wanted:
        try:
            with _naming(source, ticker if len(readers) > 1 and ticker in readers else None):
                picked = _pick(readers, ticker, _memory(source), options, may_rename=len(wanted) == 1)
            assets[picked[0]] = _asset(*picked)
        except VolcastError as error:
            assets[ticker] = error
    return assets


@contextmanager
def _naming(source: Source, ticker: str | None) -> Iterator[None]:
    try:
        yield
    except VolcastError as error:
        raise named(VolcastError(f"{shortened(ticker)}: {error}") if ticker else error, source) from None


def _read_one(
    source: Source, ticker: str | None, options: ReadOptions
) -> tuple[str | None, Bars, ReadOptions]:
    if not isinstance(options, ReadOptions):
        raise VolcastError(f"options must be a volcast.ReadOptions, not {type(options).__name__}.")
    if not isinstance(ticker, str | None):
        raise VolcastError(f"ticker must be one name as text, such as 'SPY' or '7203', not {quote(ticker)}.")
    with open_sheets(source, options) as sheets:
        return _pick(rows_by_ticker(sheets, options), ticker, _memory(source), options, may_rename=True)


def _memory(source: Source) -> dict[str, Any]:
    """What `read_bars` learned, if the source is a frame that it made."""
    memory = source.attrs.get(_MEMORY_KEY) if isinstance(source, pd.DataFrame | pd.Series) else None
    return memory if isinstance(memory, dict) and memory.get("format_version") == _MEMORY_VERSION else {}


def _pick(
    readers: Readers, ticker: str | None, memory: dict[str, Any], options: ReadOptions, may_rename: bool
) -> tuple[str | None, Bars, ReadOptions]:
    """The asset's name, its bars, and the options together with those that its frame remembers."""
    key = _find(readers, ticker, may_rename, options)
    renamed = ticker and key and ticker.casefold() != key.casefold()
    name = ticker if renamed or key is None else key
    if not memory or len(readers) > 1:
        bars = tidy(readers[key](), options, {})
    else:
        name = name or memory["ticker"]
        options = _with_memory(options, memory, name)
        bars = tidy(readers[key](), options, memory["spoilt"])
        bars = replace(
            bars,
            notes=tuple(dict.fromkeys([*memory["notes"], *bars.notes])),
            adjusted=bars.adjusted or memory["adjusted"],
            splits=(*memory["splits"], *bars.splits),
        )
    if renamed:
        bars = replace(
            bars, notes=(f"The source calls this asset {quote(key)}, not {quote(ticker)}.", *bars.notes)
        )
    return name, bars, options


def _find(readers: Readers, ticker: str | None, may_rename: bool, options: ReadOptions) -> str | None:
    if ticker in readers:
        return ticker
    for key in readers:
        if key and ticker and key.casefold() == ticker.casefold():
            return key
    if len(readers) == 1 and may_rename:
        return next(iter(readers))
    names = listed([shortened(name) for name in readers], most=30)
    if ticker is not None:
        raise VolcastError(f"There is no ticker {quote(ticker)}. Choose from: {names}.")
    # Choosing a ticker would not help if the bars are not daily, so that is said first.
    try:
        tidy(next(iter(readers.values()))(), options, {})
    except NotDailyError:
        raise
    except VolcastError:
        pass
    raise VolcastError(f"There are {len(readers):,} tickers: {names}. Choose one with --ticker.")


def _with_memory(options: ReadOptions, memory: dict[str, Any], ticker: str | None) -> ReadOptions:
    false_jumps = (*options.false_jumps.get(ticker or "", ()), *memory["false_jumps"])
    return replace(
        options,
        splits={day: ratio for day, ratio in options.splits.items() if day not in memory["splits"]},
        real_moves=(*options.real_moves, *memory["real_moves"]),
        all_gaps_real=options.all_gaps_real or memory["all_gaps_real"],
        false_jumps={ticker or "": false_jumps},
        last_bar_final=options.last_bar_final or memory["last_bar_final"],
    )


def _frame(days: np.ndarray, values: dict[str, np.ndarray]) -> pd.DataFrame:
    index = pd.DatetimeIndex(
        (days.view(np.int64) * 86_400_000_000).view("datetime64[us]"), name="Date", copy=False
    )
    blocks = [(values[name.lower()][np.newaxis], np.array([place])) for place, name in enumerate(_COLUMNS)]
    # The constructor would spend longer on checks than the rest of the reader does on a year of bars.
    return create_dataframe_from_blocks(blocks, index=index, columns=_COLUMNS.copy())


def _asset(ticker: str | None, bars: Bars, options: ReadOptions) -> Asset:
    sound, faults = find_faults(bars, ticker, options)
    values = bars.values
    if faults:  # A zero price is a missing one, and must not reach a logarithm.
        values = values | {field: np.where(values[field] > 0, values[field], np.nan) for field in PRICES}
    seven_days = calendar.weekend_days(bars.days) == 2
    elapsed = np.ones(len(sound), dtype=np.int32)
    notes = list(bars.notes)
    if seven_days.any():
        elapsed[1:] = np.where(seven_days[1:], np.diff(bars.days.view(np.int64)), 1)
    if seven_days[-1]:
        notes.append(f"This market trades seven days a week: annualised with {calendar.SEVEN_DAY_YEAR} days.")
    elif calendar.trades_six_days(bars.days):
        notes.append(
            "There are six bars a week, but a year counts as 252 of them, which understates volatility."
        )
    if (bridged := (elapsed > 1) & sound).any():
        notes.append(
            f"Scaled {counted(int(bridged.sum()), 'return')} across missing days to one day's size "
            f"({listed(bars.days[bridged])})."
        )
    return Asset(
        ticker=ticker,
        bars=_frame(bars.days, values),
        sound=sound,
        elapsed_days=elapsed,
        days_per_year=np.where(
            seven_days, np.int32(calendar.SEVEN_DAY_YEAR), np.int32(calendar.FIVE_DAY_YEAR)
        ),
        faults=faults,
        notes=tuple(notes),
        adjusted=bars.adjusted,
    )
