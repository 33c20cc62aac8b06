"""A real Dask cluster on loopback."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from distributed import Client

PATIENCE_SECONDS = 180


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


@dataclass
class Cluster:
    address: str
    client: Client
    scheduler: subprocess.Popen
    workers: dict[str, subprocess.Popen]
    disk: Path


@contextmanager
def running_cluster(disk):
    """A scheduler and two workers, each a process, with a disk that the client does not use."""
    disk.mkdir()
    processes = []

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        environment = os.environ | {"VOLCAST_CACHE": str(disk / "fits")}
        processes.append(subprocess.Popen(command, cwd=disk, env=environment, stderr=subprocess.DEVNULL))
        return processes[-1]

    try:
        announced = disk / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(announced))
        wait_for(lambda: announced.exists() and announced.read_text().rstrip().endswith("}"))
        address = json.loads(announced.read_text())["address"]
        workers = {
            name: start("worker", address, "--no-nanny", "--nthreads", threads, "--name", name)
            for name, threads in (("first", "1"), ("second", "2"))
        }
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=PATIENCE_SECONDS)
            yield Cluster(address, client, scheduler, workers, disk)
    finally:
        for process in processes:
            process.kill()
            process.wait()
