"""What a page says, apart from where it is shown: the HTML file and the dashboard both draw from this.

Every string here is plain text. Figures hold no text from a user's files, since plotly reads markup in it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from volcast.report.tables import Table

Figure = dict[str, Any]
"""A plotly figure as plain values."""
Tone = Literal["good", "neutral", "caution", "bad"]


@dataclass(frozen=True)
class Banner:
    tone: Tone
    label: str
    text: str


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str


@dataclass(frozen=True)
class Panel:
    """A titled box. `badge` is a warning beside the title, and `lines` a list under the table."""

    title: str
    caption: str = ""
    figure: Figure | None = None
    table: Table | None = None
    lines: Sequence[str] = ()
    badge: str = ""


@dataclass(frozen=True)
class Page:
    """The panels of a row stand side by side."""

    title: str
    subtitle: str
    tiles: Sequence[Tile]
    banners: Sequence[Banner]
    rows: Sequence[Sequence[Panel]]
