"""The report on one asset or many, as one file."""

from collections.abc import Iterable
from dataclasses import dataclass

from volcast.errors import VolcastError
from volcast.report.analysis import Analysis
from volcast.report.asset import OVERVIEW_HEADER, asset_page, failure_page, overview_row
from volcast.report.html import article, html_document
from volcast.report.tables import Table, counted


@dataclass(frozen=True)
class Report:
    """`errors` has the name of each asset that failed, with its reason."""

    html: str
    assets: int
    errors: list[tuple[str, VolcastError]]


def build_report(analyses: Iterable[tuple[str, Analysis | VolcastError]]) -> Report:
    """Each analysis is dropped once it is written out, so a long watchlist takes little memory."""
    articles, rows, errors = [], [], []
    for name, analysis in analyses:
        if isinstance(analysis, VolcastError):
            errors.append((name, analysis))
        page = failure_page(name, analysis) if isinstance(analysis, VolcastError) else asset_page(analysis)
        articles.append(article(page))
        rows.append(overview_row(name, analysis))
    overview = Table(OVERVIEW_HEADER, rows, text_columns=3).without_blanks() if len(rows) > 1 else None
    title = rows[0][0] if len(rows) == 1 else counted(len(rows), "asset")
    return Report(html_document(title, articles, overview), len(rows), errors)
