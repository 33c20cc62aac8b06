"""Try each candidate on the development folds, and choose by the protocol's rule."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.errors import VolcastError
from volcast.evaluation.calibration import has_collapsed
from volcast.models.ensemble import combine
from volcast.training.experiment import Experiment
from volcast.training.jobs import FitResult
from volcast.training.protocol import Candidate, Selection, wrong_key
from volcast.training.runner import run_fits
from volcast.training.validation import FEWEST_BASELINE_BARS, Scores, fold_outcomes, score


@dataclass(frozen=True)
class Trial:
    """One candidate on every fold.

    Attributes:
        score: What the rule compares; lower is better.
        collapsed: Whether any of its fits forecast a constant. It has then failed, whatever its score.
        best_epochs: By fold, then by seed.
        epochs: The budget for a final fit: the median of its best epochs on the last fold.
    """

    name: str
    feature_set: str
    architecture: str
    window: int
    parameters: int
    score: float
    collapsed: bool
    best_epochs: list[list[int]]
    epochs: int
    mae_by_seed: list[float]
    ensemble: Scores


def _har_ratio(scores: Scores, primary_weight: float) -> float:
    """The weighted geometric mean of the ensemble's MAE and QLIKE ratios to HAR."""
    parts = (
        (scores.primary_ratio, primary_weight if scores.ratio else 1),
        (scores.ratio, 1 - primary_weight),
    )
    logs, weights = zip(
        *((math.log(ratio.mae * ratio.qlike) / 2, weight) for ratio, weight in parts if ratio), strict=True
    )
    return math.exp(np.average(logs, weights=weights))


def _trial(
    experiment: Experiment, candidate: Candidate, outcomes: pd.DataFrame, folds: list[list[FitResult]]
) -> Trial:
    outputs, primary, rule = (
        experiment.task.features.outputs,
        experiment.corpus.primary,
        experiment.protocol.selection,
    )
    by_seed = [np.concatenate([fit.predictions[0] for fit in fits]) for fits in zip(*folds, strict=True)]
    mae_by_seed = [score(outcomes, forecasts, outputs, primary).mae for forecasts in by_seed]
    ensemble = score(outcomes, np.asarray(combine(by_seed, outputs)), outputs, primary)
    medians = (fit.predictions[0][:, outputs.index("median_5")] for fits in folds for fit in fits)
    best_epochs = [[fit.best_epoch for fit in fits] for fits in folds]
    return Trial(
        name=candidate.name,
        feature_set=experiment.feature_set,
        architecture=candidate.architecture,
        window=candidate.window,
        parameters=folds[0][0].parameters,
        score=statistics.fmean(mae_by_seed)
        if rule.metric == "mae"
        else _har_ratio(ensemble, rule.primary_weight),
        collapsed=any(has_collapsed(median) for median in medians),
        best_epochs=best_epochs,
        epochs=statistics.median_high(best_epochs[-1]),
        mae_by_seed=mae_by_seed,
        ensemble=ensemble,
    )


def run_trials(experiment: Experiment, candidates: Sequence[Candidate], scheduler: str | None) -> list[Trial]:
    protocol = experiment.protocol
    windows = {candidate.window for candidate in candidates}
    splits = {window: [experiment.split(fold, window) for fold in protocol.folds] for window in windows}
    outcomes = {
        window: pd.concat(
            [
                fold_outcomes(experiment, fold, split.validated)
                for fold, split in zip(protocol.folds, splits[window], strict=True)
            ],
            ignore_index=True,
        )
        for window in windows
    }
    if protocol.selection.metric == "har_ratio" and any(
        rows["har_mae"].isna().all() for rows in outcomes.values()
    ):
        reason = f'needs a validation asset with {FEWEST_BASELINE_BARS} bars before a fold; use "mae"'
        raise wrong_key(experiment.source.path, "selection.metric", reason)

    jobs = [
        job for each in candidates for split in splits[each.window] for job in experiment.jobs(each, split)
    ]
    fits = iter(run_fits(jobs, f"Validating on {experiment.feature_set} features", scheduler))
    return [
        _trial(
            experiment,
            each,
            outcomes[each.window],
            [[next(fits) for _ in protocol.fit.seeds] for _ in protocol.folds],
        )
        for each in candidates
    ]


def choose(trials: Sequence[Trial], rule: Selection) -> Trial:
    """The lowest score; among those tied with it, the fewest parameters, and then the shortest window."""
    working = [trial for trial in trials if not trial.collapsed]
    if not working:
        raise VolcastError(
            f"Failed: {', '.join(trial.name for trial in trials)} collapsed to a constant, so nothing "
            "was frozen. Train for more epochs, on more bars, or with another learning rate."
        )
    best = min(trial.score for trial in working)
    tied = [trial for trial in working if trial.score <= best * (1 + rule.tie)]
    return min(tied, key=lambda trial: (trial.parameters, trial.window, trial.score))
