"""One asset's daily bars with their optional companions, and the channels that networks read from them."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from volcast import data
from volcast.baselines.har import CURRENT_SPAN, current_variance, daily_variance
from volcast.baselines.smoothing import exponential_average
from volcast.data import Asset, Simulation
from volcast.errors import VolcastError
from volcast.features.covariates import as_known, relative_strength
from volcast.features.reference import log_of_positive
from volcast.features.windows import complete_windows, windows
from volcast.forecast.refusals import vix_closes
from volcast.forecast.sources import load_assets
from volcast.studies.walkforward.options import Options, Source
from volcast.studies.walkforward.task import Problem

SIMULATED_DAYS = 3024
SLOW_SPAN = 120
SMALLEST_VARIANCE_SHARE = 0.01
"""A flat bar or a zero outcome has no log. Each is raised to this share of current variance, as in HAR."""
_MOST_FAULTS_SHOWN = 3


@dataclass(frozen=True)
class Market:
    """The data of the daily tasks. `vix` and `slope` are there only if the network is to read them."""

    asset: Asset
    vix: pd.Series | None = None
    slope: pd.Series | None = None
    simulation: Simulation | None = None


def load_market(source: Source, options: Options) -> Market:
    """The bars that `source` names, or the simulation, with the series that the options ask for."""
    until = _last_date(source.until)
    if source.file is None and source.ticker is None and not source.sample:
        return _simulated(source, options, until)
    if source.sample and (source.file is not None or source.ticker is not None):
        raise VolcastError("--sample is a series of its own. Leave out either it, or the file and --ticker.")
    files, tickers = ([] if name is None else [name] for name in (source.file, source.ticker))
    assets = load_assets(files, tickers, source.sample, source.reading)
    if len(assets) != 1:
        raise VolcastError(
            f"A run takes one asset, and {source.file} holds {len(assets)}. Pick one with --ticker."
        )
    if "vix" in options.inputs and source.vix is None and not files and tickers:
        vix: pd.Series | None = data.download_vix()
    else:
        vix = _companion("vix", source.vix, options, vix_closes)
    asset = assets[0] if until is None else assets[0].until(until)
    return Market(asset, vix, _companion("slope", source.slope, options, data.read_series))


def _last_date(text: str | None) -> pd.Timestamp | None:
    try:
        return None if text is None else pd.Timestamp(datetime.date.fromisoformat(text))
    except ValueError as error:
        raise VolcastError(f"--until takes a date as YYYY-MM-DD, not {text!r}.") from error


def _simulated(source: Source, options: Options, until: pd.Timestamp | None) -> Market:
    if source.vix or source.slope:
        raise VolcastError(
            "Real VIX or slope values say nothing about simulated bars. Name a file of bars too, "
            "or use the simulation's own with --input vix or --input slope."
        )
    simulation = data.simulate(SIMULATED_DAYS, options.seed)
    asset = data.to_asset(simulation.bars, "GARCH simulation")
    return Market(
        asset if until is None else asset.until(until),
        simulation.vix if "vix" in options.inputs else None,
        simulation.slope if "slope" in options.inputs else None,
        simulation,
    )


def _companion(
    name: str, path: Path | None, options: Options, read: Callable[[Path], pd.Series]
) -> pd.Series | None:
    if path is None and name in options.inputs:
        raise VolcastError(f"--input {name} needs its values. Give them with --{name} FILE.")
    return None if path is None else read(path)


def channels_of(market: Market, options: Options) -> dict[str, np.ndarray]:
    """Each channel (bars,) by name. A row depends only on what was known at that bar's close."""
    asset = market.asset
    variance = daily_variance(asset)
    current = current_variance(variance, asset.log_returns)

    def relative(values: np.ndarray) -> np.ndarray:
        return np.log(np.maximum(values / current, SMALLEST_VARIANCE_SHARE))

    channels = {
        "return": asset.log_returns / np.sqrt(current),
        "day_variance": relative(variance),
        "slow_variance": relative(exponential_average(variance, SLOW_SPAN)),
        "level": np.log(current),
    }
    if "rsi" in options.inputs:
        channels["rsi"] = relative_strength(asset)
    if market.vix is not None:
        channels["vix"] = 2 * log_of_positive(as_known(market.vix, asset)) - np.log(current)
    if market.slope is not None:
        channels["slope"] = as_known(market.slope, asset)
    for name in {"vix", "slope"} & channels.keys():
        if len(asset) > CURRENT_SPAN and np.isnan(channels[name]).all():
            raise VolcastError(f"The --{name} file has no usable value on the bars' dates. Check its dates.")
    return channels


def daily_problem(
    market: Market, options: Options, horizon: int, outcome: np.ndarray, notes: tuple[str, ...] = ()
) -> partial[Problem]:
    """A `Problem` with the fields that the daily tasks share. The task adds the rest."""
    channels = channels_of(market, options)
    rows = np.column_stack(list(channels.values()))
    faults = [fault.message.replace("--as-of", "--until") for fault in market.asset.faults]
    if len(faults) > _MOST_FAULTS_SHOWN:
        faults[_MOST_FAULTS_SHOWN:] = [f"The bars have {len(faults) - _MOST_FAULTS_SHOWN} more faults."]
    return partial(
        Problem,
        name=str(market.asset.ticker),
        times=market.asset.dates,
        horizon=horizon,
        outcome=outcome,
        returns=market.asset.log_returns,
        channels=tuple(channels),
        usable=complete_windows(rows, options.lookback) & np.isfinite(outcome),
        past=lambda anchors: windows(rows, anchors, options.lookback),
        future=lambda anchors: windows(rows, anchors + horizon, horizon),
        notes=(*market.asset.notes, *faults, *notes),
    )
