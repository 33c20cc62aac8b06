"""The table of feature sets, and the contract that a release stores as config/feature_spec.json."""

from typing import Any

from volcast.errors import VolcastError
from volcast.features.contract import FeatureSet
from volcast.features.pooled import POOLED, POOLED_VIX
from volcast.features.reference import REFERENCE
from volcast.features.scaler import Scaler

FEATURE_SETS = {feature_set.name: feature_set for feature_set in (REFERENCE, POOLED, POOLED_VIX)}

TARGET = {
    "volatility": (
        "sqrt(days_per_year / h * (r[t+1] ** 2 + ... + r[t+h] ** 2)), for the anchor t and horizon h"
    ),
    "loss": "1 - exp(r[t+1] + ... + r[t+h]), which value at risk and expected shortfall describe",
    "annualisation": (
        "Networks annualise with 252. Multiply volatilities by sqrt(365 / 252) on a seven-day market."
    ),
}
NOTATION = {
    "Open, High, Low, Close, Volume": (
        "Adjusted daily bars, oldest first, ending at the anchor. Only the last `deciding_bars` are read. A"
        " value of zero or less is missing. Formulas work bar by bar, ** is a power, and arithmetic on a "
        "missing value gives a missing value. Nothing is clipped unless a formula says so."
    ),
    "elapsed_days": "1, or the calendar days since the bar before on a seven-day market.",
    "days_per_year": "252, or 365 on a seven-day market.",
    "VIX": "For each bar, the latest close dated before it, in index points; missing if over five days old.",
    "a > b, a < b, a == b": "1 if true, and 0 if false or if either is missing.",
    "where(condition, x)": "x where the condition is 1, and missing elsewhere.",
    "otherwise(x, y)": "x, or y where x is missing.",
    "ln, sqrt, abs, tanh, max, min": "As usual; max and min compare two values.",
    "lag(x, k)": "x of k bars earlier; missing before the first bar.",
    "total(x, n)": "The sum of x over the bar and the n - 1 before it.",
    "count(x, n)": "How many of those n values are not missing.",
    "mean(x, n)": "The mean of those that are not missing; missing if all are.",
    "average(x, s)": (
        "Like mean(x, min(6 * s, 250)), with the weight (1 - 2 / (s + 1)) ** k on the value of k bars "
        "earlier. With s = 250, the weights are equal."
    ),
    "corr(x, y)": (
        "cov(x, y) / sqrt((var(x) + 1e-4) * (var(y) + 1e-4)), with population moments over those of the "
        "last 250 bars on which neither is missing; missing if there are none."
    ),
    "weekdays(x, a, b)": (
        "The sum of x over the bars dated from a to b weekdays (Monday to Friday) after the bar, counting a"
        " weekend bar as the Friday before; negative is earlier. Weekend bars add nothing. It is 0 on a "
        "seven-day market, and where the bar 260 bars earlier is under 260 weekdays earlier."
    ),
    "channels(x, ...)": "Its arguments side by side, along a last axis.",
    "columns": "The feature set's columns, in order.",
    "recent(x)": (
        "x over the last `window` bars, oldest first. In an input, any other name is its value at the anchor."
    ),
    "scaled(x)": "(x - mean) / scale for each column, with the model's scaler.",
}


def _describe(feature_set: FeatureSet) -> dict[str, Any]:
    def listed(formulas: Any) -> list[dict[str, str]]:
        return [{"name": name, "formula": formula} for name, formula in formulas.items()]

    return {
        "needs_volume": feature_set.needs_volume,
        "needs_vix": feature_set.needs_vix,
        "definitions": listed(feature_set.definitions),
        "columns": listed(feature_set.formulas),
        "inputs": listed(feature_set.input_formulas),
    }


def _model_contract(feature_set: FeatureSet, window: int, scaler: Scaler) -> dict[str, Any]:
    return {
        "feature_set": feature_set.name,
        "window": window,
        "min_bars": feature_set.min_bars(window),
        "deciding_bars": feature_set.deciding_bars(window),
        "scaler": {"mean": scaler.mean.tolist(), "scale": scaler.scale.tolist()},
    }


def feature_spec(models: dict[str, tuple[str, int, Scaler]]) -> dict[str, Any]:
    """The contract of a release, from each model's feature set, window and scaler."""
    used = sorted({name for name, _, _ in models.values()})
    return {
        "format_version": 1,
        "target": TARGET,
        "notation": NOTATION,
        "feature_sets": {name: _describe(FEATURE_SETS[name]) for name in used},
        "models": {
            model: _model_contract(FEATURE_SETS[name], window, scaler)
            for model, (name, window, scaler) in models.items()
        },
    }


def check_spec(spec: dict[str, Any], model: str, feature_set: str, window: int, scaler: Scaler) -> None:
    """Raise unless the stored contract of `model` is the one that this code computes."""
    known = FEATURE_SETS.get(feature_set)
    if (
        known is None
        or spec["feature_sets"].get(feature_set) != _describe(known)
        or spec["models"].get(model) != _model_contract(known, window, scaler)
        or not len(scaler.mean) == len(scaler.scale) == len(known.columns)
    ):
        raise VolcastError(
            f"The inputs that config/feature_spec.json gives for the model {model!r} are not those that this "
            "volcast computes. Install the volcast version that made the release."
        )
