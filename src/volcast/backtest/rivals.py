"""The baselines that a model is held against, in each of the forms in which they are fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import pandas as pd

from volcast.backtest.record import Statistics
from volcast.baselines import BASELINES, baseline_names
from volcast.baselines.panel import COEFFICIENTS_PATH, PanelBaselines
from volcast.baselines.schedule import ScheduledForecast, forecast_on_schedule, yearly_refits
from volcast.data.asset import Asset
from volcast.release import ModelEntry, Release

Form = Literal["frozen", "refit", "panel", "unscaled"]
_FORM_LABELS = {"frozen": "", "refit": ", refitted yearly", "panel": ", panel fit", "unscaled": ", unscaled"}
_HARS = ("har", "har_vix")


@dataclass(frozen=True)
class Rival:
    """A baseline in one form.

    `frozen` is fitted once, on the asset's bars up to the cutoff, and `refit` again each year. `panel` has
    the release's coefficients. `unscaled` is the frozen textbook forecast, as both median and mean.
    """

    baseline: str
    form: Form

    @property
    def name(self) -> str:
        return self.baseline if self.form == "frozen" else f"{self.baseline}_{self.form}"

    @property
    def label(self) -> str:
        return BASELINES[self.baseline].label + _FORM_LABELS[self.form]

    @property
    def needs_vix(self) -> bool:
        return BASELINES[self.baseline].needs_vix


def holdout_rivals(with_vix: bool, panel: PanelBaselines | None) -> list[Rival]:
    """Every baseline frozen, and in each other form that differs from that by more than its scale."""
    names = baseline_names(with_vix)
    pooled = panel.fitted if panel and panel.assets > 1 else ()
    return [
        *(Rival(name, "frozen") for name in names),
        *(Rival(name, "refit") for name in names if BASELINES[name].size),
        *(Rival(name, "panel") for name in names if name in _HARS and name in pooled),
        *(Rival(name, "unscaled") for name in names if name not in _HARS),
    ]


def forecaster_name(entry: ModelEntry, seed: int | None) -> str:
    """`pooled` for an ensemble and `pooled@42` for a seed; never the name of a baseline in any form."""
    taken = {f"{name}_{form}".removesuffix("_frozen") for name in BASELINES for form in _FORM_LABELS}
    if seed is None and entry.name not in taken:
        return entry.name
    return f"{entry.name}@{entry.checkpoint(seed).label}"


def read_panel(release: Release) -> PanelBaselines | None:
    """The release's panel-fitted baselines, if it has any."""
    if not release.has(COEFFICIENTS_PATH):
        return None
    return PanelBaselines.from_dict(release.read_json(COEFFICIENTS_PATH))


def forecast_rivals(
    rivals: Sequence[Rival],
    asset: Asset,
    horizons: Sequence[int],
    train_stop: int,
    stop: int,
    panel: PanelBaselines | None,
    vix: pd.Series | None,
) -> dict[Rival, ScheduledForecast]:
    """Each rival's forecasts, first fitted on the bars before `train_stop`, and refitted up to `stop`."""
    # With no bars to fit on, the panel's coefficients take over.
    fits = {"frozen": (train_stop,), "refit": tuple(yearly_refits(asset, train_stop, stop)), "panel": (0,)}
    fits["unscaled"] = fits["frozen"]
    forecasts = {
        (name, schedule): forecast_on_schedule(
            name, asset, horizons, schedule, panel.fitted.get(name) if panel else None, vix
        )
        for name, schedule in {(rival.baseline, fits[rival.form]) for rival in rivals}
    }
    return {rival: forecasts[rival.baseline, fits[rival.form]] for rival in rivals}


def rival_statistics(rival: Rival, forecast: ScheduledForecast, horizon: int) -> Statistics:
    statistics: Mapping = forecast.statistics[horizon]
    if rival.form == "unscaled":
        return {"median": statistics["unscaled"], "rms": statistics["unscaled"]}
    return {name: values for name, values in statistics.items() if name != "unscaled"}
