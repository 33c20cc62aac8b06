"""The learnable activation α·P(x)/Q(x) + β·SiLU(x), as a Keras layer."""

from typing import Any

import keras
import numpy as np
from keras import ops

from volcast.models.seeded import Tensor


def _polynomial(coefficients: Tensor, x: Tensor) -> Tensor:
    """c₀ + c₁x + …, by Horner's rule."""
    value = coefficients[-1]
    for power in reversed(range(coefficients.shape[0] - 1)):
        value = value * x + coefficients[power]
    return value


class RationalActivation(keras.layers.Layer):
    """α·P(x)/Q(x) + β·SiLU(x), with one set of coefficients for all units.

    P(x) = p₀ + p₁x + … and Q(x) = 1 + |q₁x + q₂x² + …| have the two `degrees`. Q is at least 1 whatever is
    learned, so there is no pole.
    """

    def __init__(self, degrees: tuple[int, int], **options: Any) -> None:
        super().__init__(**options)
        self.degrees = degrees
        numerator_degree, denominator_degree = degrees
        # P starts as x. Q must not start as 1: its absolute value would give no gradient there.
        self.mix = self._coefficients("mix", np.array([0.5, 0.5]))
        self.numerator = self._coefficients("numerator", np.eye(numerator_degree + 1)[1])
        self.denominator = self._coefficients("denominator", 0.25 * np.eye(denominator_degree)[-1])
        self.built = True

    def _coefficients(self, name: str, start: np.ndarray) -> keras.Variable:
        return self.add_weight(start.shape, keras.initializers.Constant(start), name=name)

    def call(self, x: Tensor) -> Tensor:
        ratio = _polynomial(self.numerator, x) / (1 + ops.abs(x * _polynomial(self.denominator, x)))
        return self.mix[0] * ratio + self.mix[1] * ops.silu(x)

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape
