"""What a release's networks are trained to forecast from each feature set."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from volcast.data import Asset
from volcast.features import FEATURE_SETS, FeatureSet, FeatureTable
from volcast.features.targets import HORIZONS, TRADING_DAYS, annualisation, future_loss, realised_volatility


@dataclass(frozen=True)
class Task:
    """Features, targets (bars, columns), an entry of LOSSES, and the baseline that selection compares with.

    Attributes:
        reach: How many bars after its anchor the longest target ends.
    """

    features: FeatureSet
    targets: Callable[[Asset, FeatureTable], np.ndarray]
    reach: int
    loss: str
    baseline: str


def _five_day_target(asset: Asset, table: FeatureTable) -> np.ndarray:
    return (realised_volatility(asset, 5) / annualisation(asset))[:, None]


def _distribution_targets(asset: Asset, table: FeatureTable) -> np.ndarray:
    realised = [realised_volatility(asset, horizon) / annualisation(asset) for horizon in HORIZONS]
    lost = [future_loss(asset, horizon) for horizon in HORIZONS]
    return np.column_stack([*realised, *lost, np.sqrt(TRADING_DAYS) * table.series["level"]])


TASKS = {
    "reference": Task(FEATURE_SETS["reference"], _five_day_target, 5, "mae", "har"),
    "pooled": Task(FEATURE_SETS["pooled"], _distribution_targets, max(HORIZONS), "distribution", "har"),
    "pooled-vix": Task(
        FEATURE_SETS["pooled-vix"], _distribution_targets, max(HORIZONS), "distribution", "har_vix"
    ),
}
