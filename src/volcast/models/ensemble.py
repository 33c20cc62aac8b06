"""Several seeds of one network as a single model."""

from collections.abc import Sequence

import keras
from keras import ops

from volcast.features.targets import QUANTILES, RISK_STATISTICS
from volcast.models.seeded import Tensor

# Each statistic is averaged between a function and its inverse.
_RULES = (
    (tuple(QUANTILES), ops.log, ops.exp),
    (("rms",), ops.square, ops.sqrt),
    (RISK_STATISTICS, lambda values: values, lambda values: values),
)


def combine(forecasts: Sequence[Tensor], outputs: Sequence[str]) -> Tensor:
    """Quantiles by geometric mean, `rms` by the root of mean variance, and VaR and ES by the mean."""
    parts = []
    for statistics, forward, back in _RULES:
        applies = [float(name.rpartition("_")[0] in statistics) for name in outputs]
        if any(applies):
            combined = back(keras.layers.Average()([forward(forecast) for forecast in forecasts]))
            parts.append(keras.layers.Rescaling(applies)(combined))
    return keras.layers.Add()(parts) if len(parts) > 1 else parts[0]


def ensemble(members: Sequence[keras.Model], outputs: Sequence[str]) -> keras.Model:
    inputs = [keras.Input(tensor.shape[1:], name=tensor.name) for tensor in members[0].inputs]
    return keras.Model(inputs, combine([member(inputs) for member in members], outputs), name="ensemble")
