"""Seeded GARCH(1,1) bars with a known variance, for tests and offline studies."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.data.options import iso_day
from volcast.errors import VolcastError

MAX_DAYS = 100_000
_DAYS_PER_YEAR = 252
_OVERNIGHT_SHARE = 0.2  # Of a day's variance.
_VIX_DAYS = 21
_VIX_PREMIUM = 1.15


@dataclass(frozen=True)
class GarchParameters:
    """h[t+1] = omega + alpha × e²[t] + beta × h[t], for daily decimal log returns r = mean + e."""

    omega: float
    alpha: float
    beta: float
    mean: float

    @property
    def long_run_variance(self) -> float:
        return self.omega / (1 - self.alpha - self.beta)


@dataclass(frozen=True)
class Simulation:
    """Simulated series on the same weekdays.

    Attributes:
        vix: A noisy, marked-up expectation of the next 21 days' volatility, in index points.
        slope: A slow yield-curve slope in percentage points, unrelated to the prices.
        true_variance: The variance of each day's log return, given the days before it.
    """

    bars: pd.DataFrame
    vix: pd.Series
    slope: pd.Series
    true_variance: pd.Series
    parameters: GarchParameters


def simulate(
    days: int = 2520,
    seed: int = 0,
    *,
    annual_volatility: float = 0.16,
    alpha: float = 0.09,
    beta: float = 0.89,
    annual_drift: float = 0.05,
    start: str = "2000-01-03",
) -> Simulation:
    """Simulate `days` weekdays with Gaussian shocks. A longer run starts with the shorter one."""
    if not 1 <= days <= MAX_DAYS or seed < 0:
        raise VolcastError(f"A simulation takes 1 to {MAX_DAYS:,} days and a seed of 0 or more.")
    if not (alpha >= 0 and beta >= 0 and alpha + beta < 1 and 0 < annual_volatility <= 2):
        raise VolcastError(
            "A simulation needs alpha and beta of 0 or more with a sum below 1, "
            "and an annual volatility above 0 and at most 2 (a decimal: 0.16 is 16%)."
        )
    omega = annual_volatility**2 / _DAYS_PER_YEAR * (1 - alpha - beta)
    parameters = GarchParameters(omega, alpha, beta, annual_drift / _DAYS_PER_YEAR)
    streams = np.random.default_rng(seed).spawn(2)
    overnight, daytime, volume_noise, vix_noise, slope_noise = streams[0].standard_normal((days, 5)).T
    shocks = math.sqrt(_OVERNIGHT_SHARE) * overnight + math.sqrt(1 - _OVERNIGHT_SHARE) * daytime
    variances = _variance_path(shocks, parameters)
    variance, next_variance = variances[:-1], variances[1:]

    prices = _prices(overnight, daytime, variance, parameters.mean, streams[1])
    activity = 0.4 * np.log(variance / parameters.long_run_variance) + 0.15 * np.abs(shocks)
    volume = np.round(5e7 * np.exp(activity + _autoregression(0.18 * volume_noise, 0.6)))
    vix = _expected_volatility(next_variance, parameters) * np.exp(_autoregression(0.03 * vix_noise, 0.9))
    slope = 1 + _autoregression(0.035 * slope_noise, 0.999)

    weekdays = np.busday_offset(np.datetime64(iso_day(start), "D"), np.arange(days), roll="forward")
    dates = pd.DatetimeIndex(weekdays.astype("datetime64[us]"), name="Date")
    return Simulation(
        bars=pd.DataFrame({**prices, "Volume": volume}, index=dates),
        vix=pd.Series(100 * _VIX_PREMIUM * vix, index=dates, name="Close"),
        slope=pd.Series(slope, index=dates, name="Value"),
        true_variance=pd.Series(variance, index=dates, name="Variance"),
        parameters=parameters,
    )


def _variance_path(shocks: np.ndarray, garch: GarchParameters) -> np.ndarray:
    """(days + 1,) The variance of each day, and of the day after the last."""
    path = [garch.long_run_variance]
    for shock in shocks.tolist():
        path.append(garch.omega + (garch.alpha * shock**2 + garch.beta) * path[-1])
    return np.array(path)


def _prices(
    overnight: np.ndarray, daytime: np.ndarray, variance: np.ndarray, mean: float, random: np.random.Generator
) -> dict[str, np.ndarray]:
    daytime_variance = (1 - _OVERNIGHT_SHARE) * variance
    body = np.sqrt(daytime_variance) * daytime
    log_close = math.log(100) + np.cumsum(mean + np.sqrt(_OVERNIGHT_SHARE * variance) * overnight + body)
    log_open = log_close - body
    # The extremes of a Brownian bridge from open to close, each drawn by inverting its distribution.
    up, down = np.sqrt(body**2 + 2 * daytime_variance * random.standard_exponential((len(body), 2)).T)
    return {
        "Open": np.exp(log_open),
        "High": np.exp(log_open + (body + up) / 2),
        "Low": np.exp(log_open + (body - down) / 2),
        "Close": np.exp(log_close),
    }


def _expected_volatility(next_variance: np.ndarray, garch: GarchParameters) -> np.ndarray:
    """Annualised root of the mean variance that GARCH expects over the VIX's horizon."""
    weight = np.mean((garch.alpha + garch.beta) ** np.arange(_VIX_DAYS))
    return np.sqrt(_DAYS_PER_YEAR * (weight * next_variance + (1 - weight) * garch.long_run_variance))


def _autoregression(noise: np.ndarray, persistence: float) -> np.ndarray:
    path = [0.0]
    for shock in noise.tolist():
        path.append(persistence * path[-1] + shock)
    return np.array(path[1:])
