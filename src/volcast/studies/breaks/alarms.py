"""The scan's peaks on series without a break, and a check of its false alarms and its power on fresh ones."""

from typing import Any

import numpy as np

from volcast.data import simulate, to_asset
from volcast.errors import VolcastError
from volcast.features.break_channels import Profile
from volcast.features.break_series import asset_series
from volcast.forecast.break_detector import Detector, Scorer
from volcast.forecast.break_scan import MARGIN, NULL_LENGTH, peak, scan, scan_p_value
from volcast.studies.breaks.generator import KINDS, SIZES, inject
from volcast.studies.breaks.samples import Sources
from volcast.studies.breaks.sources import Draw, Source

LEVEL = 0.05
CHECKED_LENGTHS = (1000, NULL_LENGTH, 8000)
SIZE_MULTIPLES = (1, 3)


def _peaks(scorer: Scorer, source: Source, length: int, count: int, seed: list[int]) -> list[float]:
    random = np.random.default_rng(seed)
    return [peak(scorer, Profile(source(length, random).series()))[1] for _ in range(count)]


def null_peaks(scorer: Scorer, sources: Sources, count: int, seed: int) -> dict[str, list[float]]:
    return {
        name: np.sort(_peaks(scorer, source, NULL_LENGTH, count, [seed, 10])).round(4).tolist()
        for name, source in sources.items()
    }


def _garch_bars(length: int, random: np.random.Generator) -> Draw:
    """Bars with a range and a volume, from a simulator that neither training nor calibration used."""
    return Draw(asset_series(to_asset(simulate(length + 1, int(random.integers(2**31))).bars))[0])


def false_alarms(detector: Detector, sources: Sources, count: int, seed: int) -> list[dict[str, Any]]:
    """The share of scans that raise an alarm at the 5% level, by source and length."""
    report = []
    for name, source in {**sources, "garch_bars": _garch_bars}.items():
        for length in CHECKED_LENGTHS:
            try:
                peaks = _peaks(detector.scorer, source, length, count, [seed, 11, length])
            except VolcastError:  # No unseen asset is this long.
                continue
            share = np.mean([scan_p_value(detector, score, length) <= LEVEL for score in peaks])
            report.append({"source": name, "length": length, "series": count, "alarmed": share})
    return report


def power(detector: Detector, sources: Sources, count: int, seed: int) -> list[dict[str, Any]]:
    """How often a scan finds one injected break within 250 observations, and how far off it then is."""
    name, source = next(iter(sources.items()))
    report = []
    for kind in KINDS:
        for multiple in SIZE_MULTIPLES:
            random, misses = np.random.default_rng([seed, 12]), []
            for cut in random.integers(1000, NULL_LENGTH - 500, count).tolist():
                broken = inject(source(NULL_LENGTH, random), cut, kind, multiple * SIZES[name][kind], random)
                distances = [abs(alarm.cut - cut) for alarm in scan(detector, broken.series, LEVEL)]
                misses += [distance for distance in sorted(distances)[:1] if distance <= MARGIN]
            report.append(
                {"source": name, "kind": kind, "size_multiple": multiple, "series": count}
                | {"found": len(misses) / count, "median_miss": np.median(misses) if misses else None}
            )
    return report
