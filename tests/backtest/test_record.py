from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from volcast.backtest.record import make_record, model_statistics
from volcast.data import simulate, to_asset

ASSET = to_asset(simulate(100, seed=0).bars, "SIM")


def test_each_anchor_is_scored_on_the_returns_after_it():
    close = ASSET.column("Close")

    record = make_record(ASSET, 5, slice(30, 50), {"model": {"median": np.arange(100.0)}}, {})

    first = record.outcomes.loc[ASSET.dates[30]]
    assert first["volatility"] == pytest.approx(
        np.sqrt(252 / 5 * np.sum(np.log(close[31:36] / close[30:35]) ** 2))
    )
    assert first["loss"] == pytest.approx(1 - close[35] / close[30])
    assert record.forecasts["model"]["median"].tolist() == list(range(30, 50))
    assert np.flatnonzero(record.outcomes["disjoint"]).tolist() == [0, 5, 10, 15]


def test_an_anchor_that_anyone_lacks_is_left_out_for_all_and_counted_once():
    asset = replace(ASSET, sound=np.arange(100) != 50)
    model, baseline = np.ones((2, 100))
    model[[49, 60, 61]] = np.nan
    baseline[[61, 70]] = np.nan

    record = make_record(
        asset, 5, slice(30, 100), {"model": {"median": model}}, {"har": {"median": baseline}}
    )

    assert record.excluded == {
        "outcome_not_yet_known": 5,
        "fault_in_outcome": 5,
        "no_model_forecast": 2,
        "no_baseline_forecast": 1,
    }
    assert len(record) == len(record.forecasts["har"]) == 70 - 13
    # Gaps do not bring disjoint anchors closer than the horizon.
    assert np.diff(asset.dates.get_indexer(record.outcomes.query("disjoint").index)).min() == 5


def test_a_horizons_outputs_are_not_confused_with_anothers():
    outputs = pd.DataFrame({"median_1": 1.0, "median_21": 21.0, "var99_1": 0.1}, index=ASSET.dates[90:])
    statistics = model_statistics(outputs, ASSET, 1)
    assert list(statistics) == ["median", "var99"]
    np.testing.assert_array_equal(statistics["median"], [np.nan] * 90 + [1] * 10)
