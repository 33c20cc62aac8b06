"""Which familiar statistics moved at a boundary, and by how many standard errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from volcast.features.break_channels import TINY, Profile, Spans, columns
from volcast.features.break_inputs import BLOCK
from volcast.features.break_series import Boundary, Series

MOVED_SCORE = 2.5
_HIGHEST_SCORE = 999
_VOLATILITY_BLOCK = 200
_SLOW = columns("log_size", "range", "volume")


@dataclass(frozen=True)
class Movement:
    """A statistic on each side, or None where a side is constant.

    Attributes:
        score: The change in its robust counterpart, in standard errors that allow for clustering.
    """

    statistic: str
    before: float | None
    after: float | None
    score: float
    moved: bool


def _autocorrelation(side: Series) -> float:
    return np.corrcoef(side.values[1:], side.values[:-1])[0, 1]


def _kurtosis(side: Series) -> float:
    return np.mean(((side.values - side.values.mean()) / side.values.std()) ** 4)


def _typical(logs: np.ndarray | None) -> float:
    return np.nan if logs is None else np.exp(np.nanmean(logs))


# The channel that tests each statistic, and its value on one side.
_STATISTICS: dict[str, tuple[str, Callable[[Series], float]]] = {
    "mean": ("mean", lambda side: side.values.mean()),
    "standard_deviation": ("log_size", lambda side: side.values.std(ddof=1)),
    "autocorrelation": ("lag_1", _autocorrelation),
    "kurtosis": ("tails", _kurtosis),
    "typical_range": ("range", lambda side: _typical(side.log_range)),
    "typical_volume": ("volume", lambda side: _typical(side.log_volume)),
}
KIND_CHANNELS = columns("mean", "log_size", "lag_1", "tails")


def robust_scores(profile: Profile, spans: Spans) -> np.ndarray:
    """(cuts, channels) Contrasts over the largest of several estimates of their standard error."""
    deviation = np.maximum(profile.deviation(spans), profile.deviation(spans, BLOCK))
    if len(profile.standard) > _VOLATILITY_BLOCK:
        deviation[:, _SLOW] = np.maximum(deviation, profile.deviation(spans, _VOLATILITY_BLOCK))[:, _SLOW]
    return profile.score(spans, deviation)


def _separate_scores(boundary: Boundary) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's score, and whether it is present, with each side centred on its own mean.

    Around one common mean, a shift in level would pass for more spread and more autocorrelation too.
    """
    series, cut = boundary.series, boundary.cut
    before, after = np.split(series.values / (np.abs(series.values).max() or 1.0), [cut])
    centred = np.concatenate([before - before.mean(), after - after.mean()])
    profile, spans = Profile(replace(series, values=centred)), Spans.around([cut], len(series))
    scores = robust_scores(profile, spans)[0]
    persistence = (1 + profile.autoregression) / (1 - profile.autoregression)
    variance = persistence * (before.var() / len(before) + after.var() / len(after))
    scores[columns("mean")] = (after.mean() - before.mean()) / (np.sqrt(variance) + TINY**2)
    return np.clip(scores, -_HIGHEST_SCORE, _HIGHEST_SCORE), profile.present(spans)[0]


def movements(boundary: Boundary) -> list[Movement]:
    """The statistics that the series has, the one that moved most first."""
    series, cut = boundary.series, boundary.cut
    scores, present = _separate_scores(boundary)
    found = []
    for name, (channel, measure) in _STATISTICS.items():
        [column] = columns(channel)
        if present[column]:
            with np.errstate(all="ignore"):
                sides = [measure(series.slice(0, cut)), measure(series.slice(cut, len(series)))]
            before, after = (float(side) if np.isfinite(side) else None for side in sides)
            score = float(scores[column])
            found.append(Movement(name, before, after, score, abs(score) >= MOVED_SCORE))
    return sorted(found, key=lambda movement: -abs(movement.score))
