"""Share a job over many files or assets among the cores, and keep the results in order."""

import multiprocessing
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeVar

from volcast.errors import VolcastError
from volcast.forecast.runtimes import usable_cores

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_WORKERS = 8
_BATCHES_WORTH_A_WORKER = 2
_BATCHES_AHEAD = 4  # For each worker. It bounds the items and results in memory.

_worker = threading.local()


def across_cores(
    job: Callable[[Item], Result], items: Iterable[Item], batch_size: int = 1, *, thread_safe: bool = False
) -> Iterator[Result]:
    """`map(job, items)`, on workers if there are enough batches and this is not a worker already.

    On Linux the workers are forked, so they start with the libraries and the model loaded, and only items
    and results are pickled. Elsewhere they are threads, if the job is `thread_safe`.
    """
    remaining = iter(items)
    batches = iter(lambda: list(islice(remaining, batch_size)), [])
    first = list(islice(batches, _BATCHES_WORTH_A_WORKER * min(usable_cores(), _MAX_WORKERS)))
    workers = len(first) // _BATCHES_WORTH_A_WORKER
    pool = _pool(job, workers, thread_safe) if workers > 1 and not hasattr(_worker, "job") else None
    if pool is None:
        yield from map(job, chain(*first, remaining))
        return
    pending: deque[Future[list[Result]]] = deque()
    try:
        for batch in chain(first, batches):
            pending.append(pool.submit(_run_batch, batch))
            if len(pending) > _BATCHES_AHEAD * workers:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    except BrokenExecutor as error:
        raise VolcastError("A worker was killed, most likely for lack of memory. Free some.") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _pool(job: Callable[[Any], Any], workers: int, thread_safe: bool) -> Executor | None:
    if sys.platform == "linux":
        with suppress(OSError, NotImplementedError):  # Some containers have no semaphores.
            return ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_process, (job,))
    return ThreadPoolExecutor(workers, initializer=_take_job, initargs=(job,)) if thread_safe else None


def _take_job(job: Callable[[Any], Any]) -> None:
    _worker.job = job


def _start_process(job: Callable[[Any], Any]) -> None:
    _take_job(job)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)


def _run_batch(batch: list[Any]) -> list[Any]:
    return [_worker.job(item) for item in batch]
