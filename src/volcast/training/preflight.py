"""Checks that need the architectures, the data or the target release. They all run before any training."""

import os
from pathlib import Path

from volcast.errors import VolcastError
from volcast.models.architectures import RELEASABLE
from volcast.release import read_manifest
from volcast.training.corpus import Corpus
from volcast.training.experiment import Experiment
from volcast.training.fit import build
from volcast.training.protocol import ProtocolFile, wrong_key
from volcast.training.splits import fit_scaler, gather_inputs


def check_holdout(source: ProtocolFile, corpus: Corpus) -> None:
    holdout = source.protocol.holdout
    assets = (asset for group in corpus.holdout_groups().values() for asset in group)
    if holdout and not any(len(asset.bars.loc[str(holdout.first) : str(holdout.last)]) for asset in assets):
        raise wrong_key(source.path, "holdout", "holds no bar of any asset that it would score")


def check_target(source: ProtocolFile, out: Path) -> None:
    """`out` can take a release, and the protocol replaces only its own models there."""
    nearest = next(folder for folder in (out, *out.absolute().parents) if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise VolcastError(
            f"Cannot write a release to {out}. Choose a folder that you can write to with --out."
        )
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
        one = [
            (examples, anchors[:1])
            for examples, anchors in experiment.training_anchors(None, candidate.window)
            if len(anchors)
        ][:1]
        inputs = gather_inputs(task, candidate.window, one, fit_scaler(task, candidate.window, one))
        if len(inputs) != RELEASABLE[candidate.architecture]:
            raise wrong_key(
                path, f"candidates[{index}].architecture", f"cannot read the {task.features.name} features"
            )
        try:
            build(experiment.network(candidate), tuple(array.shape[1:] for array in inputs), seed=0)
        except (TypeError, ValueError, KeyError) as error:
            reason = str(error).strip().partition("\n")[0]
            raise wrong_key(path, f"candidates[{index}].options", f"is wrong: {reason}") from error
