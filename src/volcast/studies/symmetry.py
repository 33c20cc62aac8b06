"""Fit any task's job with the time-symmetric network, which also learns from each row's future window."""

from dataclasses import replace

import numpy as np

from volcast.features import Inputs
from volcast.training.jobs import FitJob

TIME_SYMMETRIC = "time-symmetric"


def symmetric_job(job: FitJob, future: np.ndarray) -> FitJob:
    """`job`, with the scaled feature rows that follow each training anchor: (rows, horizon, channels).

    Only training rows get their true future. Rows to validate or predict get zeros in its place. Forecasts
    are every output column but the last.
    """

    def without_future(inputs: Inputs) -> Inputs:
        return (*inputs, np.zeros((len(inputs[0]), *future.shape[1:]), np.float32))

    # An unknown feature becomes 0, which is its training mean.
    known = np.nan_to_num(future).astype(np.float32)
    validation = job.validation
    return replace(
        job,
        settings=replace(job.settings, loss=f"symmetric_{job.settings.loss}"),
        train=replace(job.train, inputs=(*job.train.inputs, known)),
        validation=validation and replace(validation, inputs=without_future(validation.inputs)),
        predict=tuple(map(without_future, job.predict)),
    )
