import datetime
from types import SimpleNamespace

import pandas as pd
import pytest
import yfinance
from curl_cffi.requests import exceptions as curl
from yfinance.exceptions import YFRateLimitError

from tests.data.forms import assert_same_bars, clean_bars
from tests.data.market import NOT_FOUND, Market
from volcast.data import download_asset, download_vix, tidying
from volcast.data.download import Client, download_slope
from volcast.errors import VolcastError


def test_a_download_is_adjusted_and_dated_as_at_its_exchange():
    asset = download_asset("spy", client=Market(dividend_factor=0.98).client)
    assert asset.ticker == "SPY"
    assert_same_bars(asset.bars, clean_bars() * [0.98, 0.98, 0.98, 0.98, 1])


@pytest.mark.parametrize(("hour", "count"), [(20, 79), (21, 80)])
def test_the_last_bar_is_dropped_until_its_session_ends(monkeypatch, hour, count):
    monkeypatch.setattr(tidying, "now", lambda: datetime.datetime(2022, 2, 18, hour, 1, tzinfo=datetime.UTC))
    asset = download_asset("SPY", client=Market().client)
    assert len(asset) == count
    assert asset.notes == ("Dropped the bar of 2022-02-18: its session runs until 16:00 EST.",)[: 80 - count]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (YFRateLimitError(), "limiting the rate"),
        (NOT_FOUND, "unknown or delisted"),
        (curl.HTTPError("404", response=SimpleNamespace(status_code=404)), "unknown or delisted"),
        (curl.DNSError("Could not resolve host"), "Cannot reach Yahoo"),
        (curl.Timeout("Timed out"), "Cannot reach Yahoo"),
        (KeyError("chart"), "pip install -U yfinance"),
    ],
)
def test_a_failure_is_explained_and_points_to_the_file_route(answer, cause):
    with pytest.raises(VolcastError, match=f"{cause}.*--csv FILE"):
        download_asset("SPY", client=Market(answers={"SPY": answer}).client)
    assert yfinance.config.debug.hide_exceptions


def test_an_empty_frame_is_not_success():
    client = Client(ticker=lambda symbol: SimpleNamespace(history=lambda **_: pd.DataFrame()))
    with pytest.raises(VolcastError, match="no prices for SPY"):
        download_asset("SPY", client=client)


def test_what_is_not_a_symbol_is_not_sent():
    market = Market()
    with pytest.raises(VolcastError, match="not a Yahoo symbol"):
        download_asset("my prices/spy.csv", client=market.client)
    assert market.asked == []


def test_the_vix_and_the_slope_are_series():
    market = Market()
    assert download_vix(market.client).tolist() == clean_bars()["Close"].tolist() and market.asked == ["^VIX"]
    assert download_slope(market.client).to_dict() == {pd.Timestamp("2021-11-01"): -0.25}
    with pytest.raises(VolcastError, match="FRED did not answer"):
        download_slope(Client(get=lambda url: b"<html>Busy</html>"))
