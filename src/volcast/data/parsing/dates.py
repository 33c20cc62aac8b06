"""The calendar day of each row, however it is spelled. A time or a time zone never moves a written date."""

import datetime
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from volcast.data.parsing.sheets import Column, as_text
from volcast.data.parsing.vocabulary import month_of
from volcast.data.wording import quote
from volcast.errors import VolcastError

_NO_DAY = np.datetime64("NaT", "D")
_EARLIEST, _LATEST = np.datetime64("1700-01-01"), np.datetime64("2500-01-01")
# The positions of year, month and day.
_ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}
_TIME = (
    r"(?i)(t|\b)\d{1,2}:\d\d(:\d\d([.,]\d+)?)?(\s*[ap]m)?(\s*(z|utc|gmt)?\s*[+-]\d\d(:?\d\d)?)?(\s*\(.*\))?"
)
_COMPACT = re.compile(r"((?:18|19|20)\d\d)([01]\d)([0-3]\d)(?:[ t_-]?\d{4}(?:\d\d)?z?|\.0*)?", re.IGNORECASE)
_NUMBER = r"^\s*-?\d{1,19}([.,]\d*)?\s*$"
_TOKEN = re.compile(r"[0-9]+|[^\W\d_]+")
_LONGEST_DATE = 60
_SPREADSHEET_EPOCH = 25_569  # 1970-01-01, as Excel counts days.
_SECONDS_PER_DAY = 86_400


class _Spelling(NamedTuple):
    """Three numbers in written order, and which orders they can be in."""

    first: int
    second: int
    third: int
    orders: frozenset[str]


_YEAR_FIRST, _YEAR_LAST, _ANY_ORDER = frozenset(["ymd"]), frozenset(["dmy", "mdy"]), frozenset(_ORDERS)
_NOT_A_DATE = _Spelling(0, 0, 0, _YEAR_FIRST)


def looks_like_date(cell: str) -> bool:
    if re.fullmatch(r"-?\d{9,19}(\.0+)?", cell):
        return True
    return _spell(re.sub(_TIME, " ", cell[:_LONGEST_DATE])) is not _NOT_A_DATE


