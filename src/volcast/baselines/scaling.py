"""Turn one volatility forecast into every statistic that the networks give, from its training residuals."""

from collections.abc import Mapping

import numpy as np

from volcast.features.targets import QUANTILES, RISK_LEVELS, RISK_STATISTICS, VOLATILITY_STATISTICS


def fit_scales(forecast: np.ndarray, outcome: np.ndarray, daily_return: np.ndarray) -> dict[str, float]:
    """The multiple of `forecast` that was each statistic on these rows.

    Args:
        forecast, outcome: (rows,) Daily volatilities.
        daily_return: (rows,) The log return over the horizon, divided by the root of its days. Its tail
            gives VaR and ES, as in filtered historical simulation.
    """
    ratio, standardised = outcome / forecast, daily_return / forecast
    scales = dict(zip(QUANTILES, np.quantile(ratio, list(QUANTILES.values())).tolist(), strict=True))
    scales["rms"] = float(np.sqrt(np.mean(ratio**2)))
    for name, level in RISK_LEVELS.items():
        threshold = np.quantile(standardised, 1 - level)
        scales[f"var{name}"] = -float(threshold)
        scales[f"es{name}"] = -float(standardised[standardised <= threshold].mean())
    return scales


def apply_scales(
    forecast: np.ndarray, scales: Mapping[str, float], horizon: int, days_per_year: np.ndarray
) -> dict[str, np.ndarray]:
    """Annualised volatilities, `unscaled` among them, and VaR and ES as fractional losses."""
    annualised = forecast * np.sqrt(days_per_year)
    return {
        "unscaled": annualised,
        **{name: scales[name] * annualised for name in VOLATILITY_STATISTICS},
        **{name: -np.expm1(-scales[name] * np.sqrt(horizon) * forecast) for name in RISK_STATISTICS},
    }
