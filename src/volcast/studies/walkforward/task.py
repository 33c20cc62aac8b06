"""What a task gives the lab: features, a target, a loss, metrics and baselines.

An *anchor* is the position of the bar on which a forecast is made. Arrays marked (bars,) cover every bar.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from volcast.studies.walkforward.options import Options, Source
from volcast.studies.walkforward.result import Metric
from volcast.studies.walkforward.schedule import Fold
from volcast.training.jobs import FitSettings


@dataclass(frozen=True)
class Target:
    """What a network learns in one fold, and the way back from its output to a forecast.

    Attributes:
        values: (bars, columns) The training loss's targets.
        forecast: From the network's first output (bars,), NaN outside the fold, and weights (bars,) that are
            zero outside the training slice, to forecasts (bars,) in the outcome's units.
    """

    values: np.ndarray
    forecast: Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Rivals:
    """The baselines fitted on one fold's training slice.

    Attributes:
        forecasts: (bars,) by name. Only the fold's test anchors are read.
        estimates: Fitted numbers worth reporting, such as `garch_persistence`.
        notes: What a reader must know about these fits.
    """

    forecasts: Mapping[str, np.ndarray]
    estimates: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Truth:
    """What only a simulation knows: the ideal forecast (bars,), and the true values of `Rivals.estimates`."""

    label: str
    forecast: np.ndarray
    parameters: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Problem:
    """A task applied to one series.

    Attributes:
        horizon: How many bars after its anchor an outcome is known.
        usable: (bars,) True where the past window is whole and the outcome is known.
        past: From anchors to unscaled windows (anchors, lookback, channels) that end at the anchor.
        future: From anchors to the same channels (anchors, horizon, channels) after it, NaN where unknown.
            Only training rows may hold them.
        outcome: (bars,) What each anchor's forecast is scored against.
        returns: (bars,) Log returns into each bar, NaN where unknown. Regimes are found in them.
        target: From the anchors that the network trains on, to what it learns.
        baselines: From a fold to its baselines' forecasts.
        labels: Each baseline's name for readers.
        loss: From outcomes and forecasts to the loss of each row. It decides the verdict.
        score: From anchors and their forecasts to a value for each of the task's metrics.
    """

    name: str
    times: pd.DatetimeIndex
    channels: tuple[str, ...]
    horizon: int
    usable: np.ndarray
    past: Callable[[np.ndarray], np.ndarray]
    future: Callable[[np.ndarray], np.ndarray]
    outcome: np.ndarray
    returns: np.ndarray
    target: Callable[[np.ndarray], Target]
    baselines: Callable[[Fold], Rivals]
    labels: Mapping[str, str]
    loss: Callable[[np.ndarray, np.ndarray], np.ndarray]
    loss_label: str
    score: Callable[[np.ndarray, np.ndarray], Mapping[str, float]]
    truth: Truth | None = None
    notes: tuple[str, ...] = ()


def _weighted_mean(forecasts: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (forecasts * weights).sum(axis=1)


@dataclass(frozen=True)
class Task:
    """An entry of TASKS.

    Attributes:
        outcome_label: What the outcome is, with its unit.
        load: Reads whatever `prepare` takes.
        prepare: From that data and the options, whose horizon and loss are filled in, to the problem.
        settings: How networks are fitted. Its loss and epochs are the defaults of those options.
        other_losses: Further entries of LOSSES that `--loss` may name.
        rival_models: Entries of LEARNERS that are fitted on the same folds, for comparison.
        activation: The network's last activation.
        horizon, step: Defaults. Without a step, all test bars make one fold.
        training_share: The share of the bars before the first test date, by default.
        collapsed: Whether forecasts that vary have still collapsed, as to one class.
        mix: From specialists' forecasts and their weights, both (rows, regimes), to one forecast.
    """

    outcome_label: str
    load: Callable[[Source, Options], Any]
    prepare: Callable[[Any, Options], Problem]
    metrics: tuple[Metric, ...]
    settings: FitSettings
    other_losses: tuple[str, ...] = ()
    rival_models: tuple[str, ...] = ()
    activation: str = "linear"
    horizon: int = 5
    step: int | None = 252
    training_share: float = 0.5
    collapsed: Callable[[np.ndarray], bool] = lambda forecasts: False
    mix: Callable[[np.ndarray, np.ndarray], np.ndarray] = _weighted_mean
