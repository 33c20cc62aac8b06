"""A walk-forward run, from the options to the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from volcast.errors import VolcastError, require_extra
from volcast.evaluation.permutation import circular_shift_test
from volcast.features.regimes import REGIME_LABELS, regime_probabilities
from volcast.studies.walkforward.fitting import Assignment, FoldFit, fit_folds, has_failed
from volcast.studies.walkforward.learners import LEARNERS
from volcast.studies.walkforward.options import LIMITS, Options, Source, check_choice
from volcast.studies.walkforward.result import (
    MIXTURE,
    NETWORK,
    TRUTH,
    Contender,
    FoldResult,
    RegimeLosses,
    WalkforwardResult,
)
from volcast.studies.walkforward.schedule import FEWEST_TEST_ANCHORS, Fold, plan_folds
from volcast.studies.walkforward.task import Problem, Rivals, Task
from volcast.studies.walkforward.tasks import TASKS
from volcast.studies.walkforward.verdicts import compare_all

DESCRIBED_REGIMES = 2
# Every bar counts a little for every specialist, so that one can be validated on a tail without its regime.
_LEAST_EMPHASIS = 0.02
_FEWEST_SEPARATE_OUTCOMES = 50


@dataclass(frozen=True)
class _Refit:
    """All that was fitted for one fold. `regimes` holds the test anchors' probabilities."""

    fold: Fold
    rivals: Rivals
    regimes: np.ndarray
    network: FoldFit
    specialists: Sequence[FoldFit]
    other_networks: Mapping[str, FoldFit]


def walk_forward(source: Source, options: Options, scheduler: str | None = None) -> WalkforwardResult:
    """Run `options.task` on the data that `source` names, here or on the Dask cluster at `scheduler`."""
    check_choice("task", options.task, TASKS)
    task = TASKS[options.task]
    options = with_defaults(task, options)
    return run_task(task, task.load(source, options), options, scheduler)


def with_defaults(task: Task, options: Options) -> Options:
    check_choice("model", options.model, LEARNERS)
    loss = options.loss or task.settings.loss
    check_choice("loss", loss, (task.settings.loss, *task.other_losses))
    horizon, epochs = options.horizon or task.horizon, options.epochs or task.settings.epochs
    return replace(options, horizon=horizon, epochs=epochs, loss=loss)


def run_task(task: Task, data: Any, options: Options, scheduler: str | None = None) -> WalkforwardResult:
    """Run a task on data that is already loaded."""
    require_extra("train", "A walk-forward run")
    options = with_defaults(task, options)
    problem = task.prepare(data, options)
    bars = len(problem.times)
    window = options.window or max(int(task.training_share * bars), LIMITS["window"][0])
    step = options.step or task.step or max(bars - window, 1)
    options = replace(options, window=window, step=step)
    try:
        folds = plan_folds(problem.usable, problem.horizon, window, step, options.mode == "rolling")
    except VolcastError as error:
        # The notes name the faults in the bars, which may be why so few can be used.
        raise VolcastError("\n".join([str(error), *problem.notes])) from error
    return _diagnose(task, problem, options, _refit(task, problem, options, folds, scheduler))


def _refit(
    task: Task, problem: Problem, options: Options, folds: Sequence[Fold], scheduler: str | None
) -> list[_Refit]:
    """Fit the baselines and the regimes first, so that data unfit for them is refused before any training."""
    rivals, regimes, assignments = [], [], []
    for fold in folds:
        fitted = problem.baselines(fold)
        rivals.append(
            replace(fitted, forecasts={key: row[fold.test] for key, row in fitted.forecasts.items()})
        )
        probabilities = regime_probabilities(
            problem.returns[: fold.test[-1] + 1], fold.stop, options.regimes or DESCRIBED_REGIMES, fold.start
        )
        regimes.append(probabilities[fold.test])
        assignments.append(Assignment(fold))
        if options.regimes:
            assignments += [Assignment(fold, column + _LEAST_EMPHASIS) for column in probabilities.T]
    fits = fit_folds(task, problem, options, assignments, scheduler)
    each = len(fits) // len(folds)
    others = {
        model: fit_folds(
            task, problem, replace(options, model=model, network={}), assignments[::each], scheduler
        )
        for model in task.rival_models
        if model != options.model
    }
    refits = []
    for index, fold in enumerate(folds):
        network, *specialists = fits[index * each : (index + 1) * each]
        other_networks = {model: others[model][index] for model in others}
        refits.append(_Refit(fold, rivals[index], regimes[index], network, specialists, other_networks))
    return refits


def _forecasts(task: Task, problem: Problem, refit: _Refit) -> dict[str, np.ndarray]:
    """Every contender's forecasts for one fold's test anchors."""
    forecasts = {NETWORK: refit.network.forecast}
    if refit.specialists:
        forecasts[MIXTURE] = task.mix(
            np.column_stack([fit.forecast for fit in refit.specialists]), refit.regimes
        )
    forecasts |= {model: fit.forecast for model, fit in refit.other_networks.items()}
    forecasts |= refit.rivals.forecasts
    if problem.truth is not None:
        forecasts[TRUTH] = problem.truth.forecast[refit.fold.test]
    return forecasts


