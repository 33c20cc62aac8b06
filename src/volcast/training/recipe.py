"""From a protocol to fitted models: validate the candidates, choose, and fit the chosen on all rows."""

from dataclasses import asdict, dataclass
from typing import Any

from volcast.errors import VolcastError
from volcast.evaluation.calibration import has_collapsed
from volcast.training.corpus import Corpus
from volcast.training.experiment import Experiment, start_experiment
from volcast.training.freezing import FittedModel
from volcast.training.preflight import check_candidates
from volcast.training.protocol import Candidate, ProtocolFile
from volcast.training.runner import run_fits
from volcast.training.selection import Trial, choose, run_trials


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
    planned = []
    for name, (experiment, candidate, epochs) in chosen.items():
        split = experiment.split(None, candidate.window)
        planned.append((name, experiment, candidate, split.scaler, experiment.jobs(candidate, split, epochs)))
    fits = iter(
        run_fits([job for *_, jobs in planned for job in jobs], "Fitting the final models", scheduler)
    )
    models = [FittedModel(*plan, [next(fits) for _ in plan[-1]]) for plan in planned]
    for model in models:
        median = model.experiment.task.features.outputs.index("median_5")
        if any(has_collapsed(fit.predictions[0][:, median]) for fit in model.fits):
            raise VolcastError(
                f"Failed: the final fit of {model.name} collapsed to a constant, so nothing was frozen. "
                "Train for more epochs, on more bars, or with another learning rate."
            )
    return models


def run_protocol(source: ProtocolFile, corpus: Corpus, scheduler: str | None = None) -> Outcome:
    protocol = source.protocol
    sets = dict.fromkeys(
        [protocol.feature_set, *(entry.feature_set for entry in protocol.freeze if entry.feature_set)]
    )
    experiments = {name: start_experiment(source, corpus, name) for name in sets}
    for experiment in experiments.values():
        check_candidates(experiment)

    candidates = {candidate.name: candidate for candidate in protocol.candidates}
    contest = (
        run_trials(experiments[protocol.feature_set], protocol.candidates, scheduler)
        if protocol.folds
        else []
    )
    trials, chosen = list(contest), {}
    for entry in protocol.freeze:
        experiment = experiments[entry.feature_set or protocol.feature_set]
        candidate, epochs = protocol.candidates[0], None
        if contest:
            winner = choose(
                [trial for trial in contest if trial.name in (entry.among or candidates)], protocol.selection
            )
            candidate = candidates[winner.name]
            if experiment.feature_set != winner.feature_set:
                trials += run_trials(experiment, [candidate], scheduler)
                winner = choose(trials[-1:], protocol.selection)
            epochs = winner.epochs
        chosen[entry.name or candidate.name] = (experiment, candidate, epochs)
    return Outcome(source, trials, _fit_final(chosen, scheduler))
