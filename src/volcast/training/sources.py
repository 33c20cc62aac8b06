"""The price files that a protocol names, read with its declarations."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from volcast.data import Asset, data_folder, read_assets, sample_asset
from volcast.errors import VolcastError
from volcast.files import sha256_file
from volcast.forecast.names import name_of_file
from volcast.training.jobs import sha256_arrays
from volcast.training.protocol import Data, wrong_key

SAMPLE_PREFIX = "sample:"
# The reader's messages name the options of the other commands. A protocol has keys in their place.
_AS_KEYS = {
    r"--date-order (\w+)": 'data.date_order = "{value}"',
    r'--decimal ("[.,]")': "data.decimal = {value}",
    r"--(decimal|encoding)\b": "data.{value}",
    r"--split (\S+)": 'data.splits = {{ "{ticker}" = ["{value}"] }}',
    r"--real-move (\S+)": 'data.real_moves = {{ "{ticker}" = [{value}] }}',
    r"(, or an earlier --as-of date|\. If it is, give --last-bar-final)": "",
}


@dataclass(frozen=True)
class Sourced:
    """An asset, with the name and hash of the file that it came from."""

    ticker: str
    asset: Asset
    source: str
    sha256: str


def in_protocol_terms(message: str, ticker: str = "TICKER") -> str:
    for option, key in _AS_KEYS.items():
        for match in reversed(list(re.finditer(option, message))):
            replacement = key.format(value=match[1], ticker=ticker)
            message = message[: match.start()] + replacement + message[match.end() :]
    return message


def folder_of(folder: str | None, protocol_path: Path) -> Path:
    """Where a protocol's files lie: in `folder`, relative to the protocol, or else in VOLCAST_DATA."""
    if folder is not None:
        return protocol_path.parent / os.path.expanduser(folder)  # noqa: PTH111  (Path's raises on ~unknown)
    try:
        return data_folder()
    except VolcastError as error:
        raise VolcastError(f"{error} For your own files, set `folder` in {protocol_path.name}.") from error


def _matches(pattern: str, data: Data, protocol_path: Path) -> dict[str, Path]:
    """Price files by their names inside the folder. Hidden files and the protocol's other tables are none."""
    folder = folder_of(data.folder, protocol_path)
    if Path(pattern).is_absolute() or not Path(pattern).name:
        raise wrong_key(protocol_path, "data.files", f"takes files inside data.folder, not {pattern!r}")
    others = [protocol_path, folder / (data.vix or ""), protocol_path.parent / (data.assets or "")]
    skipped = {path.resolve() for path in others}
    try:
        found = sorted(path for path in folder.glob(pattern) if path.is_file())
    except ValueError as error:
        raise wrong_key(protocol_path, "data.files", f"has {pattern!r}: {error}") from error
    paths = [path for path in found if not path.name.startswith(".") and path.resolve() not in skipped]
    if not paths:
        raise wrong_key(protocol_path, "data.files", f"has {pattern!r}, which matches no file in {folder}")
    return {path.relative_to(folder).as_posix(): path for path in paths}


def _read_file(path: Path, data: Data) -> Iterator[tuple[str, Asset]]:
    shared = data.read_options()
    for key, asset in read_assets(path, options=shared).items():
        ticker = key or name_of_file(str(path)).upper()
        if (own := data.read_options(ticker)) != shared:
            asset = read_assets(path, [ticker], own)[ticker]
        if isinstance(asset, VolcastError):
            raise asset
        yield ticker, replace(asset, ticker=ticker)


def read_sources(data: Data, protocol_path: Path) -> Iterator[Sourced]:
    for pattern in data.files:
        if pattern.startswith(SAMPLE_PREFIX):
            sample = sample_asset(pattern.removeprefix(SAMPLE_PREFIX))
            yield Sourced(str(sample.ticker), sample, pattern, sha256_arrays([sample.bars.to_numpy()]))
            continue
        for name, path in _matches(pattern, data, protocol_path).items():
            try:
                assets = dict(_read_file(path, data))
            except VolcastError as error:
                raise VolcastError(in_protocol_terms(str(error))) from error
            digest = sha256_file(path)
            yield from (Sourced(ticker, asset, name, digest) for ticker, asset in assets.items())
