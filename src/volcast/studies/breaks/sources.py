"""Series without a break: stretches of real returns, and simulated ones with volatility clustering."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from volcast.errors import VolcastError
from volcast.features.break_series import Series, spread_ties

_BURN_IN = 300
_COMPANION_SHARE = 0.6  # The rest go without, so that a detector learns to read a bare series too.
_AUTOREGRESSIVE_SHARE = 0.25


@dataclass(frozen=True)
class Draw:
    """Shocks, into which a break may be injected, and the AR(1) filter that makes them a series."""

    shocks: Series
    asset: str | None = None
    autoregression: float = 0.0

    def series(self) -> Series:
        return replace(self.shocks, values=lfilter([1.0], [1.0, -self.autoregression], self.shocks.values))


Source = Callable[[int, np.random.Generator], Draw]


def panel_source(assets: Mapping[str, Series]) -> Source:
    """Draw a stretch of any asset that is long enough, with its own crises and calms left in."""

    def draw(length: int, random: np.random.Generator) -> Draw:
        tickers = [ticker for ticker, series in assets.items() if len(series) >= length]
        if not tickers:
            raise VolcastError(
                f"A draw needs an asset with {length:,} returns, and none of "
                f"{', '.join(assets) or 'no assets'} has them. Add longer histories."
            )
        ticker = tickers[random.integers(len(tickers))]
        start = int(random.integers(len(assets[ticker]) - length + 1))
        stretch = assets[ticker].slice(start, start + length)
        if random.random() > _COMPANION_SHARE:
            stretch = Series(stretch.values)
        return Draw(replace(stretch, values=spread_ties(stretch.values)), ticker)

    return draw


def clustered_source(length: int, random: np.random.Generator) -> Draw:
    """GJR-GARCH as daily returns have it: a persistence of 0.90 to 0.995."""
    persistence = 1 - math.exp(random.uniform(math.log(0.005), math.log(0.1)))
    return _simulate(length, random.uniform(0.03, 0.12), persistence, random)


def mild_source(length: int, random: np.random.Generator) -> Draw:
    """Faint, short-lived clustering, as in series that are not returns."""
    return _simulate(length, random.uniform(0.0, 0.06), random.uniform(0.1, 0.9), random)


def _simulate(length: int, reaction: float, persistence: float, random: np.random.Generator) -> Draw:
    leverage = random.uniform(0, 0.9) * random.integers(2)
    variance, shocks = 1.0, []
    for noise in _noise(length + _BURN_IN, random).tolist():
        shocks.append(math.sqrt(variance) * noise)
        news = reaction * (1 + leverage if noise < 0 else 1 - leverage) * noise * noise
        variance = 1 - persistence + (persistence - reaction + news) * variance
    is_autoregressive = random.random() < _AUTOREGRESSIVE_SHARE
    autoregression = random.uniform(-0.5, 0.9) if is_autoregressive else random.normal(0, 0.04)
    return Draw(Series(np.array(shocks[_BURN_IN:])), autoregression=autoregression)


def _noise(length: int, random: np.random.Generator) -> np.ndarray:
    """Student-t noise of unit variance, from 4 degrees of freedom to near Gaussian, often skewed."""
    noise = random.standard_t(1 / random.uniform(0.005, 0.25), length)
    noise *= np.exp(np.tanh(noise) * random.normal(0, 0.15) * random.integers(2))
    return (noise - noise.mean()) / noise.std()
