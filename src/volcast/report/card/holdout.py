"""One protocol's holdout: every baseline, the crises, calibration, and the finer tables."""

import math
from collections.abc import Iterator
from typing import Any

from volcast.backtest.comparisons import CONFIDENCE_SET_LEVEL
from volcast.backtest.record import EXCLUSIONS
from volcast.data.wording import counted
from volcast.report.card import drawing
from volcast.report.card.markdown import Part, Section, bullets, escape
from volcast.report.card.scores import Holdout
from volcast.report.tables import (
    EVENT_LABELS,
    LOSS_LABELS,
    Table,
    contest_table,
    decimals,
    gap_cells,
    interval,
    listed,
    number,
    standing,
)

_SPLITS = {"class": "Asset class", "year": "Year", "third": "Trailing volatility"}


def _confidence_set(holdout: Holdout, group: str) -> Iterator[str]:
    with_vix = holdout.forecasters[holdout.lead]["with_vix"]
    sets = holdout.table("confidence_sets", group=group, split="all", with_vix=with_vix)
    among = ", among forecasts without VIX" if "har_vix" in holdout.forecasters and not with_vix else ""
    kept = sets[sets["p_value"] >= round(1 - CONFIDENCE_SET_LEVEL, 6)]
    for loss, label in LOSS_LABELS.items():
        members = [escape(holdout.label(name)) for name in kept["forecaster"][kept["loss"] == loss]]
        if members and (loss == "mae" or holdout.has_rms(holdout.lead)):
            yield (
                f"The {CONFIDENCE_SET_LEVEL:.0%} model confidence set by {label}{among}: "
                f"{'; '.join(members)}."
            )


def _contest(holdout: Holdout, group: str) -> list[Part]:
    anchors = holdout.table("anchors", group=group).iloc[0]
    names = [*holdout.models, *holdout.of_form("frozen", "refit", "panel", "unscaled")]
    table = contest_table(
        holdout.table("losses", group=group, split="all"),
        holdout.comparisons(group),
        {name: holdout.label(name) for name in names},
        holdout.lead,
        holdout.has_rms(holdout.lead),
        decimals,
    )
    left_out = [f"{anchors[key]:,} because {why}" for key, why in EXCLUSIONS.items() if anchors[key]]
    text = (
        f"**{escape(holdout.groups[group])}**: {counted(anchors['anchors'], 'forecast')}, made from "
        f"{escape(anchors['first'])} to {escape(anchors['last'])}. "
        + (f"Left out for every forecaster: {listed(left_out)}." if left_out else "None is left out.")
    )
    if anchors["floored"]:
        text += f" QLIKE raises {counted(anchors['floored'], 'outcome')} to {holdout.evidence.floor:g}."
    return [text, table, " ".join(_confidence_set(holdout, group))]


def _against_har(holdout: Holdout, group: str, model: str, **keys: Any) -> list[str]:
    """The cells of `_AGAINST_HAR` for one model on the rows that `keys` choose."""
    losses, har = holdout.losses(group, **keys), holdout.har(model)
    comparisons = holdout.comparisons(group, **keys)
    return [
        decimals(losses[model]["mae"]),
        decimals(losses[har]["mae"]),
        *gap_cells(comparisons, model, har, holdout.has_rms(model)),
        number(losses[model]["coverage90"], ".1%"),
    ]


_AGAINST_HAR = ("MAE", "HAR's MAE", "MAE against HAR", "QLIKE against HAR", "In 90% band")


def _by_horizon(holdout: Holdout) -> list[Part]:
    if len(holdout.horizons) == 1:
        return []
    rows = [
        [holdout.label(model), name, str(horizon), *_against_har(holdout, group, model, horizon=horizon)]
        for model in holdout.models
        for group, name in holdout.groups.items()
        for horizon in holdout.horizons
        if model in holdout.losses(group, horizon=horizon)
    ]
    return [
        Table(["Model", "Scored on", "Days", *_AGAINST_HAR], rows, text_columns=2),
        "QLIKE is infinite on a day without a move, so at one day the cell is a difference of ln f² + y²/f².",
    ]


def _by_part(holdout: Holdout, split: str) -> Table:
    rows = [
        [name, part, *_against_har(holdout, group, holdout.lead, split=split, part=part)]
        for group, name in holdout.groups.items()
        for part in holdout.parts(group, split)
    ]
    return Table(["Scored on", _SPLITS[split], *_AGAINST_HAR], rows, text_columns=2).without_blanks()


def _episodes(holdout: Holdout) -> list[Part]:
    rows = []
    for episode in holdout.evidence.episodes:
        for group, name in holdout.groups.items():
            losses = holdout.losses(group, "episode", episode)
            one_day = holdout.losses(group, "episode", episode, horizon=1)
            rows += [
                [
                    episode,
                    name,
                    holdout.label(forecaster),
                    decimals(row["mae"]),
                    number(row["qlike"], ".3f"),
                    number(row["coverage90"], ".1%"),
                    number(one_day.get(forecaster, {}).get("breach99"), ".1%"),
                ]
                for forecaster in (*holdout.models, "har")
                if (row := losses.get(forecaster))
            ]
    header = ["Episode", "Scored on", "Forecast", "MAE", "QLIKE", "In 90% band", "Beyond one-day 99% VaR"]
    return [*drawing.episodes(holdout), Table(header, rows, text_columns=3).without_blanks()]


