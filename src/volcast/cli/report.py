"""`volcast report`: forecasts and their record, as one page that opens offline."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from volcast.cli import options
from volcast.cli.console import note, printable, with_progress
from volcast.cli.reading import with_reading_options
from volcast.cli.watchlists import exit_on_failures, read_vix
from volcast.errors import VolcastError

if TYPE_CHECKING:
    from volcast.data import Asset, ReadOptions
    from volcast.report.watchlist import Entry

MOST_ASSETS = 500
Output = Annotated[
    Path, typer.Option("--output", "-o", metavar="FILE.html", dir_okay=False, help="The page to write.")
]


def _check_count(assets: int) -> None:
    if assets > MOST_ASSETS:
        raise VolcastError(
            f"A report holds at most {MOST_ASSETS} assets. Pick some with --ticker, or use `volcast "
            "backtest`."
        )


@with_reading_options
def report(
    files: options.Files = None,
    tickers: options.Tickers = None,
    sample: options.Sample = False,
    output: Output = Path("report.html"),
    model: options.Model = None,
    seed: options.Seed = None,
    horizon: options.Horizon = 5,
    start: options.Start = None,
    end: options.End = None,
    in_sample: options.InSample = False,
    vix: options.Vix = None,
    bootstrap_seed: options.BootstrapSeed = 42,
    release: options.ReleaseSource = None,
    *,
    reading: "ReadOptions",
) -> None:
    """Write the latest forecast and its backtest as one interactive page that opens offline.

    Exit status: 0 if every asset is in the page, 3 if only some are, 1 if none is and nothing was written.
    """
    # This also keeps a slip of the hand from replacing a file of prices.
    if output.suffix.lower() not in {".html", ".htm"}:
        raise VolcastError(f"The report is a web page, so {output} should end in .html.")

    from volcast.backtest.run import Settings
    from volcast.files import write_whole
    from volcast.forecast import load, parse_day
    from volcast.forecast.sources import find_sources, unmatched_tickers
    from volcast.forecast.workers import across_cores
    from volcast.report.analysis import analyse
    from volcast.report.watchlist import build_report, report_entry

    sources = find_sources(files, tickers, sample)
    _check_count(0 if sources[0].among_others else len(sources))
    first, last = (None if day is None else parse_day(day) for day in (start, end))
    forecaster = load(release, model, seed)
    settings = Settings(horizon, first, last, in_sample, bootstrap_seed)
    settings.check(forecaster)
    closes = read_vix(forecaster, vix, files, sample)

    def assets() -> Iterator[tuple[str, "Asset | VolcastError", bool]]:
        names: list[str] = []
        for source in with_progress(sources, len(sources), "Reporting"):
            readings = source.read(reading)
            names += [name for name, _ in readings]
            _check_count(len(names))
            yield from ((name, asset, source.kind == "sample") for name, asset in readings)
        yield from ((name, error, False) for name, error in unmatched_tickers(sources, names))

    def entry(named: tuple[str, "Asset | VolcastError", bool]) -> "Entry":
        name, asset, is_sample = named
        try:
            if isinstance(asset, VolcastError):
                raise asset
            return report_entry(name, analyse(forecaster, asset, settings, closes, is_sample=is_sample))
        except VolcastError as error:
            return report_entry(name, error)

    made = build_report(list(across_cores(entry, assets())))
    if made.assets == 1 and made.errors:
        raise made.errors[0][1]
    for name, error in made.errors:
        note(printable(f"Error: {name}: {error}"))
    if len(made.errors) < made.assets:
        write_whole(output, made.html)
        print(printable(f"Wrote {output}"))
    exit_on_failures(len(made.errors), made.assets)
