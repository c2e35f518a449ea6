"""The benchmark runner's overhead a job, and the throughput of two workers against one.

    python benchmarks/runner_speed.py overhead [JOBS]    10,000 jobs of a model that does nothing
    python benchmarks/runner_speed.py scaling [MODEL]    12 splits of concrete on 1 and 2 workers

Both go through what `errband bench run` does. `scaling` needs the UCI tables.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from errband.bench.datasets import Dataset, load_uci
from errband.bench.folder import ResultsFolder
from errband.bench.hashing import digest
from errband.bench.jobs import Job
from errband.bench.models import Model
from errband.bench.resuming import run_into
from errband.bench.runner import run_jobs
from errband.bench.studies import STUDIES, make_jobs
from errband.bench.workers import LocalWorkers


class Idle:
    """A model that takes no time, so that all the time of a job is the runner's."""

    def fit(self, X, y):
        return self

    def predict(self, X, return_std=False):
        return np.zeros(len(X)), np.ones(len(X))


def timed_run(jobs: list[Job], workers: LocalWorkers, folder: str) -> float:
    """Wall seconds until every result is stored."""
    start = time.perf_counter()
    results = run_into(ResultsFolder(Path(folder)), jobs, workers)
    assert all(result.done for result in results)
    return time.perf_counter() - start


def cpu_seconds() -> float:
    """Of this process, and of its workers that have ended."""
    return sum(os.times()[:4])


def overhead(count: str = "10000") -> None:
    """Planning, starting one worker, sending, scoring and storing."""
    start = time.perf_counter()
    tables = np.random.default_rng(0).normal(size=(int(count) // 20, 300, 7))
    datasets = [
        Dataset(f"table-{number}", rows[:, 1:], rows[:, 0], np.arange(300), digest(rows))
        for number, rows in enumerate(tables)
    ]
    jobs = make_jobs(STUDIES["standard"], [Model("runner_speed:Idle")], datasets)
    planning = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder:
        for what in ("running", "resuming when all are done"):
            before = cpu_seconds()
            wall = planning + timed_run(jobs, LocalWorkers(1), folder)
            cpu = planning + cpu_seconds() - before
            wall, cpu = (1000 * seconds / len(jobs) for seconds in (wall, cpu))
            print(f"{what}: {wall:.2f} ms a job on the clock, {cpu:.2f} ms of CPU")


def scaling(model: str = "bn-bo-1") -> None:
    """The same jobs twice. A worker's start, which is mostly imports, is timed apart."""
    jobs = make_jobs(STUDIES["standard"], [Model.parse(model)], [load_uci("concrete")], range(12))
    starts, runs = [], []
    for count in (1, 2):
        workers, start = LocalWorkers(count), time.perf_counter()
        list(run_jobs(jobs[:count], workers))
        warm = time.perf_counter() - start
        with tempfile.TemporaryDirectory() as folder:
            runs.append(timed_run(jobs, workers, folder))
        starts.append(warm - runs[-1] * count / len(jobs))
        print(
            f"{count} at once: {starts[-1]:.1f} s to start, {runs[-1]:.1f} s for {len(jobs)} jobs"
        )
    whole = (starts[0] + runs[0]) / (starts[1] + runs[1])
    print(f"throughput: {runs[0] / runs[1]:.2f} times, or {whole:.2f} with the start counted")


if __name__ == "__main__":
    programs = {"overhead": overhead, "scaling": scaling}
    if len(sys.argv) < 2 or sys.argv[1] not in programs:
        sys.exit(__doc__)
    programs[sys.argv[1]](*sys.argv[2:])
