"""Pages as one HTML file that needs nothing else, and their parts as fragments for the dashboard."""

import base64
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import volcast
from volcast.report.charts import CONFIG
from volcast.report.page import Page
from volcast.report.tables import BETTER, UNCLEAR, UNTESTED, WORSE, Table


def _text(value: Any) -> Any:
    """Control characters, and marks that reverse the direction of text, are spelled out."""
    if type(value) is not str or value.isprintable():
        return value
    return "".join(
        letter if letter.isprintable() or letter == "\n" else ascii(letter)[1:-1] for letter in value
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("volcast.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_text,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals["standings"] = (BETTER, WORSE, UNCLEAR, UNTESTED)
    return templates


def _packaged(package: str, path: str) -> str:
    return files(package).joinpath(path).read_text(encoding="utf-8")


def stylesheet() -> str:
    return _packaged("volcast.report", "templates/page.css")


def fragment(macro: str, *arguments: Any) -> Markup:
    """The HTML of one macro of templates/parts.html."""
    return getattr(_templates().get_template("parts.html").module, macro)(*arguments)


def article(page: Page) -> Markup:
    """One page's HTML. Its figures share their dates, which are then stored once."""
    axes: dict[tuple, int] = {}
    figures = [
        {
            "data": [
                trace | {"x": axes.setdefault(tuple(trace["x"]), len(axes))} for trace in figure["data"]
            ],
            "layout": figure["layout"],
        }
        for row in page.rows
        for panel in row
        if (figure := panel.figure)
    ]
    return fragment("article", page, {"axes": list(axes), "figures": figures, "config": CONFIG})


def html_document(title: str, articles: Iterable[Markup], overview: Table | None = None) -> str:
    """The file. With an `overview`, each of its rows leads to the article in the same place."""
    scripts = [
        _packaged("plotly", "package_data/plotly.min.js"),
        _packaged("volcast.report", "templates/page.js"),
    ]
    # The page may run these two scripts, and may load and send nothing.
    hashes = [base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts]
    return (
        _templates()
        .get_template("document.html")
        .render(
            title=title,
            articles=articles,
            overview=overview,
            stylesheet=Markup(stylesheet()),
            scripts=map(Markup, scripts),
            hashes=hashes,
            version=volcast.__version__,
        )
    )


def page_document(page: Page) -> str:
    return html_document(page.title, [article(page)])
