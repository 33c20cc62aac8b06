"""Run independent fits on local cores or on a Dask cluster, resuming from the cache."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import joblib
from rich.console import Console
from rich.markup import escape
from rich.progress import MofNCompleteColumn, Progress

from volcast.errors import VolcastError
from volcast.training import cache
from volcast.training.jobs import FitJob, FitResult

CONNECT_SECONDS = 10


def _run(position: int, job: FitJob, code: str) -> tuple[int, FitResult]:
    from volcast.training.fit import fit

    if code != cache.code_fingerprint():
        raise VolcastError(
            "A worker has another volcast, Keras or jax than this process. Install the same on both."
        )
    return position, fit(job)


@contextmanager
def _backend(scheduler: str | None, workers: int) -> Iterator[None]:
    if scheduler is None:
        with joblib.parallel_config(n_jobs=workers):
            yield
        return
    from distributed import Client

    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS)
        client.wait_for_workers(1, timeout=6 * CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise VolcastError(
            f"No Dask scheduler with workers answers at {scheduler!r}. Check the address (tcp://HOST:PORT), "
            "or leave out --scheduler to use this machine."
        ) from error
    # joblib runs a single job in this process, so ask for at least two even from a one-thread cluster.
    with client, joblib.parallel_config(backend="dask", n_jobs=max(2, sum(client.nthreads().values()))):
        yield


def run_fits(jobs: Sequence[FitJob], label: str = "Fitting", scheduler: str | None = None) -> list[FitResult]:
    """Each job's result, in order, with a progress bar on a terminal.

    Jobs carry their data and results come back to this process, so a cluster needs no shared disk.
    LOKY_MAX_CPU_COUNT limits the local processes.
    """
    paths = [cache.cache_path(job) for job in jobs]
    results = {position: result for position, path in enumerate(paths) if (result := cache.recall(path))}
    pending = [position for position in range(len(jobs)) if position not in results]
    if pending:
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        bar = Progress(*columns, console=console, disable=not console.is_terminal)
        with bar, _backend(scheduler, joblib.cpu_count() if len(pending) > 1 else 1):
            task = bar.add_task(escape(label), total=len(jobs), completed=len(results))
            parallel = joblib.Parallel(return_as="generator_unordered", batch_size=1)
            code = cache.code_fingerprint()
            for position, result in parallel(
                joblib.delayed(_run)(index, jobs[index], code) for index in pending
            ):
                cache.store(paths[position], result)
                results[position] = result
                bar.advance(task)
    return [results[position] for position in range(len(jobs))]
