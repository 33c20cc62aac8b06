"""Stock layers whose randomness all comes from one seed, in any process."""

import math
from typing import Any, TypeAlias

import keras
import numpy as np

Tensor: TypeAlias = keras.KerasTensor
Shapes = tuple[tuple[int, ...], ...]


class SeededLayers:
    """Makes layers, giving each initializer and random layer the next seed of a stream."""

    def __init__(self, seed: int) -> None:
        self._stream = np.random.default_rng(seed)

    def next_seed(self) -> int:
        return int(self._stream.integers(2**31 - 1))

    def glorot(self) -> keras.Initializer:
        return keras.initializers.GlorotUniform(seed=self.next_seed())

    def dense(self, units: int, activation: str | None = None, **options: Any) -> keras.Layer:
        options.setdefault("kernel_initializer", self.glorot())
        return keras.layers.Dense(units, activation=activation, **options)

    def dropout(self, rate: float) -> keras.Layer:
        return keras.layers.Dropout(rate, seed=self.next_seed())

    def recurrent(self, kind: type[keras.layers.RNN], units: int, **options: Any) -> keras.Layer:
        return kind(
            units,
            kernel_initializer=self.glorot(),
            recurrent_initializer=keras.initializers.Orthogonal(seed=self.next_seed()),
            seed=self.next_seed(),
            **options,
        )

    def attend(self, query: Tensor, context: Tensor, heads: int, name: str | None = None) -> Tensor:
        """Multi-head attention from `query` (batch, q, width) over `context` (batch, steps, width)."""
        layer = keras.layers.MultiHeadAttention(
            heads, query.shape[-1] // heads, seed=self.next_seed(), name=name
        )
        attended = layer(query, context)
        # Keras would give one seeded initializer to all four projections, and so start them equal.
        for projection in (layer.query_dense, layer.key_dense, layer.value_dense, layer.output_dense):
            flat = self.glorot()((query.shape[-1], math.prod(projection.kernel.shape) // query.shape[-1]))
            projection.kernel.assign(keras.ops.reshape(flat, projection.kernel.shape))
        return attended
