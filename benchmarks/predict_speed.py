"""Predicting with intervals from a model of concrete: many rows, one row, memory and file size."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from errband import ErrbandRegressor
from errband.bench.uci import read_split


def seconds(rows):
    start = time.perf_counter()
    dist = model.predict_dist(rows)
    dist.mean(), dist.interval(0.9)
    return time.perf_counter() - start


x, y, x_test, _ = read_split("concrete", "standard", 0)
model = ErrbandRegressor(random_state=0).fit(x, y)
with tempfile.TemporaryDirectory() as folder:
    model.save(path := Path(folder, "model"))
    print(f"Model file: {path.stat().st_size / 1e6:.1f} MB")
print(f"One row: {1e3 * np.median([seconds(row[None]) for row in x_test]):.1f} ms (median)")
many = np.random.default_rng(0).normal(x.mean(axis=0), x.std(axis=0), (1_000_000, x.shape[1]))
print(f"A million rows: {len(many) / seconds(many):,.0f} a second")
print(
    f"Peak memory of the process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f} MB"
)
