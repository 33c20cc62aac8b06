import numpy as np
import pytest

from volcast.evaluation.calibration import has_collapsed, mincer_zarnowitz


@pytest.fixture
def series():
    generator = np.random.default_rng(0)
    forecast = generator.uniform(1, 2, 400)
    return forecast + np.convolve(generator.normal(0, 0.1, 404), np.ones(5), "valid"), forecast


def test_errors_are_newey_wests(series):
    outcome, forecast = series
    design = np.column_stack([np.ones(400), forecast])
    slope, intercept = np.polyfit(forecast, outcome, 1)
    scores = design * (outcome - intercept - slope * forecast)[:, None]
    weights = np.maximum(1 - np.abs(np.subtract.outer(np.arange(400), np.arange(400))) / 11, 0)
    bread = np.linalg.inv(design.T @ design)
    errors = np.sqrt(np.diag(bread @ scores.T @ weights @ scores @ bread))

    fit = mincer_zarnowitz(outcome, forecast, horizon=5)

    assert (fit.intercept, fit.slope, fit.intercept_se, fit.slope_se) == pytest.approx(
        (intercept, slope, *errors)
    )
    assert fit.r_squared == pytest.approx(np.corrcoef(outcome, forecast)[0, 1] ** 2)


def test_a_biased_forecast_is_rejected_and_a_fair_one_is_not(series):
    outcome, forecast = series
    assert mincer_zarnowitz(outcome, forecast, 5).p_value > 0.05
    assert mincer_zarnowitz(outcome, 1.2 * forecast, 5).p_value < 1e-6


def test_copies_of_an_asset_add_no_confidence(series):
    alone = mincer_zarnowitz(*series, 5)
    copied = mincer_zarnowitz(*(np.tile(values, 3) for values in series), 5, dates=np.tile(np.arange(400), 3))
    assert copied.slope_se == pytest.approx(alone.slope_se)


@pytest.mark.parametrize("forecast", [np.ones(50), np.arange(5.0), np.array([])])
def test_a_constant_or_tiny_sample_has_no_regression(forecast):
    assert np.isnan(mincer_zarnowitz(np.arange(len(forecast), dtype=float), forecast, 1).slope)


@pytest.mark.parametrize(
    ("predictions", "collapsed"),
    [
        ([0.15, 0.1501, 0.1499], True),
        ([0.0, 0.0], True),
        ([0.1, np.nan, 0.3], True),
        ([True] * 500 + [False], True),
        ([False] * 5, True),
        ([1e-5, 2e-5, 1.5e-5], False),
        ([True] * 9 + [False], False),
    ],
)
def test_constant_and_one_class_models_have_collapsed(predictions, collapsed):
    assert has_collapsed(np.array(predictions)) is collapsed
