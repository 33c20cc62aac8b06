"""The holdout's tables, from each asset's records. docs/evidence.md says what each holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.backtest.cast import AssetRecords
from volcast.backtest.comparisons import compare, confidence_sets
from volcast.backtest.record import EXCLUSIONS, Record
from volcast.backtest.scored import Scored, score_records
from volcast.backtest.splits import EPISODES, parts
from volcast.backtest.tables import (
    coverage_tests,
    loss_table,
    quantile_table,
    regression_table,
    shortfall_table,
)

SEED = 42
REPLICATIONS = 5000
# Two predeclared comparisons at 97.5% each hold together at 95%.
PRIMARY_LEVELS = {("persistence", "mae"): 0.975, ("garch", "mae"): 0.975}
TEST_SIZE = 0.05
_SEED_MEASURES = ("mae", "rmse", "qlike", "pinball", "intercept", "slope", "r_squared")
_DAYS_AROUND_EPISODE = pd.Timedelta(days=21)

Piece = tuple[str, pd.DataFrame]


@dataclass(frozen=True)
class _Names:
    """The forecasters that a horizon has, in the selections that the tables use."""

    table: pd.DataFrame

    def of(self, *forms: str, with_vix: bool = True) -> list[str]:
        chosen = self.table["form"].isin(forms) & (with_vix | ~self.table["with_vix"])
        return self.table["forecaster"][chosen].tolist()

    def pairs(self, *forms: str) -> list[tuple[str, str]]:
        """Each ensemble with each baseline of these forms that knows no more than it does."""
        models = self.table[self.table["form"] == "ensemble"]
        return [
            (model, baseline)
            for model, with_vix in zip(models["forecaster"], models["with_vix"], strict=True)
            for baseline in self.of(*forms, with_vix=with_vix)
        ]

    @property
    def main(self) -> list[str]:
        return self.of("ensemble", "frozen")

    @property
    def models_and_har(self) -> list[str]:
        return [*self.of("ensemble"), *(name for name in self.of("frozen") if name.startswith("har"))]


def holdout_tables(
    forecasters: pd.DataFrame, groups: Mapping[str, Sequence[AssetRecords]], headline: int, floor: float
) -> dict[str, pd.DataFrame]:
    """Every table of the evidence. The first group's first asset gives the primary tests and the series.

    Args:
        forecasters: `Cast.table()`.
        headline: The horizon at which classes, years and assets get their own comparisons.
    """
    pieces = defaultdict(list)
    filled = {group: assets for group, assets in groups.items() if assets}
    for position, (group, assets) in enumerate(filled.items()):
        for horizon, first in assets[0].records.items():
            scored = score_records([asset.records[horizon] for asset in assets], floor)
            names = _Names(forecasters[forecasters["forecaster"].isin(first.forecasts)])
            fine = horizon == headline
            tables = [
                ("anchors", _anchors(assets, scored, floor)),
                *_overall(scored, names, primary=fine and position == 0),
                *_by_part(scored, names, assets, fine),
                *_coverage(scored, names, assets),
            ]
            if fine:
                tables += [("assets", _assets(assets, horizon)), *_calibration(scored, names)]
            if fine and position == 0:
                tables += _series(assets[0].ticker, first, names)
            for name, table in tables:
                pieces[name].append(_keyed(table, group=group, horizon=horizon))
    return {"forecasters": forecasters, **{name: _joined(tables) for name, tables in pieces.items()}}


def _keyed(table: pd.DataFrame, **keys: object) -> pd.DataFrame:
    return table.assign(**keys)[[*keys, *table.columns]]


def _joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)


def _anchors(assets: Sequence[AssetRecords], scored: Scored, floor: float) -> pd.DataFrame:
    horizon, dates = scored.horizon, scored.outcomes["date"]
    row = {
        "assets": scored.outcomes["asset"].nunique(),
        "anchors": len(scored),
        "first": dates.min() if len(scored) else None,
        "last": dates.max() if len(scored) else None,
        "mean_outcome": scored.outcomes["volatility"].mean(),
        "floored": int((scored.outcomes["volatility"] < floor).sum()) if horizon > 1 else 0,
        **{reason: sum(asset.records[horizon].excluded[reason] for asset in assets) for reason in EXCLUSIONS},
    }
    return pd.DataFrame([row])


def _assets(assets: Sequence[AssetRecords], horizon: int) -> pd.DataFrame:
    rows = [
        {
            "ticker": asset.ticker,
            "class": asset.kind,
            "anchors": len(asset.records[horizon]),
            **asset.records[horizon].excluded,
            "frozen_fit": asset.frozen_fit,
            "failed_fits": asset.failed_fits,
        }
        for asset in assets
    ]
    return pd.DataFrame(rows)


def _overall(scored: Scored, names: _Names, primary: bool) -> Iterator[Piece]:
    whole = {"split": "all", "part": "all"}
    yield "losses", _keyed(loss_table(scored), **whole)
    yield "shortfall", shortfall_table(scored, names.models_and_har)
    pairs = names.pairs("frozen", "refit", "panel", *(["unscaled"] if primary else []))
    compared = compare(
        scored, pairs, SEED, levels=PRIMARY_LEVELS if primary else None, replications=REPLICATIONS
    )
    declared = [
        primary and key in PRIMARY_LEVELS for key in zip(compared["baseline"], compared["loss"], strict=True)
    ]
    yield "comparisons", _keyed(compared.assign(exploratory=np.logical_not(declared)), **whole)
    yield from _confidence_sets(scored, names, ("ensemble", "frozen", "refit", "panel"), whole)


def _confidence_sets(
    scored: Scored, names: _Names, forms: Sequence[str], keys: Mapping[str, str]
) -> Iterator[Piece]:
    """One set among the forecasters that do without VIX, and one among all, for the models that read it."""
    for with_vix in sorted(set(names.table["with_vix"][names.table["form"] == "ensemble"])):
        sets = confidence_sets(scored, names.of(*forms, with_vix=with_vix), SEED)
        yield "confidence_sets", _keyed(sets, **keys, with_vix=with_vix)


def _by_part(scored: Scored, names: _Names, assets: Sequence[AssetRecords], fine: bool) -> Iterator[Piece]:
    labels = {"class": [asset.kind for asset in assets], "asset": [asset.ticker for asset in assets]}
    splits = ["year", "episode", "third"]
    if len(assets) > 1:
        splits += ["class", "asset"] if fine else ["class"]
    for split in splits:
        tested = fine and split in ("class", "year")
        shown = names.main if fine and split != "asset" else names.models_and_har
        for part, rows in parts(scored, split, labels.get(split, ())):
            keys, subset = {"split": split, "part": part}, scored.where(rows, shown)
            yield "losses", _keyed(loss_table(subset), **keys)
            if tested:
                compared = compare(subset, names.pairs("frozen"), SEED, ("mae", "qlike"))
                yield "comparisons", _keyed(compared.assign(exploratory=True), **keys)
                yield from _confidence_sets(subset, names, ("ensemble", "frozen"), keys)
    if fine and scored.horizon > 1:
        keys, subset = {"split": "disjoint", "part": "all"}, scored.disjoint()
        yield "losses", _keyed(loss_table(subset), **keys)
        compared = compare(subset, names.pairs("frozen"), SEED, ("mae", "qlike"))
        yield "comparisons", _keyed(compared.assign(exploratory=True), **keys)


def _coverage(scored: Scored, names: _Names, assets: Sequence[AssetRecords]) -> Iterator[Piece]:
    tests = coverage_tests(scored, names.main)
    shown = tests[tests["forecaster"].isin(names.main if len(assets) == 1 else names.of("ensemble"))]
    tickers = [assets[position].ticker for position in shown["asset"]]
    yield (
        "coverage_tests",
        _keyed(shown.drop(columns=["asset", "rate", "expected", "shortfall"]), ticker=tickers),
    )
    yield "rejections", _keyed(_rejections(tests), split="all", part="all")
    # A year or a class has enough disjoint anchors for a test at one day only.
    for split in ("year", "class") if scored.horizon == 1 and len(assets) > 1 else ():
        for part, rows in parts(scored, split, [asset.kind for asset in assets]):
            tests = coverage_tests(scored.where(rows, names.of("ensemble")))
            yield "rejections", _keyed(_rejections(tests), split=split, part=part)


def _rejections(tests: pd.DataFrame) -> pd.DataFrame:
    """For how many assets each test rejects at 5%."""
    flagged = tests.assign(
        assets=1, kupiec=tests["kupiec_p"] < TEST_SIZE, christoffersen=tests["christoffersen_p"] < TEST_SIZE
    )
    counted = ["assets", "anchors", "breaches", "kupiec", "christoffersen"]
    return flagged.groupby(["forecaster", "event", "expected"], sort=False)[counted].sum().reset_index()


def _calibration(scored: Scored, names: _Names) -> Iterator[Piece]:
    regressions = regression_table(scored, names.of("ensemble", "seed", "frozen", "unscaled"))
    yield "regressions", regressions
    yield "quantiles", quantile_table(scored, names.main)
    measures = loss_table(scored).merge(regressions[regressions["scale"] == "volatility"]).merge(names.table)
    rows = [
        (family, measure, seeds[measure].mean(), seeds[measure].std(ddof=1), len(seeds))
        for family, seeds in measures[measures["form"] == "seed"].groupby("family", sort=False)
        for measure in _SEED_MEASURES
        if seeds[measure].notna().all()
    ]
    yield "seeds", pd.DataFrame(rows, columns=["model", "measure", "mean", "sd", "seeds"])


def _series(ticker: str, record: Record, names: _Names) -> Iterator[Piece]:
    """Forecasts for figures: on disjoint anchors throughout, and on every anchor around each crisis."""
    columns = {"outcome": record.outcomes["volatility"]} | {
        f"{name}.{statistic}": record.forecasts[name][statistic]
        for name in [*names.of("ensemble"), "har"]
        for statistic in ("median", "q05", "q95")
        if statistic in record.forecasts[name]
    }
    series = _keyed(pd.DataFrame(columns).round(4).reset_index(), ticker=ticker)
    yield "series", series[record.outcomes["disjoint"].to_numpy()]
    for episode, dates in EPISODES.items():
        first, last = pd.to_datetime(dates)
        around = series["date"].between(first - _DAYS_AROUND_EPISODE, last + _DAYS_AROUND_EPISODE)
        yield "episode_series", _keyed(series[around], episode=episode)
