"""Time a call inside a job's own process, and hand the figure to the benchmark."""

import statistics
import time
from collections.abc import Callable

_SECONDS = 1.0
_FEWEST_CALLS = 3


def seconds_of(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def print_warm_median(call: Callable[[], object]) -> None:
    """The first call, which imports and compiles, does not count."""
    call()
    times: list[float] = []
    while len(times) < _FEWEST_CALLS or sum(times) < _SECONDS:
        times.append(seconds_of(call))
    print(statistics.median(times))
