"""`volcast predict`: today's forecast for one asset or a watchlist."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from volcast.cli import options
from volcast.cli.console import note, print_json, printable, with_progress
from volcast.cli.options import OutputFormat, Runtime
from volcast.cli.reading import with_reading_options
from volcast.cli.watchlists import exit_on_failures, read_vix
from volcast.errors import VolcastError

if TYPE_CHECKING:
    from volcast.data import ReadOptions
    from volcast.forecast.watchlist import Outcome

AsOf = Annotated[
    str | None,
    typer.Option("--as-of", metavar="DATE", help="Forecast from this day (YYYY-MM-DD), with no later bars."),
]
MaxAge = Annotated[
    int | None,
    typer.Option("--max-age", metavar="DAYS", min=0, help="Fail an asset whose last bar is older than this."),
]


def _print_notes(outcomes: Sequence["Outcome"]) -> None:
    for outcome in outcomes:
        forecast = outcome.forecast
        label = f"{outcome.ticker}: " if len(outcomes) > 1 else ""
        for text in (*(forecast.notes if forecast else ()), outcome.message):
            if text:
                note(printable(f"{'Note' if forecast else 'Error'}: {label}{text}"))


@with_reading_options
def predict(
    files: options.Files = None,
    tickers: options.Tickers = None,
    sample: options.Sample = False,
    model: options.Model = None,
    seed: options.Seed = None,
    as_of: AsOf = None,
    vix: options.Vix = None,
    max_age: MaxAge = None,
    output: options.Format = OutputFormat.TABLE,
    release: options.ReleaseSource = None,
    runtime: options.RuntimeChoice = Runtime.ONNX,
    *,
    reading: "ReadOptions",
) -> None:
    """Forecast volatility and risk for one asset or a watchlist.

    Exit status: 0 if every asset has a forecast, 3 if only some do, 1 if none does, 2 for a wrong option.
    """
    from volcast.cli.forecast_text import print_csv, print_watchlist
    from volcast.forecast import load, parse_day
    from volcast.forecast.sources import find_sources, unmatched_tickers
    from volcast.forecast.watchlist import Outcome, Watchlist

    sources = find_sources(files, tickers, sample)
    day = None if as_of is None else parse_day(as_of).date()
    forecaster = load(release, model, seed, runtime.value)
    watchlist = Watchlist(forecaster, read_vix(forecaster, vix, files, sample), day, max_age, reading)
    batches = with_progress(watchlist.run(sources), len(sources), "Forecasting")
    outcomes = [outcome for batch in batches for outcome in batch]
    unmatched = unmatched_tickers(sources, [outcome.ticker for outcome in outcomes])
    outcomes += [Outcome(ticker, "--ticker", "error", message=str(error)) for ticker, error in unmatched]

    failures = sum(outcome.forecast is None for outcome in outcomes)
    if failures == len(outcomes) == 1:
        raise VolcastError(outcomes[0].message)
    _print_notes(outcomes)
    if output == OutputFormat.JSON:
        print_json([outcome.to_dict() for outcome in outcomes])
    else:
        (print_csv if output == OutputFormat.CSV else print_watchlist)(outcomes, forecaster)
    exit_on_failures(failures, len(outcomes))
