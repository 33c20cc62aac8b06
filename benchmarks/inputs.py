"""Write the jobs' input files into the working folder: python -m benchmarks.inputs NAME...

Prices come from VOLCAST_DATA, or are simulated without it. The random vendor forms are always simulated.
"""

import os
import random
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import count
from pathlib import Path

import duckdb
import pandas as pd

from tests.data import forms
from volcast.data import data_folder, simulate
from volcast.pipeline.publish import stage
from volcast.release import open_release

SPY_BARS = 8288
PANEL_FILES = 209
PANEL_BARS = 6792  # The real panel's mean.
FORMS = {
    "german.csv": forms.Form(
        "german", "german", "german", ";", "{} €", "legacy", "\r\n", newest_first=True, titles=True
    ),
    "dollars.csv": forms.Form("units", "american", "english", currency="${}", quoted=True, footer=True),
    "utf16.zip": forms.Form("chinese", "long", separator="\t", encoding="utf-16", container="zip"),
}


def _simulated(days: int, seed: int, start: str = "1993-01-29") -> pd.DataFrame:
    return simulate(days, seed, annual_drift=0.01, start=start).bars


def _spy(path: Path) -> None:
    if os.environ.get("VOLCAST_DATA"):
        path.symlink_to(data_folder().absolute() / "spy.csv")
    else:
        _simulated(SPY_BARS, 0).to_csv(path)


def _panel(path: Path) -> None:
    if os.environ.get("VOLCAST_DATA"):
        path.symlink_to(data_folder().absolute() / "panel")
        return
    path.mkdir()
    for seed in range(PANEL_FILES):
        bars = _simulated(PANEL_BARS, seed, "1999-01-04")
        bars.to_csv(
            path / f"S{seed}.csv.gz", float_format="%.7g", compression={"method": "gzip", "compresslevel": 1}
        )


def _plain(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, index_col="Date", parse_dates=True)


def _spy_bars() -> pd.DataFrame:
    return _plain(need("spy.csv"))


def _panel_files() -> list[Path]:
    return sorted(need("panel").iterdir())


def _links(path: Path, files: int, copies: int) -> None:
    path.mkdir()
    for file in _panel_files()[:files]:
        for copy in range(copies):
            (path / f"{copy}{file.name}").symlink_to(file.absolute())


@cache
def _panel_bars() -> list[pd.DataFrame]:
    return [_plain(file).reset_index() for file in _panel_files()]


def _long_table(path: Path, rows: int) -> None:
    """Whole tickers up to `rows` rows, in date order, so that each one's rows lie far apart."""
    parts, tickers = [], count()
    while sum(map(len, parts)) < rows:
        number = next(tickers)
        parts.append(_panel_bars()[number % len(_panel_bars())].assign(Ticker=f"T{number}"))
    table = duckdb.from_df(pd.concat(parts)).select('* REPLACE ("Date"::DATE AS "Date")').order("1")
    (table.write_parquet if path.suffix == ".parquet" else table.write_csv)(str(path))


def _random_forms(path: Path) -> None:
    path.mkdir()
    for seed in range(100):
        form = replace(forms.random_form(random.Random(seed)), container="text")
        (path / f"F{seed}.csv").write_bytes(forms.write(forms.clean_bars(1260, seed, "2020-01-02"), form))


def _hub_cache(path: Path) -> None:
    """A Hub cache, as a download of the repository bench/volcast leaves it."""
    repository, commit = path / "models--bench--volcast", "0" * 40
    (repository / "snapshots" / commit).mkdir(parents=True)
    stage(open_release(), (repository / "snapshots" / commit).absolute(), "bench/volcast")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)


WRITERS: dict[str, Callable[[Path], object]] = {
    "spy.csv": _spy,
    "year.csv": lambda path: _spy_bars().tail(252).to_csv(path),
    "2020.csv": lambda path: _spy_bars().loc["2020"].to_csv(path),
    "centuries.csv": lambda path: _simulated(10 * SPY_BARS, 0, "1705-01-05").to_csv(path),
    "spy.xlsx": lambda path: _spy_bars().to_excel(path),
    "spy.parquet": lambda path: duckdb.from_df(_spy_bars().reset_index()).write_parquet(str(path)),
    **{name: lambda path: path.write_bytes(forms.write(_spy_bars(), FORMS[path.name])) for name in FORMS},
    "forms": _random_forms,
    "panel": _panel,
    "panel-x10": partial(_links, files=PANEL_FILES, copies=10),
    "five": partial(_links, files=5, copies=1),
    "five-x10": partial(_links, files=5, copies=10),
    "long-500k.csv": partial(_long_table, rows=500_000),
    "long-5m.csv": partial(_long_table, rows=5_000_000),
    "long-5m.parquet": partial(_long_table, rows=5_000_000),
    "bench/volcast": _hub_cache,
}


def need(name: str) -> Path:
    if not Path(name).exists():
        WRITERS[name](Path(name))
    return Path(name)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        need(argument)
