import numpy as np
import pandas as pd
import pytest

from tests.data.minute_bars import minute_bars
from volcast.data.minutes import read_minutes
from volcast.errors import VolcastError


@pytest.fixture
def read(tmp_path):
    def read_table_of(table):
        table.to_csv(tmp_path / "minutes.csv", index=False)
        return read_minutes(tmp_path / "minutes.csv")

    return read_table_of


def test_columns_and_rows_may_come_in_any_order_spelling_and_zone(read):
    bars = minute_bars(30)
    table = bars.tz_convert("Asia/Tokyo").reset_index().iloc[::-1, ::-1]
    table.columns = [name.replace("Bid", "bid_").replace("Ask", "ASK ") for name in table.columns]
    found = read(pd.concat([table, table.iloc[:2]]))
    assert list(found.index) == list(bars.index)
    assert found.to_numpy() == pytest.approx(bars.to_numpy())


def test_filler_bars_become_a_gap(read):
    bars = minute_bars(30)
    bars.iloc[10:20] = np.repeat(bars[["BidClose", "AskClose"]].iloc[9].to_numpy(), 4)
    assert list(read(bars.reset_index()).index) == [*bars.index[:10], *bars.index[20:]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"AskLow": "0"}, "12:03.* lacks a positive price"),
        ({"BidOpen": "none"}, "12:03.* lacks a positive price"),
        ({"AskClose": "110"}, "12:03.* outside its high and low"),
        ({"BidHigh": "1.2", "BidClose": "1.2"}, "12:03.* ask below its bid"),
        ({"DateTime": "2025-04-04 12:02:00+00:00"}, "12:02.* appears twice"),
        ({"DateTime": "2025-04-04 12:03:30+00:00"}, "not on a whole minute"),
        ({"DateTime": "Friday"}, "Cannot read the time 'Friday'"),
    ],
)
def test_a_faulty_bar_is_named(read, changes, message):
    table = minute_bars(30).reset_index().astype(str)
    table.loc[3, list(changes)] = list(changes.values())
    with pytest.raises(VolcastError, match=message):
        read(table)


def test_a_missing_column_is_named(read):
    with pytest.raises(VolcastError, match="no AskLow column"):
        read(minute_bars(30).reset_index().drop(columns="AskLow"))
