"""The pooled network: the distribution of volatility and of losses, as multiples of current volatility."""

from collections.abc import Sequence

import keras
import numpy as np

from volcast.features.targets import (
    DISTRIBUTION_OUTPUTS,
    HORIZONS,
    RISK_STATISTICS,
    TRADING_DAYS,
    VOLATILITY_STATISTICS,
)
from volcast.models.encoders import ENCODERS
from volcast.models.seeded import SeededLayers, Shapes, Tensor

# The log of each statistic is a sum of free terms and of signed positive gaps, so none can cross another.
_FREE = ("centre", "mean", "tail")
_GAPS = ("05", "10", "25", "75", "90", "95", "es95", "var99", "es99")
_TERMS = {
    "q05": {"centre": 1, "25": -1, "10": -1, "05": -1},
    "q10": {"centre": 1, "25": -1, "10": -1},
    "q25": {"centre": 1, "25": -1},
    "median": {"centre": 1},
    "q75": {"centre": 1, "75": 1},
    "q90": {"centre": 1, "75": 1, "90": 1},
    "q95": {"centre": 1, "75": 1, "90": 1, "95": 1},
    "rms": {"centre": 1, "mean": 1},
    "var95": {"centre": 1, "mean": 1, "tail": 1},
    "es95": {"centre": 1, "mean": 1, "tail": 1, "es95": 1},
    "var99": {"centre": 1, "mean": 1, "tail": 1, "es95": 1, "var99": 1},
    "es99": {"centre": 1, "mean": 1, "tail": 1, "es95": 1, "var99": 1, "es99": 1},
}
# Training starts near a fat-tailed random walk: a row per term, a column per horizon.
_START = {
    "centre": (-0.55, -0.15, -0.1, -0.05),
    "mean": (0.55, 0.2, 0.15, 0.1),
    "tail": (0.45, 0.45, 0.45, 0.45),
    "05": (0.7, 0.18, 0.12, 0.1),
    "10": (0.95, 0.28, 0.2, 0.16),
    "25": (0.78, 0.3, 0.22, 0.18),
    "75": (0.58, 0.28, 0.22, 0.19),
    "90": (0.42, 0.26, 0.22, 0.2),
    "95": (0.23, 0.17, 0.15, 0.14),
    "es95": (0.36, 0.36, 0.36, 0.38),
    "var99": (0.16, 0.16, 0.17, 0.18),
    "es99": (0.28, 0.28, 0.28, 0.28),
}


def _terms(state: Tensor, terms: Sequence[str], *, positive: bool) -> Tensor:
    """The starting values are a fixed offset, not a bias, so weight decay pulls toward them."""
    start = np.ravel([_START[term] for term in terms])
    change = keras.layers.Dense(len(start), kernel_initializer="zeros")(state)
    offset = np.log(np.expm1(start)) if positive else start
    values = keras.layers.Rescaling(1.0, offset=offset.tolist())(change)
    return keras.layers.Activation("softplus")(values) if positive else values


def _multiples(terms: Tensor, statistics: Sequence[str]) -> Tensor:
    """exp of each statistic's sum of terms, for each horizon in turn."""
    signs = np.array([[_TERMS[statistic].get(term, 0) for statistic in statistics] for term in _FREE + _GAPS])
    same_horizon = np.eye(len(HORIZONS))
    kernel = np.einsum("ts,gh->tghs", signs, same_horizon).reshape(terms.shape[-1], -1)
    layer = keras.layers.Dense(
        kernel.shape[1], "exponential", use_bias=False, trainable=False, kernel_initializer="zeros"
    )
    multiples = layer(terms)
    layer.set_weights([kernel])
    return multiples


def distribution_head(state: Tensor, summary: Tensor, level: Tensor) -> Tensor:
    """(batch, outputs) in the order of DISTRIBUTION_OUTPUTS. `level` is current daily volatility."""
    with_skip = keras.layers.Concatenate()([state, summary])
    terms = keras.layers.Concatenate()(
        [
            _terms(with_skip, _FREE[:1], positive=False),
            _terms(state, _FREE[1:], positive=False),
            _terms(state, _GAPS, positive=True),
        ]
    )
    daily = keras.layers.Multiply()([_multiples(terms, VOLATILITY_STATISTICS), level])
    volatility = keras.layers.Rescaling(TRADING_DAYS**0.5)(daily)
    daily_loss = keras.layers.Multiply()([_multiples(terms, RISK_STATISTICS), level])
    log_return = keras.layers.Rescaling(np.repeat(-np.sqrt(HORIZONS), len(RISK_STATISTICS)).tolist())(
        daily_loss
    )
    loss = keras.layers.Rescaling(-1.0, offset=1.0)(keras.layers.Activation("exponential")(log_return))
    return keras.layers.Concatenate()([volatility, loss])


def pooled_network(
    shapes: Shapes,
    outputs: int,
    *,
    seed: int,
    encoder: str | None = None,
    units: int = 16,
    gates: int = 64,
    hidden: int = 48,
) -> keras.Model:
    """Map a summary, a sequence and current volatility to every statistic at every horizon.

    Without an `encoder`, only the last bar of the sequence is read: that is the feed-forward control.
    """
    if outputs != len(DISTRIBUTION_OUTPUTS) or len(shapes) != 3:
        raise ValueError("the pooled architecture needs a pooled feature set")
    layers = SeededLayers(seed)
    names = ("summary", "sequence", "level")
    summary, sequence, level = (
        keras.Input(shape, name=name) for shape, name in zip(shapes, names, strict=True)
    )
    if encoder is None:
        recent = keras.layers.Flatten()(keras.layers.Cropping1D((shapes[1][0] - 1, 0))(sequence))
    else:
        recent = ENCODERS[encoder](sequence, layers, units, 0.0)
    state = keras.layers.Concatenate()([summary, recent])
    # A gated layer lets one input scale another's effect, as an asset's character scales its leverage effect.
    state = keras.layers.Multiply()([layers.dense(gates)(state), layers.dense(gates, "sigmoid")(state)])
    state = layers.dense(hidden, "silu")(state)
    return keras.Model([summary, sequence, level], distribution_head(state, summary, level))
