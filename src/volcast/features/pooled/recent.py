"""Averages of variance, returns and volume at several spans, each relative to the asset's current level."""

import numpy as np

from volcast.features.pooled.averages import YEAR, Averages
from volcast.features.pooled.daily import Daily

DEFINITIONS = {"level": "sqrt(average((variance + r ** 2) / 2, 20) + 1e-10)"}

# Name: its series as a formula, and its spans.
_VARIANCES = {
    "variance": ("variance", (1, 2, 4, 10, 20, 40, 120, YEAR)),
    "squared_return": ("r ** 2", (2, 4, 10, 40, 120, YEAR)),
    "intraday": ("intraday", (1, 4, 20, 120)),
    "squared_overnight": ("overnight ** 2", (1, 4, 20, 120)),
}
_SIZES = {
    "volatility": ("sqrt(variance)", (4, 10, 40, 120, YEAR)),
    "abs_return": ("abs(r)", (10, 40, YEAR)),
}
_MOVES = {
    "return": ("r", (1, 2, 4, 10, 20, 40, 120)),
    "overnight": ("overnight", (1, 4, 20)),
    "closing_position": ("closing_position", (1, 4)),
}
_ASYMMETRY_SPANS = (4, 20, 120)
_VOLUME_SPANS = (1, 4, 10, YEAR)


def _formulas(table: dict[str, tuple[str, tuple[int, ...]]], pattern: str) -> dict[str, str]:
    return {
        f"{name}_{span}": pattern.format(f"average({series}, {span})")
        for name, (series, spans) in table.items()
        for span in spans
    }


FORMULAS = {
    "log_level": "ln(level)",
    **_formulas(_VARIANCES, "ln({} / level ** 2 + 0.01)"),
    **_formulas(_SIZES, "ln({} / level + 0.1)"),
    **_formulas(_MOVES, "{} / level"),
    **{
        f"asymmetry_{span}": f"average(r * abs(r), {span}) / (average(r ** 2, {span}) + 0.01 * level ** 2)"
        for span in _ASYMMETRY_SPANS
    },
    **{
        f"volume_{span}": f"tanh(average(log_volume, {span}) - average(log_volume, 60))"
        for span in _VOLUME_SPANS
    },
}


def current_level(daily: Daily, first: int) -> np.ndarray:
    """Current daily volatility, from position `first` on: the unit of the inputs and of the forecasts."""
    return np.sqrt(Averages((daily.variance + daily.returns**2) / 2, first).exponential(20) + 1e-10)


def recent_columns(daily: Daily, level: np.ndarray, first: int) -> dict[str, np.ndarray]:
    def averaged(values: np.ndarray, spans: tuple[int, ...]) -> np.ndarray:
        averages = Averages(values, first)
        return np.array([averages.exponential(span) for span in spans])

    def stacked(table: dict[str, tuple[str, tuple[int, ...]]], *series: np.ndarray) -> np.ndarray:
        pairs = zip(series, table.values(), strict=True)
        return np.concatenate([averaged(values, spans) for values, (_, spans) in pairs])

    returns, squares, size = daily.returns, daily.returns**2, np.abs(daily.returns)
    variances = stacked(_VARIANCES, daily.variance, squares, daily.intraday, daily.overnight**2)
    volumes = averaged(daily.log_volume, (*_VOLUME_SPANS, 60))
    columns = [
        np.log(level),
        *np.log(variances / level**2 + 0.01),
        *np.log(stacked(_SIZES, np.sqrt(daily.variance), size) / level + 0.1),
        *stacked(_MOVES, returns, daily.overnight, daily.closing_position) / level,
        *averaged(returns * size, _ASYMMETRY_SPANS) / (averaged(squares, _ASYMMETRY_SPANS) + 0.01 * level**2),
        *np.tanh(volumes[:-1] - volumes[-1]),
    ]
    return dict(zip(FORMULAS, columns, strict=True))
