"""Run one verified checkpoint on daily bars."""

import datetime
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NoReturn, TypeAlias

import numpy as np
import pandas as pd

from volcast.data import DEFAULT_OPTIONS, Asset, ReadOptions, Source, read_asset
from volcast.errors import VolcastError
from volcast.features import FEATURE_SETS, FeatureSet, Scaler, check_spec
from volcast.features.targets import VOLATILITY_STATISTICS, annualisation, trailing_volatility
from volcast.features.windows import trailing_count
from volcast.forecast.cautions import bar_cautions, output_cautions, vix_cautions
from volcast.forecast.names import mentions, name_of_file
from volcast.forecast.refusals import check_vix_close, checked_vix, day, refusal, stray_vix
from volcast.forecast.result import HEADLINE_HORIZON, Forecast
from volcast.forecast.runtimes import RUNTIMES, Network, checkpoint_path, usable_cores
from volcast.release import FEATURE_SPEC, MANIFEST, ModelEntry, Release, open_release, scaler_path

Bars: TypeAlias = Asset | Source
Day = str | datetime.date

_BATCH = 512
_MAX_THREADS = 8


def parse_day(value: Day) -> pd.Timestamp:
    """A calendar date from a date object or ISO text. Other spellings are ambiguous, and are refused."""
    try:
        # A number would be read as nanoseconds, so whatever is not a date goes through text.
        date = value if isinstance(value, datetime.date) else datetime.datetime.fromisoformat(str(value))
        return pd.Timestamp(date).tz_localize(None).normalize()
    except (ValueError, TypeError, AttributeError) as error:
        raise VolcastError(f"{value!r} is not a date. Write it as YYYY-MM-DD, such as 2024-03-15.") from error


def _as_asset(bars: Bars, ticker: str | None, options: ReadOptions) -> Asset:
    if isinstance(bars, Asset):
        return bars if ticker is None else replace(bars, ticker=ticker)
    asset = read_asset(bars, ticker, options)
    if asset.ticker is None and isinstance(bars, str | Path):
        return replace(asset, ticker=name_of_file(str(bars)))
    return asset


def _split_output(name: str) -> tuple[str, int]:
    statistic, _, horizon = name.rpartition("_")
    return statistic, int(horizon)


