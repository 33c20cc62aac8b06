"""Pages and the card's parts in Streamlit. Users' text never goes where Streamlit would read Markdown."""

import base64
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy

import streamlit as st

from volcast.errors import VolcastError
from volcast.release import Release
from volcast.report.card.markdown import Part, Picture, Section, render
from volcast.report.charts import CONFIG
from volcast.report.html import fragment, page_document, stylesheet
from volcast.report.page import Banner, Page
from volcast.report.tables import Table

_FRAME = '[data-testid="stMainBlockContainer"] { max-width: 1340px; padding: 2.6rem 2rem 3rem; }'


def apply_styles() -> None:
    st.html(f"<style>{stylesheet()}{_FRAME}</style>")


def show_banner(banner: Banner) -> None:
    st.html(fragment("banner", banner))


@contextmanager
def showing_errors() -> Iterator[None]:
    """End the block at an error, and show the message that the command line would print."""
    try:
        yield
    except VolcastError as error:
        show_banner(Banner("bad", "Error", str(error)))


def show_page(page: Page, name: str) -> None:
    """`name` tells the page from the dashboard's others, and names its download."""
    st.html(fragment("top", page))
    for row in page.rows:
        for column, panel in zip(st.columns(len(row), border=True), row, strict=True):
            column.html(fragment("panel_text", panel))
            if panel.figure:
                # Plotly changes what it is given, and sessions share a cached page.
                column.plotly_chart(
                    deepcopy(panel.figure), theme=None, config=CONFIG, key=f"{name} {panel.title}"
                )
    st.download_button(
        "Download this page", page_document(page), f"{name}.html", "text/html", key=name, on_click="ignore"
    )


def show_parts(parts: Iterable[Part], release: Release, level: int = 3) -> None:
    for part in parts:
        match part:
            case Table() if part.rows:
                st.html(fragment("table", part))
            case Picture() if release.has(part.path):
                # As an image, an SVG can run no script and load nothing.
                content = base64.b64encode(release.read_bytes(part.path)).decode()
                st.html(fragment("picture", content, part.description))
            case Section() if render([part]):
                if not part.folded:
                    st.markdown(f"{'#' * level} {part.title}")
                with st.expander(part.title) if part.folded else st.container():
                    show_parts(part.parts, release, level + 1)
            case str() if part:
                st.markdown(part)
