"""Measure the split rule over the panel in VOLCAST_DATA: python benchmarks/split_rule.py

A false alarm is a suspected split in the panel's adjusted prices. For the misses, an unadjusted
split is put into every return of every asset in turn, and the reader's own rules look for it.
"""

from dataclasses import replace

import numpy as np

from volcast.data import DEFAULT_OPTIONS, data_folder, read_asset
from volcast.data.faults import find_faults
from volcast.data.tidying import Bars

RATIOS = {
    "5:4": 1.25,
    "4:3": 4 / 3,
    "3:2": 1.5,
    "2:1": 2.0,
    "4:1": 4.0,
    "2:3": 2 / 3,
    "1:2": 0.5,
    "1:10": 0.1,
}
# Prices rise or fall by the ratio at every bar, so they are reset before they leave float64's range.
STRETCH = 200
RECENT_BARS = 261


def misses(bars: Bars, sound: np.ndarray, ratio: float) -> np.ndarray:
    """How many of the sound returns still pass with a split in them, and how many were tried."""
    splits_so_far = np.arange(len(bars.days)) % STRETCH
    split = {field: values / ratio**splits_so_far for field, values in bars.values.items()}
    passed, _ = find_faults(replace(bars, values=split), None, DEFAULT_OPTIONS)
    tried = sound & (splits_so_far > 0)
    return np.array([(passed & tried).sum(), tried.sum()])


def main() -> None:
    counts = dict.fromkeys(RATIOS, np.zeros(2, dtype=int))
    alarms, refused, total = [], [], 0
    files = sorted((data_folder() / "panel").glob("*.csv.gz"))
    for path in files:
        asset = read_asset(path, path.name.removesuffix(".csv.gz"))
        total += len(asset)
        alarms += [
            f"{asset.ticker} {fault.first:%Y-%m-%d}" for fault in asset.faults if fault.kind == "split"
        ]
        if not asset.sound[-RECENT_BARS:].all():
            refused.append(asset.ticker)
        values = {name.lower(): asset.column(name) for name in asset.bars.columns}
        bars = Bars(asset.dates.to_numpy().astype("datetime64[D]"), values, {}, (), False, ())
        counts = {name: counts[name] + misses(bars, asset.sound, ratio) for name, ratio in RATIOS.items()}

    print(f"{len(alarms)} alarms in {total:,} bars of {len(files)} assets: {', '.join(alarms)}")
    print(f"{len(refused)} assets have a fault of any kind in their last {RECENT_BARS} bars: {refused}")
    for name, (missed, tried) in counts.items():
        print(f"{name:>5} split: {missed:>9,} of {tried:,} missed ({missed / tried:.4%})")


if __name__ == "__main__":
    main()
