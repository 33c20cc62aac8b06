"""`volcast ablate`: what is each part of the time-symmetric network worth?"""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from volcast.cli.console import note, print_heading, print_json, print_table
from volcast.cli.options import ResultFormat, Sample, Scheduler, TableOrJson
from volcast.cli.reading import with_reading_options
from volcast.cli.walkforward import Degrees
from volcast.errors import VolcastError

if TYPE_CHECKING:
    from volcast.data import ReadOptions
    from volcast.studies.ablation import Ablation, Variant

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")


def _loss_cells(variant: "Variant", is_reference: bool) -> list[str]:
    is_network, difference = variant.parameters is not None, variant.difference
    interval = [f"{difference.estimate:+.4f}", f"{difference.low:+.4f} to {difference.high:+.4f}"]
    failures = ", ".join(map(str, variant.failed_seeds))
    return [
        variant.label,
        f"{variant.parameters:,}" if is_network else "",
        f"{variant.loss:.4f}",
        " ".join(f"{loss:.4f}" for loss in variant.loss_by_seed) if is_network else "",
        *(["", ""] if is_reference else interval),
        f"failed: collapsed from seed {failures}" if failures else "",
    ]


def _print(study: "Ablation") -> None:
    from volcast.studies.documents import show_time

    print_heading(f"{study.series}: {study.task}, seeds {', '.join(map(str, study.seeds))}")
    periods = "; ".join(f"{show_time(first)} to {show_time(last)}" for first, last in study.folds)
    print(f"Test dates: {study.test_dates:,}. Folds: {periods}.\n")
    print_table(
        ["Forecast", "Weights", study.loss_label, "By seed", "Difference", "95% interval", ""],
        [_loss_cells(variant, position == 0) for position, variant in enumerate(study.variants)],
        text_columns=(0, 6),
    )
    print("A difference above zero favours the whole network. Intervals resample dates and seeds.\n")
    print_table(
        ["Mean over seeds", *(metric.label for metric in study.metrics)],
        [
            [variant.label, *(metric.show(variant.scores[metric.key]) for metric in study.metrics)]
            for variant in study.variants
        ],
    )
    print()
    print_table(
        ["Seed", "Layer", "Activation learned in the last fold"],
        [[str(learned.seed), learned.layer, learned.formula] for learned in study.activations],
        text_columns=(1, 2),
    )


@with_reading_options
def ablate(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="Bars. Without any, a seeded GARCH simulation.")
    ] = None,
    task: Annotated[str, typer.Option(metavar="vol|direction|fx", help="What to forecast.")] = "vol",
    folds: Annotated[
        list[datetime] | None,
        typer.Option(
            "--fold",
            formats=["%Y-%m-%d"],
            metavar="YYYY-MM-DD",
            help="The first test date of a fold. Repeatable. Default: the last half, or fifth for fx.",
        ),
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD", help="Ignore later bars.")] = None,
    seeds: Annotated[
        list[int] | None, typer.Option("--seed", metavar="N", help="Repeatable. Default: 0, 1 and 2.")
    ] = None,
    lookback: Annotated[int, typer.Option(metavar="N", help="Bars that the networks read.")] = 20,
    horizon: Annotated[int | None, typer.Option(metavar="N", help="Bars ahead.")] = None,
    epochs: Annotated[int | None, typer.Option(metavar="N", help="The most epochs of a fit.")] = None,
    loss: Annotated[str | None, typer.Option(metavar="mse|profit", help="The training loss of fx.")] = None,
    degrees: Degrees = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Also draw the learned activations.")
    ] = None,
    ticker: Annotated[
        str | None, typer.Option(metavar="T", help="Names, picks or downloads the asset.")
    ] = None,
    sample: Sample = False,
    scheduler: Scheduler = None,
    output: TableOrJson = ResultFormat.TABLE,
    *,
    reading: "ReadOptions",
) -> None:
    """Refit the time-symmetric network without each of its parts, and show its learned activations."""
    if plot is not None and plot.suffix.lower() not in PICTURE_SUFFIXES:
        raise VolcastError(f"--plot writes a picture, so {plot} should end in {', '.join(PICTURE_SUFFIXES)}.")

    from volcast.studies import ablation
    from volcast.studies.symmetry import TIME_SYMMETRIC, degree_options
    from volcast.studies.walkforward.options import Options, Source

    network = degree_options(TIME_SYMMETRIC, degrees)
    options = Options(task, lookback=lookback, horizon=horizon, epochs=epochs, loss=loss, network=network)
    source = Source(file, ticker, sample, until=until, reading=reading)
    study = ablation.ablate(source, options, folds or (), seeds or ablation.DEFAULT_SEEDS, scheduler)
    for message in study.notes:
        note(message)
    if plot is not None:
        from volcast.report.activations import plot_activations

        plot_activations(study.activations, study.initial_activation, plot)
        note(f"Wrote {plot}")
    if output is ResultFormat.JSON:
        print_json(study.to_dict())
    else:
        _print(study)
