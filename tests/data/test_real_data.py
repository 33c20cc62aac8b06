import numpy as np
import pandas as pd
import pytest

from volcast import data
from volcast.data import ReadOptions, read_asset
from volcast.errors import VolcastError


def test_spy_comes_through_whole_unchanged_and_sound(data_folder):
    asset = read_asset(data_folder / "spy.csv")
    written = np.loadtxt(data_folder / "spy.csv", delimiter=",", skiprows=1, usecols=range(1, 6))
    assert np.array_equal(asset.bars, written)
    assert asset.sound.all() and not asset.notes


def test_no_panel_asset_is_refused_as_of_its_last_bar(data_folder):
    kinds = pd.read_csv(data_folder / "panel_index.csv").set_index("ticker")["kind"]
    for ticker, kind in kinds.items():
        asset = read_asset(data_folder / "panel" / f"{ticker}.csv.gz")
        assert asset.sound[-261:].all(), ticker
        assert asset.days_per_year[-1] == (365 if kind == "crypto" else 252), ticker


def test_training_can_keep_real_crashes_and_exclude_a_false_jump(data_folder):
    options = ReadOptions(all_gaps_real=True, false_jumps={"DHR": ("2016-07-05",)})
    apple, danaher = (
        read_asset(data_folder / "panel" / f"{name}.csv.gz", name, options) for name in ("AAPL", "DHR")
    )
    assert apple.log_returns[apple.dates.get_loc("2000-09-29")] == pytest.approx(-0.73, abs=0.01)
    assert np.isnan(danaher.log_returns[danaher.dates.get_loc("2016-07-05")])


def test_the_sample_is_the_sp500_from_1999_to_2018():
    asset = data.sample_asset()
    assert (asset.ticker, len(asset), asset.sound.all()) == ("^GSPC", 5031, True)
    assert asset.bars.loc["2018-12-31", "Close"] == pytest.approx(2506.85)


def test_a_missing_data_folder_says_how_to_make_one(monkeypatch, tmp_path):
    monkeypatch.setenv("VOLCAST_DATA", str(tmp_path / "absent"))
    with pytest.raises(VolcastError, match=r"not a folder.*data fetch"):
        data.data_folder()