def _contender(
    problem: Problem, options: Options, name: str, anchors: np.ndarray, forecast: np.ndarray
) -> Contender:
    losses, scores = problem.loss(problem.outcome[anchors], forecast), problem.score(anchors, forecast)
    if name == TRUTH and problem.truth is not None:
        return Contender(problem.truth.label, "truth", forecast, losses, scores)
    if name in problem.labels:
        return Contender(problem.labels[name], "baseline", forecast, losses, scores)
    label = LEARNERS[name if name in LEARNERS else options.model].label
    if name == MIXTURE:
        label += f" by {options.regimes} regimes"
    return Contender(label, "network", forecast, losses, scores)


def _mean_losses(contenders: Mapping[str, Contender], rows: np.ndarray) -> dict[str, float]:
    return {
        name: float(each.losses[rows].mean()) if rows.any() else np.nan for name, each in contenders.items()
    }


def _failed(task: Task, contenders: Mapping[str, Contender], refits: Sequence[_Refit]) -> set[str]:
    fits = {
        NETWORK: [refit.network for refit in refits],
        MIXTURE: [fit for refit in refits for fit in refit.specialists],
        **{model: [refit.other_networks[model] for refit in refits] for model in refits[0].other_networks},
    }
    return {
        name
        for name in fits.keys() & contenders.keys()
        if has_failed(task, fits[name], contenders[name].forecast)
    }


def _fold_result(
    problem: Problem, refit: _Refit, contenders: Mapping[str, Contender], anchors: np.ndarray
) -> FoldResult:
    fold, result = refit.fold, refit.network.result
    train, validation, test = (
        (problem.times[part[0]], problem.times[part[-1]]) for part in (fold.train, fold.validation, fold.test)
    )
    inside = (anchors >= fold.test[0]) & (anchors <= fold.test[-1])
    return FoldResult(
        train=train,
        validation=validation,
        test=test,
        test_dates=int(inside.sum()),
        best_epoch=result.best_epoch,
        train_loss=result.train_loss,
        validation_loss=result.validation_loss,
        losses=_mean_losses(contenders, inside),
        estimates=refit.rivals.estimates,
        collapsed=refit.network.collapsed,
    )


def _notes(problem: Problem, options: Options, refits: Sequence[_Refit], scored: int) -> tuple[str, ...]:
    notes = [*problem.notes, *(note for refit in refits for note in refit.rivals.notes)]
    if left_out := len(problem.times[options.window : -problem.horizon]) - scored:
        notes.append(
            f"{left_out:,} test dates are left out for every forecaster: an input or the outcome is missing."
        )
    if (separate := scored // problem.horizon) < _FEWEST_SEPARATE_OUTCOMES:
        notes.append(
            f"The test dates hold only {separate} outcomes that do not overlap. On so few, intervals "
            "are too narrow: do not rely on the verdict."
        )
    return tuple(dict.fromkeys(notes))


def _diagnose(task: Task, problem: Problem, options: Options, refits: Sequence[_Refit]) -> WalkforwardResult:
    by_fold = [_forecasts(task, problem, refit) for refit in refits]
    forecasts = {name: np.concatenate([fold[name] for fold in by_fold]) for name in by_fold[0]}
    scored = np.all([np.isfinite(forecasts[name]) for name in problem.labels], axis=0)
    if scored.sum() < FEWEST_TEST_ANCHORS:
        raise VolcastError(
            f"The baselines can forecast only {scored.sum()} test dates. Check that every input covers them."
        )
    anchors = np.concatenate([refit.fold.test for refit in refits])[scored]
    contenders = {
        name: _contender(problem, options, name, anchors, values[scored])
        for name, values in forecasts.items()
    }
    verdict, *comparisons = compare_all(contenders, _failed(task, contenders, refits), problem, options.seed)

    probabilities = np.concatenate([refit.regimes for refit in refits])[scored]
    likeliest = probabilities.argmax(axis=1)
    regimes = tuple(
        RegimeLosses(label, int(np.sum(likeliest == regime)), _mean_losses(contenders, likeliest == regime))
        for regime, label in enumerate(REGIME_LABELS[probabilities.shape[1]])
    )
    learner, outcome = LEARNERS[options.model], problem.outcome[anchors]
    jobs, results = [refit.network.job for refit in refits], [refit.network.result for refit in refits]
    reach = options.lookback + problem.horizon
    return WalkforwardResult(
        series=problem.name,
        options=options,
        channels=problem.channels,
        parameters=results[-1].parameters,
        outcome_label=task.outcome_label,
        loss_label=problem.loss_label,
        metrics=task.metrics,
        dates=problem.times[anchors],
        outcome=outcome,
        contenders=contenders,
        folds=tuple(_fold_result(problem, refit, contenders, anchors) for refit in refits),
        verdict=verdict,
        comparisons=tuple(comparisons),
        permutation=circular_shift_test(
            outcome, contenders[NETWORK].forecast, problem.loss, reach, options.seed
        ),
        attention=learner.attention(jobs, results) if learner.attention else None,
        regime_probabilities=probabilities,
        regimes=regimes,
        true_parameters=problem.truth.parameters if problem.truth else {},
        learned=learner.describe(jobs[-1], results[-1]) if learner.describe else (),
        notes=_notes(problem, options, refits, len(anchors)),
    )
