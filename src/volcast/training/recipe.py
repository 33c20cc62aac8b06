"""From a protocol to fitted models: validate the candidates, choose, and fit the chosen on all rows."""

import warnings
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from volcast.errors import VolcastError
from volcast.evaluation.calibration import has_collapsed
from volcast.training.corpus import Corpus
from volcast.training.experiment import Experiment, start_experiment
from volcast.training.freezing import FittedModel
from volcast.training.preflight import check_assets, check_candidates, idle_asset_notes
from volcast.training.protocol import Candidate, ProtocolFile
from volcast.training.runner import run_fits
from volcast.training.selection import Trial, choose, run_trials

Tell = Callable[[str], None]


@dataclass(frozen=True)
class Outcome:
    """Every trial, and the models to freeze. The first of them is the protocol's default."""

    source: ProtocolFile
    trials: list[Trial]
    models: list[FittedModel]

    def selection_record(self) -> dict[str, Any]:
        """The content of evaluation/selection_PROTOCOL.json."""
        protocol = self.source.protocol
        return {
            "format_version": 1,
            "protocol": protocol.name,
            "protocol_sha256": self.source.sha256,
            "folds": [fold.model_dump(mode="json") for fold in protocol.folds],
            "seeds": protocol.fit.seeds,
            "rule": protocol.selection.model_dump(),
            "primary": self.models[0].experiment.corpus.primary,
            "trials": [asdict(trial) for trial in self.trials],
            "frozen": [
                {
                    "model": model.name,
                    "candidate": model.candidate.name,
                    "feature_set": model.experiment.feature_set,
                }
                for model in self.models
            ],
        }


def _fit_final(
    chosen: dict[str, tuple[Experiment, Candidate, int | None]], scheduler: str | None
) -> list[FittedModel]:
    unfitted = []
    for name, (experiment, candidate, epochs) in chosen.items():
        split = experiment.split(None, candidate.window)
        jobs = experiment.jobs(candidate, split, epochs)
        unfitted.append(FittedModel(name, experiment, candidate, split.scaler, jobs, fits=()))
    jobs = [job for model in unfitted for job in model.jobs]
    fits = iter(run_fits(jobs, "Fitting the final models", scheduler))
    models = [replace(model, fits=[next(fits) for _ in model.jobs]) for model in unfitted]
    for model in models:
        median = model.experiment.task.features.outputs.index("median_5")
        if any(has_collapsed(fit.predictions[0][:, median]) for fit in model.fits):
            raise VolcastError(
                f"Failed: the final fit of {model.name} collapsed to a constant, so nothing was frozen. "
                "Train for more epochs, on more bars, or with another learning rate."
            )
    return models


def _start(source: ProtocolFile, corpus: Corpus, tell: Tell) -> dict[str, Experiment]:
    """An experiment for each feature set that the protocol uses, once all of them are known to work."""
    check_assets(source, corpus)
    experiments = {name: start_experiment(source, corpus, name) for name in source.protocol.feature_sets}
    for experiment in experiments.values():
        check_candidates(experiment)
        for note in idle_asset_notes(experiment):
            tell(note)
    return experiments


def run_protocol(
    source: ProtocolFile, corpus: Corpus, scheduler: str | None = None, tell: Tell = warnings.warn
) -> Outcome:
    """`tell` is given the notes about the data, before any training."""
    protocol, experiments = source.protocol, _start(source, corpus, tell)
    candidates = {candidate.name: candidate for candidate in protocol.candidates}
    contest = []
    if protocol.folds:
        contest = run_trials(experiments[protocol.feature_set], protocol.candidates, scheduler)
    trials, chosen = list(contest), {}
    for entry in protocol.freeze:
        experiment = experiments[entry.feature_set or protocol.feature_set]
        candidate, epochs = protocol.candidates[0], None
        if contest:
            eligible = [trial for trial in contest if trial.name in (entry.among or candidates)]
            winner = choose(eligible, protocol.selection)
            candidate = candidates[winner.name]
            if experiment.feature_set != winner.feature_set:
                trials += run_trials(experiment, [candidate], scheduler)
                winner = choose(trials[-1:], protocol.selection)  # It too may have collapsed.
            epochs = winner.epochs
        chosen[entry.name or candidate.name] = (experiment, candidate, epochs)
    return Outcome(source, trials, _fit_final(chosen, scheduler))
