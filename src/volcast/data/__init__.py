"""Turn a file, a download or a simulation into validated daily bars."""

from volcast.data.asset import Asset, Fault
from volcast.data.locations import data_folder, sample_asset
from volcast.data.options import DEFAULT_OPTIONS, ReadOptions
from volcast.data.reader import read_asset, read_bars, read_series, read_table, to_asset
from volcast.data.simulation import Simulation, simulate

__all__ = [
    "DEFAULT_OPTIONS",
    "Asset",
    "Fault",
    "ReadOptions",
    "Simulation",
    "data_folder",
    "read_asset",
    "read_bars",
    "read_series",
    "read_table",
    "sample_asset",
    "simulate",
    "to_asset",
]
