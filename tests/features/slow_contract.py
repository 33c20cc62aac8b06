"""A model's inputs rebuilt from config/feature_spec.json alone, with pandas and no volcast code."""

import numpy as np
import pandas as pd


def _average(series, span):
    length = min(6 * span, 250)
    weights = np.ones(250) if span == 250 else (1 - 2 / (span + 1)) ** np.arange(length)

    def weighted(window):
        newest_first = window[::-1]
        known = ~np.isnan(newest_first)
        used = weights[: len(window)][known]
        return used @ newest_first[known] / used.sum() if used.sum() else np.nan

    return series.rolling(length, min_periods=1).apply(weighted, raw=True)


def _corr(left, right):
    pairs = pd.concat([left, right], axis=1).tail(250).dropna().to_numpy()
    if not len(pairs):
        return np.nan
    moments = np.cov(pairs.T, ddof=0)
    return moments[0, 1] / np.sqrt((moments[0, 0] + 1e-4) * (moments[1, 1] + 1e-4))


def _weekdays(series, start, end, seven_day):
    dates = series.index
    anchor = pd.offsets.BDay().rollback(dates[-1])
    if seven_day or (
        len(dates) > 260 and len(pd.bdate_range(dates[-261] + pd.Timedelta(days=1), anchor)) < 260
    ):
        return 0.0
    return series.reindex([anchor + pd.offsets.BDay(offset) for offset in range(start, end + 1)]).sum()


def rebuild_inputs(spec, model, bars, vix=None, seven_day=False):
    """The inputs for the last of `bars`."""
    contract = spec["models"][model]
    formulas = spec["feature_sets"][contract["feature_set"]]
    bars = bars.tail(contract["deciding_bars"])
    bars = bars.where(bars > 0)
    names = {
        **bars,
        "elapsed_days": bars.index.to_series().diff().dt.days if seven_day else 1,
        "days_per_year": 365 if seven_day else 252,
        **{
            "ln": np.log,
            "sqrt": np.sqrt,
            "abs": np.abs,
            "tanh": np.tanh,
            "max": np.maximum,
            "min": np.minimum,
        },
        "where": lambda condition, series: series.where(condition),
        "otherwise": lambda series, other: series.fillna(other),
        "lag": lambda series, bars: series.shift(bars),
        "total": lambda series, bars: series.rolling(bars).sum(),
        "count": lambda series, bars: series.rolling(bars, min_periods=0).count(),
        "mean": lambda series, bars: series.astype(float).rolling(bars, min_periods=1).mean(),
        "average": _average,
        "corr": _corr,
        "weekdays": lambda series, start, end: _weekdays(series, start, end, seven_day),
    }
    if vix is not None:
        days = pd.date_range(bars.index[0] - pd.Timedelta(days=9), bars.index[-1])
        names["VIX"] = vix.reindex(days).ffill(limit=4).shift(1).reindex(bars.index)
    for definition in formulas["definitions"]:
        names[definition["name"]] = eval(definition["formula"], names)
    columns = pd.DataFrame(
        {each["name"]: eval(each["formula"], names) for each in formulas["columns"]}, dtype=float
    )

    scaler = contract["scaler"]
    names |= {
        "recent": lambda series: series.tail(contract["window"]),
        "scaled": lambda rows: (rows - scaler["mean"]) / scaler["scale"],
        "channels": lambda *parts: np.stack(parts, axis=-1),
        "otherwise": lambda values, other: np.where(np.isnan(values), other, values),
    }
    inputs = []
    for each in formulas["inputs"]:
        scope = names | {"level": names["level"].iloc[-1]} if "level" in names else dict(names)
        scope["columns"] = columns if "recent" in each["formula"] else columns.iloc[-1]
        inputs.append(np.asarray(eval(each["formula"], scope)))
    return inputs
