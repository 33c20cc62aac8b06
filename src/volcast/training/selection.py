"""Try each candidate on the development folds, and choose by the protocol's rule."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from volcast.baselines.schedule import OWN_FIT_BARS
from volcast.errors import VolcastError
from volcast.evaluation.calibration import has_collapsed
from volcast.models.ensemble import combine
from volcast.training.experiment import Experiment, Split
from volcast.training.jobs import FitResult
from volcast.training.protocol import Candidate, Selection, wrong_key
from volcast.training.runner import run_fits
from volcast.training.validation import Scores, fold_outcomes, score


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
    others, primary = scores.ratio, scores.primary_ratio
    ratios = [ratio for ratio in (primary, others) if ratio]
    weights = [primary_weight, 1 - primary_weight] if primary and others else None
    return math.exp(np.average([math.log(ratio.mae * ratio.qlike) / 2 for ratio in ratios], weights=weights))


def _trial(
    experiment: Experiment, candidate: Candidate, outcomes: pd.DataFrame, folds: list[list[FitResult]]
) -> Trial:
    outputs, primary = experiment.task.features.outputs, experiment.corpus.primary
    rule = experiment.protocol.selection
    by_seed = [np.concatenate([fit.predictions[0] for fit in fits]) for fits in zip(*folds, strict=True)]
    mae_by_seed = [score(outcomes, forecasts, outputs, primary).mae for forecasts in by_seed]
    ensemble = score(outcomes, np.asarray(combine(by_seed, outputs)), outputs, primary)
    compared = statistics.fmean(mae_by_seed)
    if rule.metric == "har_ratio":
        compared = _har_ratio(ensemble, rule.primary_weight)
    medians = (fit.predictions[0][:, outputs.index("median_5")] for fits in folds for fit in fits)
    best_epochs = [[fit.best_epoch for fit in fits] for fits in folds]
    return Trial(
        name=candidate.name,
        feature_set=experiment.feature_set,
        architecture=candidate.architecture,
        window=candidate.window,
        parameters=folds[0][0].parameters,
        score=compared,
        collapsed=any(has_collapsed(median) for median in medians),
        best_epochs=best_epochs,
        epochs=statistics.median_high(best_epochs[-1]),
        mae_by_seed=mae_by_seed,
        ensemble=ensemble,
    )


def _outcomes(experiment: Experiment, splits: Sequence[Split]) -> pd.DataFrame:
    """Every fold's validation anchors, with what happened and HAR's losses."""
    protocol = experiment.protocol
    pairs = zip(protocol.folds, splits, strict=True)
    by_fold = [fold_outcomes(experiment, fold, split.validated) for fold, split in pairs]
    outcomes = pd.concat(by_fold, ignore_index=True)
    if protocol.selection.metric == "har_ratio" and outcomes["har_mae"].isna().all():
        reason = f'needs a validation asset with {OWN_FIT_BARS} bars (and any VIX) before a fold; use "mae"'
        raise wrong_key(experiment.source.path, "selection.metric", reason)
    return outcomes


def run_trials(experiment: Experiment, candidates: Sequence[Candidate], scheduler: str | None) -> list[Trial]:
    protocol = experiment.protocol
    windows = {candidate.window for candidate in candidates}
    splits = {window: [experiment.split(fold, window) for fold in protocol.folds] for window in windows}
    outcomes = {window: _outcomes(experiment, splits[window]) for window in windows}
    jobs = [
        job for each in candidates for split in splits[each.window] for job in experiment.jobs(each, split)
    ]
    fits = iter(run_fits(jobs, f"Validating on {experiment.feature_set} features", scheduler))
    trials = []
    for candidate in candidates:
        by_fold = [[next(fits) for _ in protocol.fit.seeds] for _ in protocol.folds]
        trials.append(_trial(experiment, candidate, outcomes[candidate.window], by_fold))
    return trials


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
