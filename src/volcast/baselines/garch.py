"""GARCH(1,1) and GJR-GARCH: arch estimates them, and a linear filter forecasts from every bar at once."""

import warnings
from dataclasses import dataclass

import numpy as np
from arch import arch_model
from scipy.signal import lfilter

from volcast.baselines.smoothing import SMALLEST_DAILY_VARIANCE, WARM_UP_RETURNS, carried_forward


@dataclass(frozen=True)
class Garch:
    """σ²[t+1] = omega + pull × v[t] + (alpha + gamma × 1{e[t] < 0}) e[t]² + beta σ²[t], e = r − mean.

    Returns are daily decimals. v[t] is the mean of e² so far. A fit to one asset has no `pull`; parameters
    meant for any asset have no `omega`, and find the level from v.
    """

    mean: float
    omega: float
    pull: float
    alpha: float
    gamma: float
    beta: float

    @property
    def persistence(self) -> float:
        return self.alpha + self.gamma / 2 + self.beta


def for_any_asset(alpha: float, gamma: float, beta: float) -> Garch:
    """Parameters with these dynamics that revert to each asset's own variance so far."""
    return Garch(0.0, 0.0, max(1 - alpha - gamma / 2 - beta, 0.0), alpha, gamma, beta)


def fit_garch(returns: np.ndarray, asymmetric: bool = False, start: Garch | None = None) -> Garch | None:
    """Gaussian quasi-maximum likelihood on the finite `returns`; None if the optimiser does not converge.

    `start`, an earlier fit to much the same returns, saves iterations.
    """
    returns = returns[np.isfinite(returns)]
    if len(returns) < WARM_UP_RETURNS or returns.var() < SMALLEST_DAILY_VARIANCE:
        return None
    # The optimiser needs returns near 1 in size. Percent does that for shares, but not for short bonds.
    unit = float(returns.std())
    model = arch_model(returns / unit, mean="constant", p=1, o=int(asymmetric), q=1, rescale=False)
    starts: list[np.ndarray | None] = [None]
    if start is not None and start.omega > 0:
        shocks = [start.alpha, start.gamma] if asymmetric else [start.alpha]
        starts.insert(0, np.array([start.mean / unit, start.omega / unit**2, *shocks, start.beta]))
    for values in starts:
        with warnings.catch_warnings():
            warnings.simplefilter(
                "ignore"
            )  # arch's advice on starting values; the flag below is what counts.
            result = model.fit(disp="off", show_warning=False, starting_values=values)
        if result.convergence_flag == 0:
            fitted = result.params
            return Garch(
                mean=float(fitted["mu"]) * unit,
                omega=float(fitted["omega"]) * unit**2,
                pull=0.0,
                alpha=float(fitted["alpha[1]"]),
                gamma=float(fitted.get("gamma[1]", 0.0)),
                beta=float(fitted["beta[1]"]),
            )
    return None


def garch_volatility(returns: np.ndarray, garch: Garch, horizon: int) -> np.ndarray:
    """(bars,) Root of the mean expected daily variance over the `horizon` days after each bar.

    A row is labelled by the bar that the forecast is made on. NaN returns are skipped.
    """
    known = np.isfinite(returns)
    shocks = returns[known] - garch.mean
    if len(shocks) < WARM_UP_RETURNS:
        return np.full(len(returns), np.nan)
    squares = shocks**2
    intercept = garch.omega + garch.pull * np.cumsum(squares) / np.arange(1, len(squares) + 1)
    drive = intercept + (garch.alpha + garch.gamma * (shocks < 0)) * squares
    initial = garch.beta * squares[:WARM_UP_RETURNS].mean()
    next_day, _ = lfilter([1.0], [1.0, -garch.beta], drive, zi=[initial])
    # E σ²[t+1+k] = φᵏ σ²[t+1] + intercept × (1 + φ + … + φᵏ⁻¹), which holds at φ = 1 too.
    powers = garch.persistence ** np.arange(horizon)
    variance = powers.mean() * next_day + (np.cumsum(powers) - powers).mean() * intercept
    variance[: WARM_UP_RETURNS - 1] = np.nan  # The initial value has seen these bars' future.
    return np.sqrt(np.maximum(carried_forward(variance, known), SMALLEST_DAILY_VARIANCE))
