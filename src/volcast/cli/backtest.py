"""`volcast backtest`: does the frozen model work on my asset?"""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from volcast.cli import options
from volcast.cli.console import note, print_json, printable, with_progress
from volcast.cli.options import OutputFormat
from volcast.cli.reading import with_reading_options
from volcast.cli.watchlists import exit_on_failures, read_vix
from volcast.errors import VolcastError

if TYPE_CHECKING:
    from volcast.backtest.run import Backtest
    from volcast.data import ReadOptions
    from volcast.forecast.sources import Reading

Results = Sequence[tuple[str, "Backtest | VolcastError"]]

Forecasts = Annotated[
    Path | None,
    typer.Option(
        "--forecasts", "-o", metavar="FILE", dir_okay=False, help="Write every forecast to this CSV."
    ),
]


def _check_destination(destination: Path, inputs: Sequence[str | Path]) -> None:
    """Refuse, before any work, to replace a file that is being read."""
    if destination.exists() and any(Path(path).exists() and destination.samefile(path) for path in inputs):
        raise VolcastError(f"{destination} is one of the files being read. Give --forecasts another name.")


@with_reading_options
def backtest(
    files: options.Files = None,
    tickers: options.Tickers = None,
    sample: options.Sample = False,
    model: options.Model = None,
    seed: options.Seed = None,
    horizon: options.Horizon = 5,
    start: options.Start = None,
    end: options.End = None,
    in_sample: options.InSample = False,
    vix: options.Vix = None,
    forecasts: Forecasts = None,
    output: options.Format = OutputFormat.TABLE,
    bootstrap_seed: options.BootstrapSeed = 42,
    release: options.ReleaseSource = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Score the model on your bars against persistence, EWMA, GARCH, GJR and range HAR.

    Only dates after the model's training cutoff count, unless you add --in-sample. --format csv prints every
    forecast. Exit status: 0 if every asset has a verdict, 3 if only some do, 1 if none does.
    """
    from volcast.backtest.run import Settings, run_backtest
    from volcast.cli.backtest_text import forecasts_csv
    from volcast.files import replacing
    from volcast.forecast import load, parse_day
    from volcast.forecast.sources import find_sources, unmatched_tickers
    from volcast.forecast.workers import across_cores

    sources = find_sources(files, tickers, sample)
    if forecasts is not None:
        read = [source.location for source in sources if source.kind == "file"]
        _check_destination(forecasts, [*read, *([vix] if vix else [])])
    first, last = (None if day is None else parse_day(day) for day in (start, end))
    forecaster = load(release, model, seed)
    settings = Settings(horizon, first, last, in_sample, bootstrap_seed)
    settings.check(forecaster)
    closes = read_vix(forecaster, vix, files, sample)

    def attempt(named: "Reading") -> tuple[str, "Backtest | VolcastError", str]:
        name, asset = named
        if isinstance(asset, VolcastError):
            return name, asset, ""
        try:
            result = run_backtest(forecaster, asset, settings, closes)
        except VolcastError as error:
            return name, error, ""
        wanted = forecasts is not None or output == OutputFormat.CSV
        return name, result.without_forecasts(), forecasts_csv(result) if wanted else ""

    # The forecasts wait on disk: a long watchlist's would not fit in memory.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as rows:
        progress = with_progress(sources, len(sources), "Backtesting")
        assets = (named for source in progress for named in source.read(reading))
        results = []
        for name, result, text in across_cores(attempt, assets):
            results.append((name, result))
            rows.write(text.partition("\n")[2] if rows.tell() else text)
        results += unmatched_tickers(sources, [name for name, _ in results])
        if len(results) == 1 and isinstance(results[0][1], VolcastError):
            raise results[0][1]
        if forecasts is not None and rows.tell():
            with replacing(forecasts) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
                _copy(rows, file)
        _print_results(results, output, rows)


def _copy(rows: IO[str], destination: IO[str]) -> None:
    rows.seek(0)
    shutil.copyfileobj(rows, destination)


def _print_results(results: Results, output: OutputFormat, rows: IO[str]) -> None:
    from volcast.cli.backtest_text import print_backtests

    _print_notes(results)
    finished = [result for _, result in results if not isinstance(result, VolcastError)]
    if not finished:
        raise typer.Exit(1)
    if output == OutputFormat.JSON:
        print_json([_as_json(name, result) for name, result in results])
    elif output == OutputFormat.CSV:
        _copy(rows, sys.stdout)
    else:
        print_backtests(finished)
    exit_on_failures(len(results) - len(finished), len(results))


def _print_notes(results: Results) -> None:
    for name, result in results:
        label = f"{name}: " if len(results) > 1 else ""
        if isinstance(result, VolcastError):
            note(printable(f"Error: {label}{result}"))
        else:
            for text in result.notes:
                note(printable(f"Note: {label}{text}"))


def _as_json(name: str, result: "Backtest | VolcastError") -> dict[str, object]:
    if isinstance(result, VolcastError):
        return {"ticker": name, "status": "error", "message": str(result)}
    return {"ticker": name, "status": "ok"} | result.to_dict()
