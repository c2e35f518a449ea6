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
MODELS = {
    "default": "errband",
    "ridge": "ridge",
    "gaussian_process": "GP",
    "ngboost": "NGBoost",
    "catboost": "CatBoost",
    "mapie": "MAPIE",
}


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


def table(tables):
    """The lines of the manual's table, for one set of tables."""
    scores = current_scores()
    means = scores[scores["table"].isin(tables)].groupby(["size", "table", "model"]).mean()
    lines = [f"| rows | | {' | '.join(MODELS.values())} |", "|--:|---" + "|--:" * len(MODELS) + "|"]
    for size, part in means.groupby("size"):
        crps, interval, coverage = (part[name].unstack().droplevel(0) for name in FIELDS[-3:])
        better = crps[["ridge", "gaussian_process"]].min(axis=1)
        summary = {
            f"mean CRPS rank, of {len(crps)} tables": (crps.rank(axis=1).mean(), ".2f"),
            "mean interval-score rank": (interval.rank(axis=1).mean(), ".2f"),
            "mean coverage": (coverage.mean(), ".0%"),
            "lowest coverage": (coverage.min(), ".0%"),
            "worst CRPS, over the better of ridge and GP": (crps.div(better, axis=0).max(), ".2f"),
        }
        for position, (name, (values, form)) in enumerate(summary.items()):
            cells = ["" if pd.isna(v) else format(v, form) for v in map(values.get, MODELS)]
            lines.append(f"| {'' if position else size} | {name} | {' | '.join(cells)} |")
    return lines


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", choices=MODELS, default=list(MODELS))
    parser.add_argument("--open", action="store_true", help="leave the sealed tables alone")
    arguments = parser.parse_args()
    groups = {"open": OPEN} if arguments.open else {"open": OPEN, "sealed": SEALED}
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        run(arguments.models, [name for tables in groups.values() for name in tables])
    for title, tables in groups.items():
        print(f"\nThe {title} tables\n", *table(tables), sep="\n")
