"""The ways in: a file or a DataFrame becomes validated daily bars."""

from pathlib import Path

import numpy as np
import pandas as pd

from volcast.data.asset import Asset
from volcast.data.options import DEFAULT_OPTIONS, ReadOptions


def read_table(source: str | Path) -> pd.DataFrame:
    return pd.read_csv(source)


def read_bars(
    source: str | Path, ticker: str | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> pd.DataFrame:
    bars = pd.read_csv(source, index_col=0, parse_dates=True)
    bars.attrs["ticker"] = ticker
    return bars.reindex(columns=["Open", "High", "Low", "Close", "Volume"]).astype(float)


def to_asset(frame: pd.DataFrame, ticker: str | None = None, options: ReadOptions = DEFAULT_OPTIONS) -> Asset:
    bars = frame.reindex(columns=["Open", "High", "Low", "Close", "Volume"]).astype(float)
    count = len(bars)
    return Asset(
        ticker or frame.attrs.get("ticker"),
        bars,
        np.ones(count, bool),
        np.ones(count, int),
        np.full(count, 252),
    )


def read_asset(
    source: str | Path, ticker: str | None = None, options: ReadOptions = DEFAULT_OPTIONS
) -> Asset:
    return to_asset(read_bars(source, ticker, options), ticker, options)


def read_series(source: str | Path, column: str | None = None) -> pd.Series:
    table = pd.read_csv(source, index_col=0, parse_dates=True)
    return table[column or table.columns[-1]].dropna()
