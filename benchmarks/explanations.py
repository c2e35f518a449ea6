"""Check `errband.explain` against known answers, and time it.

Everything runs on one core, and the times are CPU seconds.
"""

import itertools
import math
import time

import click
import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from threadpoolctl import threadpool_limits

import errband


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def ishigami_shares():
    """Return the shares alone and in total, (2, 3), for inputs uniform between -π and π."""
    first, second, joint = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.08 * np.pi**8 / 225
    return np.array([[first, second, 0], [first + joint, second, joint]]) / (first + second + joint)


def friedman(rows, inputs, rng):
    x = rng.uniform(size=(rows, inputs))
    y = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    return x, y + rng.normal(size=rows)


def exact_shapley(predict, row, background):
    """Weigh the gain from each input over every subset of the others."""
    count = len(row)
    subsets = itertools.product([False, True], repeat=count)
    worth = {subset: predict(np.where(subset, row, background)).mean() for subset in subsets}
    values = np.zeros(count)
    for subset, at in itertools.product(worth, range(count)):
        if not subset[at]:
            gain = worth[(*subset[:at], True, *subset[at + 1 :])] - worth[subset]
            values[at] += gain / (count * math.comb(count - 1, sum(subset)))
    return values


def fitted(x, y, seed=0):
    return errband.ErrbandRegressor(n_jobs=1, random_state=seed).fit(x, y)


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


@click.group(help=__doc__)
def main():
    pass


@main.command(help="The Ishigami function's indices, from random rows with a noise of sd 0.1.")
@click.option("--rows", default=2000, show_default=True)
@click.option("--seeds", default=10, show_default=True)
def shares(rows, seeds):
    truth, errors, inside = ishigami_shares(), [], []
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-np.pi, np.pi, (rows, 3))
        found = errband.explain(fitted(x, ishigami(x) + rng.normal(0, 0.1, rows), seed)).shares
        points = np.transpose([(share.alone, share.total) for share in found.values()])
        low, high = np.transpose([(s.alone_interval, s.total_interval) for s in found.values()])
        errors.append(np.abs(points - truth).max())
        inside.append((low <= truth) & (truth <= high))
    print("each seed's largest error:", *(f"{error:.3f}" for error in errors))
    print(f"median {np.median(errors):.3f}; the 90% intervals hold {np.mean(inside):.0%}")


@main.command(help="Contributions against exact Shapley values, for 300 rows of 6 inputs.")
def contributions():
    rng = np.random.default_rng(0)
    (x, y), new = friedman(300, 6, rng), rng.uniform(size=(1000, 6))
    model = fitted(x, y)
    exact = np.array([exact_shapley(model.predict, row, x) for row in new[:10]])
    for rows in (10, 100, 1000):
        found, sd = errband.explain(model, new[:rows]), model.predict(x).std()
        errors = (found.contributions[:10] - exact) / sd
        print(
            f"{rows} rows at once, as shares of the predictions' sd: root mean square error "
            f"{np.sqrt(np.mean(errors**2)):.2%} (stated {found.contribution_error / sd:.2%}), "
            f"largest {np.abs(errors).max():.2%}"
        )


@main.command(help="The time for 20 inputs, beside scikit-learn's importances of a forest.")
@click.option("--rows", default=1000, show_default=True)
def speed(rows):
    x, y = friedman(rows, 20, np.random.default_rng(0))
    model, forest = fitted(x, y), RandomForestRegressor(random_state=0).fit(x, y)
    peer = seconds(lambda: permutation_importance(forest, x, y, random_state=0))
    print(f"permutation_importance: {peer:.1f} s")
    for count in (0, 1, 100, 1000):
        new = np.random.default_rng(1).uniform(size=(count, 20)) if count else None
        taken = seconds(lambda new=new: errband.explain(model, new))
        print(f"the shares and {count} rows: {taken:.1f} s, {taken / peer:.1f} times as long")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
