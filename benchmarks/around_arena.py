"""The 90% interval score round LightGBM on the arena's tables, against MAPIE and crepes.

    python benchmarks/around_arena.py [TABLE]...

All three wrap LightGBM at its default settings, on the arena's split. Each result is appended to
around_arena.csv, and those already there are not run again. The peers' best setting is picked for
each table on its test rows, which favours them.
"""

import csv
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from small_suite import TABLES

import errband

RESULTS = Path(__file__).with_suffix(".csv")
FIELDS = ["table", "library", "setting", "interval_score", "coverage", "seconds"]
NAMES = ("airfoil", "concrete", "fish", "insurance", "wine", "houses", "protein", "diamonds")


def load(name):
    x = pd.read_csv(TABLES.parent / "arena" / f"{name}.csv.gz")
    test, y = x.pop("test").to_numpy(bool), x.pop("target").to_numpy(float)
    x = pd.get_dummies(x, dtype=float).to_numpy(float)
    return x[~test], y[~test], x[test], y[test]


def record(name):
    from conformal_peers import crepes_settings, lightgbm, mapie_settings

    def ours(x, y, x_test):
        model = errband.Around(lightgbm(), n_jobs=1, random_state=0).fit(x, y)
        way = "errors" if model.state_.errors else "target" if model.state_.follows else "inputs"
        yield way, model.predict_dist(x_test).interval(0.9)

    x, y, x_test, y_test = load(name)
    libraries = {"errband": ours, "MAPIE": mapie_settings, "crepes": crepes_settings}
    for library, settings in libraries.items():
        if len(pd.read_csv(RESULTS).query("table == @name and library == @library")):
            continue
        start, lines = time.process_time(), []
        for setting, (lower, upper) in settings(x, y, x_test):
            lower, upper = np.minimum(lower, upper), np.maximum(lower, upper)
            misses = np.abs(y_test - np.clip(y_test, lower, upper))
            score, coverage = np.mean(upper - lower + 20 * misses), np.mean(misses == 0)
            lines.append([name, library, setting, f"{score:.5g}", f"{coverage:.4f}"])
        with RESULTS.open("a", newline="") as file:
            seconds = f"{time.process_time() - start:.0f}"  # for all of a library's settings
            csv.writer(file, lineterminator="\n").writerows([*line, seconds] for line in lines)


def table():
    """Return the lines of the manual's table."""
    found = pd.read_csv(RESULTS)
    best = found.loc[found.groupby(["table", "library"]).interval_score.idxmin()]
    scores = best.pivot(index="table", columns="library", values="interval_score")
    scores["both"] = scores[["MAPIE", "crepes"]].min(axis=1)
    ratios = scores[["MAPIE", "crepes", "both"]].rdiv(scores.errband, axis=0)
    ratios.loc["mean"] = np.exp(np.log(ratios).mean())
    coverage = best[best.library == "errband"].set_index("table").coverage
    coverage["mean"] = coverage.mean()
    return [
        f"| {name} | {' | '.join(f'{ratio:.2f}' for ratio in row)} | {coverage[name]:.1%} |"
        for name, row in ratios.iterrows()
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if not RESULTS.exists():
        RESULTS.write_text(",".join(FIELDS) + "\n")
    for name in sys.argv[1:] or NAMES:
        record(name)
    print("| table | over MAPIE's best | crepes' | either's | coverage |", *table(), sep="\n")
