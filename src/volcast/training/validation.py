"""Scores of forecasts on the development folds, beside a HAR fitted to each asset before each fold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.baselines import forecast_baseline
from volcast.baselines.schedule import OWN_FIT_BARS
from volcast.evaluation.coverage import christoffersen
from volcast.evaluation.losses import absolute_error, qlike
from volcast.features.targets import annualisation, future_loss, realised_volatility, trailing_volatility
from volcast.training.experiment import Experiment
from volcast.training.protocol import Period
from volcast.training.splits import Examples, Selected

HORIZON = 5


@dataclass(frozen=True)
class Losses:
    """Five-day MAE of the median and QLIKE of `rms` (of the median, if the model has nothing else)."""

    mae: float
    qlike: float


@dataclass(frozen=True)
class Calibration:
    """How often the five-day 90% interval held, and the one-day 99% VaR did not.

    Attributes:
        coverage_by_volatility: In each third of an asset's own trailing 20-day volatility, lowest first.
        var99_clustered_share: The share of assets for which Christoffersen's test rejects at 5%.
    """

    coverage: float
    coverage_by_class: dict[str, float]
    coverage_by_volatility: list[float]
    var99_breach_rate: float
    var99_clustered_share: float


@dataclass(frozen=True)
class Scores:
    """`ratio` is a geometric mean of per-asset loss ratios to HAR, over all but the primary asset.

    `mae` is over all validation assets; `mae_by_fold` is the primary asset's, if there is one.
    """

    mae: float
    mae_by_fold: list[float]
    primary: Losses | None
    primary_har: Losses | None
    primary_ratio: Losses | None
    ratio: Losses | None
    ratio_by_class: dict[str, Losses]
    calibration: Calibration | None


def _asset_outcomes(
    experiment: Experiment, fold: Period, examples: Examples, anchors: np.ndarray
) -> pd.DataFrame:
    asset, train_stop = examples.asset, examples.position(fold.first)
    vix, needs_vix = experiment.corpus.vix, experiment.task.features.needs_vix
    har = forecast_baseline(experiment.task.baseline, asset, HORIZON, train_stop, vix=vix)
    # A HAR fitted on too few bars is a straw man, so those anchors are left out of ratios.
    train_start = examples.position(vix.index[0]) if vix is not None and needs_vix else 0
    fair = 1.0 if train_stop - train_start >= OWN_FIT_BARS else np.nan
    outcome = realised_volatility(asset, HORIZON)
    columns = {
        "outcome": outcome,
        "lost": future_loss(asset, 1),
        "trailing": trailing_volatility(asset, 20),
        "annualisation": annualisation(asset),
        "har_mae": fair * absolute_error(outcome, har.median),
        "har_qlike": fair * qlike(outcome, har.rms),
    }
    kind = experiment.corpus.kinds.get(asset.ticker or "", "other")
    table = pd.DataFrame({name: values[anchors] for name, values in columns.items()})
    return table.assign(ticker=asset.ticker, kind=kind, fold=fold.first)


def fold_outcomes(experiment: Experiment, fold: Period, validated: Selected) -> pd.DataFrame:
    """A row for each validation anchor: what happened, and HAR's losses."""
    return pd.concat([_asset_outcomes(experiment, fold, *pair) for pair in validated], ignore_index=True)


def _calibration(rows: pd.DataFrame) -> Calibration:
    unscaled = rows["outcome"] / rows["annualisation"]
    covered = (rows["q05_5"] <= unscaled) & (unscaled <= rows["q95_5"])
    third = np.ceil(3 * rows.groupby("ticker")["trailing"].rank(pct=True))
    breached = rows["lost"] > rows["var99_1"]
    p_values = breached.groupby(rows["ticker"]).apply(lambda days: christoffersen(days.to_numpy()).p_value)
    return Calibration(
        coverage=float(covered.mean()),
        coverage_by_class=covered.groupby(rows["kind"]).mean().to_dict(),
        coverage_by_volatility=covered.groupby(third).mean().tolist(),
        var99_breach_rate=float(breached.mean()),
        var99_clustered_share=float((p_values < 0.05).mean()),
    )


def _mean_losses(rows: pd.DataFrame, prefix: str = "") -> Losses | None:
    means = rows[[f"{prefix}mae", f"{prefix}qlike"]].dropna()
    return Losses(*map(float, means.mean())) if len(means) else None


def _ratio(rows: pd.DataFrame) -> Losses | None:
    means = rows.dropna(subset="har_mae").groupby("ticker")[["mae", "qlike", "har_mae", "har_qlike"]].mean()
    if means.empty:
        return None
    return Losses(
        *(float(np.exp(np.log(means[loss] / means[f"har_{loss}"]).mean())) for loss in ("mae", "qlike"))
    )


def score(
    outcomes: pd.DataFrame, forecasts: np.ndarray, outputs: Sequence[str], primary: str | None
) -> Scores:
    """Score `forecasts`, which has a row for each of `outcomes` and a column for each of `outputs`."""
    rows = outcomes.join(pd.DataFrame(forecasts, columns=outputs, dtype=float)).dropna(subset="outcome")
    median = rows["median_5"] * rows["annualisation"]
    rms = rows.get("rms_5", rows["median_5"]) * rows["annualisation"]
    rows = rows.assign(mae=absolute_error(rows["outcome"], median), qlike=qlike(rows["outcome"], rms))
    own, others = rows[rows["ticker"] == primary], rows[rows["ticker"] != primary]
    by_class = {str(kind): ratio for kind, group in others.groupby("kind") if (ratio := _ratio(group))}
    return Scores(
        mae=float(rows["mae"].mean()),
        mae_by_fold=(own if len(own) else rows).groupby("fold")["mae"].mean().tolist(),
        primary=_mean_losses(own),
        primary_har=_mean_losses(own, "har_"),
        primary_ratio=_ratio(own),
        ratio=_ratio(others),
        ratio_by_class=by_class,
        calibration=_calibration(others if len(others) else own) if "q05_5" in outputs else None,
    )
