"""Predicting with intervals from a model of concrete: many rows, one row, memory and file size.

    python benchmarks/predict_speed.py [ROWS]

Times are the processor's, on one thread.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from errband import ErrbandRegressor
from errband.bench.uci import read_split


def seconds(rows):
    start = time.thread_time()
    dist = model.predict_dist(rows)
    dist.mean(), dist.interval(0.9)
    return time.thread_time() - start


def one_by_one(rows):
    return f"{1e3 * np.median([seconds(row[None]) for row in rows]):.2f} ms (median)"


x, y, x_test, y_test = read_split("concrete", "standard", 0)
model = ErrbandRegressor(n_jobs=1, random_state=0).fit(x, y)
with tempfile.TemporaryDirectory() as folder:
    model.save(path := Path(folder, "model"))
    print(f"Model file: {path.stat().st_size / 1e6:.1f} MB")
seconds(x_test)
count = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
many = np.random.default_rng(0).normal(x.mean(axis=0), x.std(axis=0), (count, x.shape[1]))
print(f"{count:,} rows: {count / seconds(many):,.0f} a second")
print(f"One row: {one_by_one(x_test)}")
print(f"With a new blank: {one_by_one(np.c_[x_test[:, :-1], np.full(len(x_test), np.nan)])}")
model.recalibrate(x_test, y_test, allow_repeats=True)
print(f"Recalibrated, as {model.predict_dist(x_test)}: {one_by_one(x_test)}")
print(
    f"Peak memory of the process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"
)
