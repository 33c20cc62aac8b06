"""Baselines fitted across many assets and frozen in a release, for files too short to fit their own."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from volcast.baselines.fitting import FittedBaseline, fit_baseline
from volcast.baselines.table import BASELINES, Sample, baseline_names
from volcast.data.asset import Asset
from volcast.errors import VolcastError
from volcast.features.targets import HORIZONS

COEFFICIENTS_PATH = "checkpoints/baselines/coefficients.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class PanelBaselines:
    """Baselines fitted on `assets` assets together, on bars up to `training_cutoff`."""

    training_cutoff: pd.Timestamp
    assets: int
    fitted: Mapping[str, FittedBaseline]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "training_cutoff": f"{self.training_cutoff:%Y-%m-%d}",
            "assets": self.assets,
            "baselines": {
                name: {
                    str(horizon): {"coefficients": list(values), "scales": dict(fitted.scales[horizon])}
                    for horizon, values in fitted.coefficients.items()
                }
                for name, fitted in self.fitted.items()
            },
        }

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "PanelBaselines":
        """From a document that has passed `baselines_coefficients.schema.json`."""
        fitted = {
            name: FittedBaseline(
                name,
                {int(horizon): tuple(entry["coefficients"]) for horizon, entry in horizons.items()},
                {int(horizon): entry["scales"] for horizon, entry in horizons.items()},
            )
            for name, horizons in document["baselines"].items()
        }
        for name, baseline in fitted.items():
            if any(len(values) != BASELINES[name].size for values in baseline.coefficients.values()):
                raise VolcastError(
                    f"{COEFFICIENTS_PATH} does not hold {BASELINES[name].size} coefficients for {name}. "
                    "Use the version of volcast that made this release, or train it again."
                )
        try:
            cutoff = pd.Timestamp(document["training_cutoff"])
        except ValueError as error:
            raise VolcastError(
                f"{COEFFICIENTS_PATH} has no valid training_cutoff. Train it again."
            ) from error
        return cls(cutoff, document["assets"], fitted)


def fit_panel(assets: Iterable[Asset], vix: pd.Series | None = None) -> PanelBaselines:
    """Fit every baseline on all the bars of `assets`, which the caller has cut at its cutoff."""
    members = [asset for asset in assets if len(asset)]
    if not members:
        raise VolcastError(
            "There are no bars before the cutoff to fit the baselines on. Move the cutoff later."
        )
    fitted = {}
    for name in baseline_names(with_vix=vix is not None):
        samples = [
            Sample(asset, BASELINES[name].inputs(asset, vix), 0, len(asset), for_any_asset=True)
            for asset in members
        ]
        if baseline := fit_baseline(name, samples, HORIZONS):
            fitted[name] = baseline
    return PanelBaselines(max(asset.dates[-1] for asset in members), len(members), fitted)
