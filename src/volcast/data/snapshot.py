"""A frozen, hashed folder of market data in the layout that training reads."""

import gzip
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from volcast.data.parsing.sources import Source
from volcast.data.simulation import Simulation
from volcast.data.tables import read_table
from volcast.data.wording import quote
from volcast.errors import VolcastError
from volcast.files import sha256_file, write_json, write_whole

FORMAT_VERSION = 1
_INDEX_PREFIX = "IDX_"
_IRREGULAR_SYMBOLS = {"IDX_DXY": "DX-Y.NYB", "IDX_SSEC": "000001.SS"}
_NAME = re.compile(r"[A-Z0-9][A-Z0-9.=&_-]{0,27}")
_KIND = re.compile(r"[a-z][a-z _-]{0,23}")


@dataclass(frozen=True)
class Listing:
    """One asset of the panel: the name of its file, and its class (stock, etf, index, fx, crypto)."""

    name: str
    kind: str

    @classmethod
    def of(cls, ticker: str, kind: str = "unknown") -> "Listing":
        """From a panel name or a Yahoo symbol: ^GSPC is filed as IDX_GSPC."""
        listing = cls(re.sub(r"^\^", _INDEX_PREFIX, ticker.strip().upper()), kind.strip().lower())
        if not _NAME.fullmatch(listing.name) or not _KIND.fullmatch(listing.kind):
            raise VolcastError(
                f"{quote(ticker)} of kind {quote(kind)} is not a ticker and class such as AAPL and stock."
            )
        return listing

    @property
    def symbol(self) -> str:
        """Yahoo's name for it."""
        if self.name.startswith(_INDEX_PREFIX):
            return _IRREGULAR_SYMBOLS.get(self.name, "^" + self.name.removeprefix(_INDEX_PREFIX))
        return f"{self.name}=X" if self.kind == "fx" and self.name.isalpha() else self.name


def read_listings(source: Source) -> list[Listing]:
    """From a table with the columns ticker and kind, such as training/assets.csv."""
    table = read_table(source, numbers=False).rename(columns=lambda name: str(name).lower())
    if sorted(name for name in table.columns if name in ("ticker", "kind")) != ["kind", "ticker"]:
        raise VolcastError(f"{source!s} needs one column named ticker and one named kind.")
    return [
        Listing.of(str(ticker), str(kind))
        for ticker, kind in zip(table["ticker"], table["kind"], strict=True)
    ]


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other volcast processes from `path`. The system frees the lock if this process dies."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name(f".{path.name}.lock"), timeout=0):
            yield
    except Timeout:
        raise VolcastError(f"Another volcast process is writing {path}. Let it finish first.") from None
    except OSError as error:
        raise VolcastError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft folder that becomes `folder` in one step, if the block finishes."""
    folder = folder.resolve()
    if not folder.name:
        raise VolcastError("The root of a file system cannot be a snapshot. Name a new folder with --out.")
    with locked(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise VolcastError(
                f"{folder} exists, and a snapshot is never changed. Name a new folder with --out."
            )
        draft = folder.with_name(f".{folder.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        try:
            draft.mkdir()
            yield draft
            if folder.exists():
                folder.rmdir()
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def write_snapshot(
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    panel: Iterable[tuple[Listing, pd.DataFrame]],
    origin: dict[str, Any],
) -> None:
    """Write `tables` by file name, the panel with its index, where they came from, and their hashes."""
    for name, table in tables.items():
        write_whole(folder / name, _csv(table))
    index = []
    for listing, bars in panel:
        # Without a time stamp in the archive, equal prices have equal hashes.
        write_whole(
            folder / "panel" / f"{listing.name}.csv.gz", gzip.compress(_csv(bars).encode(), 6, mtime=0)
        )
        index.append((listing.name, listing.kind, bars.index[0], bars.index[-1], len(bars)))
    listed = pd.DataFrame(index, columns=["ticker", "kind", "first", "last", "rows"]).set_index("ticker")
    write_whole(folder / "panel_index.csv", _csv(listed))
    write_json(folder / "snapshot.json", {"format_version": FORMAT_VERSION, **origin})
    names = sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    write_whole(
        folder / "CHECKSUMS.sha256", "".join(f"{sha256_file(folder / name)}  {name}\n" for name in names)
    )


def write_simulation(folder: Path, simulation: Simulation, seed: int) -> None:
    """A snapshot in which the simulated asset stands in for SPY, with its true variance beside it."""
    tables = {
        "spy.csv": simulation.bars,
        "vix.csv": simulation.vix.to_frame(),
        "t10y2y.csv": simulation.slope.to_frame(),
        "true_variance.csv": simulation.true_variance.to_frame(),
    }
    origin = {"source": "simulated GARCH(1,1)", "seed": seed, "parameters": vars(simulation.parameters)}
    with new_folder(folder) as draft:
        write_snapshot(draft, tables, [(Listing("SIM", "simulated"), simulation.bars)], origin)


def _csv(table: pd.DataFrame) -> str:
    return table.to_csv(lineterminator="\n", date_format="%Y-%m-%d")
