"""Does a frozen model work on this asset? Its forecasts and the baselines', scored out of sample."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from volcast.backtest.comparisons import compare
from volcast.backtest.record import EXCLUSIONS, Record, make_record, model_statistics
from volcast.backtest.rivals import Rival, forecast_rivals, forecaster_name, read_panel, rival_statistics
from volcast.backtest.scored import Scored, score_records
from volcast.backtest.stored import table_rows
from volcast.backtest.tables import coverage_tests, loss_table, quantile_table, regression_table
from volcast.backtest.verdict import Verdict, judge
from volcast.baselines import BASELINES, baseline_names
from volcast.baselines.panel import PanelBaselines
from volcast.baselines.schedule import OWN_FIT_BARS, ScheduledForecast
from volcast.data.asset import Asset
from volcast.errors import VolcastError
from volcast.forecast import HEADLINE_HORIZON, Forecaster
from volcast.forecast.refusals import checked_vix

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Settings:
    """What to score: the anchors from `start` to `end`, inclusive, at one horizon.

    Attributes:
        in_sample: Allows anchors up to the model's training cutoff, which are otherwise left out.
    """

    horizon: int = HEADLINE_HORIZON
    start: pd.Timestamp | None = None
    end: pd.Timestamp | None = None
    in_sample: bool = False
    bootstrap_seed: int = 42

    def check(self, forecaster: Forecaster) -> None:
        """Refuse what no asset could be scored with."""
        entry, start, end = forecaster.entry, self.start, self.end
        if self.horizon not in forecaster.horizons:
            raise VolcastError(
                f"The model {entry.name} has no {self.horizon}-day horizon. "
                f"Choose one of: {', '.join(map(str, forecaster.horizons))}."
            )
        if start is not None and end is not None and end < start:
            raise VolcastError(f"--end {end:%Y-%m-%d} is before --start {start:%Y-%m-%d}. Swap them.")
        if start is not None and start <= pd.Timestamp(entry.training_cutoff) and not self.in_sample:
            raise VolcastError(
                f"The model was trained on bars up to {entry.training_cutoff}, so scores from "
                f"{start:%Y-%m-%d} would flatter it. Start later, or add --in-sample."
            )

    def period(self, asset: Asset, cutoff: pd.Timestamp) -> slice:
        """The positions of the anchors to score."""
        first = 0 if self.in_sample else int(asset.dates.searchsorted(cutoff, side="right"))
        if self.start is not None:
            first = int(asset.dates.searchsorted(self.start))
        stop = len(asset) if self.end is None else int(asset.dates.searchsorted(self.end, side="right"))
        return slice(min(first, stop), stop)


DEFAULT_SETTINGS = Settings()


@dataclass(frozen=True)
class Backtest:
    """One asset's backtest. With no scored anchors every table is empty, and the notes say why.

    Attributes:
        model: The model's key in the records and tables: `pooled`, or `pooled@42` for one seed.
        records: Forecasts and outcomes by date, at `horizon` and, if the model has it, at one day.
        losses, last_quarter: `loss_table` over all anchors, and over the last three months of them.
        comparisons: `compare`, of the model with each baseline.
        quantiles, regressions: `quantile_table` and `regression_table`.
        coverage: `coverage_tests` for each of the records, with a `horizon` column.
    """

    ticker: str | None
    model: str
    baselines: tuple[str, ...]
    training_cutoff: pd.Timestamp
    horizon: int
    records: Mapping[int, Record]
    losses: pd.DataFrame
    last_quarter: pd.DataFrame
    comparisons: pd.DataFrame
    quantiles: pd.DataFrame
    regressions: pd.DataFrame
    coverage: pd.DataFrame
    verdict: Verdict
    notes: tuple[str, ...]

    @property
    def record(self) -> Record:
        return self.records[self.horizon]

    @property
    def anchors(self) -> int:
        return len(self.record)

    @property
    def in_sample_anchors(self) -> int:
        return int((self.record.outcomes.index <= self.training_cutoff).sum())

    @property
    def labels(self) -> dict[str, str]:
        """How to name each forecaster to a reader, the model first."""
        return {self.model: self.model, **{name: BASELINES[name].label for name in self.baselines}}

    def forecasts(self) -> pd.DataFrame:
        """Every forecast beside its outcome: a row per horizon, forecaster and anchor."""
        frames = [
            pd.DataFrame(
                {
                    "horizon": horizon,
                    "forecaster": name,
                    "in_sample": forecast.index <= self.training_cutoff,
                    "realised_volatility": record.outcomes["volatility"],
                    "realised_loss": record.outcomes["loss"],
                }
            ).join(forecast)
            for horizon, record in self.records.items()
            for name, forecast in record.forecasts.items()
        ]
        return pd.concat(frames).reset_index()

    def without_forecasts(self) -> "Backtest":
        """The verdict, tables and outcomes alone, which take a small part of the memory."""
        return replace(
            self, records={days: replace(each, forecasts={}) for days, each in self.records.items()}
        )

    def to_dict(self) -> dict[str, Any]:
        """The verdict and the tables as plain JSON values; what is undefined is None."""
        dates = pd.DatetimeIndex(self.record.outcomes.index).strftime("%Y-%m-%d")
        tables = ("losses", "last_quarter", "comparisons", "quantiles", "regressions", "coverage")
        return {
            "format_version": FORMAT_VERSION,
            "ticker": self.ticker,
            "model": self.model,
            "training_cutoff": f"{self.training_cutoff:%Y-%m-%d}",
            "horizon": self.horizon,
            "first_anchor": dates[0] if len(dates) else None,
            "last_anchor": dates[-1] if len(dates) else None,
            "anchors": self.anchors,
            "in_sample_anchors": self.in_sample_anchors,
            "excluded": dict(self.record.excluded),
            "verdict": self.verdict.kind,
            "sentence": self.verdict.sentence,
            **{name: _as_objects(getattr(self, name)) for name in tables},
            "notes": list(self.notes),
        }


def _as_objects(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [dict(zip(table.columns, row, strict=True)) for row in table_rows(table)]


def run_backtest(
    forecaster: Forecaster, asset: Asset, settings: Settings = DEFAULT_SETTINGS, vix: pd.Series | None = None
) -> Backtest:
    """Score `forecaster` against baselines that are refitted each year on the bars before it."""
    settings.check(forecaster)
    entry, horizon, vix = forecaster.entry, settings.horizon, checked_vix(vix, forecaster.entry)
    cutoff = pd.Timestamp(entry.training_cutoff)
    period = settings.period(asset, cutoff)
    horizons = sorted({horizon, 1} & set(forecaster.horizons))
    outputs = _outputs(forecaster, asset, vix, period)

    with_vix = forecaster.features.needs_vix
    rivals = [Rival(name, "refit") for name in baseline_names(with_vix)]
    panel = read_panel(forecaster.release)
    forecasts = forecast_rivals(rivals, asset, horizons, period.start, period.stop, panel, vix)
    model = forecaster_name(entry, forecaster.seed)
    records = {
        days: make_record(
            asset,
            days,
            period,
            {model: model_statistics(outputs, asset, days)},
            {rival.baseline: rival_statistics(rival, forecasts[rival], days) for rival in rivals},
        )
        for days in horizons
    }

    record, baselines = records[horizon], baseline_names(with_vix)
    scores = {days: score_records([records[days]]) for days in horizons}
    scored = scores[horizon]
    comparisons = compare(scored, [(model, name) for name in baselines], settings.bootstrap_seed)
    # A median scored as a mean would lose on QLIKE by construction.
    judged = ["mae", "qlike"] if "rms" in record.forecasts[model] else ["mae"]
    has_in_sample = bool((record.outcomes.index <= cutoff).any())
    anchors = asset.dates.isin(record.outcomes.index)
    from_panel = int(np.any([forecast.from_panel[anchors] for forecast in forecasts.values()], axis=0).sum())
    short_fits = int(np.any([forecast.short_fit[anchors] for forecast in forecasts.values()], axis=0).sum())
    coverage = [coverage_tests(scores[days]).drop(columns="asset").assign(horizon=days) for days in horizons]
    notes = [
        *_model_notes(forecaster, asset, judged),
        *_period_notes(asset, record, cutoff, settings.in_sample),
        *_baseline_notes(forecasts, panel, from_panel, short_fits),
    ]
    return Backtest(
        ticker=asset.ticker,
        model=model,
        baselines=baselines,
        training_cutoff=cutoff,
        horizon=horizon,
        records=records,
        losses=loss_table(scored),
        last_quarter=loss_table(_last_quarter(scored)),
        comparisons=comparisons,
        quantiles=quantile_table(scored),
        regressions=regression_table(scored),
        coverage=pd.concat([table for table in coverage if len(table)] or coverage, ignore_index=True),
        verdict=judge(
            model, comparisons[comparisons["loss"].isin(judged)], len(record), has_in_sample, short_fits > 0
        ),
        notes=tuple(notes),
    )


def _outputs(forecaster: Forecaster, asset: Asset, vix: pd.Series | None, period: slice) -> pd.DataFrame:
    """The model's forecasts from the period on. Bars that give none at all are refused as `predict` would."""
    bars = asset.slice(None, period.stop)
    outputs = forecaster.outputs(
        bars, vix, start=bars.dates[min(period.start, len(bars) - 1)] if len(bars) else None
    )
    if not len(asset) or (period.stop > period.start and outputs.isna().to_numpy().all()):
        forecaster.predict(bars, vix=vix)
    return outputs


