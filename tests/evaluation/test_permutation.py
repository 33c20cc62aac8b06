import numpy as np
import pytest

from volcast.baselines.smoothing import ewma_volatility
from volcast.data import simulate, to_asset
from volcast.evaluation.losses import qlike, squared_error
from volcast.evaluation.permutation import circular_shift_test
from volcast.features.targets import realised_volatility


def outcome_and_ewma(days, seed):
    asset = to_asset(simulate(days + 30, seed).bars)
    return realised_volatility(asset, 5)[25:-5], np.sqrt(252) * ewma_volatility(asset.log_returns)[25:-5]


def test_the_p_value_counts_the_shifts_that_do_as_well():
    # The squared errors sum to 12 as given, and to 4, 4 and 12 under the three rotations.
    test = circular_shift_test(np.array([0.0, 1, 2, 3]), np.array([1.0, 2, 1, 0]), squared_error, 0, 0)
    assert test.observed == pytest.approx(12 / 4)
    assert test.shifted.tolist() == pytest.approx([4 / 4, 4 / 4, 12 / 4])
    assert test.p_value == 1.0
    perfect = circular_shift_test(np.arange(4.0), np.arange(4.0), squared_error, 0, 0)
    assert perfect.p_value == 1 / 4


def test_a_constant_forecast_has_no_skill():
    outcome = np.random.default_rng(0).random(300)
    assert circular_shift_test(outcome, np.full(300, 0.4), squared_error, 5, 0).p_value == 1


def test_false_positives_are_near_their_nominal_rate_where_a_shuffle_has_far_more():
    """Each forecast is as persistent as its outcome, but belongs to another simulation."""
    outcomes, forecasts = zip(*(outcome_and_ewma(1500, seed) for seed in range(400)), strict=True)
    random = np.random.default_rng(0)
    shifted, shuffled = [], []
    for outcome, forecast in zip(outcomes, np.roll(forecasts, 1, axis=0), strict=True):
        test = circular_shift_test(outcome, forecast, qlike, 25, 0)
        shuffles = random.permuted(np.tile(forecast, (19, 1)), axis=1)
        shifted.append(test.p_value <= 0.05)
        shuffled.append(test.observed < qlike(outcome, shuffles).mean(axis=1).min())
    # 400 trials at 5% have a standard error of 1.1 points.
    assert 0.028 <= np.mean(shifted) <= 0.072
    assert np.mean(shuffled) > 0.25


def test_even_ewma_passes_and_the_seed_picks_the_shifts():
    outcome, forecast = outcome_and_ewma(2500, 0)
    first, again, other = (circular_shift_test(outcome, forecast, qlike, 25, seed) for seed in (1, 1, 2))
    assert first.p_value < 0.02
    assert first.shifted.tolist() == again.shifted.tolist() != other.shifted.tolist()
