"""Market regimes from a Gaussian hidden Markov model of returns.

A day's probabilities come from filtering alone. Smoothing, which hmmlearn's `predict_proba` does, would
let later days decide them.
"""

from dataclasses import dataclass

import numpy as np

from volcast.errors import VolcastError

REGIME_LABELS = {
    2: ("calm", "turbulent"),
    3: ("calm", "normal", "turbulent"),
    4: ("calm", "normal", "unsettled", "turbulent"),
}
FEWEST_RETURNS = 100
_STAY = 0.97  # The starting chance that a regime lasts another day.
# Priors worth a few days. They keep every switch possible, and stop a regime from shrinking onto the days
# on which the price stood still.
_PRIOR_SWITCHES = 0.1
_PRIOR_DAYS = 2.0


@dataclass(frozen=True)
class RegimeModel:
    """Each regime's mean and standard deviation of one bar's return, calmest first, and P(next | current)."""

    means: np.ndarray
    deviations: np.ndarray
    transitions: np.ndarray

    @property
    def labels(self) -> tuple[str, ...]:
        return REGIME_LABELS[len(self.means)]

    def filter(self, returns: np.ndarray) -> np.ndarray:
        """(bars, regimes) P(regime | this and earlier returns), from even odds. NaN tells nothing."""
        distance = (returns[:, None] - self.means) / self.deviations
        log_density = np.nan_to_num(-0.5 * distance**2 - np.log(self.deviations))
        densities = np.exp(log_density - log_density.max(axis=1, keepdims=True))
        probabilities = np.empty_like(densities)
        expected = np.full(len(self.means), 1 / len(self.means))
        for bar, density in enumerate(densities):
            joint = expected * density
            probabilities[bar] = joint / joint.sum()
            expected = probabilities[bar] @ self.transitions
        return probabilities


def fit_regimes(returns: np.ndarray, regimes: int = 2) -> RegimeModel:
    """Fit on the finite `returns`. It starts from evenly spread volatilities, so it needs no seed."""
    from hmmlearn.base import ConvergenceMonitor
    from hmmlearn.hmm import GaussianHMM

    class QuietMonitor(ConvergenceMonitor):
        """With priors the likelihood alone may dip at the optimum, which hmmlearn would log as a fault."""

        def report(self, log_prob: float) -> None:
            self.history.append(log_prob)
            self.iter += 1

    if regimes not in REGIME_LABELS:
        raise VolcastError(
            f"There can be {min(REGIME_LABELS)} to {max(REGIME_LABELS)} regimes, not {regimes}."
        )
    known = returns[np.isfinite(returns)]
    if len(known) < FEWEST_RETURNS or np.ptp(known) == 0:
        raise VolcastError(
            f"Regimes need {FEWEST_RETURNS} returns of a price that moves, before the first scored date. "
            "Give more bars, or start scoring later."
        )
    unit = known.std()
    model = GaussianHMM(
        regimes,
        init_params="",
        params="tmc",
        transmat_prior=1 + _PRIOR_SWITCHES,
        covars_prior=_PRIOR_DAYS,
        covars_weight=1 + _PRIOR_DAYS,
        means_weight=_PRIOR_DAYS,
        n_iter=100,
        tol=0.05,
    )
    model.monitor_ = QuietMonitor(model.tol, model.n_iter, verbose=False)
    model.startprob_ = np.full(regimes, 1 / regimes)
    model.transmat_ = np.where(np.eye(regimes), _STAY, (1 - _STAY) / (regimes - 1))
    model.means_ = np.zeros((regimes, 1))
    model.covars_ = np.geomspace(0.4, 3.0, regimes)[:, None]
    model.fit(known[:, None] / unit)
    deviations = unit * np.sqrt(model.covars_.ravel())
    order = np.argsort(deviations)
    return RegimeModel(
        unit * model.means_[order, 0], deviations[order], model.transmat_[np.ix_(order, order)]
    )


def regime_probabilities(
    returns: np.ndarray, train_stop: int, regimes: int = 2, train_start: int = 0
) -> np.ndarray:
    """(bars, regimes) Filtered probabilities, calmest first, from a model of the bars before `train_stop`."""
    return fit_regimes(returns[train_start:train_stop], regimes).filter(returns)
