"""The parts of a card, and their Markdown. A `str` among them is Markdown already."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from volcast.report.tables import Table

# An underscore inside a word, and a colon before a space, mean nothing in Markdown.
_MARKUP = re.compile(r"[\\`*<>|&~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])|:(?=\S)|\](?=[(\[:])")


@dataclass(frozen=True)
class Picture:
    """An SVG file of the release. `draw` makes its content, and needs matplotlib."""

    path: str
    description: str
    draw: Callable[[], bytes]


@dataclass(frozen=True)
class Section:
    """A heading with what stands under it. A folded one opens on a click, and its title is plain text."""

    title: str
    parts: Sequence["Part"]
    folded: bool = False


Part = str | Table | Picture | Section


def escape(text: object) -> str:
    """Text on one line that Markdown shows as it is. Names in a release may come from a user's files."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return _MARKUP.sub(lambda match: f"\\{match[0]}", line)


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def code(language: str, lines: Iterable[str]) -> str:
    return "\n".join([f"```{language}", *(line.replace("```", "'''") for line in lines), "```"])


def _table(table: Table) -> str:
    rule = ["---" if column < table.text_columns else "--:" for column in range(len(table.header))]
    header, *rows = ([escape(cell) for cell in row] for row in (table.header, *table.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows)) if rows else ""


def _section(section: Section, level: int) -> str:
    body = render(section.parts, level + 1)
    if not body:
        return ""
    if section.folded:
        return f"<details>\n<summary>{section.title}</summary>\n\n{body}\n\n</details>"
    return f"{'#' * level} {section.title}\n\n{body}"


def _part(part: Part, level: int) -> str:
    match part:
        case Table():
            return _table(part)
        case Picture():
            return f"![{part.description}]({part.path})"
        case Section():
            return _section(part, level)
    return part


def render(parts: Iterable[Part], level: int = 2) -> str:
    """Tables without rows, and sections without content, are left out."""
    return "\n\n".join(filter(None, (_part(part, level) for part in parts)))


def pictures(parts: Iterable[Part]) -> Iterator[Picture]:
    for part in parts:
        if isinstance(part, Picture):
            yield part
        elif isinstance(part, Section):
            yield from pictures(part.parts)
