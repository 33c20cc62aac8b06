"""Who is scored on the holdout, and their forecasts for each asset."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.backtest.record import Record, make_record, model_statistics
from volcast.backtest.rivals import Rival, forecast_rivals, forecaster_name, rival_statistics
from volcast.baselines.panel import PanelBaselines
from volcast.data.asset import Asset
from volcast.forecast import Forecaster


@dataclass(frozen=True)
class AssetRecords:
    """One asset's record at each horizon, and how its baselines came to be fitted.

    Attributes:
        frozen_fit: "own", "panel" or "short" (its own, on under 750 bars), or "none".
    """

    ticker: str
    kind: str
    records: dict[int, Record]
    frozen_fit: str
    failed_fits: int


@dataclass(frozen=True)
class Cast:
    """Every checkpoint of a protocol's models, and the baselines."""

    checkpoints: Sequence[Forecaster]
    rivals: Sequence[Rival]
    panel: PanelBaselines | None

    @property
    def horizons(self) -> list[int]:
        return sorted({horizon for checkpoint in self.checkpoints for horizon in checkpoint.horizons})

    def table(self) -> pd.DataFrame:
        """A row per forecaster. `family` is the model or baseline of which it is a `form`."""
        rows = [
            (
                name := forecaster_name(checkpoint.entry, checkpoint.seed),
                name if checkpoint.seed is None else f"{checkpoint.entry.name}, seed {checkpoint.seed}",
                checkpoint.entry.name,
                "ensemble" if checkpoint.seed is None else "seed",
                checkpoint.features.needs_vix,
                any(output.startswith("rms_") for output in checkpoint.entry.outputs),
            )
            for checkpoint in self.checkpoints
        ]
        rows += [(r.name, r.label, r.baseline, r.form, r.needs_vix, True) for r in self.rivals]
        return pd.DataFrame(rows, columns=["forecaster", "label", "family", "form", "with_vix", "has_rms"])

    def forecast(
        self,
        asset: Asset,
        kind: str,
        cutoff: pd.Timestamp,
        period: tuple[pd.Timestamp, pd.Timestamp],
        vix: pd.Series | None,
    ) -> AssetRecords:
        """Every forecast from the anchors of `period` (inclusive), with baselines fitted to `cutoff`."""
        train_stop, stop = (int(asset.dates.searchsorted(date, side="right")) for date in (cutoff, period[1]))
        anchors = slice(int(asset.dates.searchsorted(period[0])), stop)
        outputs = {
            forecaster_name(checkpoint.entry, checkpoint.seed): checkpoint.outputs(
                asset, vix, start=period[0]
            )
            for checkpoint in self.checkpoints
        }
        forecasts = forecast_rivals(self.rivals, asset, self.horizons, train_stop, stop, self.panel, vix)
        records = {}
        for horizon in self.horizons:
            models = {name: model_statistics(frame, asset, horizon) for name, frame in outputs.items()}
            baselines = {
                rival.name: rival_statistics(rival, forecasts[rival], horizon) for rival in self.rivals
            }
            offered = {name: statistics for name, statistics in models.items() if statistics}
            records[horizon] = make_record(asset, horizon, anchors, offered, baselines)
        har = forecasts[Rival("har", "frozen")]
        fits = {
            "panel": har.from_panel,
            "short": har.short_fit,
            "own": np.isfinite(har.statistics[self.horizons[0]]["median"]),
        }
        return AssetRecords(
            ticker=asset.ticker or "unnamed",
            kind=kind,
            records=records,
            frozen_fit=next((fit for fit, bars in fits.items() if bars.any()), "none"),
            failed_fits=sum(forecasts[rival].failed_fits for rival in self.rivals if rival.form == "refit"),
        )
