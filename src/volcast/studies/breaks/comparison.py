"""Score fitted detectors on series that they have not seen."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from volcast.evaluation.classification import auc_gain, auc_interval, score_classifier
from volcast.features.break_series import MIN_SIDE, Boundary, Series
from volcast.studies.breaks.candidates import Fitted
from volcast.studies.breaks.generator import KINDS, NO_BREAK, Example
from volcast.studies.breaks.samples import CLASSICAL, Sample, tabulate
from volcast.studies.breaks.sizing import best_test

BASELINE = "logistic"
_BIN_EDGES = np.array([0.1, 0.2, 0.3, 0.5, 0.7, 0.9])
_SHORT_BEFORE = 250


def reliability(labels: np.ndarray, probabilities: np.ndarray) -> list[dict[str, float]]:
    """For each band of stated probability, how many series had a break."""
    bands = np.digitize(probabilities, _BIN_EDGES)
    return [
        {"series": int(rows.sum()), "stated": probabilities[rows].mean(), "observed": labels[rows].mean()}
        for rows in (bands == band for band in np.unique(bands))
    ]


def _duel(sample: Sample, rows: np.ndarray, ours: np.ndarray, baseline: np.ndarray) -> dict[str, Any]:
    labels, groups = sample.labels[rows], sample.groups[rows]
    test, area = best_test(labels, sample.inputs[CLASSICAL][rows])
    return {
        "breaks": int(labels.sum()),
        "best_test": {"name": test, "auc": area},
        "baseline_auc": asdict(auc_interval(labels, baseline[rows], groups)),
        "winner_auc": asdict(auc_interval(labels, ours[rows], groups)),
        "gain": asdict(auc_gain(labels, ours[rows], baseline[rows], groups)),
    }


def compare(sample: Sample, fitted: Mapping[str, Fitted], winner: str) -> dict[str, Any]:
    """For the real series and the simulated ones: every detector's scores, and the winner's gain by kind."""
    probabilities = {name: each.probabilities(sample) for name, each in fitted.items()}
    ours, baseline = probabilities[winner], probabilities[BASELINE]
    parts = np.where(np.isin(sample.sources, ["clustered", "mild"]), "simulated", sample.sources)
    report = {}
    for part in np.unique(parts).tolist():
        rows = parts == part
        labels, groups = sample.labels[rows], sample.groups[rows]
        subsets = {
            kind: rows & np.isin(sample.kinds, [kind, NO_BREAK])
            for kind in KINDS
            if kind in sample.kinds[rows]
        }
        report[part] = {
            "series": int(rows.sum()),
            "groups": len(set(groups)),
            "scores": {
                name: asdict(
                    score_classifier(labels, values[rows], fitted[name].calibration.threshold, groups)
                )
                for name, values in probabilities.items()
            },
            "kinds": {
                kind: _duel(sample, kept, ours, baseline) for kind, kept in {"all": rows, **subsets}.items()
            },
            "reliability": reliability(labels, ours[rows]),
        }
    return report


def _bare(boundary: Boundary) -> Boundary:
    return Boundary(Series(boundary.series.values), boundary.cut)


def _short(boundary: Boundary) -> Boundary:
    return Boundary(
        boundary.series.slice(boundary.cut - _SHORT_BEFORE, boundary.cut + MIN_SIDE), _SHORT_BEFORE
    )


def compare_handicapped(
    examples: Iterable[Example], fitted: Mapping[str, Fitted], winner: str
) -> dict[str, Any]:
    """The panel's series again: without range and volume, which the baseline never reads, and cut short."""
    real = [example for example in examples if example.source == "panel"]
    pair = {name: fitted[name] for name in (winner, BASELINE)}
    report = {}
    for name, handicap in {"panel_without_companions": _bare, "panel_short": _short}.items():
        changed = (replace(example, boundary=handicap(example.boundary)) for example in real)
        report[name] = compare(tabulate(changed, pair[winner].model.inputs), pair, winner)["panel"]
    return report