def _rejections(holdout: Holdout, model: str) -> Iterator[list[str]]:
    """The band at the headline horizon, and VaR at one day, where it has the most disjoint outcomes."""
    headline = holdout.evidence.horizon
    for group, name in holdout.groups.items():
        for event, label in EVENT_LABELS.items():
            horizon = headline if event == "band90" else holdout.horizons[0]
            keys = {"group": group, "horizon": horizon, "forecaster": model, "event": event}
            tails = holdout.table("shortfall", **keys).to_dict("records")
            means = [number(tails[0][key], ".2%") if tails else "" for key in ("mean_loss", "mean_forecast")]
            for row in holdout.table("rejections", split="all", **keys).to_dict("records"):
                yield [
                    holdout.label(model),
                    name,
                    f"{horizon}-day {label}",
                    f"{row['expected']:.0%}",
                    f"{row['breaches'] / row['anchors']:.2%}",
                    *(f"{row[test]} of {row['assets']}" for test in ("kupiec", "christoffersen")),
                    *means,
                ]


def _calibration(holdout: Holdout) -> list[Part]:
    rows = [row for model in holdout.models for row in _rejections(holdout, model)]
    if not rows:
        return []
    header = ["Model", "Scored on", "Limit", "Due", "Breached", "Kupiec rejects", "Christoffersen rejects"]
    return [
        "The share of outcomes below each quantile forecast, less the share that is due. Above zero, the "
        "forecasts ran too high.",
        *drawing.calibration(holdout),
        Table([*header, "Mean loss beyond VaR", "Mean ES forecast"], rows, text_columns=3),
        "The tests run on each asset's non-overlapping outcomes, at the 5% level: Kupiec's rejects a wrong "
        "rate of breaches, and Christoffersen's rejects breaches that cluster.",
    ]


def _confirmatory(holdout: Holdout) -> list[Part]:
    declared = holdout.table("comparisons", exploratory=False).to_dict("records")
    rows = [
        [
            holdout.label(row["model"]),
            holdout.label(row["baseline"]),
            holdout.groups[row["group"]],
            f"{row['level']:.1%}",
            f"{interval(row['difference'], row['low'], row['high'], '+.5f')} "
            f"{standing(row['low'], row['high'])}",
        ]
        for row in declared
    ]
    disjoint = [
        [holdout.label(model), name, *_against_har(holdout, group, model, split="disjoint")]
        for model in holdout.models
        for group, name in holdout.groups.items()
        if holdout.losses(group, "disjoint")
    ]
    return [
        "These comparisons were declared beforehand, and a model's intervals hold together at 95%. All "
        "others are exploratory, with no correction for their number.",
        Table(["Model", "Baseline", "Scored on", "Level", "MAE difference"], rows, text_columns=3),
        f"On one date in {holdout.evidence.horizon}, so that outcomes do not overlap:",
        Table(["Model", "Scored on", *_AGAINST_HAR], disjoint, text_columns=2).without_blanks(),
    ]


def _seeds(holdout: Holdout) -> list[Part]:
    rows = []
    for group, name in holdout.groups.items():
        losses = holdout.losses(group)
        for model in holdout.models:
            family = holdout.forecasters[model]["family"]
            seeds = [
                seed for seed in holdout.of_form("seed") if holdout.forecasters[seed]["family"] == family
            ]
            spread = holdout.table("seeds", group=group, model=family, measure="mae").to_dict("records")
            fit = holdout.table("regressions", group=group, forecaster=model, scale="volatility").iloc[0]
            mean, deviation = (spread[0][key] if spread else math.nan for key in ("mean", "sd"))
            rows.append(
                [
                    holdout.label(model),
                    name,
                    ", ".join(decimals(losses[seed]["mae"]) for seed in seeds),
                    decimals(mean),
                    decimals(deviation),
                    decimals(losses[model]["mae"]),
                    *(number(fit[key], ".3f") for key in ("intercept", "slope", "r_squared")),
                ]
            )
    header = ["Model", "Scored on", "MAE by seed", "Mean", "SD", "Ensemble", "Intercept", "Slope", "R²"]
    return [
        Table(header, rows, text_columns=2).without_blanks(),
        "The last three columns are the Mincer-Zarnowitz regression of the outcome on the ensemble's median.",
    ]


def holdout_parts(holdout: Holdout, *, leading: bool) -> list[Part]:
    """The card's first protocol is shown open. Each other one's headline stands above, so it is folded."""
    finer = [_by_part(holdout, split) for split in _SPLITS]
    return [
        Section(
            "Against every baseline",
            [part for group in holdout.groups for part in _contest(holdout, group)],
            not leading,
        ),
        Section("By horizon", _by_horizon(holdout), not leading),
        Section("In crises", _episodes(holdout), not leading),
        Section("Calibration", _calibration(holdout), not leading),
        Section(
            "By asset class, year and trailing volatility",
            [f"For {escape(holdout.lead)}.", *finer],
            folded=True,
        ),
        Section("Declared tests", _confirmatory(holdout), folded=True),
        Section("Seeds and regressions", _seeds(holdout), folded=True),
    ]


METHOD = bullets(
    [
        "MAE scores the median. RMSE and QLIKE score `rms`, and pinball loss the quantiles. Lower is better.",
        "Each baseline is rescaled on its training rows to a median, a mean and quantiles, so that none "
        "loses by answering another question. *Unscaled* is the textbook forecast. A baseline is fitted to "
        "the scored asset up to the cutoff, unless its name says otherwise or the asset has too few "
        "earlier bars.",
        "A percentage against a baseline is the geometric mean of per-asset loss ratios, less one. Its "
        "interval resamples blocks of dates, with all assets together. It is a 95% interval, or 97.5% for "
        "a declared test.",
    ]
)
