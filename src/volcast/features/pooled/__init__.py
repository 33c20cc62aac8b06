"""Scale-free inputs from one asset's latest bars, for the pooled models."""

from volcast.features.pooled.sets import POOLED, POOLED_VIX

__all__ = ["POOLED", "POOLED_VIX"]
