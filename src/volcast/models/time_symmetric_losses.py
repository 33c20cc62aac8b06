"""The losses of the time-symmetric study. Each maps targets and outputs to one loss per row."""

from collections.abc import Callable

from keras import ops

from volcast.models.seeded import Tensor

Loss = Callable[[Tensor, Tensor], Tensor]
TRADE_SOFTNESS = 0.25
"""The width of the step from no trade to a trade, in standard deviations of the target."""


def with_penalty(forecast_loss: Loss) -> Loss:
    """`forecast_loss`, for a network whose last output column is a penalty.

    The gradient is that of their sum. The value is the forecast's loss alone, so early stopping and loss
    curves mean the same as for any other network.
    """

    def loss(targets: Tensor, outputs: Tensor) -> Tensor:
        penalty = outputs[:, -1]
        return forecast_loss(targets, outputs[:, :-1]) + (penalty - ops.stop_gradient(penalty))

    return loss


def profit_loss(targets: Tensor, outputs: Tensor) -> Tensor:
    """Minus the profit of trading when the forecast move exceeds the spread, with sigmoids for the steps.

    The targets are the spread, and what a long and a short trade gained after it, in the outputs' unit.
    """
    move, spread, long_gain, short_gain = outputs[:, 0], targets[:, 0], targets[:, 1], targets[:, 2]
    long, short = (ops.sigmoid((side * move - spread) / TRADE_SOFTNESS) for side in (1, -1))
    return -(long * long_gain + short * short_gain)
