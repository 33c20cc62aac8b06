"""Inputs, targets and windows. One implementation serves training and prediction."""

from volcast.features.contract import FeatureSet, FeatureTable, Inputs
from volcast.features.scaler import Scaler
from volcast.features.spec import FEATURE_SETS, check_spec, feature_spec
from volcast.features.windows import known_before

__all__ = [
    "FEATURE_SETS",
    "FeatureSet",
    "FeatureTable",
    "Inputs",
    "Scaler",
    "check_spec",
    "feature_spec",
    "known_before",
]
