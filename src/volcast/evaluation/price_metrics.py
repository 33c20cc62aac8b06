"""Scores per row for forecasts of a price. NaN marks a row to which a score does not apply."""

import numpy as np

_DECIMALS = 8


def direction_hits(outcome: np.ndarray, forecast: np.ndarray, last: np.ndarray) -> np.ndarray:
    """1 where the forecast lies on the outcome's side of `last`, 0 on the other, and a half on `last` itself.

    NaN where the outcome equals `last`. Quotes lie on a grid, so ties are common, and must survive rounding.
    """
    actual, called = (np.sign(np.round(values - last, _DECIMALS)) for values in (outcome, forecast))
    return np.where(actual == 0, np.nan, (1 + actual * called) / 2)


def velocity_error(outcome: np.ndarray, forecast: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """|Δy − Δf| between successive rows; NaN for a row that does not directly follow the one before."""
    return np.where(follows, np.abs(np.diff(outcome - forecast, prepend=np.nan)), np.nan)


def trade_profit(
    move: np.ndarray, spread: np.ndarray, long_gain: np.ndarray, short_gain: np.ndarray
) -> np.ndarray:
    """The gain from going long or short when the forecast `move` exceeds the spread; 0 with no trade."""
    return np.select([move > spread, -move > spread], [long_gain, short_gain], 0.0)
