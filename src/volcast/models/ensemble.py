"""Several seeds of one network as a single model."""

from collections.abc import Sequence

import keras

from volcast.features.targets import QUANTILES, RISK_STATISTICS


def ensemble(members: Sequence[keras.Model], outputs: Sequence[str]) -> keras.Model:
    """Combine quantiles by geometric mean, `rms` by the root of mean variance, and VaR and ES by the mean."""
    inputs = [keras.Input(tensor.shape[1:], name=tensor.name) for tensor in members[0].inputs]
    forecasts = [member(inputs) for member in members]
    mean, ops = keras.layers.Average, keras.ops
    rules = {
        tuple(QUANTILES): lambda: ops.exp(mean()([ops.log(forecast) for forecast in forecasts])),
        ("rms",): lambda: ops.sqrt(mean()([ops.square(forecast) for forecast in forecasts])),
        RISK_STATISTICS: lambda: mean()(forecasts),
    }
    parts = []
    for statistics, combine in rules.items():
        applies = [float(name.rpartition("_")[0] in statistics) for name in outputs]
        if any(applies):
            parts.append(keras.layers.Rescaling(applies)(combine()))
    return keras.Model(inputs, keras.layers.Add()(parts) if len(parts) > 1 else parts[0], name="ensemble")
