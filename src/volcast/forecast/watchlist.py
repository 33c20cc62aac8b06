"""Forecasts for many assets, each with its own status: one bad asset does not stop the rest."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from volcast.data import DEFAULT_OPTIONS, Asset, ReadOptions
from volcast.data.download import UnreachableError
from volcast.errors import VolcastError
from volcast.forecast.forecaster import Forecaster
from volcast.forecast.result import Forecast
from volcast.forecast.sources import Source
from volcast.forecast.workers import Item, Result, across_cores

_FILES_PER_BATCH = 4
_ASSETS_PER_BATCH = 8
_UNANSWERED_DOWNLOADS = 3


@dataclass(frozen=True)
class Outcome:
    """One asset's line in a watchlist. Only "ok" and "stale" come with a forecast.

    Attributes:
        age_days: Calendar days from the last bar to today, or to the date asked for.
        message: Why the status is not "ok".
        unreachable: The download got no answer, or met a rate limit.
    """

    ticker: str
    source: str
    status: Literal["ok", "stale", "too_old", "error"]
    forecast: Forecast | None = None
    age_days: int | None = None
    message: str | None = None
    unreachable: bool = False

    def to_dict(self) -> dict[str, Any]:
        head = {"ticker": self.ticker, "status": self.status}
        tail = {"age_days": self.age_days, "message": self.message, "source": self.source}
        return head | (self.forecast.to_dict() if self.forecast else {}) | tail


@dataclass(frozen=True)
class Watchlist:
    """What to do with each source.

    Attributes:
        max_age: The oldest last bar, in calendar days, that still gets a forecast.
    """

    forecaster: Forecaster
    vix: pd.Series | None = None
    as_of: datetime.date | None = None
    max_age: int | None = None
    options: ReadOptions = DEFAULT_OPTIONS

    def outcomes(self, source: Source) -> list[Outcome]:
        where = source.location.encode(errors="replace").decode() if source.kind == "file" else source.kind
        try:
            readings = source.read(self.options)
            return list(
                self._map(lambda reading: self._outcome(where, *reading), readings, _ASSETS_PER_BATCH)
            )
        except Exception as error:  # Even a bug of ours that one file meets must not cost the others.
            message = f"volcast failed on this file ({type(error).__name__}: {error}). Please report it."
            return [Outcome(source.name, where, "error", message=message)]

    def _outcome(self, where: str, name: str, asset: Asset | VolcastError) -> Outcome:
        try:
            if isinstance(asset, VolcastError):
                raise asset
            forecast = self.forecaster.predict(asset, as_of=self.as_of, vix=self.vix)
        except VolcastError as error:
            return Outcome(
                name, where, "error", message=str(error), unreachable=isinstance(error, UnreachableError)
            )
        age, warning = forecast.age_days(self.as_of), forecast.stale_warning(self.as_of)
        if self.max_age is not None and age > self.max_age:
            message = (
                f"The last bar, of {forecast.as_of}, is {age} days old, and --max-age is {self.max_age}. "
                "Update the data."
            )
            return Outcome(name, where, "too_old", age_days=age, message=message)
        return Outcome(name, where, "stale" if warning else "ok", forecast, age, warning)

    def run(self, sources: Sequence[Source]) -> Iterator[list[Outcome]]:
        """Each source's outcomes, in order. Many files are shared among the cores, one in memory on each."""
        if all(source.kind != "download" and source.location != "-" for source in sources):
            return self._map(self.outcomes, sources, _FILES_PER_BATCH)
        return self._run_in_turn(sources)

    def _map(self, job: Callable[[Item], Result], items: Sequence[Item], batch_size: int) -> Iterator[Result]:
        """Keras has threads of its own, which do not survive a fork."""
        if self.forecaster.runtime != "onnx":
            return map(job, items)
        return across_cores(job, items, batch_size, thread_safe=True)

    def _run_in_turn(self, sources: Sequence[Source]) -> Iterator[list[Outcome]]:
        """A provider that fails several times in a row is left alone: each try can wait for a time-out."""
        unanswered: list[Outcome] = []
        for source in sources:
            if source.kind == "download" and len(unanswered) >= _UNANSWERED_DOWNLOADS:
                yield [replace(unanswered[-1], ticker=source.name)]
                continue
            outcomes = self.outcomes(source)
            unanswered = [*unanswered, outcomes[0]] if outcomes and outcomes[0].unreachable else []
            yield outcomes
