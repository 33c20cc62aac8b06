"""Live prices from Yahoo Finance, through yfinance, and the yield-curve slope from FRED."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from volcast.data import tidying
from volcast.data.asset import Asset
from volcast.data.options import DEFAULT_OPTIONS, ReadOptions
from volcast.data.reader import read_asset
from volcast.data.tables import read_series
from volcast.data.wording import quote
from volcast.errors import VolcastError

SLOPE_URL = "https://fred.stlouisfed.org/graph/fredgraph.csv?id=T10Y2Y"
_SYMBOL = re.compile(r"\^?[A-Z0-9][A-Z0-9.=&_-]{0,23}")
_TIMEOUT_SECONDS = 20
_FILE_ROUTE = "Or save the prices as a file and give that: volcast predict FILE (--csv FILE in the examples)."


class UnreachableError(VolcastError):
    """The provider cannot be reached or refuses to answer, so further requests would fail too."""


def _yahoo_ticker(symbol: str) -> Any:
    import yfinance

    return yfinance.Ticker(symbol)


def _http_get(url: str) -> bytes:
    from urllib.request import urlopen

    with urlopen(url, timeout=_TIMEOUT_SECONDS) as answer:
        return answer.read()


@dataclass(frozen=True)
class Client:
    """The two calls that reach the network: one makes a `yfinance.Ticker`, and one fetches a URL."""

    ticker: Callable[[str], Any] = _yahoo_ticker
    get: Callable[[str], bytes] = _http_get


LIVE = Client()


def download_asset(ticker: str, options: ReadOptions = DEFAULT_OPTIONS, client: Client = LIVE) -> Asset:
    """The whole daily history of a Yahoo symbol, adjusted, without a bar that is still trading."""
    symbol = ticker.strip().upper()
    if not _SYMBOL.fullmatch(symbol):
        raise VolcastError(
            f"{quote(ticker)} is not a Yahoo symbol such as SPY, ^GSPC or EURUSD=X. {_FILE_ROUTE}"
        )
    frame, metadata = _history(symbol, client)
    notes = []
    session = metadata.get("currentTradingPeriod", {}).get("regular", {})
    opening, closing = session.get("start"), session.get("end")
    # Yahoo does not flag an unfinished bar. Without its session times, the rule for files applies.
    if isinstance(opening, pd.Timestamp) and isinstance(closing, pd.Timestamp):
        if (
            tidying.now() < closing
            and frame.index[-1].date() >= opening.date()
            and not options.last_bar_final
        ):
            notes.append(
                f"Dropped the bar of {frame.index[-1]:%Y-%m-%d}: its session runs until {closing:%H:%M %Z}."
            )
            frame = frame.iloc[:-1]
        options = replace(options, last_bar_final=True)
    try:
        asset = read_asset(frame, symbol, options)
    except VolcastError as error:
        raise VolcastError(f"Yahoo's prices for {symbol} are unusable. {error} {_FILE_ROUTE}") from None
    return replace(asset, notes=(*notes, *asset.notes))


def download_vix(client: Client = LIVE) -> pd.Series:
    """VIX closes by date, in index points."""
    return download_asset("^VIX", client=client).bars["Close"].dropna()


def download_slope(client: Client = LIVE) -> pd.Series:
    """The 10-year minus the 2-year Treasury yield by date, in percentage points."""
    from http.client import HTTPException

    try:
        return read_series(client.get(SLOPE_URL), "T10Y2Y")
    except (OSError, HTTPException) as error:
        raise UnreachableError(f"Cannot reach FRED ({error}). Check the network, and try again.") from error
    except VolcastError as error:
        raise VolcastError(f"FRED did not answer with the T10Y2Y series. {error}") from None


def _history(symbol: str, client: Client) -> tuple[pd.DataFrame, Mapping[str, Any]]:
    import yfinance
    from yfinance.exceptions import YFRateLimitError, YFTickerMissingError

    unknown = VolcastError(
        f"Yahoo has no prices for {symbol}: the ticker is unknown or delisted, or Yahoo blocks requests. "
        f"Check the symbol at finance.yahoo.com. {_FILE_ROUTE}"
    )
    # By default yfinance logs every failure and returns an empty frame.
    hidden, yfinance.config.debug.hide_exceptions = yfinance.config.debug.hide_exceptions, False
    try:
        quotes = client.ticker(symbol)
        frame = quotes.history(
            period="max",
            interval="1d",
            auto_adjust=False,
            actions=False,
            repair=False,
            timeout=_TIMEOUT_SECONDS,
        )
        metadata = {} if frame.empty else quotes.get_history_metadata()
    except YFRateLimitError as error:
        raise UnreachableError(
            f"Yahoo is limiting the rate of requests. Wait some minutes. {_FILE_ROUTE}"
        ) from error
    except YFTickerMissingError as error:
        raise unknown from error
    except OSError as error:  # curl_cffi's errors are OSErrors, those of HTTP statuses included.
        if getattr(getattr(error, "response", None), "status_code", None) == 404:
            raise unknown from error
        raise UnreachableError(
            f"Cannot reach Yahoo ({type(error).__name__}). Check the network and any proxy. {_FILE_ROUTE}"
        ) from error
    except Exception as error:  # yfinance fails in many ways when Yahoo changes its answers.
        raise VolcastError(
            f"yfinance failed on {symbol} ({type(error).__name__}: {quote(error)}). "
            f"Try again later, or run: pip install -U yfinance. {_FILE_ROUTE}"
        ) from error
    finally:
        yfinance.config.debug.hide_exceptions = hidden
    if frame.empty:
        raise unknown
    return frame, metadata
