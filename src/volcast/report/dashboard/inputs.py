"""The sidebar's choice of bars, and reading them."""

import io
from dataclasses import dataclass, replace

import pandas as pd
import streamlit as st

from volcast import data
from volcast.data import Asset, ReadOptions
from volcast.errors import VolcastError
from volcast.forecast.names import name_of_file
from volcast.forecast.sources import find_sources

SAMPLE, UPLOAD, TICKER = "Sample", "Upload a file", "Ticker"
CACHE_SECONDS = 900


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes

    def open(self) -> io.BytesIO:
        """With its name, so that the reader's messages name it as they would a path."""
        file = io.BytesIO(self.content)
        file.name = self.name
        return file

    def series(self) -> pd.Series:
        return data.read_series(self.open())


@dataclass(frozen=True)
class Bars:
    """Where the bars come from; the sample if there is neither an upload nor a ticker.

    Attributes:
        reading: The arguments of `ReadOptions.from_text`.
        asset: The name of one of an upload's several assets.
    """

    upload: Upload | None = None
    ticker: str | None = None
    reading: tuple = ()
    asset: str | None = None

    @property
    def is_sample(self) -> bool:
        return self.upload is None and self.ticker is None

    def read(self) -> Asset:
        assets = _assets(replace(self, asset=None))
        asset = assets[self.asset or next(iter(assets))]
        if isinstance(asset, VolcastError):
            raise asset
        return asset


@st.cache_resource(max_entries=4, ttl=CACHE_SECONDS, show_spinner="Reading the bars")
def _assets(bars: Bars) -> dict[str, Asset | VolcastError]:
    """A source that fails as a whole raises, so that a failed download is not remembered."""
    options = ReadOptions.from_text(*bars.reading)
    if bars.upload is None:
        (source,) = find_sources(None, [bars.ticker] if bars.ticker else None, bars.is_sample)
        ((name, asset),) = source.read(options)
        if isinstance(asset, VolcastError):
            raise asset
        return {name: asset}
    found = data.read_assets(bars.upload.open(), options=options)
    named = {ticker or name_of_file(bars.upload.name): asset for ticker, asset in found.items()}
    return {
        name: replace(each, ticker=name) if isinstance(each, Asset) else each for name, each in named.items()
    }


def ask_upload(label: str, key: str) -> Upload | None:
    file = st.file_uploader(label, key=key)
    return None if file is None else Upload(file.name, file.getvalue())


def _ask_reading() -> tuple:
    """The labels name the flags, because the reader's messages do."""
    with st.expander("Reading options"):
        automatic = "Detect"
        return (
            st.selectbox("Date order (`--date-order`)", ["dmy", "mdy", "ymd"], None, placeholder=automatic),
            st.selectbox("Decimal mark (`--decimal`)", [".", ","], None, placeholder=automatic),
            st.text_input("Encoding (`--encoding`)", placeholder=automatic).strip() or None,
            st.text_input("Splits (`--split`)", placeholder="2024-10-28=2 2025-01-06=3:2").split(),
            st.text_input("Real moves (`--real-move`)", placeholder="2020-03-16, or all")
            .replace(",", " ")
            .split(),
            st.checkbox("Today's bar is final (`--last-bar-final`)"),
        )


def ask_bars() -> Bars | None:
    """None until the user has given the file or the ticker."""
    source = st.radio("Bars", [SAMPLE, UPLOAD, TICKER])
    if source == SAMPLE:
        st.caption("The S&P 500, 1999 to 2018.")
        return Bars()
    upload = ask_upload("Daily prices", "bars") if source == UPLOAD else None
    ticker = st.text_input("Yahoo ticker", placeholder="SPY").strip() if source == TICKER else None
    bars = Bars(upload, ticker or None, _ask_reading())
    if bars.is_sample:
        return None
    try:
        names = list(_assets(bars)) if upload else []
    except VolcastError:
        names = []  # The page shows the error when it reads the bars.
    return replace(bars, asset=st.selectbox("Asset", names)) if len(names) > 1 else bars
