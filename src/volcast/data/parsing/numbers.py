"""Numbers as people write them: 1,234.5, 1.234,5, 57,77,575, $12, 28.51M."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from volcast.data.parsing.sheets import Column, as_text
from volcast.data.parsing.vocabulary import CURRENCIES, EVENTS, MISSING, MULTIPLIERS
from volcast.data.wording import quote
from volcast.errors import VolcastError

# A cell that holds something other than a number. An empty cell is NaN.
UNREADABLE = np.inf

_LARGEST = 1e30
_SPACERS = " '’_\u00a0\u202f\u2009"
_GROUPERS = {".": "," + _SPACERS, ",": "." + _SPACERS}
_PATTERNS = {
    mark: rf"^[+-]?((\d+|[1-9]\d{{0,2}}([{groupers}]\d{{2,3}})*[{groupers}]\d{{3}})([{mark}]\d*)?|[{mark}]\d+)"
    r"([eE][+-]?\d{1,3})?$"
    for mark, groupers in _GROUPERS.items()
}
_CURRENCY = rf"(({'|'.join(CURRENCIES.split())})\.?|[a-z]{{0,2}}\p{{Sc}})"
_TRIMMINGS = rf"""^[='"\s\pZ]*{_CURRENCY}?[\s\pZ]*|[\s\pZ]*{_CURRENCY}?['"*\s\pZ\x1a]*$"""
_SUFFIX = rf"[\s\pZ]*({'|'.join(MULTIPLIERS)})\.?$"
_SAMPLE_CELLS = 200


def find_decimal(columns: Sequence[Column]) -> str | None:
    """The decimal mark that most cells need, or None if every cell can be read with either."""
    texts = [column for column in columns if isinstance(column, pa.ChunkedArray) and len(column)]
    if not texts:
        return None
    whole = pa.chunked_array([chunk for text in texts for chunk in text.chunks], pa.string())
    sample = whole.take(np.linspace(0, len(whole) - 1, _SAMPLE_CELLS).astype(int))
    for cells in (sample, whole):
        bare = pc.replace_substring_regex(_trimmed(cells), _SUFFIX, "")
        with_point, with_comma = (_matches(bare, _PATTERNS[mark]).sum() for mark in ".,")
        if with_point != with_comma:
            return "." if with_point > with_comma else ","
    return None


def assume_decimal(columns: Sequence[Column], usual: str | None) -> str:
    """The mark for columns that do not settle it, unless the choice would change a value."""
    doubtful = "," if usual else "[.,]"
    for column in columns:
        if isinstance(column, pa.ChunkedArray):
            cells = column.filter(pc.match_substring_regex(column, rf"^\D*\d{{1,3}}{doubtful}\d{{3}}\D*$"))
            if len(cells):
                raise VolcastError(
                    f"No number shows whether the mark in {quote(cells[0].as_py())} separates decimals or "
                    'thousands. Give the decimal mark: --decimal "." or --decimal ",".'
                )
    return "."


def parse_numbers(column: Column, decimal: str) -> np.ndarray:
    """float64, with NaN for an empty cell and UNREADABLE for one that is not a plausible number."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        values = column
    else:
        text = pc.utf8_trim_whitespace(as_text(column))
        values = _parse_bare(text, decimal)
        if (rest := values == UNREADABLE).any():
            values[rest] = _parse_decorated(text.filter(rest), decimal)
    sizes = np.abs(values)
    absurd = (sizes > _LARGEST) | ((sizes < 1 / _LARGEST) & (sizes > 0))
    return np.where(absurd, UNREADABLE, values) if absurd.any() else values


def _parse_bare(text: pa.ChunkedArray, decimal: str) -> np.ndarray:
    valid = _matches(text, _PATTERNS[decimal])
    digits = text.filter(valid)
    if _matches(digits, f"[{_GROUPERS[decimal]}]").any():
        digits = pc.replace_substring_regex(digits, f"[{_GROUPERS[decimal]}]", "")
    if decimal == ",":
        digits = pc.replace_substring(digits, ",", ".")
    values = np.full(len(text), UNREADABLE)
    values[valid] = digits.cast(pa.float64()).to_numpy()
    return values


def _parse_decorated(text: pa.ChunkedArray, decimal: str) -> np.ndarray:
    text = _trimmed(text)
    values = _parse_bare(text, decimal)
    if (suffixed := _matches(text, rf"\d{_SUFFIX}")).any():
        cells = text.filter(suffixed)
        suffixes = pc.replace_substring_regex(cells, r"\PL", "").to_pylist()
        multipliers = np.array([MULTIPLIERS.get(suffix, UNREADABLE) for suffix in suffixes])
        bare = _parse_bare(pc.replace_substring_regex(cells, _SUFFIX, ""), decimal)
        with np.errstate(over="ignore", invalid="ignore"):
            values[suffixed] = np.round(bare * multipliers, 3)
    missing = pc.is_in(text, pa.array(MISSING)).to_numpy() | _matches(text, EVENTS)
    values[missing] = np.nan
    return values


def _trimmed(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(pc.replace_substring(pc.utf8_lower(text), "−", "-"), _TRIMMINGS, "")


def _matches(text: pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(text, pattern).to_numpy().astype(bool, copy=False)
