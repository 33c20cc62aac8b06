"""What a user can tell the reader where the data alone cannot decide."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Day = str | datetime.date


@dataclass(frozen=True)
class ReadOptions:
    """Declarations about a price source. Days are ISO dates (2024-10-28) or date objects.

    Attributes:
        date_order: How to read 01/02/03 where the file does not settle it.
        decimal: The decimal mark, where the file does not settle it.
        encoding: The text encoding, in place of detection.
        splits: New shares per old share, by the first day that traded after the split.
        real_moves: Days whose gap looks like a split but was a real move.
        all_gaps_real: Take every such gap as a real move, for prices known to be adjusted.
        false_jumps: Days whose return is a known data error, by ticker. They become faults.
    """

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    splits: Mapping[Day, float] = field(default_factory=dict)
    real_moves: tuple[Day, ...] = ()
    all_gaps_real: bool = False
    false_jumps: Mapping[str, tuple[Day, ...]] = field(default_factory=dict)


DEFAULT_OPTIONS = ReadOptions()
