"""A walk-forward result for the terminal."""

from collections.abc import Mapping, Sequence

import numpy as np

from volcast.cli.console import print_heading, print_table, printable
from volcast.studies.documents import show_time
from volcast.studies.walkforward.result import NETWORK, Metric, WalkforwardResult

_LEVELS = "▁▂▃▄▅▆▇█"
_CHART_WIDTH = 60
_CURVE_WIDTH = 30
_LOSS = Metric("loss", "Loss")


def _thinned(values: Sequence[float] | np.ndarray, width: int) -> np.ndarray:
    """The means of at most `width` successive stretches."""
    return np.array([part.mean() for part in np.array_split(np.asarray(values), min(width, len(values)))])


def sparklines(series: Sequence[Sequence[float] | np.ndarray], width: int) -> list[str]:
    """A line of bars for each series, all on one scale."""
    thinned = np.array([_thinned(values, width) for values in series])
    heights = np.nan_to_num((thinned - thinned.min()) / (np.ptp(thinned) or 1.0))
    return ["".join(_LEVELS[round(height * (len(_LEVELS) - 1))] for height in row) for row in heights]


def _section(title: str) -> None:
    print()
    print_heading(title)


def _losses(result: WalkforwardResult, losses: Mapping[str, float]) -> list[str]:
    return [_LOSS.show(losses[name]) for name in result.contenders]


def _print_folds(result: WalkforwardResult, labels: Sequence[str]) -> None:
    _section(f"{result.loss_label} by fold")
    print_table(
        ["Tested from", "Dates", *labels],
        [
            [show_time(fold.test[0]), str(fold.test_dates), *_losses(result, fold.losses)]
            for fold in result.folds
        ],
    )
    _section("Loss by epoch")
    rows = []
    for fold in result.folds:
        # Each curve has its own scale: the gap between the two would flatten both.
        cells = [
            cell
            for curve in (fold.train_loss, fold.validation_loss)
            for cell in (_LOSS.show(curve[fold.best_epoch - 1]), *sparklines([curve], _CURVE_WIDTH))
        ]
        kept = f"{fold.best_epoch} of {len(fold.train_loss)}"
        rows.append([show_time(fold.test[0]), kept, *cells, "collapsed" if fold.collapsed else ""])
    print_table(
        ["Tested from", "Kept", "Training", "", "Validation", "", ""], rows, text_columns=(0, 3, 5, 6)
    )


def _print_insides(result: WalkforwardResult) -> None:
    if result.attention is not None:
        _section(f"Mean attention, from {result.options.lookback - 1} bars back to the last")
        lines = sparklines(list(result.attention), _CHART_WIDTH)
        for head, (line, weights) in enumerate(zip(lines, result.attention, strict=True), start=1):
            print(f"Head {head}  {line}  most, {weights.max():.1%}, at lag {weights[::-1].argmax()}")
    if result.learned:
        _section("Learned in the last fold")
        print("\n".join(result.learned))
    fitted = result.folds[-1].estimates
    if fitted:
        print()
    for name, value in fitted.items():
        truth = f" (true value {result.true_parameters[name]:.3f})" if name in result.true_parameters else ""
        print(f"Last fold's {name}: {value:.3f}{truth}")


def print_result(result: WalkforwardResult) -> None:
    options, network = result.options, result.contenders[NETWORK]
    labels = [contender.label for contender in result.contenders.values()]
    print_heading(
        f"{result.series}: {options.task}, horizon {options.horizon}, {network.label}, {options.mode}"
    )
    period = f"{show_time(result.dates[0])} to {show_time(result.dates[-1])}"
    print(f"Test dates: {len(result.dates):,}, {period}. Folds: {len(result.folds)}.")
    print(f"Inputs: {printable(', '.join(result.channels))}.\n")
    print_table(
        ["Forecast", *(metric.label for metric in result.metrics)],
        [
            [contender.label, *(metric.show(contender.scores[metric.key]) for metric in result.metrics)]
            for contender in result.contenders.values()
        ],
    )
    _section(f"{result.outcome_label}, over the test dates")
    outcome, forecast = sparklines([result.outcome, network.forecast], _CHART_WIDTH)
    print(f"Outcome   {outcome}\nForecast  {forecast}")
    _print_folds(result, labels)
    _section(f"{result.loss_label} by regime")
    print_table(
        ["Regime", "Dates", *labels],
        [[regime.label, str(regime.dates), *_losses(result, regime.losses)] for regime in result.regimes],
    )
    _print_insides(result)

    _section("Verdict")
    for comparison in (result.verdict, *result.comparisons):
        print(comparison.summary)
    print(
        f"Circular-shift test of any skill: p = {result.permutation.p_value:.3f}. "
        "A baseline can pass it too, so it is no verdict."
    )
