"""Checking a model's checkpoints against the predictions stored when they were frozen."""

from collections.abc import Sequence

import numpy as np

from volcast.errors import VolcastError
from volcast.forecast.forecaster import checked_scaler
from volcast.forecast.runtimes import RUNTIMES, checkpoint_path
from volcast.release import ModelEntry, Release, reference_path

# Absolute, in annualised volatility or fractional loss, and relative above 1. Float32 sums differ by machine.
TOLERANCE = 1e-4


def _stored(release: Release, entry: ModelEntry) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    path = reference_path(entry.name)
    document = release.read_json(path)
    labels = [checkpoint.label for checkpoint in entry.checkpoints]
    try:
        inputs = [np.asarray(values, dtype=np.float32) for values in document["inputs"]]
        predictions = {label: np.asarray(document["predictions"][label], dtype=float) for label in labels}
    except (KeyError, ValueError, TypeError) as error:
        raise VolcastError(
            f"{path} does not hold arrays of inputs, and predictions for {', '.join(labels)}. "
            "Get the release again."
        ) from error
    return inputs, predictions


def prediction_gap(
    release: Release, path: str, runtime: str, inputs: Sequence[np.ndarray], expected: np.ndarray
) -> float:
    """The largest difference of the network at `path` from `expected`. Raises beyond the tolerance."""
    predicted = RUNTIMES[runtime](release, path)(inputs)
    gap = np.inf
    if predicted.shape == expected.shape and expected.size:
        gap = float(np.max(np.abs(predicted - expected) / np.maximum(np.abs(expected), 1)))
    if not gap <= TOLERANCE:
        raise VolcastError(
            f"{path} does not give its reference predictions: it differs by {gap:.1e}, and the limit is "
            f"{TOLERANCE:.0e}. Install the versions in requirements.txt, or get the release again."
        )
    return gap


def check_checkpoints(release: Release, entry: ModelEntry) -> float:
    """Run each checkpoint in each runtime, and return the largest difference from the reference."""
    checked_scaler(release, entry)
    inputs, predictions = _stored(release, entry)
    return max(
        prediction_gap(
            release, checkpoint_path(checkpoint, runtime), runtime, inputs, predictions[checkpoint.label]
        )
        for checkpoint in entry.checkpoints
        for runtime in RUNTIMES
    )
