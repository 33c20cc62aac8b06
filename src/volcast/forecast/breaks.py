"""Did a series change its behaviour at a date? And if no date is given, when did it?"""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from volcast.errors import VolcastError
from volcast.features.break_channels import Profile
from volcast.features.break_movements import Movement, movements
from volcast.features.break_series import AFTER_LENGTHS, BEFORE_LENGTHS, MIN_SIDE, Boundary, Series
from volcast.forecast.break_detector import KERAS, ONNX, RECORD, Detector, load_detector, stored_array
from volcast.forecast.break_scan import MARGIN, scan
from volcast.forecast.break_sources import Observed
from volcast.forecast.reference import prediction_gap
from volcast.release import Release

_LARGEST_STEP = 3  # Standard deviations. Training has next to no larger one.


@dataclass(frozen=True)
class Assessment:
    """The evidence for a break just before the observation at `date`.

    Attributes:
        probability: That there is a break, if a share `prior` of dates like this one have one.
        is_break: Whether the probability reaches `threshold`, the one with the best validation F1.
        calibrated: Whether both sides are as long as those that the probability was calibrated on.
        scan_p_value: For a date that a scan found, its p-value over the whole scan.
    """

    date: str
    probability: float
    prior: float
    threshold: float
    is_break: bool
    observations_before: int
    observations_after: int
    calibrated: bool
    statistics: list[Movement]
    scan_p_value: float | None = None

    def to_dict(self) -> dict[str, Any]:
        moved = [movement.statistic for movement in self.statistics if movement.moved]
        return {key: value for key, value in asdict(self).items() if value is not None} | {"moved": moved}


@dataclass(frozen=True)
class Scan:
    """The breaks found between two dates. `false_alarm` bounds the chance of any, if there are none."""

    first_date: str
    last_date: str
    false_alarm: float
    breaks: list[Assessment]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"breaks": [found.to_dict() for found in self.breaks]}


def _check_prior(prior: float | None) -> None:
    if prior is not None and not 0 < prior < 1:
        raise VolcastError("--prior must lie between 0 and 1: 0.05 is one date in twenty.")


def _familiar(boundary: Boundary) -> Series:
    """The series with a huge step in level made merely large, which the detector knows and is sure of."""
    before, after = np.split(boundary.series.values, [boundary.cut])
    step, limit = after.mean() - before.mean(), _LARGEST_STEP * max(before.std(), after.std())
    excess = step - np.clip(step, -limit, limit) if limit else 0.0
    return replace(boundary.series, values=np.concatenate([before, after - excess]))


def _assess(
    detector: Detector, boundary: Boundary, date: str, prior: float | None, p_value: float | None = None
) -> Assessment:
    boundary, calibration = boundary.nearby(), detector.calibration
    if np.ptp(boundary.series.values) == 0:
        raise VolcastError(f"The series is constant around {date}, so there is no behaviour to compare.")
    profile = Profile(_familiar(boundary))
    probability = float(calibration.probability(detector.scorer(profile, [boundary.cut]), prior)[0])
    before, after = boundary.cut, len(boundary.series) - boundary.cut
    return Assessment(
        date=date,
        probability=probability,
        prior=calibration.prior if prior is None else prior,
        threshold=calibration.threshold,
        is_break=probability >= calibration.threshold,
        observations_before=before,
        observations_after=after,
        calibrated=before >= BEFORE_LENGTHS[0] and after >= AFTER_LENGTHS[0],
        statistics=movements(boundary),
        scan_p_value=p_value,
    )


def break_at(detector: Detector, observed: Observed, at: str, prior: float | None = None) -> Assessment:
    """Compare the observations before `at` with those from it on."""
    _check_prior(prior)
    cut, length = observed.position(at), len(observed.series)
    if min(cut, length - cut) < MIN_SIDE:
        way_out = f"Give a series of {2 * MIN_SIDE} or more."
        if length >= 2 * MIN_SIDE:
            way_out = f"Choose --at from {observed.label(MIN_SIDE)} to {observed.label(length - MIN_SIDE)}."
        raise VolcastError(
            f"A break needs {MIN_SIDE} observations on each side, and {observed.name} has {cut:,} before "
            f"{at} and {length - cut:,} from then on. {way_out}"
        )
    return _assess(detector, Boundary(observed.series, cut), observed.label(cut), prior)


def find_breaks(
    detector: Detector, observed: Observed, false_alarm: float = 0.05, prior: float | None = None
) -> Scan:
    """Scan the whole series. Each break is described against its neighbours, not across them."""
    _check_prior(prior)
    series = observed.series
    found = [
        _assess(
            detector,
            Boundary(series.slice(alarm.start, alarm.stop), alarm.cut - alarm.start),
            observed.label(alarm.cut),
            prior,
            alarm.p_value,
        )
        for alarm in scan(detector, series, false_alarm)
    ]
    return Scan(observed.label(MARGIN), observed.label(len(series) - MARGIN), false_alarm, found)


def check_detector(release: Release) -> float:
    """Run the detector's files on the stored inputs, and return their largest gap from the fitted model."""
    load_detector(release)
    reference = release.read_json(RECORD)["reference"]
    inputs = [stored_array(values, np.float32) for values in reference["inputs"]]
    return max(
        prediction_gap(release, path, runtime, inputs, stored_array(reference["predictions"]))
        for runtime, path in (("onnx", ONNX), ("keras", KERAS))
        if release.has(path)
    )
