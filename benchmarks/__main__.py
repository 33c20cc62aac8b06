"""Time volcast beside the stock way, and print the results as Markdown tables."""

import argparse
import os
import platform
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import psutil

from benchmarks.jobs import JOBS, TARGETS, Job, Target
from benchmarks.measure import JobError, Measurement, measure

PROJECT = Path(__file__).parents[1]
# A quick job runs several times, and the median counts.
_MOST_RUNS = 5
_SECONDS_FOR_REPEATS = 3
_INPUT = re.compile(r"{(.+?)}")


def _environment(folder: Path, backend: str) -> dict[str, str]:
    """Every cache lies in `folder`, and the Hub client stays offline."""
    return os.environ | {
        "PYTHONPATH": os.pathsep.join([str(PROJECT / "src"), str(PROJECT)]),
        "KERAS_BACKEND": backend,
        "VOLCAST_CACHE": str(folder / "fits"),
        "HF_HUB_CACHE": str(folder / "bench" / "volcast"),
        "HF_HUB_OFFLINE": "1",
    }


def run_job(job: Job, folder: Path) -> Measurement:
    environment = _environment(folder, job.backend)
    inputs = _INPUT.findall(job.arguments)
    if missing := [name for name in inputs if not (folder / name).exists()]:
        measure([sys.executable, "-m", "benchmarks.inputs", *missing], folder, environment)
    arguments = _INPUT.sub(r"\1", job.arguments).split()
    if arguments[0] != "-m":
        arguments[0] = str(PROJECT / arguments[0])
    runs: list[Measurement] = []
    while len(runs) < _MOST_RUNS and sum(run.seconds for run in runs) < _SECONDS_FOR_REPEATS:
        shutil.rmtree(folder / "fits", ignore_errors=True)
        runs.append(measure([sys.executable, *arguments], folder, environment))
        if job.prints_seconds:
            return replace(runs[0], seconds=float(runs[0].output.split()[-1]))
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def _duration(seconds: float) -> str:
    value, unit = (1000 * seconds, "ms") if seconds < 0.1 else (seconds, "s")
    return f"{value:,.0f} {unit}" if value >= 100 else f"{value:.3g} {unit}"


def _print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def _print_header(*titles: str) -> None:
    print()
    _print_row(*titles)
    _print_row(*["---"] * len(titles))


def _goals(target: Target, speed_up: float, megabytes: float) -> Iterator[tuple[str, bool]]:
    if target.times_faster:
        yield f"{target.times_faster}× faster", speed_up >= target.times_faster
    if target.times_slower:
        yield f"at most {target.times_slower}× the time", 1 / speed_up <= target.times_slower
    if target.megabytes:
        yield f"at most {target.megabytes} MB", megabytes <= target.megabytes


def print_targets(results: Mapping[str, Measurement]) -> None:
    _print_header("Job", "Beside", "Ratio", "Target")
    for target in TARGETS:
        if target.job in results and target.beside in results:
            ours = results[target.job]
            speed_up = results[target.beside].seconds / ours.seconds
            ratio = f"{1 / speed_up:.1f}× the time" if target.times_slower else f"{speed_up:.1f}× faster"
            goals = _goals(target, speed_up, ours.megabytes)
            verdicts = [f"{goal}: {'met' if met else 'MISSED'}" for goal, met in goals]
            _print_row(target.job, target.beside, ratio, "; ".join(verdicts) or "none")


def run_jobs(names: Sequence[str], folder: Path) -> dict[str, Measurement]:
    """The measurements of the jobs that did not fail."""
    results = {}
    _print_header("Job", "Wall time", "CPU time of the process", "Peak memory")
    for name in names:
        try:
            result = results[name] = run_job(JOBS[name], folder)
        except JobError as error:
            print(f"{name} failed with {error}", file=sys.stderr)
            continue
        cpu = "" if JOBS[name].prints_seconds else _duration(result.cpu_seconds)
        _print_row(name, _duration(result.seconds), cpu, f"{result.megabytes:,.0f} MB")
    return results


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("words", nargs="*", metavar="WORD", help="run only the jobs whose name holds a WORD")
    parser.add_argument("--list", action="store_true", help="show the jobs, and run nothing")
    args = parser.parse_args()
    if unknown := [word for word in args.words if not any(word in name for name in JOBS)]:
        parser.error(f"no job's name holds {unknown[0]!r}. See --list.")
    names = [name for name in JOBS if any(word in name for word in args.words or [""])]
    if args.list:
        print("\n".join(f"{name:<34}python {JOBS[name].arguments}" for name in names))
        return 0

    if data := os.environ.get("VOLCAST_DATA"):
        os.environ["VOLCAST_DATA"] = str(Path(data).expanduser().absolute())
    memory = psutil.virtual_memory().total / 1e9
    print(
        f"{platform.platform()}, {os.cpu_count()} cores, {memory:.0f} GB, Python {platform.python_version()}."
    )
    print("Prices from VOLCAST_DATA." if data else "Simulated prices, as VOLCAST_DATA is not set.")
    with tempfile.TemporaryDirectory(prefix="volcast-bench-") as folder:
        results = run_jobs(names, Path(folder))
    print_targets(results)
    return int(len(results) < len(names))


if __name__ == "__main__":
    sys.exit(main())
