"""Several targets: is the joint chance true, what does borrowing gain, and what does it cost?

    python benchmarks/several_targets.py joint | borrowing | alloys | cost

`alloys` reads its table from ERRBAND_SHARED. The others are synthetic.
"""

import argparse
import re
import time
import warnings

import numpy as np
import pandas as pd
from small_suite import TABLES

from errband import ErrbandRegressor

FEW, MANY = 30, 300
PROPERTIES = {
    "density": "Exp. Density",
    "calculated density": "Calculated Density",
    "modulus": "Exp. Young",
    "calculated modulus": "Calculated Young",
    "tensile strength": "UTS",
    "yield strength": "YS",
    "hardness": "HV",
    "elongation": "Elongation (%)",
}
PAIRS = [
    ("density", "calculated density"),
    ("modulus", "calculated modulus"),
    ("tensile strength", "yield strength"),
    ("hardness", "yield strength"),
    ("elongation", "calculated density"),
]


def model(seed, **options):
    return ErrbandRegressor(random_state=seed, n_jobs=1, **options)


def surface(rng, inputs=5):
    """Return a random smooth function of unit variance: a sum of eight waves."""
    slopes, phases = rng.normal(0, 1.1, (inputs, 8)), rng.uniform(0, 2 * np.pi, 8)
    return lambda x: np.cos(x @ slopes + phases).sum(axis=1) / 2


def joint(seeds):
    """Give the worst gap between the claimed and the true chance, over ten bins of equal size."""
    for correlation in (0.8, -0.8):
        found = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            x = rng.uniform(-1, 1, (2500, 3))
            truth = np.c_[surface(rng, 3)(x), surface(rng, 3)(x)]
            covariance = 0.7**2 * np.array([[1, correlation], [correlation, 1]])
            y = truth[:500] + rng.multivariate_normal([0, 0], covariance, 500)
            first, second = np.median(y, axis=0)
            dist = model(seed).fit(x[:500], y).predict_dist(x[500:])
            ranges = {"y0": (first, None), "y1": (None, second)}
            product = np.prod([dist.chance_within({k: v}) for k, v in ranges.items()], axis=0)
            y0, y1 = (truth[500:] + rng.multivariate_normal([0, 0], covariance, (200, 2000))).T
            met = np.mean((y0 >= first) & (y1 <= second), axis=1)
            found.append([met, dist.chance_within(ranges), product])
        met, ours, product = np.concatenate(found, axis=1)
        gaps = [
            max(abs(p[at].mean() - met[at].mean()) for at in np.array_split(np.argsort(p), 10))
            for p in (ours, product)
        ]
        print(f"correlation {correlation:+}: joint {gaps[0]:.3f}, product of margins {gaps[1]:.3f}")


def compare(x, y, x_test, y_test, seed):
    """Score the first target, fitted with the second and alone."""
    known = ~np.isnan(y[:, 0])
    together = model(seed).fit(x, y).predict_dist(x_test)["y0"]
    alone = model(seed).fit(x[known], y[known, 0]).predict_dist(x_test)
    return [[d.crps(y_test).mean(), d.covers(y_test).mean()] for d in (together, alone)]


def report(name, scores):
    (together, alone), ratios = np.mean(scores, axis=0), np.divide(*np.array(scores)[:, :, 0].T)
    print(
        f"{name}: CRPS ratio {together[0] / alone[0]:.3f} (worst {ratios.max():.2f}), "
        f"coverage {together[1]:.1%} against {alone[1]:.1%} alone",
        flush=True,
    )


def borrowing(seeds):
    for kind in ("related", "half related", "unrelated"):
        scores = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            x = rng.uniform(-1, 1, (MANY + 1000, 5))
            shared, own = surface(rng)(x), surface(rng)(x)
            share = {"related": 0.95, "half related": 0.7, "unrelated": 0}[kind]
            sparse = share * shared + np.sqrt(1 - share**2) * own
            y = np.c_[10 + 3 * sparse, shared] + rng.normal(0, [0.6, 0.2], (len(x), 2))
            y[FEW:MANY, 0] = np.nan
            scores.append(compare(x[:MANY], y[:MANY], x[MANY:], y[MANY:, 0], seed))
        report(kind, scores)


def read_alloys():
    """Return the elements' shares and the test's conditions, the properties, and the formulas."""
    table = pd.read_csv(TABLES / "alloys.csv")

    def column(start):
        return table[next(name for name in table if name.startswith(f"PROPERTY: {start}"))]

    amounts = [dict(re.findall(r"([A-Z][a-z]?)([\d.]+)", formula)) for formula in table.FORMULA]
    x = pd.DataFrame(amounts).astype(float).fillna(0)
    x = x.div(x.sum(axis=1), axis=0)
    x["temperature"], x["processing"] = column("Test temp"), column("Processing")
    y = {name: pd.to_numeric(column(start), errors="coerce") for name, start in PROPERTIES.items()}
    return x, pd.DataFrame(y), table.FORMULA


def alloys(seeds):
    """Test on a third of the formulas, of which neither target has any row."""
    x, properties, formulas = read_alloys()
    for sparse, dense, shuffled in [(*pair, False) for pair in PAIRS] + [(*PAIRS[2], True)]:
        scores = []
        for seed in seeds:
            rng, y = np.random.default_rng(seed), properties[[sparse, dense]].to_numpy()
            known, names = ~np.isnan(y), formulas.unique()
            test = formulas.isin(rng.permutation(names)[: len(names) // 3]).to_numpy()
            kept = np.full(y.shape, np.nan)
            for at, count in enumerate((FEW, MANY)):
                rows = rng.permutation(np.flatnonzero(known[:, at] & ~test))[:count]
                kept[rows, at] = rng.permutation(y[rows, at]) if shuffled and at else y[rows, at]
            train, test = ~np.isnan(kept).all(axis=1), test & known[:, 0]
            scores.append(compare(x[train], kept[train], x[test], y[test, 0], seed))
        report(f"{sparse} from {dense}{', shuffled' * shuffled}", scores)


def cost(seeds):
    rng = np.random.default_rng(seeds[0])
    for rows in (60, 500, 3000):
        x = rng.uniform(-1, 1, (rows, 5))
        y = np.column_stack([surface(rng)(x) + rng.normal(0, 0.2, rows) for _ in range(20)])
        seconds = []
        for targets in (y[:, 0], y[:, 1], y[:, 2], y):  # the first warms up
            start = time.perf_counter()
            ErrbandRegressor(random_state=0).fit(x, targets)
            seconds.append(time.perf_counter() - start)
        one = np.mean(seconds[1:3])
        print(f"{rows} rows: one target {one:.2f} s, and 20 take {seconds[3] / one:.1f} times that")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (joint, borrowing, alloys, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", nargs=2, type=int, default=[0, 10], metavar=("FIRST", "END"))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    parts[arguments.part](range(*arguments.seeds))
