"""The architectures that the lab can run, and what each needs beyond the past window and the target."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from volcast.studies.activations import activation_formulas
from volcast.studies.symmetry import symmetric_job
from volcast.studies.walkforward.attention import mean_attention
from volcast.training.jobs import FitJob, FitResult


@dataclass(frozen=True)
class Learner:
    """An entry of LEARNERS, under its name in ARCHITECTURES.

    The architecture takes the options `units` and `activation`, and its first output column is the forecast.

    Attributes:
        adapt: From a job and the scaled future windows of its training rows, to the job to run.
        attention: From every fold's job and result, to the mean attention (heads, lookback) on test dates.
        describe: From a fold's job and result, to lines of text about what the network learned.
    """

    label: str
    units: int = 32
    adapt: Callable[[FitJob, np.ndarray], FitJob] | None = None
    attention: Callable[[Sequence[FitJob], Sequence[FitResult]], np.ndarray] | None = None
    describe: Callable[[FitJob, FitResult], tuple[str, ...]] | None = None


LEARNERS = {
    "gru": Learner("GRU"),
    "lstm": Learner("LSTM"),
    "transformer": Learner("Transformer", attention=mean_attention),
    "time-symmetric": Learner("Time-symmetric", adapt=symmetric_job, describe=activation_formulas),
}
