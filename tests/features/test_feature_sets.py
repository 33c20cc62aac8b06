import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.features.slow_contract import rebuild_inputs
from volcast import VolcastError
from volcast.data import sample_asset, simulate, to_asset
from volcast.features import FEATURE_SETS, Scaler, check_spec, feature_spec, known_before
from volcast.features.targets import future_log_return, realised_volatility

WINDOW = 20
REAL = sample_asset("nasdaq").bars.loc["2006":"2008"]
SIMULATION = simulate(len(REAL), seed=3)
VIX = SIMULATION.vix.set_axis(REAL.index)
COIN = SIMULATION.bars.set_axis(pd.date_range("2006-01-05", periods=len(REAL))).drop(
    pd.Timestamp("2008-01-20")
)
FORMS = {
    "whole": REAL,
    "shortest": REAL.tail(60),
    "no volume": REAL.assign(Volume=np.nan),
    "some flat bars": REAL.where(pd.Series(np.arange(len(REAL)) % 9 != 4, REAL.index), REAL["Close"], axis=0),
    "seven-day": COIN,
}


def some_scaler(name):
    width = len(FEATURE_SETS[name].columns)
    return Scaler(np.linspace(-0.1, 0.1, width), np.linspace(0.5, 2, width))


def inputs_at(name, asset, anchor, vix=VIX, first=0):
    features = FEATURE_SETS[name]
    table = features.table(asset, vix, first)
    assert features.usable(table, WINDOW)[anchor]
    return features.inputs(table, np.array([anchor]), some_scaler(name), WINDOW)


def assert_same(left, right, tolerance=1e-6):
    for one, other in zip(left, right, strict=True):
        np.testing.assert_allclose(np.squeeze(one), np.squeeze(other), rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("reference", "whole"),
        ("reference", "seven-day"),
        ("pooled", "whole"),
        *(("pooled-vix", form) for form in FORMS),
    ],
)
def test_the_contract_alone_is_enough_to_rebuild_the_inputs(name, form):
    spec = json.loads(json.dumps(feature_spec({"model": (name, WINDOW, some_scaler(name))})))
    asset = to_asset(FORMS[form])
    rebuilt = rebuild_inputs(spec, "model", asset.bars, VIX, seven_day=form == "seven-day")
    assert_same(inputs_at(name, asset, len(asset) - 1), rebuilt)


@pytest.mark.parametrize("name", FEATURE_SETS)
@pytest.mark.parametrize("form", ["whole", "seven-day"])
@pytest.mark.parametrize("anchor", [59, 320, 600])
def test_neither_later_bars_nor_those_before_the_deciding_ones_change_the_inputs(name, form, anchor):
    asset = to_asset(FORMS[form])
    deciding = asset.slice(max(anchor + 1 - FEATURE_SETS[name].deciding_bars(WINDOW), 0), anchor + 1)
    known = VIX[VIX.index < asset.dates[anchor]]
    alone = inputs_at(name, deciding, len(deciding) - 1, known, first=len(deciding) - 1)
    assert_same(inputs_at(name, asset, anchor), alone)


@pytest.mark.parametrize("name", FEATURE_SETS)
def test_the_units_of_price_and_volume_change_nothing(name):
    rescaled = to_asset(REAL * [0.01, 0.01, 0.01, 0.01, 1000])
    assert_same(inputs_at(name, rescaled, 500), inputs_at(name, to_asset(REAL), 500), 1e-5)


@pytest.mark.parametrize(("name", "fewest", "deciding"), [("reference", 40, 40), ("pooled", 60, 300)])
def test_anchors_need_enough_bars_and_no_fault_among_the_deciding_ones(name, fewest, deciding):
    features, asset = FEATURE_SETS[name], to_asset(REAL)
    faulty = replace(asset, sound=np.arange(len(asset)) != 100)
    unusable = np.flatnonzero(~features.usable(features.table(faulty, None), WINDOW))
    assert unusable[unusable < 100].tolist() == list(range(fewest - 1))
    assert unusable[unusable >= 100].tolist()[: deciding - 1] == list(range(100, 99 + deciding))
    assert unusable.max() <= 99 + deciding
    assert (features.min_bars(WINDOW), features.deciding_bars(WINDOW)) == (fewest, deciding)


def test_the_reference_columns_have_the_published_order():
    assert FEATURE_SETS["reference"].columns == (
        *("log_return", "abs_return", "log_hl_range", "log_volume_change"),
        *("return_5d", "vol_5d_trailing", "vol_20d_trailing"),
    )


def test_the_targets_cover_the_returns_after_the_anchor():
    asset = to_asset(REAL)
    returns = np.log(REAL["Close"]).diff().to_numpy()[11:16]
    assert realised_volatility(asset, 5)[10] == pytest.approx(np.sqrt(252 / 5 * (returns**2).sum()))
    assert future_log_return(asset, 5)[10] == pytest.approx(returns.sum())
    assert np.isnan(realised_volatility(asset, 5)[-6:]).tolist() == [False] + [True] * 5


def test_a_close_is_known_from_the_next_day_for_five_days():
    closes = pd.Series([20.0], pd.to_datetime(["2024-03-01"]))
    known = known_before(closes, pd.to_datetime(["2024-03-01", "2024-03-02", "2024-03-06", "2024-03-07"]))
    np.testing.assert_array_equal(known, [np.nan, 20, 20, np.nan])


def test_a_contract_that_the_code_does_not_compute_is_refused():
    scaler = some_scaler("reference")
    spec = feature_spec({"model": ("reference", WINDOW, scaler)})
    check_spec(spec, "model", "reference", WINDOW, scaler)
    spec["feature_sets"]["reference"]["columns"].reverse()
    with pytest.raises(VolcastError, match=r"feature_spec\.json"):
        check_spec(spec, "model", "reference", WINDOW, scaler)