def _last_quarter(scored: Scored) -> Scored:
    dates = scored.outcomes["date"]
    return scored.where(dates > dates.max() - pd.DateOffset(months=3)) if len(scored) else scored


def _period_notes(asset: Asset, record: Record, cutoff: pd.Timestamp, in_sample: bool) -> Iterator[str]:
    early = int((record.outcomes.index <= cutoff).sum())
    if early:
        yield f"{early:,} anchors are in-sample: the model was trained on bars up to {cutoff:%Y-%m-%d}."
    if not len(record) and not in_sample and asset.dates[0] <= cutoff:
        yield f"Only dates after the training cutoff, {cutoff:%Y-%m-%d}, count. Add --in-sample for the rest."
    for reason, count in record.excluded.items():
        if count and reason != "outcome_not_yet_known":
            yield f"{count:,} anchors are left out for every forecaster: {EXCLUSIONS[reason]}."
    if record.excluded["fault_in_outcome"] or record.excluded["no_model_forecast"]:
        # A real crash taken for a split would leave the hardest days unscored, so say how to bring it back.
        relevant = [fault for fault in asset.faults if in_sample or fault.last > cutoff]
        yield from (fault.message for fault in relevant[-3:])


def _model_notes(forecaster: Forecaster, asset: Asset, judged: list[str]) -> Iterator[str]:
    entry = forecaster.entry
    yield from forecaster.notes(asset)
    if "qlike" not in judged:
        yield f"{entry.name} gives only a median, which QLIKE and RMSE punish. The verdict rests on MAE."


def _baseline_notes(
    forecasts: Mapping[Rival, ScheduledForecast],
    panel: PanelBaselines | None,
    from_panel: int,
    short_fits: int,
) -> Iterator[str]:
    if panel and from_panel:
        yield (
            f"At {from_panel:,} anchors with under {OWN_FIT_BARS} earlier bars, the baselines use the "
            f"release's coefficients, fitted on its training data up to {panel.training_cutoff:%Y-%m-%d}."
        )
    if short_fits:
        yield (
            f"At {short_fits:,} anchors the baselines were fitted on under {OWN_FIT_BARS} bars, which "
            "makes them weak: the release holds no panel-fitted coefficients for them."
        )
    for rival, forecast in forecasts.items():
        if forecast.failed_fits:
            label = BASELINES[rival.baseline].label
            yield (
                f"{forecast.failed_fits} of the {label} fits did not converge. "
                "Earlier or textbook parameters stood in."
            )
