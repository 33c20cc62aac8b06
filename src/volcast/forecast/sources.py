"""From the files, folders and tickers on a command line to the assets that they mean."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import pandas as pd

from volcast import data
from volcast.data import DEFAULT_OPTIONS, Asset, ReadOptions
from volcast.errors import VolcastError
from volcast.forecast.forecaster import Forecaster
from volcast.forecast.names import name_of_file
from volcast.forecast.refusals import checked_vix

Reading = tuple[str, Asset | VolcastError]

# In a folder these are tried too, so that an asset is never missing from a watchlist without a word.
_RARER_SUFFIXES = (".prn", ".dat", ".xlsm", ".xls", ".ods", ".bz2", ".xz", ".7z", ".zst")
_TICKER = re.compile(r"\^?[A-Z0-9]{1,10}([.=-][A-Z]{1,3})?")


@dataclass(frozen=True)
class Source:
    """One place to read from.

    Attributes:
        location: A file's path, "-" for standard input, or the ticker to download.
        tickers: Names the file's one asset, or picks from several.
        among_others: The tickers only pick: they may belong to other files.
    """

    kind: Literal["file", "download", "sample"]
    location: str
    tickers: tuple[str, ...] = ()
    among_others: bool = False

    @property
    def name(self) -> str:
        if self.kind != "file":
            return self.location
        return (
            self.tickers[0]
            if len(self.tickers) == 1 and not self.among_others
            else name_of_file(self.location)
        )

    def read(self, options: ReadOptions = DEFAULT_OPTIONS) -> list[Reading]:
        """Each asset under its name, or the reason why it cannot be read."""
        try:
            found = self._assets(options)
        except VolcastError as error:
            found = {None: error}
        readings: list[Reading] = []
        for ticker, asset in found.items():
            name = ticker or self.name
            readings.append((name, replace(asset, ticker=name) if isinstance(asset, Asset) else asset))
        if self.among_others:
            wanted = {ticker.upper() for ticker in self.tickers}
            return [reading for reading in readings if reading[0].upper() in wanted]
        return readings

    def _assets(self, options: ReadOptions) -> dict[str | None, Asset | VolcastError]:
        if self.kind == "file":
            if _TICKER.fullmatch(self.location) and not os.path.lexists(self.location):
                raise VolcastError(
                    f"There is no file {self.location}. To download it, give --ticker {self.location}."
                )
            return data.read_assets(self.location, () if self.among_others else self.tickers, options)
        asset = (
            data.sample_asset()
            if self.kind == "sample"
            else data.download_asset(self.location, options=options)
        )
        return {asset.ticker: asset}


def _price_files(location: str) -> list[str]:
    """The price files directly in a folder, or the location itself."""
    if not os.path.isdir(location):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        return [location]
    suffixes = tuple(data.PRICE_SUFFIXES)
    try:
        paths = sorted(Path(location).iterdir())
    except OSError as error:
        raise VolcastError(f"Cannot list the folder {location}: {error.strerror}.") from error
    visible = (path for path in paths if not path.name.startswith((".", "~$")) and not path.is_dir())
    files = [str(path) for path in visible if path.name.lower().endswith(suffixes + _RARER_SUFFIXES)]
    if not files:
        raise VolcastError(f"The folder {location} holds no price files ({', '.join(sorted(suffixes))}).")
    return files


def find_sources(
    files: Sequence[str] | None, tickers: Sequence[str] | None, sample: bool = False
) -> list[Source]:
    """With files, tickers name or pick assets. Without, they are downloaded."""
    paths = list(dict.fromkeys(path for location in files or () for path in _price_files(str(location))))
    names = tuple(dict.fromkeys(tickers or ()))
    among_others = bool(names) and (len(paths) > 1 or paths != [str(location) for location in files or ()])
    sources = [Source("file", path, names, among_others) for path in paths]
    if not paths:
        sources = [Source("download", ticker) for ticker in names]
    if sample:
        sources.append(Source("sample", "sample"))
    if not sources:
        raise VolcastError("No bars were given. Name a FILE or FOLDER, --ticker T to download, or --sample.")
    return sources


def unmatched_tickers(sources: Sequence[Source], found: Sequence[str]) -> list[tuple[str, VolcastError]]:
    """An error for each ticker that was to be picked from several files, and that none of them holds."""
    seen = {name.upper() for name in found}
    wanted = sources[0].tickers if sources[0].among_others else ()
    return [
        (ticker, VolcastError(f"No readable file holds {ticker} or is named after it. Check --ticker."))
        for ticker in wanted
        if ticker.upper() not in seen
    ]


def load_assets(
    files: Sequence[str] | None,
    tickers: Sequence[str] | None,
    sample: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> list[Asset]:
    """Every asset that the arguments mean, each with a name. Raises at the first that cannot be read."""
    sources = find_sources(files, tickers, sample)
    assets = []
    for source in sources:
        for _, asset in source.read(options):
            if isinstance(asset, VolcastError):
                raise asset
            assets.append(asset)
    for _, error in unmatched_tickers(sources, [str(asset.ticker) for asset in assets]):
        raise error
    return assets


def vix_for(
    forecaster: Forecaster, vix_path: str | Path | None, files: Sequence[str] | None, sample: bool = False
) -> pd.Series | None:
    """VIX closes if the model reads them: from `vix_path`, or downloaded when the bars are."""
    if forecaster.features.needs_vix and vix_path is None and not files and not sample:
        return checked_vix(data.download_vix(), forecaster.entry)
    return checked_vix(vix_path, forecaster.entry)
