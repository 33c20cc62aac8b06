"""Checks that need the architectures, the data or the target release. They all run before any training."""

import os
from pathlib import Path

import numpy as np

from volcast.data import Asset
from volcast.data.wording import listed
from volcast.errors import VolcastError
from volcast.features.targets import realised_volatility
from volcast.models.architectures import RELEASABLE
from volcast.release import read_manifest
from volcast.training.corpus import Corpus
from volcast.training.experiment import Experiment
from volcast.training.fit import build
from volcast.training.protocol import ProtocolFile, wrong_key
from volcast.training.splits import fit_scaler, gather_inputs, prepare
from volcast.training.tasks import TASKS
from volcast.training.validation import HORIZON


def check_holdout(source: ProtocolFile, corpus: Corpus) -> None:
    """Some anchor of the holdout can be forecast, and has an outcome. No forecast is made here."""
    protocol = source.protocol
    if (holdout := protocol.holdout) is None:
        return
    window = max(candidate.window for candidate in protocol.candidates)

    def can_score(asset: Asset, feature_set: str) -> bool:
        anchors = prepare(TASKS[feature_set], window, asset, corpus.vix).within(holdout)
        return bool(np.isfinite(realised_volatility(asset, HORIZON)[anchors]).any())

    assets = [asset for group in corpus.holdout_groups().values() for asset in group]
    for feature_set in protocol.feature_sets:
        if not any(can_score(asset, feature_set) for asset in assets):
            reason = f"holds no bar that {feature_set} features can be made for, with {HORIZON} after it"
            raise wrong_key(source.path, "holdout", reason)


def check_assets(source: ProtocolFile, corpus: Corpus) -> None:
    """Some asset trains, and every weight applies to one: otherwise it would change nothing, in silence."""
    if not corpus.having(("train",)):
        raise wrong_key(source.path, "data.assets", "gives no asset the role train")
    weights = source.protocol.weights
    if unknown := sorted(set(weights.by_class) - set(corpus.kinds.values())):
        raise wrong_key(source.path, f"weights.by_class.{unknown[0]}", "is no asset's `kind` in data.assets")
    if weights.twin_power and not corpus.groups:
        raise wrong_key(source.path, "weights.twin_power", "needs a `group` column in data.assets")


def idle_asset_notes(experiment: Experiment) -> list[str]:
    """Name the assets that were meant to train, and give no row."""
    window = min(candidate.window for candidate in experiment.protocol.candidates)
    anchored = experiment.training_anchors(None, window)
    used = {examples.asset.ticker for examples, anchors in anchored if len(anchors)}
    idle = [ticker for ticker in experiment.corpus.assets if ticker not in used]
    note = f"No row to train on comes from {listed(idle, most=10)}: {experiment.needs(window)}."
    return [note] if idle else []


def check_folder(out: Path) -> None:
    """`out` can be written."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if str(out).startswith("hf:") or not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise VolcastError(
            f"Cannot write a release to {out}. Choose a folder that you can write to with --out."
        )


def check_target(source: ProtocolFile, out: Path) -> None:
    """`out` can take a release, and the protocol replaces only its own models there."""
    check_folder(out)
    manifest, protocol = read_manifest(out), source.protocol
    candidates = [candidate.name for candidate in protocol.candidates]
    names = {
        name
        for entry in protocol.freeze
        for name in ([entry.name] if entry.name else entry.among or candidates)
    }
    for name, entry in (manifest.models if manifest else {}).items():
        if name in names and entry.protocol != protocol.name:
            reason = f"would replace the model {name!r} of the protocol {entry.protocol!r} in {out}"
            raise wrong_key(source.path, "freeze", f"{reason}; choose another --out, or another name")


def check_candidates(experiment: Experiment) -> None:
    """Build each candidate, for rows that the data really gives."""
    task, path = experiment.task, experiment.source.path
    for index, candidate in enumerate(experiment.protocol.candidates):
        if candidate.architecture not in RELEASABLE:
            names = ", ".join(RELEASABLE)
            raise wrong_key(path, f"candidates[{index}].architecture", f"must be one of: {names}")
        for fold in experiment.protocol.folds:
            experiment.training_anchors(fold, candidate.window)
            experiment.validation_anchors(fold, candidate.window)
        anchored = experiment.training_anchors(None, candidate.window)
        one_row = [next((examples, anchors[:1]) for examples, anchors in anchored if len(anchors))]
        inputs = gather_inputs(task, candidate.window, one_row, fit_scaler(task, candidate.window, one_row))
        if len(inputs) != RELEASABLE[candidate.architecture]:
            raise wrong_key(
                path, f"candidates[{index}].architecture", f"cannot read the {task.features.name} features"
            )
        try:
            build(experiment.network(candidate), tuple(array.shape[1:] for array in inputs), seed=0)
        except (TypeError, ValueError) as error:
            reason = str(error).strip().partition("\n")[0].rpartition("() ")[2]
            raise wrong_key(
                path, f"candidates[{index}].options", f"does not suit {candidate.architecture}: {reason}"
            ) from error
