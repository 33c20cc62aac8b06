"""Which familiar statistics moved at a boundary, and by how many standard errors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from volcast.features.break_channels import Profile, Spans, columns
from volcast.features.break_inputs import BLOCK
from volcast.features.break_series import Boundary, Series

MOVED_SCORE = 2.5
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


def movements(boundary: Boundary, profile: Profile) -> list[Movement]:
    """The statistics that the series has, the one that moved most first."""
    series, cut = boundary.series, boundary.cut
    spans = Spans.around([cut], len(series))
    scores, present = robust_scores(profile, spans)[0], profile.present(spans)[0]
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