def parse_days(column: Column, order: str | None) -> np.ndarray:
    """datetime64[D], with NaT where a cell is not a date."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        days = column.astype("datetime64[D]")
    else:
        text = as_text(column)
        days = _iso_days(text)
        if days is None:
            days = _spelled_days(text, order)
    return np.where((days >= _EARLIEST) & (days < _LATEST), days, _NO_DAY)


def weekdays(days: np.ndarray) -> np.ndarray:
    """Monday is 0."""
    return (days.view(np.int64) + 3) % 7


def _iso_days(text: pa.ChunkedArray) -> np.ndarray | None:
    try:
        try:
            return text.cast(pa.date32()).to_numpy()
        except pa.ArrowInvalid:
            return pc.utf8_slice_codeunits(text, 0, 10).cast(pa.date32()).to_numpy()
    except pa.ArrowInvalid:
        return None


def _spelled_days(text: pa.ChunkedArray, order: str | None) -> np.ndarray:
    numeric = pc.match_substring_regex(text, _NUMBER)
    if (
        2 * (pc.sum(numeric).as_py() or 0)
        > pc.sum(pc.match_substring_regex(text, r"\d"), min_count=0).as_py()
    ):
        digits = pc.replace_substring(pc.utf8_trim_whitespace(pc.if_else(numeric, text, None)), ",", ".")
        if (days := _counted_days(digits.cast(pa.float64()).to_numpy())) is not None:
            return days
    if pc.any(pc.match_substring(text, ":")).as_py():
        text = pc.replace_substring_regex(text, _TIME, " ")
    distinct = pc.unique(text)
    cells = [cell[:_LONGEST_DATE] for cell in distinct.to_pylist()]
    return _resolve(cells, order)[pc.index_in(text, distinct).to_numpy()]


def _counted_days(counts: np.ndarray) -> np.ndarray | None:
    """Days from a spreadsheet's serial numbers or from Unix times; None for digits such as 20240105."""
    typical = np.nanmedian(np.abs(counts))
    if 10_000 <= typical < 80_000:
        seconds = (np.floor(counts) - _SPREADSHEET_EPOCH) * _SECONDS_PER_DAY
    elif typical < 3e7 or _COMPACT.fullmatch(f"{np.nanmax(counts):.0f}"):
        return None
    else:
        seconds = counts / next((unit for unit in (1, 1e3, 1e6) if typical / unit < 1e10), 1e9)
    known = np.abs(seconds) < 1e11
    stamps = np.where(known, seconds, 0).astype(np.int64)
    days = (stamps // _SECONDS_PER_DAY).astype("datetime64[D]")
    # East of Greenwich a session starts on the evening before in UTC, which shows as Sundays.
    later = ((stamps + _SECONDS_PER_DAY // 2) // _SECONDS_PER_DAY).astype("datetime64[D]")
    if 4 * (weekdays(later) >= 5).sum() < (weekdays(days) >= 5).sum():
        days = later
    return np.where(known, days, _NO_DAY)


@lru_cache(maxsize=32_768)
def _spell(cell: str) -> _Spelling:
    if compact := _COMPACT.fullmatch(cell.strip(" '\"=")):
        return _Spelling(int(compact[1]), int(compact[2]), int(compact[3]), _YEAR_FIRST)
    tokens = _TOKEN.findall(cell)
    numbers = [token for token in tokens if token.isascii() and token.isdigit()]
    words = [token for token in tokens if token not in numbers]
    # Words that are not months are weekdays, "th", "de", 年 and the like. Spanish Tuesday is "mar".
    months = [month for word in words if (month := month_of(word))]
    if len(words) > 4 or any(len(number) not in (1, 2, 4, 6, 8) for number in numbers):
        return _NOT_A_DATE
    if len(numbers) == 1 and len(numbers[0]) in (6, 8) and len(cell.strip()) == len(numbers[0]):
        numbers = [numbers[0][:2], numbers[0][2:4], numbers[0][4:]]
    values = [int(number) for number in numbers]
    year_first, year_last = (bool(numbers) and len(numbers[end]) == 4 for end in (0, -1))
    if len(values) == 3:
        orders = _YEAR_FIRST if year_first else _YEAR_LAST if year_last else _ANY_ORDER
        return _Spelling(values[0], values[1], values[2], orders)
    if len(values) == 2 and months:
        year, day = values if year_first else values[::-1]
        return _Spelling(year, months[-1], day, _YEAR_FIRST)
    # A month alone, such as "Feb 23" or "2023-02", is dated on its first day and refused as monthly.
    if len(values) == 1 and months and (year_first or tokens[0] in words):
        return _Spelling(values[0], months[-1], 1, _YEAR_FIRST)
    if len(values) == 2 and re.fullmatch(r"\d{4}[-/]\d\d|\d\d[-/]\d{4}", cell.strip()):
        return _Spelling(max(values), min(values), 1, _YEAR_FIRST)
    return _NOT_A_DATE


def _resolve(cells: list[str], order: str | None) -> np.ndarray:
    """One order of day, month and year serves the whole column."""
    spellings = [_spell(cell) for cell in cells]
    numbers = np.array([spelling[:3] for spelling in spellings], dtype=np.int64).reshape(-1, 3)
    settled = np.array([spelling.orders is _YEAR_FIRST for spelling in spellings], dtype=bool)
    fixed = _calendar_days(*numbers.T)
    if settled.all():
        return fixed
    possible = frozenset().union(*{spelling.orders for spelling in spellings} - {_YEAR_FIRST})
    readings = {
        name: np.where(settled, fixed, _calendar_days(*numbers[:, positions].T))
        for name, positions in _ORDERS.items()
        if name == order or (order not in possible and name in possible)
    }
    example = cells[int(np.argmin(settled))]
    days = _choose_reading(readings, example)
    steps = np.diff(days[~np.isnat(days)].view(np.int64))
    if (settled & ~np.isnat(days)).any() and (steps > 0).any() and (steps < 0).any():
        raise VolcastError(
            f"The dates mix spellings, such as {quote(example)}, and are out of order: a spreadsheet may "
            "have swapped days and months. Use the file as it was downloaded."
        )
    return days


def _choose_reading(readings: dict[str, np.ndarray], example: str) -> np.ndarray:
    """The order in which most cells are dates; among those, the one with by far the evenest spacing."""
    unread = {name: int(np.isnat(days).sum()) for name, days in readings.items()}
    best = {name: days for name, days in readings.items() if unread[name] == min(unread.values())}
    first, *others = best.values()
    if all(np.array_equal(first, days, equal_nan=True) for days in others):
        return first
    if (~np.isnat(first)).sum() > 12:  # Up to 12 days of one month are as even as 12 months.
        wide_steps = {
            name: np.quantile(np.diff(np.sort(days[~np.isnat(days)].view(np.int64))), 0.97, method="higher")
            for name, days in best.items()
        }
        evenest, runner_up, *_ = sorted(wide_steps, key=wide_steps.__getitem__)
        if 2 * wide_steps[evenest] < wide_steps[runner_up]:
            return best[evenest]
    choices = " or ".join(f"--date-order {name}" for name in best)
    raise VolcastError(
        f"The order of day and month in dates such as {quote(example)} is ambiguous. Give {choices}."
    )


def _calendar_days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    # A two-digit year is the latest one that is not past next year.
    next_year = datetime.date.today().year + 1
    year = np.where(year < 100, next_year - (next_year - year) % 100, year)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid = (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(valid, days, _NO_DAY)
