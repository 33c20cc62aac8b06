"""The one shape that text files, workbooks and DataFrames all take before their columns are named."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

# float64 or datetime64 where the source has types or plain numbers, and text otherwise.
Column = np.ndarray | pa.ChunkedArray
TOP_ROWS = 200


@dataclass(frozen=True)
class Body:
    """The wanted columns below the header, by position.

    Attributes:
        first_row: The number by which the user knows the first of these rows.
        overfull: Rows with more values than the header has names, whose columns cannot be trusted.
    """

    columns: dict[int, Column]
    first_row: int
    overfull: list[int] = field(default_factory=list)


class Sheet(Protocol):
    @property
    def title(self) -> str | None:
        """The name of a workbook's sheet."""

    @property
    def top(self) -> list[list[str]]:
        """The first rows as text, titles and header included."""

    @property
    def usual_decimal(self) -> str | None:
        """The decimal mark to assume where no number settles it."""

    def body(self, start: int, width: int, texts: Collection[int], numbers: Collection[int]) -> Body:
        """The rows from `start` on. `numbers` may come back as floats."""


class FrameSheet:
    """A DataFrame, with its index as the leading columns and its column levels as the header rows."""

    title = None
    usual_decimal = "."

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self._levels = 0 if isinstance(frame.index, pd.RangeIndex) else frame.index.nlevels
        index_names = ["" if name is None else str(name) for name in frame.index.names[: self._levels]]
        header = [
            index_names + [str(name) for name in frame.columns.get_level_values(level)]
            for level in range(frame.columns.nlevels)
        ]
        self._header_rows = len(header)
        self._values = [frame.index.get_level_values(level) for level in range(self._levels)]
        self._values += [column for _, column in frame.items()]
        # Titles and further header rows can hide only in a frame that has no column of numbers.
        depth = (
            3 if any(values.dtype.kind == "f" for values in self._values[: self._levels + 3]) else TOP_ROWS
        )
        cells = [[_cell_text(cell) for cell in values.array[:depth]] for values in self._values]
        self.top = header + [list(row) for row in zip(*cells, strict=True)]

    def body(self, start: int, width: int, texts: Collection[int], numbers: Collection[int]) -> Body:
        skipped = max(start - self._header_rows, 0)
        columns = {position: _column(self._values[position])[skipped:] for position in {*texts, *numbers}}
        return Body(columns, first_row=skipped + 1)


def as_text(column: Column) -> pa.ChunkedArray:
    if isinstance(column, pa.ChunkedArray):
        return column
    return _text_column(column.tolist())


def _column(values: pd.Index | pd.Series) -> Column:
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        return pd.DatetimeIndex(values).tz_localize(None).to_numpy()
    if isinstance(values.dtype, np.dtype) and values.dtype.kind == "M":
        return values.to_numpy()
    if values.dtype.kind in "fiu":
        return values.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if isinstance(values.dtype, pd.StringDtype):
        return pa.chunked_array([pa.array(values.fillna("").array)]).cast(pa.string())
    return _text_column(values.tolist())


def _text_column(cells: list[object]) -> pa.ChunkedArray:
    return pa.chunked_array([[_cell_text(cell) for cell in cells]], pa.string())


def _cell_text(cell: object) -> str:
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return str(cell)
