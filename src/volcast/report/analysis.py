"""Everything that the report says about one asset, gathered from the layers below."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from volcast.backtest.run import Backtest, Settings, run_backtest
from volcast.backtest.scored import Scored, score_records
from volcast.data import Asset
from volcast.errors import VolcastError
from volcast.features.regimes import REGIME_LABELS, regime_probabilities
from volcast.forecast import Forecast, Forecaster

REGIMES = REGIME_LABELS[2]
SAMPLE_START = pd.Timestamp("2015-01-01")
_REGIME_BARS = 500


@dataclass(frozen=True)
class Regimes:
    """The likelier regime at each scored anchor; "" at those that the regime model was fitted on."""

    labels: np.ndarray
    fitted_until: pd.Timestamp


@dataclass(frozen=True)
class Analysis:
    """One asset's forecast and record.

    Attributes:
        forecast: That of the last bar, or the reason why there is none.
        cautions: What the model says of its fitness for this asset.
    """

    asset: Asset
    forecast: Forecast | VolcastError
    backtest: Backtest
    regimes: Regimes | None
    is_sample: bool
    cautions: tuple[str, ...]

    @cached_property
    def scored(self) -> Scored:
        return score_records([self.backtest.record])

    @property
    def has_rms(self) -> bool:
        return "rms" in self.backtest.record.forecasts[self.backtest.model]


def _sample_settings(settings: Settings, forecaster: Forecaster, sample: Asset) -> Settings:
    """A sample that ends before the training cutoff could show nothing, so its last years are in-sample."""
    if settings.in_sample or sample.dates[-1] > pd.Timestamp(forecaster.entry.training_cutoff):
        return settings
    start = SAMPLE_START if settings.end is None or settings.end > SAMPLE_START else None
    return replace(settings, in_sample=True, start=settings.start or start)


def _regimes(asset: Asset, anchors: pd.Index) -> Regimes | None:
    """Fitted on the bars before the first anchor. Where those are few, early anchors go without a regime."""
    if not len(anchors):
        return None
    positions = asset.dates.get_indexer(anchors)
    train_stop = max(int(positions[0]), min(_REGIME_BARS, len(asset) // 2))
    try:
        probabilities = regime_probabilities(asset.log_returns, train_stop, len(REGIMES))
    except VolcastError:
        return None
    labels = np.array(REGIMES)[probabilities[positions].argmax(axis=1)]
    return Regimes(np.where(positions >= train_stop, labels, ""), asset.dates[train_stop - 1])


def analyse(
    forecaster: Forecaster,
    asset: Asset,
    settings: Settings,
    vix: pd.Series | None = None,
    *,
    is_sample: bool = False,
) -> Analysis:
    """Raises only if the asset gives neither a forecast nor a scored anchor."""
    if is_sample:
        settings = _sample_settings(settings, forecaster, asset)
    forecast: Forecast | VolcastError
    try:
        forecast = forecaster.predict(asset, as_of=settings.end, vix=vix)
    except VolcastError as error:
        forecast = error
    backtest = run_backtest(forecaster, asset, settings, vix)
    if isinstance(forecast, VolcastError) and not backtest.anchors:
        raise forecast
    cautions = tuple(note for note in forecaster.notes(asset) if note not in asset.notes)
    return Analysis(
        asset, forecast, backtest, _regimes(asset, backtest.record.outcomes.index), is_sample, cautions
    )
