"""Score a protocol's frozen models on the holdout, and enter that in the ledger."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from volcast.backtest import holdout
from volcast.backtest.cast import Cast
from volcast.backtest.rivals import holdout_rivals, read_panel
from volcast.backtest.splits import EPISODES
from volcast.backtest.stored import (
    FORMAT_VERSION,
    LEDGER_PATH,
    METRICS_PATH,
    Evidence,
    compact_json,
    read_ledger,
)
from volcast.baselines.panel import fit_panel
from volcast.data import Asset
from volcast.errors import VolcastError
from volcast.evaluation.losses import DEFAULT_FLOOR
from volcast.files import write_json, write_whole
from volcast.forecast import HEADLINE_HORIZON, load
from volcast.release import Release, open_release, update_release

Date = str | datetime.date


def fit_panel_coefficients(assets: Iterable[Asset], vix: pd.Series | None = None) -> dict[str, Any]:
    """The content of checkpoints/baselines/coefficients.json, from assets already cut at the cutoff."""
    return fit_panel(assets, vix).to_dict()


def score_holdout(
    root: str | Path,
    protocol_name: str,
    protocol_sha256: str,
    models: Sequence[str],
    groups: Mapping[str, Sequence[Asset]],
    kinds: Mapping[str, str],
    cutoff: Date,
    first: Date,
    last: Date,
    vix: pd.Series | None = None,
    floor: float = DEFAULT_FLOOR,
) -> Evidence:
    """Replace this protocol's part of holdout_metrics.json, and add a line to the ledger, in one update.

    Args:
        groups: Whole assets, not cut at the cutoff, by the name under which they are scored together.
            The first group carries the primary comparisons.
        kinds: Each ticker's asset class.
        cutoff: The last bar that a frozen baseline may learn from.
        first, last: The holdout's first and last anchor dates.
        floor: The annualised volatility to which QLIKE raises smaller outcomes, beyond one day.
    """
    release = open_release(root)
    cutoff_date, first_date, last_date = (pd.Timestamp(date) for date in (cutoff, first, last))
    entries = [release.manifest.model(name) for name in models]
    trained_to = max([cutoff_date, *(pd.Timestamp(entry.training_cutoff) for entry in entries)])
    if not trained_to < first_date <= last_date:
        raise VolcastError(
            f"The holdout, {first_date:%Y-%m-%d} to {last_date:%Y-%m-%d}, must run forwards and begin after "
            f"the training cutoff, {trained_to:%Y-%m-%d}. Change its dates in the protocol."
        )
    groups = {name: [asset for asset in assets if len(asset)] for name, assets in groups.items()}
    if not entries or not any(groups.values()):
        raise VolcastError("The holdout needs a model and an asset to score. Check the protocol's data.")

    cast = _cast(release, models, cutoff_date)
    records = {
        name: [
            cast.forecast(
                asset, kinds.get(asset.ticker or "", "other"), cutoff_date, (first_date, last_date), vix
            )
            for asset in assets
        ]
        for name, assets in groups.items()
    }
    evidence = Evidence(
        protocol_sha256=protocol_sha256,
        weights_sha256=_weights(release, models),
        cutoff=f"{cutoff_date:%Y-%m-%d}",
        first=f"{first_date:%Y-%m-%d}",
        last=f"{last_date:%Y-%m-%d}",
        floor=floor,
        horizon=HEADLINE_HORIZON,
        bootstrap={"seed": holdout.SEED, "replications": holdout.REPLICATIONS},
        episodes=EPISODES,
        tables=holdout.holdout_tables(cast.table(), records, HEADLINE_HORIZON, floor),
    )
    _store(release.root, protocol_name, evidence)
    return evidence


def _cast(release: Release, models: Sequence[str], cutoff: pd.Timestamp) -> Cast:
    entries = [release.manifest.model(name) for name in models]
    panel = read_panel(release)
    if panel and panel.training_cutoff > cutoff:
        panel = None  # Another protocol's, which has seen this one's holdout.
    checkpoints = [load(release, entry.name, seed) for entry in entries for seed in (None, *entry.seeds)]
    with_vix = any(checkpoint.features.needs_vix for checkpoint in checkpoints)
    return Cast(checkpoints, holdout_rivals(with_vix, panel), panel)


def _weights(release: Release, models: Iterable[str]) -> dict[str, dict[str, str]]:
    return {
        name: {point.label: point.weights_sha256 for point in release.manifest.model(name).checkpoints}
        for name in models
    }


def _store(root: Path, protocol: str, evidence: Evidence) -> None:
    with update_release(root) as staging:
        current = open_release(staging)
        if _weights(current, evidence.weights_sha256) != evidence.weights_sha256:
            raise VolcastError(f"Another run replaced the models in {root} during scoring. Train again.")
        parts = current.read_json(METRICS_PATH)["protocols"] if current.has(METRICS_PATH) else {}
        metrics = {"format_version": FORMAT_VERSION, "protocols": parts | {protocol: evidence.to_dict()}}
        scoring = {
            "scored_at": datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "protocol": protocol,
            "protocol_sha256": evidence.protocol_sha256,
            "first": evidence.first,
            "last": evidence.last,
            "weights_sha256": evidence.weights_sha256,
        }
        ledger = {"format_version": FORMAT_VERSION, "scorings": [*read_ledger(current), scoring]}
        write_whole(staging / METRICS_PATH, compact_json(metrics) + "\n")
        write_json(staging / LEDGER_PATH, ledger)
