import numpy as np
import pytest

from volcast.evaluation.losses import absolute_error, pinball, qlike, squared_error, variance_loss

OUTCOME, FORECAST = np.array([0.2, 0.1, 0.3]), np.array([0.1, 0.2, 0.3])


def test_losses_match_values_worked_by_hand():
    assert absolute_error(OUTCOME, FORECAST) == pytest.approx([0.1, 0.1, 0])
    assert squared_error(OUTCOME, FORECAST) == pytest.approx([0.01, 0.01, 0])
    assert qlike(OUTCOME, FORECAST) == pytest.approx([1.613706, 0.636294, 0], abs=1e-6)
    assert pinball(OUTCOME, FORECAST, 0.9) == pytest.approx([0.09, 0.01, 0])


def test_a_zero_outcome_is_floored_beyond_one_day_and_needs_no_floor_at_one_day():
    zero, forecast = np.zeros(1), np.array([0.1])
    assert variance_loss(zero, forecast, 5, floor=0.01) == pytest.approx(0.01 + np.log(100) - 1)
    assert variance_loss(zero, forecast, 1) == pytest.approx(np.log(0.01))


def test_differences_of_the_one_day_loss_are_differences_of_qlike():
    one_day, longer = (
        variance_loss(OUTCOME, FORECAST, h) - variance_loss(OUTCOME, 2 * FORECAST, h) for h in (1, 5)
    )
    assert one_day == pytest.approx(longer)


def test_true_volatility_scores_the_gaussian_noise_floor():
    outcome = np.sqrt(np.random.default_rng(0).chisquare(5, 200_000) / 5)
    assert qlike(outcome, np.ones(1)).mean() == pytest.approx(0.213, abs=0.003)
