"""The architectures that the lab can run, and what each needs beyond the past window and the target."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from volcast.studies.walkforward.attention import mean_attention
from volcast.training.jobs import FitJob, FitResult, Network


@dataclass(frozen=True)
class Blueprint:
    """What a task asks of a network.

    Attributes:
        activation: Of the first output column, which is the forecast.
        loss: The task's entry of LOSSES.
        options: The user's options for the architecture.
    """

    lookback: int
    horizon: int
    channels: int
    target_columns: int
    activation: str
    loss: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Learner:
    """An entry of LEARNERS. Its network reads one input, the scaled past window, and nothing else.

    Attributes:
        design: From a blueprint to the network and the entry of LOSSES that trains it.
        targets: From the task's targets (rows, columns) and the scaled past and future windows, to that
            loss's targets. Unknown future values are 0, the training mean. None keeps the task's.
        attention: From every fold's job and result, to the mean attention (heads, lookback) on test dates.
        describe: From a fold's job and result, to lines of text about what the network learned.
    """

    label: str
    design: Callable[[Blueprint], tuple[Network, str]]
    targets: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None
    attention: Callable[[Sequence[FitJob], Sequence[FitResult]], np.ndarray] | None = None
    describe: Callable[[FitJob, FitResult], tuple[str, ...]] | None = None


def _sequence(architecture: str) -> Callable[[Blueprint], tuple[Network, str]]:
    def design(blueprint: Blueprint) -> tuple[Network, str]:
        options = {"units": 32, "activation": blueprint.activation, **blueprint.options}
        return Network(architecture, 1, options), blueprint.loss

    return design


LEARNERS = {
    "gru": Learner("GRU", _sequence("gru")),
    "lstm": Learner("LSTM", _sequence("lstm")),
    "transformer": Learner("Transformer", _sequence("transformer"), attention=mean_attention),
}
