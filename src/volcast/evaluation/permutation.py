"""A permutation test of skill for outcomes that overlap and persist."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

MOST_SHIFTS = 999


@dataclass(frozen=True)
class PermutationTest:
    """The mean loss as forecast, the mean loss under each shift, and the share of them that did as well."""

    observed: float
    shifted: np.ndarray
    p_value: float


def circular_shift_test(
    outcome: np.ndarray,
    forecast: np.ndarray,
    loss: Callable[[np.ndarray, np.ndarray], np.ndarray],
    reach: int,
    seed: int,
) -> PermutationTest:
    """Do forecasts fit their own dates better than other dates?

    Rotating the forecasts in time keeps both series' autocorrelation, which a shuffle would destroy. Shifts
    that bring forecasts back by up to `reach` dates, but at most a twentieth of all dates, are left out: they
    would pair an outcome with a forecast that has already seen it.

    Passing shows only that forecasts carry some information, as persistence does.
    """
    dates = len(outcome)
    shifts = np.arange(1, dates - min(reach, dates // 20))
    if len(shifts) > MOST_SHIFTS:
        shifts = np.random.default_rng(seed).choice(shifts, MOST_SHIFTS, replace=False)
    observed = float(loss(outcome, forecast).mean())
    shifted = np.array([loss(outcome, np.roll(forecast, shift)).mean() for shift in shifts])
    as_good = np.count_nonzero(~(shifted > observed) | np.isclose(shifted, observed, rtol=1e-12, atol=0))
    return PermutationTest(observed, shifted, (1 + as_good) / (1 + len(shifted)))
