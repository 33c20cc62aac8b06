"""Parquet files, through DuckDB."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import IO

import duckdb
import pandas as pd

from volcast.data.parsing.limits import MAX_BYTES, TOO_LARGE
from volcast.errors import VolcastError

OFFLINE_DUCKDB: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "threads": 1,
}
_CELLS_AT_ONCE = 5_000_000


def read_parquet(stream: IO[bytes]) -> pd.DataFrame:
    """The file's columns, those of a pandas index included, with times in the zone they were written in."""
    # DuckDB reads by path, and would take the brackets or stars in a user's path for a pattern.
    with tempfile.TemporaryDirectory() as folder, duckdb.connect(config=OFFLINE_DUCKDB) as database:
        path = Path(folder) / "table.parquet"
        with path.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
        table = database.read_parquet(str(path), hive_partitioning=False)
        # Repeated values are stored in almost no bytes, so the size is judged by what they unfold to.
        if 8 * table.shape[0] * table.shape[1] > MAX_BYTES or _text_bytes(table) > MAX_BYTES:
            raise VolcastError(TOO_LARGE)
        frame = _in_pieces(table)
        query = "SELECT decode(value) FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
        described = database.execute(query, [str(path)]).fetchone()
    columns = json.loads(described[0])["columns"] if described else []
    zones = {column["field_name"]: (column["metadata"] or {}).get("timezone") for column in columns}
    for name, kind in frame.dtypes.items():
        if isinstance(kind, pd.DatetimeTZDtype):
            frame[name] = frame[name].dt.tz_convert(zones.get(name) or "UTC")
    return frame


def _in_pieces(table: duckdb.DuckDBPyRelation) -> pd.DataFrame:
    """A large table a few columns at a time, since DuckDB holds its own copy of what it converts."""
    rows, columns = table.shape
    step = max(_CELLS_AT_ONCE // max(rows, 1), 1)
    places = [f"#{place + 1}" for place in range(columns)]
    pieces = []
    for start in range(0, columns, step):
        piece = table.project(", ".join(places[start : start + step])).df()
        # Through categories, equal cells such as a long table's tickers come to share one string.
        for name, kind in piece.dtypes.items():
            if isinstance(kind, pd.StringDtype):
                piece[name] = piece[name].astype("category").astype(kind)
        pieces.append(piece)
    return pd.concat(pieces, axis=1).set_axis(table.columns, axis="columns")


def _text_bytes(table: duckdb.DuckDBPyRelation) -> int:
    sizes = [
        f"coalesce(sum(strlen(#{position}::VARCHAR)), 0)"
        for position, kind in enumerate(table.types, 1)
        if kind.id in ("varchar", "blob", "list", "map", "struct")
    ]
    return sum(table.aggregate(", ".join(sizes)).fetchall()[0]) if sizes else 0
