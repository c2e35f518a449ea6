"""Small models and data sets to test the benchmark engine, and workers that are this process."""

import os
import time
from concurrent.futures import Future
from pathlib import Path

import numpy as np
from scipy import stats

from errband.bench.datasets import Dataset
from errband.bench.folder import ResultsFolder
from errband.bench.hashing import digest
from errband.bench.models import parse_models
from errband.bench.resuming import run_into
from errband.bench.studies import find_study, make_jobs
from errband.evaluation.splits import gap_test_rows

LINE = "bench.fakes:Line"


class Line:
    """Least squares, moved a little by its seed. It misbehaves on the seeds that it is told to."""

    def __init__(self, random_state=None, sd=1.0, raises=None, dies=None, waits=None, log=None):
        self.random_state, self.sd, self.log = random_state, sd, log
        self.raises, self.dies, self.waits = raises, dies, waits

    def fit(self, X, y):
        if self.log:
            with open(self.log, "a") as log:
                log.write(f"{self.random_state} {os.getpid()}\n")
        if self.random_state == self.raises:
            raise RuntimeError("<b>no</b> fit")
        if self.random_state == self.dies:
            os._exit(3)
        while self.random_state == self.waits and Path(f"{self.log}.hold").exists():
            time.sleep(0.02)
        self.weights = np.linalg.lstsq(np.c_[X, np.ones(len(X))], y)[0]
        self.weights[-1] += np.random.default_rng(self.random_state).normal(0, 0.01)
        return self

    def predict(self, X, return_std=False):
        return X @ self.weights[:-1] + self.weights[-1], self.sd * (1 + np.abs(X[:, 0]) / 10)


class ScipyLine(Line):
    def predict_dist(self, X):
        return stats.norm(*self.predict(X))


class Here:
    """Workers that run each call at once, in this process."""

    calls = 0

    def capacity(self):
        return 1

    def submit(self, function, argument):
        self.calls += 1
        future = Future()
        future.set_result(function(argument))
        return future

    def close(self):
        pass


def dataset(name="table", rows=60, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2))
    y = 10 + 3 * x[:, 0] + random.normal(size=rows)
    gaps = tuple(gap_test_rows(column) for column in x.T)
    return Dataset(name, x, y, np.arange(rows), digest(x, y), gaps=gaps)


def jobs(*models, study="standard", data=None, splits=range(3), seed=0):
    return make_jobs(find_study(study), parse_models(models), [data or dataset()], splits, seed)


def run(path, planned, workers=None):
    return run_into(ResultsFolder(path), planned, workers or Here())


def scores(results):
    """Everything but the times, by data set and split."""
    return {
        (r.slot.dataset, r.slot.split): {
            k: v for k, v in r.outcome.scores.items() if "seconds" not in k
        }
        for r in results
    }


def started(log):
    """The seed and the process of each fit that a `Line` has logged."""
    lines = log.read_text().splitlines() if log.exists() else []
    return [tuple(map(int, line.split())) for line in lines]


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
