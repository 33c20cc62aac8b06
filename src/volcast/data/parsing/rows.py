"""Read a sheet's columns once, and hand out each ticker's dated rows."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from volcast.data.options import ReadOptions
from volcast.data.parsing.dates import is_iso_date, parse_days
from volcast.data.parsing.layout import Fields, Layout, find_layout
from volcast.data.parsing.numbers import UNREADABLE, assume_decimal, decimal_in, find_decimal, parse_numbers
from volcast.data.parsing.sheets import Column, Kind, Sheet, as_text, distinct
from volcast.data.parsing.vocabulary import PRICES
from volcast.data.wording import counted, listed, printable, quote
from volcast.errors import VolcastError

_PLAIN_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?|null|NaN")
_VOLUMES = ("volume", "adjusted_volume")


@dataclass(frozen=True)
class Rows:
    """One ticker's rows in the source's order.

    Attributes:
        days: datetime64[D].
        values: float64 by field, for the fields that the source has. An empty cell is NaN.
        unreadable: What is wrong with a row whose prices could not be read, by position.
        timed: Whether the source gives times of day.
    """

    days: np.ndarray
    values: dict[str, np.ndarray]
    unreadable: dict[int, str]
    timed: bool
    notes: tuple[str, ...] = ()


def rows_by_ticker(sheets: list[Sheet], options: ReadOptions) -> dict[str | None, Callable[[], Rows]]:
    """For each ticker, a function that gives its rows or raises its own error."""
    tables, errors = [], []
    for sheet in sheets:
        try:
            tables.append((sheet, find_layout(sheet.top)))
        except VolcastError as error:
            errors.append(error)
    if not tables:
        raise errors[0] if errors else VolcastError("The workbook has no sheets. Save it again.")
    readers: dict[str | None, Callable[[], Rows]] = {}
    for sheet, layout in tables:
        for ticker, reader in _Table(sheet, layout, options).readers().items():
            by_sheet = len(tables) > 1 and (ticker is None or ticker in readers)
            readers[printable(str(sheet.title)) if by_sheet else ticker] = reader
    return readers


def _expected_kinds(
    sheet: Sheet, layout: Layout, numeric: Iterable[int], options: ReadOptions
) -> dict[int, Kind]:
    """Columns whose first rows are plain are read on the fast path, in the hope that the rest are too."""

    def first_cells(position: int) -> list[str]:
        return [row[position] for row in sheet.top[layout.start :] if len(row) > position and row[position]]

    samples = {position: first_cells(position) for position in numeric}
    plain = {position for position, cells in samples.items() if all(map(_PLAIN_NUMBER.fullmatch, cells))}
    mark = options.decimal or (sheet.usual_decimal if len(plain) == len(samples) else None)
    mark = mark or decimal_in(cell for cells in samples.values() for cell in cells)
    kinds: dict[int, Kind] = {
        position: "number" if mark == "." and position in plain else "text" for position in samples
    }
    kinds[layout.date] = "iso_date" if all(map(is_iso_date, first_cells(layout.date))) else "text"
    if layout.ticker is not None:
        kinds[layout.ticker] = "text"
    return kinds


class _Table:
    def __init__(self, sheet: Sheet, layout: Layout, options: ReadOptions) -> None:
        self.layout = layout
        kinds = {
            position: field in _VOLUMES
            for fields in layout.series.values()
            for field, candidates in fields.items()
            for rank, position in candidates
            if rank == candidates[0][0] or field == "volume"
        }
        self.body = sheet.body(
            layout.start, len(layout.names), _expected_kinds(sheet, layout, kinds, options)
        )
        columns = self.body.columns
        self.days = parse_days(columns[layout.date], options.date_order)

        prices = [columns[position] for position, is_volume in kinds.items() if not is_volume]
        volumes = [columns[position] for position, is_volume in kinds.items() if is_volume]
        volume_mark = find_decimal(volumes)
        mark = options.decimal or find_decimal(prices) or volume_mark
        mark = mark or assume_decimal(prices, sheet.usual_decimal)
        self.numbers = {
            position: parse_numbers(columns[position], (volume_mark or mark) if is_volume else mark)
            for position, is_volume in kinds.items()
        }

    def readers(self) -> dict[str | None, Callable[[], Rows]]:
        series = self.layout.series
        if self.layout.ticker is None or len(series) > 1:
            return {ticker: partial(self._rows, fields, slice(None)) for ticker, fields in series.items()}
        ((header_ticker, fields),) = series.items()
        groups = _group_rows(self.body.columns.pop(self.layout.ticker), ~np.isnat(self.days))
        return {ticker or header_ticker: partial(self._rows, fields, rows) for ticker, rows in groups.items()}

    def _rows(self, fields: Fields, rows: slice | np.ndarray) -> Rows:
        chosen = {field: self._choose(field, candidates, rows) for field, candidates in fields.items()}
        values = {field: self.numbers[position][rows] for field, position in chosen.items()}
        days = self.days[rows]
        positions = np.arange(*rows.indices(len(self.days))) if isinstance(rows, slice) else rows
        notes = []
        if (undated := np.isnat(days)).any():
            notes += self._check_undated(undated, values, positions)
            days, positions = days[~undated], positions[~undated]
            values = {field: column[~undated] for field, column in values.items()}

        unreadable: dict[int, str] = {}
        for field, column in values.items():
            bad = column == UNREADABLE
            if field in _VOLUMES and (bad := bad | (column < 0)).any():
                notes.append(f"Took an unreadable or negative volume as missing on {listed(days[bad])}.")
            elif bad.any():
                unreadable |= self._describe(chosen[field], np.flatnonzero(bad), positions, len(days))
            if bad.any():
                values[field] = np.where(bad, np.nan, column)
        if self.body.overfull:
            for index in np.flatnonzero(self._overfull[positions]):
                unreadable[int(index)] = (
                    f"row {self.body.first_row + positions[index]} has more values than the header has names "
                    "(an unquoted comma in a number does that)"
                )
        return Rows(days, values, unreadable, self.layout.timed, tuple(notes))

    @cached_property
    def _overfull(self) -> np.ndarray:
        return np.isin(np.arange(len(self.days)), self.body.overfull)

    def _choose(self, field: str, candidates: list[tuple[int, int]], rows: slice | np.ndarray) -> int:
        """The best-named column; for volume, the best one that is not all zeros."""
        best_rank, best = candidates[0]
        for rank, position in candidates[1:]:
            if rank == best_rank and not np.array_equal(
                self.numbers[best][rows], self.numbers[position][rows], equal_nan=True
            ):
                raise VolcastError(
                    f"Columns {best + 1} and {position + 1} are both named {quote(self.layout.names[best])} "
                    "but differ. Remove or rename one of them."
                )
        if field == "volume" and len(candidates) > 1:
            traded = (position for _, position in candidates if (self.numbers[position][rows] > 0).any())
            return next(traded, best)
        return best

    def _check_undated(
        self, undated: np.ndarray, values: dict[str, np.ndarray], positions: np.ndarray
    ) -> list[str]:
        """Titles, footers and totals may go. A bar that has lost its date may not."""
        prices = [column for field, column in values.items() if field.removeprefix("adjusted_") in PRICES]
        priced = undated & (np.isfinite(prices).sum(axis=0) >= min(2, len(prices)))
        dated = np.flatnonzero(~undated)
        for index in np.flatnonzero(priced):
            cell = self._cell(self.layout.date, positions[index])
            inside = not len(dated) or dated[0] < index < dated[-1]
            if inside or (any(map(str.isdigit, cell)) and sum(map(str.isalpha, cell)) < 4):
                raise VolcastError(
                    f"Row {self.body.first_row + positions[index]} has prices, but its date {quote(cell)} "
                    "cannot be read. Write it as YYYY-MM-DD, or remove the row."
                )
        if not priced.any():
            return []
        skipped = self.body.first_row + positions[priced]
        return [f"Skipped {counted(len(skipped), 'row')} with numbers but no date (row {listed(skipped)})."]

    def _describe(self, column: int, bad: np.ndarray, positions: np.ndarray, count: int) -> dict[int, str]:
        def problem(index: int) -> str:
            cell = quote(self._cell(column, positions[index]))
            name = quote(self.layout.names[column])
            return f"{cell} under {name} in row {self.body.first_row + positions[index]} is not a number"

        if 2 * len(bad) > count:
            raise VolcastError(
                f"Most prices cannot be read: {problem(bad[0])}. Save them as plain numbers, or give --decimal."
            )
        return {int(index): problem(index) for index in bad}

    def _cell(self, column: int, row: int) -> str:
        return as_text(self.body.columns[column][row : row + 1])[0]


def _group_rows(column: Column, dated: np.ndarray) -> dict[str | None, slice | np.ndarray]:
    """The rows of each ticker in a long table; a slice, which copies nothing, where they lie together."""
    spellings, codes = distinct(as_text(column))
    # Excel keeps leading zeros behind an apostrophe.
    cleaned = [printable(spelling).strip(" '\"=") for spelling in spellings]
    in_use = np.bincount(codes[dated], minlength=len(cleaned)) > 0
    names: dict[str, str] = {}
    for name, used in zip(cleaned, in_use, strict=True):
        if name and used:
            names.setdefault(name.casefold(), name)
    if len(names) <= 1:
        return {next(iter(names.values()), None): slice(None)}
    numbering = {key: number for number, key in enumerate(names)}
    codes = np.array([numbering.get(name.casefold(), -1) for name in cleaned], dtype=np.int32)[codes]
    if (blank := codes < 0).any():  # Merged cells name a ticker on its first row only.
        codes = codes[np.maximum.accumulate(np.where(blank, np.argmin(blank), np.arange(len(codes))))]
    ends = np.cumsum(np.bincount(codes, minlength=len(names)))
    order = None if (codes[1:] >= codes[:-1]).all() else np.argsort(codes, kind="stable")
    spans = [slice(int(start), int(end)) for start, end in zip([0, *ends[:-1]], ends, strict=True)]
    return {
        name: span if order is None else order[span] for name, span in zip(names.values(), spans, strict=True)
    }
