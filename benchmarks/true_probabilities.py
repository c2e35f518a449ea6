"""The default model's quantiles, totals, and coverage in parts of a table.

    python benchmarks/true_probabilities.py [arena] [totals] [uneven]

`arena` reads TabArena's tables from ERRBAND_SHARED. The others are synthetic.
"""

import os
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from errband import ErrbandRegressor

ARENA = Path(os.environ.get("ERRBAND_SHARED", Path(__file__).parents[2] / "shared"), "data/arena")
LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])
KINDS = ("60% zeros", "95% zeros", "counts", "log-normal", "two modes")


def predict(x, y, x_test, **options):
    with warnings.catch_warnings(action="ignore"):
        return ErrbandRegressor(random_state=0, n_jobs=1, **options).fit(x, y).predict_dist(x_test)


def fifths(key, inside):
    return [inside[rows].mean() for rows in np.array_split(np.argsort(key, kind="stable"), 5)]


def arena_line(path):
    """A star marks a miss: by three standard errors and a point, or for a fifth by five points."""
    x = pd.read_csv(path)
    test, y = x.pop("test").astype(bool), x.pop("target").to_numpy(float)
    dist, y = predict(x[~test], y[~test], x[test]), y[test]
    below = (y < dist.ppf(LEVELS[:, None])).mean(axis=1)
    missed = np.abs(below - LEVELS) > 3 * np.sqrt(LEVELS * (1 - LEVELS) / len(y)) + 0.01
    cells = [f"{share:.1%}{'*' * int(miss)}" for share, miss in zip(below, missed, strict=True)]
    for key in (dist.mean(), np.ptp(dist.interval(0.9), axis=0)):
        parts = np.array(fifths(key, dist.covers(y)))
        miss = np.abs(parts - 0.9).max() > max(0.05, 3 * np.sqrt(0.45 / len(y)))
        cells.append(f"{100 * parts.min():.0f}–{parts.max():.0%}{'*' * int(miss)}")
    return f"| {path.name.partition('.')[0]} | {len(y):,} | {' | '.join(cells)} |"


def draw(kind, rows, rng):
    x, noise, chance = rng.uniform(size=(rows, 4)), rng.normal(size=rows), rng.random(rows)
    signal, odds = 2 * x[:, 0] + np.sin(4 * x[:, 1]) - 1.4, 0.3 + 1.4 * x[:, 2]
    amount = np.exp(6 + 0.6 * signal + 1.2 * noise)
    targets = {
        "60% zeros": amount * (chance < 0.4 * odds),
        "95% zeros": amount * (chance < 0.05 * odds),
        "counts": rng.poisson(np.exp(1 + 0.7 * signal) * rng.exponential(size=rows)),
        "log-normal": np.exp(signal + noise),
        "two modes": 3 + signal + 6 * (chance < 0.25 * odds) + 0.4 * noise,
        "uneven": 2 * signal + (0.1 + 0.9 * x[:, 2]) * noise,
    }
    return x, targets[kind].astype(float)


def total(case):
    """The error of the total on 5,000 new rows, in standard errors that count both samples."""
    kind, rows, bounds, seed = case
    rng = np.random.default_rng([rows, seed, 15])
    training, (x, y) = draw(kind, rows, rng), draw(kind, 5000, rng)
    errors = predict(*training, x, bounds=bounds).mean() - y
    z = errors.mean() / errors.std() / np.sqrt(1 / rows + 1 / len(y))
    return kind, rows, 1 + errors.sum() / y.sum(), z, (errors + y).min()


def uneven(seed):
    rng = np.random.default_rng([seed, 15])
    training, (x, y) = draw("uneven", 300, rng), draw("uneven", 5000, rng)
    return fifths(x[:, 2], predict(*training, x).covers(y))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["arena", "totals", "uneven"]
    with ProcessPoolExecutor() as pool:
        if "arena" in parts:
            print(*pool.map(arena_line, sorted(ARENA.glob("*.csv.gz"))), sep="\n")
        if "totals" in parts:
            cases = product(KINDS, (500, 3000), (None, (0, None)), range(3))
            columns = ["kind", "rows", "ratio", "z", "least_mean"]
            found = pd.DataFrame(pool.map(total, cases), columns=columns).groupby(columns[:2])
            print(found.agg({"ratio": "mean", "z": ["min", "max"], "least_mean": "min"}).round(2))
        if "uneven" in parts:
            print(pd.DataFrame(pool.map(uneven, range(20))).agg(["min", "mean", "max"]).round(3))