@dataclass(frozen=True)
class Forecaster:
    """A model of a release, ready to forecast. It holds no state, so threads can share it."""

    release: Release
    entry: ModelEntry
    seed: int | None
    runtime: str
    scaler: Scaler
    network: Network

    def __repr__(self) -> str:
        return f"Forecaster(model={self.entry.name!r}, seed={self.seed}, runtime={self.runtime!r})"

    @property
    def features(self) -> FeatureSet:
        return FEATURE_SETS[self.entry.feature_set]

    @property
    def deciding_bars(self) -> int:
        """How many of the latest bars can affect a forecast."""
        return self.features.deciding_bars(self.entry.window)

    @property
    def horizons(self) -> tuple[int, ...]:
        """The horizons that the model forecasts, in trading days."""
        return tuple(sorted({_split_output(name)[1] for name in self.entry.outputs}))

    def predict(
        self,
        bars: Bars,
        *,
        ticker: str | None = None,
        as_of: Day | None = None,
        vix: pd.Series | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> Forecast:
        """The forecast for the days after the last bar, or after the last one up to `as_of`.

        Args:
            ticker: Names the asset, or picks it from a frame of several.
            vix: VIX closes by date, in index points, for a model that reads them.
        """
        asset = _as_asset(bars, ticker, options)
        closes = checked_vix(vix, self.entry)
        if as_of is not None:
            asset = self._until(asset, parse_day(as_of))
        rows = self._run(asset, closes, max(len(asset) - 2, 0))
        trailing = trailing_volatility(asset, 5)
        if not (len(rows) and np.isfinite(rows[-1]).all() and np.isfinite(trailing[-1])):
            self._refuse(asset, closes)
        return self._forecast(asset, closes, rows, trailing[np.isfinite(trailing)])

    def history(
        self,
        bars: Bars,
        horizon: int = HEADLINE_HORIZON,
        vix: pd.Series | None = None,
        *,
        ticker: str | None = None,
        options: ReadOptions = DEFAULT_OPTIONS,
    ) -> pd.DataFrame:
        """A row per as-of date: median, and rms, q05 ... q95 and var95 ... es99 if the model has them.

        Each row uses bars up to its date only. Dates whose deciding bars are too few or faulty have no row.
        """
        if horizon not in self.horizons:
            raise VolcastError(
                f"The model {self.entry.name} has no {horizon!r}-day horizon. "
                f"Choose one of: {', '.join(map(str, self.horizons))}."
            )
        asset = _as_asset(bars, ticker, options)
        outputs = self.outputs(asset, vix).dropna()
        if outputs.empty:
            self._refuse(asset, checked_vix(vix, self.entry))
        columns = {name: _split_output(name)[0] for name in outputs if _split_output(name)[1] == horizon}
        leading = sorted(columns, key=lambda name: (columns[name] != "median", columns[name] != "rms"))
        history = outputs[leading].rename(columns=columns)
        history.attrs = {"notes": self.notes(asset), "training_cutoff": self.entry.training_cutoff}
        return history

    def outputs(self, asset: Asset, vix: pd.Series | None = None, start: Day | None = None) -> pd.DataFrame:
        """Every STATISTIC_HORIZON column for each bar from `start` on; NaN where there is no forecast."""
        first = 0 if start is None else int(asset.dates.searchsorted(parse_day(start)))
        rows = self._run(asset, checked_vix(vix, self.entry), first)
        return pd.DataFrame(rows, index=asset.dates[first:], columns=list(self.entry.outputs))

    def notes(self, asset: Asset) -> tuple[str, ...]:
        """What a user should know about this model's forecasts of `asset`, the reader's notes first."""
        notes = [*asset.notes, *bar_cautions(asset)]
        only = self.entry.only_ticker
        if only is not None and not mentions(asset.ticker, only):
            which = f"on {asset.ticker}" if asset.ticker else f"unless these bars are {only}'s"
            notes.append(
                f"The model {self.entry.name} was trained and evaluated on {only} only. "
                f"Its accuracy is unknown {which}."
            )
        return tuple(notes)

    def _refuse(self, asset: Asset, vix: pd.Series | None) -> NoReturn:
        if vix is not None and len(asset):
            check_vix_close(vix, asset.dates[-self.deciding_bars :])
        raise refusal(asset, self.entry, self.release.manifest)

    def _until(self, asset: Asset, date: pd.Timestamp) -> Asset:
        if len(asset) and date < asset.dates[0]:
            raise VolcastError(
                f"There are no bars up to {day(date)}: the first is from {day(asset.dates[0])}. "
                "Give a later --as-of date."
            )
        cut = asset.until(date)
        if len(cut) and cut.dates[-1] != date:
            moved = f"There is no bar on {day(date)}, so the forecast is as of {day(cut.dates[-1])}."
            return replace(cut, notes=(*cut.notes, moved))
        return cut

    def _run(self, asset: Asset, vix: pd.Series | None, first: int) -> np.ndarray:
        """(bars from position `first`, outputs) in the asset's own annualisation; NaN where unusable."""
        window = self.entry.window
        rows = np.full((len(asset) - first, len(self.entry.outputs)), np.nan)
        if not len(rows) or len(asset) < self.features.min_bars(window):
            return rows
        dropped = max(first + 1 - self.deciding_bars, 0)
        # Absurd prices overflow to infinity, which ends below as a row without a forecast.
        with np.errstate(all="ignore"):
            table = self.features.table(
                asset.slice(dropped, None) if dropped else asset, vix, first - dropped
            )
        can_forecast = self.features.usable(table, window)
        if vix is not None:
            strays = stray_vix(vix, asset.dates[dropped:])
            can_forecast = can_forecast & (trailing_count(strays, self.deciding_bars) == 0)
        usable = np.flatnonzero(can_forecast[first - dropped :])

        def fill(batch: np.ndarray) -> None:
            with np.errstate(all="ignore"):
                inputs = self.features.inputs(table, batch + first - dropped, self.scaler, window)
            predicted = self.network(inputs)
            if predicted.shape != (len(batch), rows.shape[1]):
                raise VolcastError(
                    f"The network of {self.entry.name} does not give the outputs that {MANIFEST} lists. "
                    "Get the release again."
                )
            rows[batch] = predicted

        batches = [usable[offset : offset + _BATCH] for offset in range(0, len(usable), _BATCH)]
        if len(batches) > 1 and self.runtime == "onnx":
            with ThreadPoolExecutor(min(usable_cores(), _MAX_THREADS)) as pool:
                list(pool.map(fill, batches))
        else:
            for batch in batches:
                fill(batch)
        volatilities = [_split_output(name)[0] in VOLATILITY_STATISTICS for name in self.entry.outputs]
        rows[:, volatilities] *= annualisation(asset)[first:, None]
        rows[~np.isfinite(rows).all(axis=1)] = np.nan
        return rows

    def _forecast(
        self, asset: Asset, vix: pd.Series | None, rows: np.ndarray, trailing: np.ndarray
    ) -> Forecast:
        horizons: dict[int, dict[str, float]] = {}
        for name, value in zip(self.entry.outputs, rows[-1].tolist(), strict=True):
            statistic, horizon = _split_output(name)
            horizons.setdefault(horizon, {})[statistic] = value
        previous = float(rows[0, self.entry.outputs.index(f"median_{HEADLINE_HORIZON}")])
        as_of = asset.dates[-1].date()
        notes = (*self.notes(asset), *output_cautions(horizons))
        if vix is not None:
            notes += tuple(vix_cautions(vix, asset, self.deciding_bars))
        in_sample = as_of <= datetime.date.fromisoformat(self.entry.training_cutoff)
        if in_sample:
            notes += (
                f"In-sample: the model was trained on bars up to {self.entry.training_cutoff}, "
                f"so a forecast as of {as_of} is no test of it.",
            )
        return Forecast(
            ticker=asset.ticker,
            as_of=as_of,
            model=self.entry.name,
            checkpoint_seed=self.seed,
            close=float(asset.column("Close")[-1]),
            adjusted=asset.adjusted,
            days_per_year=int(asset.days_per_year[-1]),
            in_sample=in_sample,
            horizons=horizons,
            trailing_5d_volatility=float(trailing[-1]),
            trailing_5d_percentile=float(100 * np.mean(trailing <= trailing[-1])),
            previous_median=previous if np.isfinite(previous) else None,
            notes=notes,
        )


def checked_scaler(release: Release, entry: ModelEntry) -> Scaler:
    """The model's scaler, once its stored contract is seen to be the one that this code computes."""
    scaler = Scaler.from_dict(release.read_json(scaler_path(entry.name)))
    check_spec(release.read_json(FEATURE_SPEC), entry.name, entry.feature_set, entry.window, scaler)
    if entry.outputs != FEATURE_SETS[entry.feature_set].outputs:
        raise VolcastError(
            f"The outputs that {MANIFEST} lists for {entry.name} are not those that this volcast knows. "
            "Install the volcast version that made the release."
        )
    return scaler


def load(
    source: str | Path | Release | None = None,
    model: str | None = None,
    seed: int | None = None,
    runtime: str = "onnx",
) -> Forecaster:
    """Verify a release and load one of its models.

    Args:
        source: A release's folder or hf://OWNER/NAME[@REVISION]; by default the bundled release.
        model: The model's name; by default the release's choice.
        seed: One seed's checkpoint; by default the ensemble.
        runtime: "onnx", or "keras" to run the .keras file itself, which needs the train extra.
    """
    release = open_release(source)
    entry = release.manifest.model(model)
    checkpoint = entry.checkpoint(seed)
    path = checkpoint_path(checkpoint, runtime)
    # A folder's checkpoints are all checked. From the Hub, only what this forecast needs is fetched.
    needed = [FEATURE_SPEC, scaler_path(entry.name), path]
    if release.download is None:
        needed += [name for name in release.checksums if name.startswith(("config/", "checkpoints/"))]
    release.fetch(needed)
    for name in needed:
        release.read_bytes(name)
    scaler = checked_scaler(release, entry)
    return Forecaster(release, entry, checkpoint.seed, runtime, scaler, RUNTIMES[runtime](release, path))
