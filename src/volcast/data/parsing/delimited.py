"""Delimited text, read block by block so that a large file is never held as text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv

from volcast.data.parsing.sheets import TOP_ROWS, Body, Column
from volcast.data.parsing.vocabulary import is_number
from volcast.errors import VolcastError

# Whole lines, ending in "\n" but for the file's last.
Blocks = Callable[[], Generator[str, None, None]]

MAX_ROWS = 30_000_000
MAX_COLUMNS = 100_000
_SEPARATORS = ("\t", ";", "|", ",", " ")
_SAMPLE_ROWS = 8
_DATA_LINE = re.compile(r"\d[^\d\n]{1,12}\d+[^\d\n]{1,12}\d|\d{6}")
_PLAIN_MISSING = ["", "null", "NaN", "nan", "NA", "N/A"]


class TextSheet:
    """A file of separated values. `blocks` starts again from the top on each call."""

    def __init__(self, blocks: Blocks, title: str | None = None, plain_numbers: bool = True) -> None:
        self.title = title
        self._blocks = blocks
        self._started: Generator[str, None, None] | None = blocks()
        self._first_block = next(self._started, "")
        lines = _top_lines(self._first_block)
        self._separator = _find_separator(lines)
        self.top, self._top_ends = _split_top(lines, self._separator)
        if any(len(row) > MAX_COLUMNS for row in self.top):
            raise VolcastError(f"There are more than {MAX_COLUMNS:,} columns. Split the file.")
        # Semicolons come from locales in which 1.234 may be a thousand and more.
        self.usual_decimal = None if self._separator == ";" else "."
        self._plain_numbers = plain_numbers and self.usual_decimal == "."

    def close(self) -> None:
        if self._started:
            self._started.close()

    def body(self, start: int, width: int, texts: Collection[int], numbers: Collection[int]) -> Body:
        skipped = self._top_ends[start - 1] if start else 0
        types = dict.fromkeys([*numbers, *texts], pa.string())
        if self._plain_numbers and numbers:
            plain_types = types | dict.fromkeys(set(numbers) - set(texts), pa.float64())
            if body := self._read(skipped, width, plain_types):
                return body
        body = self._read(skipped, width, types)
        assert body is not None
        return body

    def _read(self, skipped: int, width: int, types: dict[int, pa.DataType]) -> Body | None:
        """None if some cell is not of its column's type."""
        pieces: dict[int, list[pa.Array]] = {position: [] for position in types}
        overfull: list[int] = []
        count = 0
        with closing(self._blocks_after(skipped)) as blocks:
            for block in blocks:
                table = _parse_regular(block, self._separator, width, types)
                if table is None and pa.float64() in types.values():
                    return None
                if table is None:
                    table, long_rows = _parse_ragged(block, self._separator, width, types, skipped + count)
                    overfull += [count + row for row in long_rows]
                for position, column in zip(types, table.columns, strict=True):
                    pieces[position] += column.chunks
                count += table.num_rows
                if count > MAX_ROWS:
                    raise VolcastError(f"There are more than {MAX_ROWS:,} rows. Split the file.")
        columns = {position: _join(pieces.pop(position), kind) for position, kind in types.items()}
        return Body(columns, skipped + 1, overfull)

    def _blocks_after(self, lines: int) -> Generator[str, None, None]:
        # The first pass carries on where the header search stopped, so a file is unpacked once.
        rest, self._started = self._started, None
        if rest is None:
            rest = self._blocks()
            next(rest, "")
        with closing(rest):
            parts = self._first_block.split("\n", lines)
            if len(parts) > lines and parts[-1]:
                yield parts[-1]
            yield from rest


def _join(pieces: list[pa.Array], kind: pa.DataType) -> Column:
    if kind == pa.string():
        return pa.chunked_array(pieces, kind)
    joined = np.concatenate([np.empty(0), *(piece.to_numpy(zero_copy_only=False) for piece in pieces)])
    pieces.clear()
    return joined


def _top_lines(block: str) -> list[str]:
    """The first lines, ending soon after the rows of numbers begin."""
    lines: list[str] = []
    start = data_lines = 0
    while start < len(block) and len(lines) < TOP_ROWS and data_lines < 2 * _SAMPLE_ROWS:
        end = block.find("\n", start) + 1 or len(block)
        lines.append(block[start:end])
        data_lines = data_lines + 1 if _DATA_LINE.search(lines[-1], 0, 500) else data_lines
        start = end
    return lines


