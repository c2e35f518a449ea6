"""The published models at their defaults, on the five small UCI tables, and PBP on streams.

    python benchmarks/calibrated_models.py [MODEL ...]

Scores of standard splits 0 to 4 are added to calibrated_models.csv as they come, and what is there
already is not run again. A cell is the test log likelihood, and the coverage of 90% intervals.
"""

import csv
import os
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

import errband
from errband.bench.datasets import load_uci

SCORES = Path(__file__).with_suffix(".csv")
TABLES, SPLITS = ("boston", "concrete", "energy", "wine", "yacht"), range(5)
LINEAR = [f"{name}-{depth}" for name in ("map-nl", "reg-nl", "bn-ml", "bn-bo") for depth in (1, 2)]
MODELS = ["map-2", *LINEAR, "mfvi-2", "mcd-2", "pbp-1", "bp-1", "vi-1", "gp", "ridge", "constant"]
STREAMS = ["stream, sorted, in one call", "stream, shuffled, in calls of 50"]


def score(job):
    name, table, split = job
    dataset = load_uci(table, os.environ.get("ERRBAND_DATA"))
    test = dataset.test_rows("standard", split)
    x, y = np.delete(dataset.x, test, axis=0), np.delete(dataset.y, test)
    model, start = errband.make_model("pbp-1" if name in STREAMS else name), time.process_time()
    model.set_params(random_state=split)
    with warnings.catch_warnings(action="ignore"):
        if name not in STREAMS:
            model.fit(x, y)
        elif name == STREAMS[0]:
            model.partial_fit(x[np.argsort(y)], np.sort(y))
        else:
            for rows in np.array_split(np.random.default_rng(0).permutation(len(y)), len(y) // 50):
                model.partial_fit(x[rows], y[rows])
        seconds, dist = time.process_time() - start, model.predict_dist(dataset.x[test])
    figures = (dist.logpdf(dataset.y[test]).mean(), dist.covers(dataset.y[test]).mean(), seconds)
    return [*job, *(f"{value:.3f}" for value in figures)]


if __name__ == "__main__":
    if not SCORES.exists():
        SCORES.write_text("model,table,split,log_likelihood,coverage,cpu_seconds\n")
    done = set(pd.read_csv(SCORES).iloc[:, :3].itertuples(index=False, name=None))
    jobs = [(n, t, s) for n in sys.argv[1:] or MODELS + STREAMS for t in TABLES for s in SPLITS]
    with ProcessPoolExecutor() as pool:
        for line in pool.map(score, [job for job in jobs if job not in done]):
            with SCORES.open("a", newline="") as file:
                csv.writer(file, lineterminator="\n").writerow(line)
    means = pd.read_csv(SCORES).groupby(["model", "table"], sort=False).mean()
    print(f"| model | {' | '.join(TABLES)} | seconds |", "|---" + "|--:" * 6 + "|", sep="\n")
    for name, part in means.groupby("model", sort=False):
        cells = [f"{row.log_likelihood:.2f} ({row.coverage:.0%})" for row in part.itertuples()]
        print(
            f"| {name} | {' | '.join(cells)} | {part.cpu_seconds.mean():.1f} |".replace(" -", " −")
        )
