"""The default model against five peers on small real tables.

    python benchmarks/small_tables.py [--models ridge ...] [--open]

Scores are added to small_tables.csv as they come, and what is there already is not run again.
"""

import argparse
import csv
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from small_suite import OPEN, SEALED, load_table, subsamples
from threadpoolctl import threadpool_limits

import errband

SCORES = Path(__file__).with_suffix(".csv")
FIELDS = ["model", "revision", "table", "size", "repeat", "crps", "interval_score", "coverage"]
PEERS = ["ridge", "gaussian_process", "ngboost", "catboost", "mapie"]


def score(model, x, y, x_test, y_test, seed):
    """Return the CRPS and the 90% interval score, in the test targets' sds, and the coverage."""
    if model == "mapie":
        (lower, upper), crps = peers.mapie(x, y, x_test, seed), np.nan
    else:
        if model == "default":
            dist = (
                errband.ErrbandRegressor(random_state=seed, n_jobs=1).fit(x, y).predict_dist(x_test)
            )
        else:
            mean, sd = getattr(peers, model)(x, y, x_test, seed)
            dist = errband.Predictive(mean[:, None], sd[:, None] ** 2, 0)
        (lower, upper), crps = dist.interval(0.9), dist.crps(y_test).mean()
    miss = np.maximum(lower - y_test, 0) + np.maximum(y_test - upper, 0)
    return (
        crps / y_test.std(),
        (upper - lower + 20 * miss).mean() / y_test.std(),
        (miss == 0).mean(),
    )


def revision(model):
    return errband.ErrbandRegressor.revision if model == "default" else 1


def current_scores():
    scores = pd.read_csv(SCORES) if SCORES.exists() else pd.DataFrame(columns=FIELDS)
    return scores[scores["revision"] == scores["model"].map(revision)]


def run(models, tables):
    scores = current_scores()
    scores.to_csv(SCORES, index=False)
    done = set(scores[["model", "table", "size", "repeat"]].itertuples(index=False, name=None))
    for model in models:
        for table in tables:
            x, y = load_table(table)
            for size, repeat, train, test in subsamples(table):
                if (model, table, size, repeat) not in done:
                    values = score(model, x.iloc[train], y[train], x.iloc[test], y[test], repeat)
                    key = [model, revision(model), table, size, repeat]
                    with SCORES.open("a", newline="") as file:
                        row = key + [f"{value:.4g}" for value in values]
                        csv.writer(file, lineterminator="\n").writerow(row)


def summarise(tables):
    scores = current_scores()
    means = scores[scores["table"].isin(tables)].groupby(["size", "table", "model"]).mean()
    for size, part in means.groupby("size"):
        crps, interval, coverage = (part[name].unstack().droplevel(0) for name in FIELDS[-3:])
        summary = {
            "CRPS rank": crps.rank(axis=1).mean(),
            "interval score rank": interval.rank(axis=1).mean(),
            "mean coverage": coverage.mean(),
            "lowest coverage": coverage.min(),
            "worst CRPS / better of ridge and GP": crps.div(
                crps[["ridge", "gaussian_process"]].min(axis=1), axis=0
            ).max(),
        }
        print(f"\n{size} rows, {len(crps)} tables\n{pd.DataFrame(summary).T.round(3).to_string()}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=[*PEERS, "default"])
    parser.add_argument("--open", action="store_true", help="leave the sealed tables alone")
    arguments = parser.parse_args()
    groups = {"open": OPEN} if arguments.open else {"open": OPEN, "sealed": SEALED}
    if not arguments.open:
        groups["all"] = OPEN | SEALED
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        run(arguments.models, OPEN if arguments.open else OPEN | SEALED)
    for title, tables in groups.items():
        print(f"\n== {title} tables")
        summarise(tables)
