"""Simulated bars, dated after every model's training cutoff, and forecasters that tests share."""

from functools import cache

import volcast
from tests.release.samples import RELEASE
from volcast.data import simulate

PRICES = ["Open", "High", "Low", "Close"]


@cache
def _simulation(days, seed):
    return simulate(days, seed, start="2020-01-02")


def bars(days=400, seed=1):
    return _simulation(days, seed).bars.copy()


def vix(days=400, seed=1):
    return _simulation(days, seed).vix.copy()


def with_split(frame, position):
    """The bars as they look when a four-for-one split on the bar at `position` is not adjusted for."""
    frame.loc[frame.index[:position], PRICES] *= 4
    return frame


@cache
def forecaster(model=None, seed=None):
    return volcast.load(RELEASE, model, seed)
