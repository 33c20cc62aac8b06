"""The assets that a protocol names, with their roles and the hashes of their files."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from volcast.data import (
    Asset,
    ReadOptions,
    data_folder,
    read_assets,
    read_series,
    read_table,
    sample_asset,
)
from volcast.errors import VolcastError
from volcast.files import sha256_file
from volcast.training.assets import SHARES
from volcast.training.jobs import sha256_arrays
from volcast.training.protocol import Data, wrong_key

SAMPLE_PREFIX = "sample:"


@dataclass(frozen=True)
class Corpus:
    """Assets by ticker. One without a role both trains and validates."""

    assets: Mapping[str, Asset]
    roles: Mapping[str, str]
    kinds: Mapping[str, str]
    groups: Mapping[str, str]
    primary: str | None
    vix: pd.Series | None
    sha256: Mapping[str, str]

    def until(self, cutoff: pd.Timestamp) -> "Corpus":
        """What training may see: no later bar or VIX close, and no unseen asset."""
        seen = {asset.ticker or "": asset.until(cutoff) for asset in self.having(("train", "validation"))}
        return replace(self, assets=seen, vix=None if self.vix is None else self.vix.loc[:cutoff])

    def having(self, roles: Collection[str]) -> list[Asset]:
        """The assets that play any of `roles`. The primary asset validates, whatever else it does."""

        def played(ticker: str) -> set[str]:
            own = {self.roles[ticker]} if ticker in self.roles else {"train", "validation"}
            return own | {"validation"} if ticker == self.primary else own

        return [asset for ticker, asset in self.assets.items() if played(ticker) & set(roles)]

    def holdout_groups(self) -> dict[str, list[Asset]]:
        """The primary asset, and the unseen ones; where there are no unseen ones, the others."""
        groups = {self.primary: [self.assets[self.primary]]} if self.primary else {}
        others = [asset for ticker, asset in self.assets.items() if ticker != self.primary]
        if unseen := self.having(("unseen",)):
            return groups | {"unseen": unseen}
        return groups | ({"seen": others} if others else {})


def _folder(data: Data, protocol_path: Path) -> Path:
    return data_folder() if data.folder is None else protocol_path.parent / Path(data.folder).expanduser()


def _read_files(data: Data, protocol_path: Path) -> Iterator[tuple[str, str, Asset]]:
    """Each asset, after the name and hash of its source."""
    false_jumps = {ticker: tuple(days) for ticker, days in data.false_jumps.items()}
    options = ReadOptions(all_gaps_real=data.all_gaps_real, false_jumps=false_jumps)
    for pattern in data.files:
        if pattern.startswith(SAMPLE_PREFIX):
            sample = sample_asset(pattern.removeprefix(SAMPLE_PREFIX))
            yield pattern, sha256_arrays([sample.bars.to_numpy()]), sample
            continue
        if not pattern or Path(pattern).is_absolute():
            raise wrong_key(protocol_path, "data.files", "takes paths inside data.folder; set that instead")
        folder = _folder(data, protocol_path)
        paths = sorted(path for path in folder.glob(pattern) if path.is_file())
        if not paths:
            raise wrong_key(
                protocol_path, "data.files", f"has {pattern!r}, which matches no file in {folder}"
            )
        for path in paths:
            digest = sha256_file(path)
            for ticker, asset in read_assets(path, options=options).items():
                if ticker is None:
                    ticker = Path(path.name.removesuffix(".gz")).stem.upper()
                    asset = read_assets(path, [ticker], options)[ticker] if ticker in false_jumps else asset
                if isinstance(asset, VolcastError):
                    raise asset
                yield path.relative_to(folder).as_posix(), digest, replace(asset, ticker=ticker)


def _read_roles(path: Path, tickers: Collection[str], protocol_path: Path) -> pd.DataFrame:
    table = read_table(path)
    if not {"ticker", "role"} <= set(table.columns) or not set(table["role"]) <= set(SHARES):
        raise wrong_key(
            protocol_path, "data.assets", f"needs the columns ticker and role ({', '.join(SHARES)})"
        )
    table = table.astype(str).set_index("ticker")
    if unmatched := sorted(
        {*set(tickers).symmetric_difference(table.index), *table.index[table.index.duplicated()]}
    ):
        reason = f"must list each asset of data.files once, and differs in {', '.join(unmatched[:5])}"
        raise wrong_key(protocol_path, "data.assets", reason)
    return table


def read_corpus(data: Data, protocol_path: Path) -> Corpus:
    assets: dict[str, Asset] = {}
    sha256 = {}
    for source, digest, asset in _read_files(data, protocol_path):
        if asset.ticker in assets:
            raise wrong_key(protocol_path, "data.files", f"gives the asset {asset.ticker} twice")
        assets[asset.ticker or ""], sha256[source] = asset, digest

    table = pd.DataFrame()
    if data.assets:
        table = _read_roles(protocol_path.parent / data.assets, assets, protocol_path)
        sha256[Path(data.assets).name] = sha256_arrays([], label=table.to_csv(lineterminator="\n"))
    roles, kinds, groups = (dict(table.get(column, {})) for column in ("role", "kind", "group"))

    primary = data.primary or (next(iter(assets)) if len(assets) == 1 else None)
    if primary is not None and (primary not in assets or roles.get(primary) == "unseen"):
        raise wrong_key(protocol_path, "data.primary", "must be one of the assets that training sees")
    if unknown := sorted(set(data.false_jumps) - set(assets)):
        raise wrong_key(protocol_path, f"data.false_jumps.{unknown[0]}", "is not one of the assets")

    vix = None
    if data.vix:
        vix_path = _folder(data, protocol_path) / data.vix
        vix, sha256[Path(data.vix).name] = read_series(vix_path), sha256_file(vix_path)
    return Corpus(assets, roles, kinds, groups, primary, vix, sha256)
