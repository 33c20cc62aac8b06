import json

import numpy as np
import pytest

from volcast.baselines import forecast_baseline
from volcast.baselines.panel import COEFFICIENTS_PATH, PanelBaselines, fit_panel
from volcast.baselines.schedule import forecast_on_schedule, yearly_refits
from volcast.data import simulate, to_asset
from volcast.errors import VolcastError
from volcast.features.targets import realised_volatility
from volcast.release.documents import parse_document


@pytest.fixture(scope="module")
def panel(simulation):
    members = [to_asset(simulate(1500, seed, annual_volatility=0.1 * seed).bars) for seed in (2, 3, 4)]
    return fit_panel(members, simulation.vix)


def test_refits_fall_on_the_start_each_new_year_and_the_250th_and_750th_bars(asset):
    fits = yearly_refits(asset, 100, 1000)
    new_years = [bar for bar in range(101, 1000) if asset.dates[bar].year != asset.dates[bar - 1].year]
    assert fits == sorted([100, 250, 750, *new_years])


@pytest.mark.parametrize("name", ["har", "gjr"])
def test_each_stretch_is_forecast_by_a_fit_on_the_bars_before_it(name, asset):
    scheduled = forecast_on_schedule(name, asset, [1, 5], [1000, 2000]).statistics[5]["median"]

    assert np.isnan(scheduled[:1000]).all()
    for start in (1000, 2000):
        alone = forecast_baseline(name, asset.slice(0, start + 1000), 5, start).median
        np.testing.assert_allclose(scheduled[start : start + 1000], alone[start:], rtol=2e-3)


def test_the_panel_serves_until_there_are_750_earlier_bars(asset, panel):
    forecast = forecast_on_schedule("har", asset, [5], [60, 749, 750], panel.fitted["har"])

    assert np.flatnonzero(forecast.from_panel).tolist() == list(range(60, 750))
    assert not forecast.short_fit.any()
    own = forecast_baseline("har", asset, 5, 750).median
    np.testing.assert_array_equal(forecast.statistics[5]["median"][750:], own[750:])


def test_without_a_panel_a_short_fit_is_marked_and_a_tiny_one_is_not_made(asset):
    forecast = forecast_on_schedule("har", asset, [5], [100, 300, 750])
    assert np.flatnonzero(forecast.short_fit).tolist() == list(range(300, 750))
    assert np.isnan(forecast.statistics[5]["median"][:300]).all()


def test_years_without_vix_do_not_count_as_history_for_har_with_vix(asset, simulation, panel):
    late = simulation.vix[asset.dates[1900] :]
    forecast = forecast_on_schedule("har_vix", asset, [5], [2000], panel.fitted["har_vix"], late)
    assert forecast.from_panel[2000:].all()


@pytest.mark.parametrize("name", ["garch", "gjr", "har"])
@pytest.mark.parametrize("volatility", [0.02, 0.8])
def test_panel_coefficients_suit_assets_far_calmer_or_wilder_than_the_panel(name, volatility, panel):
    stranger = to_asset(simulate(1200, seed=7, annual_volatility=volatility).bars)
    median = forecast_on_schedule(name, stranger, [5], [0], panel.fitted[name]).statistics[5]["median"]
    assert np.nanmedian(realised_volatility(stranger, 5) / median) == pytest.approx(1, abs=0.08)


def test_stored_coefficients_follow_their_schema_and_come_back_the_same(panel):
    stored = parse_document(COEFFICIENTS_PATH, json.dumps(panel.to_dict()).encode())
    assert PanelBaselines.from_dict(stored) == panel


def test_coefficients_of_the_wrong_shape_are_refused(panel):
    stored = panel.to_dict()
    stored["baselines"]["har"]["5"]["coefficients"].pop()
    with pytest.raises(VolcastError, match="11 coefficients for har"):
        PanelBaselines.from_dict(stored)
    del stored["baselines"]["har"]["5"]["scales"]["rms"]
    with pytest.raises(VolcastError, match="schema"):
        parse_document(COEFFICIENTS_PATH, json.dumps(stored).encode())
