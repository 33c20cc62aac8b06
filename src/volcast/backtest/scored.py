"""Every forecaster's losses and breaches, row by row, over one asset or many."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from volcast.backtest.record import Record
from volcast.evaluation.losses import DEFAULT_FLOOR, absolute_error, pinball, squared_error, variance_loss
from volcast.features.targets import QUANTILES, RISK_LEVELS

BANDS = {"band50": ("q25", "q75"), "band80": ("q10", "q90"), "band90": ("q05", "q95")}
EXPECTED_BREACH_RATES = {
    **{band: round(1 - QUANTILES[high] + QUANTILES[low], 6) for band, (low, high) in BANDS.items()},
    **{f"var{name}": round(1 - level, 6) for name, level in RISK_LEVELS.items()},
}
# A forecast of zero must score very badly, but finitely, or no interval could be drawn.
_SMALLEST_FORECAST = 1e-6


@dataclass(frozen=True)
class Scored:
    """A row per asset and anchor at one horizon, in time order within each asset.

    Attributes:
        outcomes: The columns of `Record.outcomes`, with `date`, and `asset`: its record's position.
        forecasts: By forecaster, its statistics.
        measures: By forecaster, each row's `mae`, `mse` and `qlike`; with quantiles, `pinball`; and for each
            band and VaR that it gives, whether the row breached it.
    """

    horizon: int
    outcomes: pd.DataFrame
    forecasts: Mapping[str, Mapping[str, np.ndarray]]
    measures: Mapping[str, Mapping[str, np.ndarray]]

    def __len__(self) -> int:
        return len(self.outcomes)

    def where(self, rows: np.ndarray | pd.Series, names: Sequence[str] | None = None) -> "Scored":
        """The rows for which the mask is true, for the forecasters `names` or else for all."""
        chosen = np.flatnonzero(rows)

        def pick(tables: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, dict[str, np.ndarray]]:
            return {name: {key: row[chosen] for key, row in tables[name].items()} for name in names or tables}

        outcomes = self.outcomes.iloc[chosen]
        return replace(self, outcomes=outcomes, forecasts=pick(self.forecasts), measures=pick(self.measures))

    def disjoint(self, names: Sequence[str] | None = None) -> "Scored":
        """Every `horizon`-th anchor. Its outcomes do not overlap, as the tests of coverage assume."""
        return self.where(self.outcomes["disjoint"], names)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray]:
        date, asset = (np.unique(self.outcomes[key], return_inverse=True)[1] for key in ("date", "asset"))
        return date, asset

    def by_date_and_asset(self, values: np.ndarray) -> np.ndarray:
        """(dates, assets) The per-row `values`, with zero where an asset has no anchor."""
        date, asset = self._cells
        grid = np.zeros((date.max() + 1, asset.max() + 1))
        grid[date, asset] = values
        return grid


def score_records(records: Sequence[Record], floor: float = DEFAULT_FLOOR) -> Scored:
    """Score records of one horizon and the same forecasters."""
    outcomes = pd.concat(
        [record.outcomes.reset_index().assign(asset=position) for position, record in enumerate(records)],
        ignore_index=True,
    )
    forecasts = {
        name: {
            key: np.concatenate([record.forecasts[name][key] for record in records]) for key in frame.columns
        }
        for name, frame in records[0].forecasts.items()
    }
    horizon = records[0].horizon
    measures = {name: _measure(outcomes, forecast, horizon, floor) for name, forecast in forecasts.items()}
    return Scored(horizon, outcomes, forecasts, measures)


def mean_forecast(forecast: Mapping[str, np.ndarray]) -> np.ndarray:
    """The forecast for QLIKE and RMSE: the `rms`, or the median of a model that gives nothing else."""
    return np.maximum(forecast.get("rms", forecast["median"]), _SMALLEST_FORECAST)


def _measure(
    outcomes: pd.DataFrame, forecast: Mapping[str, np.ndarray], horizon: int, floor: float
) -> dict[str, np.ndarray]:
    volatility, loss = outcomes["volatility"].to_numpy(), outcomes["loss"].to_numpy()
    measures = {
        "mae": absolute_error(volatility, forecast["median"]),
        "mse": squared_error(volatility, mean_forecast(forecast)),
        "qlike": variance_loss(volatility, mean_forecast(forecast), horizon, floor),
    }
    if QUANTILES.keys() <= forecast.keys():
        losses = [pinball(volatility, forecast[name], level) for name, level in QUANTILES.items()]
        measures["pinball"] = np.mean(losses, axis=0)
        for band, (low, high) in BANDS.items():
            measures[band] = (volatility < forecast[low]) | (volatility > forecast[high])
    for name in RISK_LEVELS:
        if f"var{name}" in forecast:
            measures[f"var{name}"] = loss > forecast[f"var{name}"]
    return measures
