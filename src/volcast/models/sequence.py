"""A sequence encoder with a small dense head: the published GRU-20, and its LSTM and Transformer peers."""

import keras

from volcast.models.encoders import Encoder
from volcast.models.seeded import SeededLayers, Shapes


def sequence_network(
    encoder: Encoder,
    shapes: Shapes,
    outputs: int,
    *,
    seed: int,
    units: int,
    dropout: float = 0.2,
    activation: str = "softplus",
) -> keras.Model:
    """Map one input (batch, steps, channels) to (batch, outputs), through the final `activation`."""
    layers = SeededLayers(seed)
    sequence = keras.Input(shapes[0], name="sequence")
    state = layers.dropout(dropout)(encoder(sequence, layers, units, dropout))
    return keras.Model([sequence], layers.dense(outputs, activation)(layers.dense(16, "relu")(state)))
