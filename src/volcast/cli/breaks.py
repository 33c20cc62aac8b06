"""`volcast breaks`: the probability of a structural break at a date, or a scan for such dates."""

from typing import TYPE_CHECKING, Annotated

import typer

from volcast.cli import options
from volcast.cli.console import note, print_heading, print_json, print_table, printable
from volcast.cli.reading import with_reading_options
from volcast.errors import VolcastError

if TYPE_CHECKING:
    from volcast.data import ReadOptions
    from volcast.forecast.breaks import Assessment, Scan


def _percent(probability: float) -> str:
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"


def _words(statistic: str) -> str:
    return statistic.replace("_", " ")


def _print_assessment(title: str, found: "Assessment") -> None:
    verdict = "a break" if found.is_break else "no break"
    print_heading(f"{title}: {verdict} at {found.date}")
    print(
        f"Probability {_percent(found.probability)}, from a prior of {100 * found.prior:.3g}%. "
        f"A break is called from {found.threshold:.0%}.\n"
    )
    rows = [
        [
            _words(movement.statistic),
            *("-" if value is None else f"{value:.4g}" for value in (movement.before, movement.after)),
            f"{movement.score:+.1f}",
            "moved" if movement.moved else "",
        ]
        for movement in found.statistics
    ]
    sides = f"{found.observations_before:,} before", f"{found.observations_after:,} after"
    print_table(["Statistic", *sides, "Robust z", ""], rows)


def _print_scan(title: str, scan: "Scan") -> None:
    count = len(scan.breaks)
    print_heading(
        f"{title}: {count or 'no'} break{'s' * (count != 1)} from {scan.first_date} to {scan.last_date}"
    )
    print(
        printable(
            f"A series without a break raises an alarm in at most {100 * scan.false_alarm:g}% of scans."
        )
    )
    rows = [
        [
            found.date,
            f"{found.scan_p_value:.3f}",
            ", ".join(
                f"{_words(movement.statistic)} {'up' if movement.score > 0 else 'down'}"
                for movement in found.statistics
                if movement.moved
            ),
        ]
        for found in scan.breaks
    ]
    if rows:
        print()
        print_table(["Date", "Scan p-value", "What moved"], rows, text_columns=(0, 2))


@with_reading_options
def breaks(
    file: Annotated[
        str | None,
        typer.Argument(metavar="[FILE]", help="Daily bars or any numeric series, or - for standard input."),
    ] = None,
    at: Annotated[
        str | None,
        typer.Option(metavar="DATE", help="The first date of the new behaviour (or row, without dates)."),
    ] = None,
    column: Annotated[
        str | None, typer.Option(metavar="NAME", help="Test this column as a series, in place of bars.")
    ] = None,
    transform: Annotated[
        str,
        typer.Option(
            metavar="auto|levels|differences|log-returns",
            help="What to test of a series. auto takes changes if it wanders like a price.",
        ),
    ] = "auto",
    prior: Annotated[
        float | None,
        typer.Option(
            metavar="P", help="The chance of a break before seeing the data, in place of training's."
        ),
    ] = None,
    false_alarm: Annotated[
        float, typer.Option(metavar="P", help="The chance of any alarm in a scan of a series with no break.")
    ] = 0.05,
    ticker: Annotated[
        str | None,
        typer.Option(metavar="T", help="Names or picks the file's asset. Without a file, downloads it."),
    ] = None,
    sample: options.Sample = False,
    release: options.ReleaseSource = None,
    output: options.TableOrJson = options.ResultFormat.TABLE,
    *,
    reading: "ReadOptions",
) -> None:
    """Give the probability that a series changed its behaviour at a date, or scan for such dates."""
    from volcast.forecast.break_detector import RECORD, load_detector
    from volcast.forecast.break_sources import read_observed
    from volcast.forecast.breaks import Assessment, break_at, find_breaks
    from volcast.release import open_release

    if not (file or ticker or sample):
        raise VolcastError("No series was given. Name a FILE, --ticker T to download, or --sample.")
    opened = open_release(release)
    if release is not None and not opened.has(RECORD):
        note("This release has no break detector, so the bundled one is used.")
        opened = open_release()
    detector = load_detector(opened)
    observed = read_observed(file, ticker, sample, column, transform, reading)
    for message in observed.notes:
        note(message)
    result = (
        find_breaks(detector, observed, false_alarm, prior)
        if at is None
        else break_at(detector, observed, at, prior)
    )
    if isinstance(result, Assessment) and not result.calibrated:
        note(
            "The probability is rough: it was calibrated on at least 1,000 observations before and 250 after."
        )

    title = f"{observed.name}, {observed.tested}"
    if output is options.ResultFormat.JSON:
        print_json(
            {"series": observed.name, "tested": observed.tested, "detector": detector.name} | result.to_dict()
        )
    elif isinstance(result, Assessment):
        _print_assessment(title, result)
    else:
        _print_scan(title, result)
