"""Encoders: each turns a sequence (batch, steps, channels) into a state (batch, units)."""

from collections.abc import Callable

import keras
import numpy as np

from volcast.models.seeded import SeededLayers, Tensor

ATTENTION_LAYER = "attention"
ATTENTION_HEADS = 4


def gru(sequence: Tensor, layers: SeededLayers, units: int, dropout: float) -> Tensor:
    return layers.recurrent(keras.layers.GRU, units)(sequence)


def lstm(sequence: Tensor, layers: SeededLayers, units: int, dropout: float) -> Tensor:
    """Two stacked LSTM layers with dropout between them."""
    states = layers.recurrent(keras.layers.LSTM, units, return_sequences=True)(sequence)
    return layers.recurrent(keras.layers.LSTM, units)(layers.dropout(dropout)(states))


def sinusoidal_positions(steps: int, width: int) -> np.ndarray:
    """(steps, width) The position encoding of Vaswani et al. (2017)."""
    channels = np.arange(width)
    angles = np.arange(steps)[:, None] / 10_000 ** (2 * (channels // 2) / width)
    return np.where(channels % 2 == 0, np.sin(angles), np.cos(angles))


def transformer(sequence: Tensor, layers: SeededLayers, units: int, dropout: float) -> Tensor:
    """One self-attention block, read from the last position.

    No other position's output is read, so only the last one asks a query: the same result, for less work.
    """
    steps = sequence.shape[1]
    add_positions = keras.layers.Rescaling(1.0, offset=sinusoidal_positions(steps, units).round(6).tolist())
    tokens = add_positions(layers.dense(units)(sequence))
    last = keras.layers.Cropping1D((steps - 1, 0))(tokens)
    attended = layers.attend(last, tokens, ATTENTION_HEADS, name=ATTENTION_LAYER)
    state = keras.layers.LayerNormalization()(keras.layers.Add()([last, layers.dropout(dropout)(attended)]))
    fed = layers.dense(units)(layers.dense(2 * units, "relu")(state))
    state = keras.layers.LayerNormalization()(keras.layers.Add()([state, layers.dropout(dropout)(fed)]))
    return keras.layers.Flatten()(state)


Encoder = Callable[[Tensor, SeededLayers, int, float], Tensor]
ENCODERS: dict[str, Encoder] = {"gru": gru, "lstm": lstm, "transformer": transformer}
