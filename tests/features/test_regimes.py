import numpy as np
import pytest
from hmmlearn.hmm import GaussianHMM

from volcast.errors import VolcastError
from volcast.features.regimes import RegimeModel, fit_regimes, regime_probabilities

MODEL = RegimeModel(np.array([0.001, -0.002]), np.array([0.01, 0.03]), np.array([[0.9, 0.1], [0.3, 0.7]]))


def switching_returns(days=3000):
    random = np.random.default_rng(1)
    turbulent = np.cumsum(random.random(days) < 0.02) % 2 == 1
    return np.where(turbulent, 0.02, 0.005) * random.standard_normal(days), turbulent


def test_each_day_is_what_hmmlearn_gives_when_that_day_is_the_last():
    returns = switching_returns(60)[0]
    reference = GaussianHMM(2)
    reference.startprob_, reference.transmat_ = np.array([0.5, 0.5]), MODEL.transitions
    reference.means_, reference.covars_ = MODEL.means[:, None], MODEL.deviations[:, None] ** 2
    by_prefix = [reference.predict_proba(returns[:stop, None])[-1] for stop in range(1, 61)]
    np.testing.assert_allclose(MODEL.filter(returns), by_prefix, atol=1e-12)
    assert np.abs(reference.predict_proba(returns[:, None]) - by_prefix).max() > 0.05


def test_known_regimes_are_recovered_calmest_first():
    returns, turbulent = switching_returns()
    model = fit_regimes(returns[:2000])
    assert model.deviations == pytest.approx([0.005, 0.02], rel=0.1)
    assert np.diag(model.transitions) == pytest.approx([0.98, 0.98], abs=0.012)
    assert np.mean(model.filter(returns).argmax(axis=1)[2000:] == turbulent[2000:]) > 0.9


@pytest.mark.parametrize("regimes", [2, 3, 4])
def test_later_returns_change_no_probability(regimes):
    returns = switching_returns(900)[0]
    changed = np.concatenate([returns[:700], 5 * returns[700:]])
    before, after = (regime_probabilities(each, 600, regimes) for each in (returns, changed))
    np.testing.assert_array_equal(before[:700], after[:700])
    assert not np.allclose(before[700:], after[700:])


def test_a_missing_return_only_lets_a_day_pass_and_a_crash_is_turbulent():
    probabilities = MODEL.filter(np.array([np.nan, np.nan, -50.0]))
    np.testing.assert_allclose(probabilities, [[0.5, 0.5], [0.6, 0.4], [0, 1]])


def test_no_regime_shrinks_onto_days_without_a_move():
    returns = switching_returns(1000)[0]
    returns[::2] = 0
    assert fit_regimes(returns, 3).deviations.min() > 0.03 * returns.std()


@pytest.mark.parametrize(
    ("returns", "regimes", "message"),
    [
        (np.zeros(500), 2, "a price that moves"),
        (np.arange(99.0), 2, "need 100"),
        (np.arange(500.0), 5, "2 to 4"),
    ],
)
def test_what_cannot_be_fitted_is_refused(returns, regimes, message):
    with pytest.raises(VolcastError, match=message):
        fit_regimes(returns, regimes)
