"""The whole training job: select, fit, freeze, check, score the holdout, and write the card."""

import warnings
from pathlib import Path

from volcast.backtest.stored import METRICS_PATH, compact_json
from volcast.baselines.panel import COEFFICIENTS_PATH
from volcast.files import write_json, write_whole
from volcast.forecast.reference import check_checkpoints
from volcast.pipeline.card import rebuild_card
from volcast.pipeline.score import fit_panel_coefficients, score_holdout
from volcast.release import CARD, open_release, update_release
from volcast.release.documents import parse_document
from volcast.release.layout import files_under
from volcast.release.updating import write_checksums
from volcast.training.corpus import Corpus, read_corpus
from volcast.training.freezing import freeze
from volcast.training.preflight import check_holdout, check_target
from volcast.training.protocol import read_protocol
from volcast.training.recipe import Outcome, Tell, run_protocol


def _drop_outdated_evidence(staging: Path, protocol: str) -> None:
    """Scores and a card of the replaced weights must not stand beside the new ones. The ledger stays."""
    (staging / CARD).unlink(missing_ok=True)
    path = staging / METRICS_PATH
    if path.exists():
        metrics = parse_document(METRICS_PATH, path.read_bytes())
        metrics["protocols"].pop(protocol, None)
        if metrics["protocols"]:
            write_whole(path, compact_json(metrics) + "\n")
        else:
            path.unlink()


def _freeze(out: Path, outcome: Outcome) -> None:
    protocol, seen = outcome.source.protocol, outcome.models[0].experiment.corpus
    with update_release(out) as staging:
        check_target(outcome.source, staging)
        manifest = freeze(staging, protocol, outcome.models)
        write_json(staging / f"evaluation/selection_{protocol.name}.json", outcome.selection_record())
        _drop_outdated_evidence(staging, protocol.name)
        if manifest.model().protocol == protocol.name:
            write_json(staging / COEFFICIENTS_PATH, fit_panel_coefficients(seen.assets.values(), seen.vix))
        write_checksums(staging, files_under(staging))
        staged = open_release(staging)
        for model in outcome.models:
            check_checkpoints(staged, manifest.model(model.name))


def _score(out: Path, outcome: Outcome, corpus: Corpus) -> None:
    protocol = outcome.source.protocol
    if protocol.holdout is None:
        return
    score_holdout(
        out,
        protocol.name,
        outcome.source.sha256,
        [model.name for model in outcome.models],
        corpus.holdout_groups(),
        corpus.kinds,
        protocol.data.cutoff,
        protocol.holdout.first,
        min(protocol.holdout.last, corpus.last_day),
        corpus.vix,
        protocol.holdout.floor,
    )


def train_release(
    protocol_path: Path, out: Path, scheduler: str | None = None, tell: Tell = warnings.warn
) -> Outcome:
    """Run a protocol, and add or replace its models in the release at `out`.

    `tell` is given the notes about the data, before any training.
    """
    source = read_protocol(protocol_path)
    check_target(source, out)
    corpus = read_corpus(source.protocol.data, protocol_path)
    for note in corpus.notes:
        tell(note)
    check_holdout(source, corpus)
    outcome = run_protocol(source, corpus, scheduler, tell)
    _freeze(out, outcome)
    _score(out, outcome, corpus)
    rebuild_card(out)
    return outcome
