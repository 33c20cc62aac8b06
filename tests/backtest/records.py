"""Records with forecasts that tests choose."""

import numpy as np
import pandas as pd

from volcast.backtest.record import Record


def record_of(volatility, forecasts, *, horizon=5, loss=0.0, start="2020-01-01", trailing=0.2):
    """`forecasts` gives each forecaster's median, or its statistics by name."""
    dates = pd.bdate_range(start, periods=len(volatility), name="date")
    outcomes = {"volatility": volatility, "loss": loss, "trailing_volatility": trailing}
    outcomes["disjoint"] = np.arange(len(dates)) % horizon == 0
    frames = {
        name: pd.DataFrame(forecast if isinstance(forecast, dict) else {"median": forecast}, index=dates)
        for name, forecast in forecasts.items()
    }
    return Record("T", horizon, pd.DataFrame(outcomes, index=dates), frames, {})
