"""Simulated bid and ask minute bars."""

import numpy as np
import pandas as pd


def minute_bars(count=1000, momentum=0.0, seed=0):
    """A walk with shocks of a pip. Lows lie 2 pips under the close, and bids 1 under asks."""
    steps = np.random.default_rng(seed).normal(size=count)
    for minute in range(1, count):
        steps[minute] += momentum * steps[minute - 1]
    close = 1.1 + 1e-4 * steps.cumsum()
    ask = {"Open": close, "High": close + 1e-4, "Low": close - 2e-4, "Close": close}
    columns = {f"Bid{name}": prices - 1e-4 for name, prices in ask.items()}
    columns |= {f"Ask{name}": prices for name, prices in ask.items()}
    times = pd.date_range("2025-04-04 12:00", periods=count, freq="min", tz="UTC", name="DateTime")
    return pd.DataFrame(columns, index=times)
