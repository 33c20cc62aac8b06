import numpy as np

from volcast.evaluation.price_metrics import direction_hits, trade_profit, velocity_error


def test_direction_is_measured_from_the_last_value():
    hits = direction_hits(np.array([11, 9, 9]), np.array([15, 8, 11]), np.full(3, 10))
    assert hits.tolist() == [1, 1, 0]


def test_an_unchanged_outcome_is_not_scored_and_an_unchanged_forecast_is_a_coin():
    hits = direction_hits(np.array([0.1 + 0.2, 1]), np.array([1, 0.1 + 0.2]), np.full(2, 0.3))
    np.testing.assert_array_equal(hits, [np.nan, 0.5])


def test_velocity_error_compares_changes_and_skips_gaps():
    outcome, forecast = np.array([1.0, 3, 2, 50, 51]), np.array([7.0, 8, 10, 0, 1])
    errors = velocity_error(outcome, forecast, np.array([False, True, True, False, True]))
    np.testing.assert_array_equal(errors, [np.nan, 1, 3, np.nan, 0])


def test_a_trade_needs_a_move_beyond_the_spread():
    profit = trade_profit(np.array([2, -2, 0.5, -0.5]), np.ones(4), np.full(4, 3.0), np.full(4, -5.0))
    assert profit.tolist() == [3, -5, 0, 0]
