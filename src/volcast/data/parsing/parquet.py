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
        frame = table.df()
        query = "SELECT decode(value) FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
        described = database.execute(query, [str(path)]).fetchone()
    columns = json.loads(described[0])["columns"] if described else []
    zones = {column["field_name"]: (column["metadata"] or {}).get("timezone") for column in columns}
    for name, kind in frame.dtypes.items():
        if isinstance(kind, pd.DatetimeTZDtype):
            frame[name] = frame[name].dt.tz_convert(zones.get(name) or "UTC")
    return frame


def _text_bytes(table: duckdb.DuckDBPyRelation) -> int:
    sizes = [
        f"coalesce(sum(strlen(#{position}::VARCHAR)), 0)"
        for position, kind in enumerate(table.types, 1)
        if kind.id in ("varchar", "blob", "list", "map", "struct")
    ]
    return sum(table.aggregate(", ".join(sizes)).fetchall()[0]) if sizes else 0
