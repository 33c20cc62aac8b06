"""Volatility forecasts from daily OHLCV bars."""

from volcast.errors import VolcastError

__all__ = ["VolcastError"]
