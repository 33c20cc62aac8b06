"""The benchmark's plumbing. Nothing here depends on how long anything takes."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import volcast
from benchmarks.__main__ import print_targets, run_job
from benchmarks.inputs import WRITERS
from benchmarks.jobs import JOBS, TARGETS, Job
from benchmarks.measure import JobError, Measurement


def test_targets_name_jobs_and_jobs_name_inputs():
    assert {name for target in TARGETS for name in (target.job, target.beside)} <= set(JOBS)
    assert {name for job in JOBS.values() for name in re.findall("{(.+?)}", job.arguments)} == set(WRITERS)


def test_a_chosen_job_runs_on_simulated_bars_and_says_so():
    result = subprocess.run(
        [sys.executable, "-m", "benchmarks", "predict/api/1y"],
        cwd=Path(__file__).parents[1],
        env=os.environ | {"VOLCAST_DATA": ""},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "Simulated prices" in result.stdout
    assert re.findall(r"(?m)^\| (\S+/\S+) \|", result.stdout) == ["predict/api/1y"]


def test_the_stock_way_gives_the_same_forecast(tmp_path):
    (stock,) = json.loads(run_job(JOBS["predict/keras-process/33y-gru20"], tmp_path).output)
    assert stock == pytest.approx(
        volcast.load(model="gru20", seed=42).predict(tmp_path / "spy.csv").median, 1e-4
    )


def test_a_job_that_fails_gives_no_figure(tmp_path):
    with pytest.raises(JobError, match=r"absent\.csv"):
        run_job(Job("-m volcast predict absent.csv"), tmp_path)


def test_a_ratio_or_a_peak_on_the_wrong_side_of_its_target_is_a_miss(capsys):
    seconds = {"predict/cli/33y": 0.5, "predict/keras-process/33y": 6, "help/cli": 1}
    print_targets({name: Measurement(value, value, 161, "") for name, value in seconds.items()})
    assert capsys.readouterr().out.splitlines()[3:] == [
        "| predict/cli/33y | predict/keras-process/33y | 12.0× faster "
        "| 10× faster: met; at most 160 MB: MISSED |",
        "| help/cli | predict/cli/33y | 0.5× faster | 1× faster: MISSED |",
    ]
