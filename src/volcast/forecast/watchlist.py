"""Forecasts for many assets, each with its own status: one bad asset does not stop the rest."""

import datetime
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Literal

import pandas as pd

from volcast.data import DEFAULT_OPTIONS, Asset, ReadOptions
from volcast.data.download import UnreachableError
from volcast.errors import VolcastError
from volcast.forecast.forecaster import Forecaster
from volcast.forecast.result import Forecast
from volcast.forecast.runtimes import usable_cores
from volcast.forecast.sources import Source

_FILES_PER_WORKER = 8
_MAX_WORKERS = 8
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
            return [self._outcome(name, where, asset) for name, asset in source.read(self.options)]
        except Exception as error:  # Even a bug of ours that one file meets must not cost the others.
            message = f"volcast failed on this file ({type(error).__name__}: {error}). Please report it."
            return [Outcome(source.name, where, "error", message=message)]

    def _outcome(self, name: str, where: str, asset: Asset | VolcastError) -> Outcome:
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
        workers = min(usable_cores(), len(sources) // _FILES_PER_WORKER, _MAX_WORKERS)
        local = all(source.kind != "download" and source.location != "-" for source in sources)
        if workers < 2 or not local or self.forecaster.runtime != "onnx":
            yield from self._run_in_turn(sources)
        elif sys.platform == "linux":
            yield from self._run_forked(sources, workers)
        else:
            with ThreadPoolExecutor(workers) as pool:
                yield from pool.map(self.outcomes, sources)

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

    def _run_forked(self, sources: Sequence[Source], workers: int) -> Iterator[list[Outcome]]:
        """Forked workers start with the libraries and the model already loaded, and share no lock."""
        context = multiprocessing.get_context("fork")
        try:
            pool = ProcessPoolExecutor(workers, context, _start_worker, (self,))
        except (OSError, NotImplementedError):  # Some containers have no semaphores.
            yield from map(self.outcomes, sources)
            return
        try:
            yield from pool.map(_worker_outcomes, sources, chunksize=_FILES_PER_WORKER // 2)
        except BrokenExecutor as error:
            raise VolcastError("A worker was killed, most likely for lack of memory. Free some.") from error
        finally:
            pool.shutdown(cancel_futures=True)


_worker_watchlist: Watchlist


def _start_worker(watchlist: Watchlist) -> None:
    global _worker_watchlist
    _worker_watchlist = watchlist
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)


def _worker_outcomes(source: Source) -> list[Outcome]:
    return _worker_watchlist.outcomes(source)