def _reader(lines: Iterator[str] | list[str], separator: str, strict: bool = False) -> "csv.Reader":  # type: ignore[name-defined]
    if separator == " ":
        lines = (line.strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _split_line(line: str, separator: str) -> list[str]:
    if '"' not in line and separator != " ":
        return line.rstrip("\n").split(separator)
    try:
        return next(_reader([line], separator), [])
    except csv.Error:
        return [line]


def _find_separator(lines: list[str]) -> str:
    """The one that splits both the rows of numbers and some row of names into the most columns."""
    sample = [line for line in lines if _DATA_LINE.search(line, 0, 500)][-_SAMPLE_ROWS:] or lines
    text = "".join(sample)
    present = [separator for separator in _SEPARATORS if separator in text]
    if len(present) <= 1:
        return present[0] if present else ","
    scores = {}
    for separator in present:
        width = Counter(len(_split_line(line, separator)) for line in sample).most_common(1)[0][0]
        rows = (_split_line(line, separator) for line in lines)
        names = max((len(row) for row in rows if not any(map(is_number, row))), default=1)
        scores[separator] = min(width, names)
    # Spaces lie inside titles, names and dates, so they separate only where nothing else does.
    others = {separator: score for separator, score in scores.items() if separator != " " and score > 1}
    return max(others or scores, key=scores.__getitem__)


def _split_top(lines: list[str], separator: str) -> tuple[list[list[str]], list[int]]:
    """Rows of stripped cells, and the line on which each ends: a quoted name may hold a line break."""
    rows, ends = [], []
    position = 0
    while position < len(lines):
        span = 1
        if lines[position].count('"') % 2:
            closers = (offset for offset, line in enumerate(lines[position + 1 :], 2) if line.count('"') % 2)
            span = next(closers, 1)
        record = " ".join(line.rstrip("\n") for line in lines[position : position + span])
        position += span
        rows.append([cell.strip() for cell in _split_line(record, separator)])
        ends.append(position)
    return rows, ends


def _parse_regular(block: str, separator: str, width: int, types: dict[int, pa.DataType]) -> pa.Table | None:
    """The fast way, for a block in which each line is one full row."""
    if separator == " " or ('"' in block and f'{separator} "' in block):
        return None
    content = block.encode()
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(content),
            arrow_csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=list(map(str, range(width)))
            ),
            arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            arrow_csv.ConvertOptions(
                check_utf8=False,
                column_types={str(position): kind for position, kind in types.items()},
                include_columns=list(map(str, types)),
                null_values=_PLAIN_MISSING,
            ),
            memory_pool=pa.system_memory_pool(),
        )
    except pa.ArrowInvalid:
        return None
    # A quote that is left open swallows the lines after it.
    if '"' in block and table.num_rows != block.count("\n") + (not block.endswith("\n")):
        return None
    return table


def _parse_ragged(
    block: str, separator: str, width: int, wanted: Collection[int], lines_before: int
) -> tuple[pa.Table, list[int]]:
    """Text columns with short rows padded, and the rows that hold more than `width` values."""
    cells: dict[int, list[str]] = {position: [] for position in wanted}
    overfull = []
    needed = max(wanted) + 1
    lines = io.StringIO(block).readlines()
    reader = _reader(lines, separator)
    line = 0
    try:
        for index, row in enumerate(reader):
            if reader.line_num > line + 1 and any(map(_DATA_LINE.search, lines[line + 1 : reader.line_num])):
                raise csv.Error
            line = reader.line_num
            if len(row) > width and any(cell.strip() for cell in row[width:]):
                overfull.append(index)
            if len(row) < needed:
                # A last line that is short and has no line end was cut off, perhaps inside a number.
                cut_off = not lines[line - 1].endswith("\n")
                row = [*row[: 1 if cut_off else None], *[""] * needed]
            for position, column in cells.items():
                column.append(row[position])
    except csv.Error:
        raise VolcastError(
            f"Row {lines_before + line + 1} opens a quote that it does not close, or has an overlong value. "
            "Mend that row."
        ) from None
    arrays = [pa.array(column, pa.string()) for column in cells.values()]
    return pa.table(arrays, names=list(map(str, cells))), overfull
