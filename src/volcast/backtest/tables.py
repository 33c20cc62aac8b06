"""Tables of losses, calibration and coverage. Each takes scored rows and gives a row per forecaster.

A cell is NaN where a forecaster lacks the statistic, or the rows are too few to tell.
"""

from collections.abc import Sequence
from dataclasses import asdict, fields

import numpy as np
import pandas as pd

from volcast.backtest.scored import BANDS, EXPECTED_BREACH_RATES, Scored, mean_forecast
from volcast.evaluation.calibration import MincerZarnowitz, mincer_zarnowitz
from volcast.evaluation.coverage import Shortfall, christoffersen, kupiec, shortfall
from volcast.features.targets import QUANTILES, RISK_LEVELS

TESTED_EVENTS = ("band90", "var95", "var99")
LOSS_COLUMNS = (
    *("forecaster", "anchors", "mae", "rmse", "qlike", "pinball"),
    *(band.replace("band", "coverage") for band in BANDS),
    *(f"{kind}{name}" for name in RISK_LEVELS for kind in ("breach", "shortfall")),
)
TEST_COLUMNS = (
    *("asset", "forecaster", "event", "anchors", "breaches"),
    *("rate", "expected", "kupiec_p", "christoffersen_p", "shortfall"),
)


def loss_table(scored: Scored, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Mean losses, the share of outcomes inside each band, and of losses beyond each VaR.

    `shortfall95` is the mean loss on those breaches over the mean ES forecast for them: 1 is right.
    """
    rows = []
    for name in (names or scored.measures) if len(scored) else ():
        means = {key: float(values.mean()) for key, values in scored.measures[name].items()}
        row = {"forecaster": name, "anchors": len(scored), "rmse": np.sqrt(means["mse"]), **means}
        row |= {band.replace("band", "coverage"): 1 - means[band] for band in BANDS if band in means}
        for level in RISK_LEVELS:
            if f"var{level}" in means:
                row[f"breach{level}"] = means[f"var{level}"]
                row[f"shortfall{level}"] = _shortfall(scored, name, level).ratio
        rows.append(row)
    return pd.DataFrame(rows, columns=LOSS_COLUMNS)


def _shortfall(scored: Scored, name: str, level: str) -> Shortfall:
    forecast = scored.forecasts[name]
    return shortfall(scored.outcomes["loss"].to_numpy(), forecast[f"var{level}"], forecast[f"es{level}"])


def shortfall_table(scored: Scored, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Expected shortfall against the mean loss on the anchors that breached VaR."""
    rows = [
        {"forecaster": name, "event": f"var{level}", **asdict(_shortfall(scored, name, level))}
        for name in names or scored.forecasts
        for level in RISK_LEVELS
        if f"var{level}" in scored.forecasts[name]
    ]
    return pd.DataFrame(rows, columns=["forecaster", "event", "breaches", "mean_loss", "mean_forecast"])


def quantile_table(scored: Scored, names: Sequence[str] | None = None) -> pd.DataFrame:
    """The share of outcomes at or below each quantile forecast, which should be its level."""
    volatility = scored.outcomes["volatility"].to_numpy()
    rows = [
        {"forecaster": name}
        | {
            key: (volatility <= values).mean()
            for key, values in scored.forecasts[name].items()
            if key in QUANTILES
        }
        for name in ((names or scored.forecasts) if len(scored) else ())
    ]
    return pd.DataFrame(rows, columns=["forecaster", *QUANTILES])


def regression_table(scored: Scored, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Mincer-Zarnowitz regressions: of volatility on the median, and of variance on the squared `rms`.

    Only the second should have slope 1 and intercept 0, but a few wild days decide it.
    """
    volatility, dates = scored.outcomes["volatility"].to_numpy(), scored.outcomes["date"].to_numpy()
    rows = []
    for name in names or scored.forecasts:
        forecast = scored.forecasts[name]
        scales = {
            "volatility": (volatility, forecast["median"]),
            "variance": (volatility**2, mean_forecast(forecast) ** 2),
        }
        for scale, (outcome, predicted) in scales.items():
            regression = mincer_zarnowitz(outcome, predicted, scored.horizon, dates)
            rows.append({"forecaster": name, "scale": scale, **asdict(regression)})
    return pd.DataFrame(
        rows, columns=["forecaster", "scale", *(field.name for field in fields(MincerZarnowitz))]
    )


def coverage_tests(scored: Scored, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Kupiec's and Christoffersen's tests of the 90% band and each VaR, per asset, on disjoint anchors."""
    disjoint = scored.disjoint(names)
    rows = []
    for asset in disjoint.outcomes["asset"].unique():
        own = disjoint.where(disjoint.outcomes["asset"] == asset)
        for name, measures in own.measures.items():
            for event in (event for event in TESTED_EVENTS if event in measures):
                breaches, expected = measures[event], EXPECTED_BREACH_RATES[event]
                counts = (len(breaches), int(breaches.sum()), breaches.mean(), expected)
                p_values = (kupiec(breaches, expected).p_value, christoffersen(breaches).p_value)
                ratio = np.nan if event in BANDS else _shortfall(own, name, event.removeprefix("var")).ratio
                rows.append((int(asset), name, event, *counts, *p_values, ratio))
    return pd.DataFrame(rows, columns=TEST_COLUMNS)
