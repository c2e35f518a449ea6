"""Tune on gap splits with the held-out rows at one end of the gap's input, and not at random.

    python benchmarks/gap_validation.py [--models map-1 bn-ml-1 ...] [--datasets energy yacht]

A gap split is made by sorting the rows. If they stay sorted, the last fifth of the training rows is
a test of extrapolation, and tuning on it chooses wider intervals than a random fifth does.
"""

import argparse
import warnings
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
from joint_scoring import published

from errband import make_model
from errband.bench.uci import read_split, split_count
from errband.estimators.validation import Validation


def cut_at_the_end(column, whole, share):
    order = np.argsort(whole.x[:, column], kind="stable")
    kept, held = np.split(order, [len(order) - round(share * len(order))])
    part = replace(whole, x=whole.x[kept], y=whole.y[kept])
    return Validation(part, whole.x[held], whole.y[held])


def score(name, dataset, split):
    x, y, test_x, test_y = read_split(dataset, "gap", split)
    with patch.object(Validation, "cut", partial(cut_at_the_end, split)):
        model = make_model(name, tune=True, calibrate=False, random_state=split).fit(x, y)
    return model.predict_dist(test_x).logpdf(test_y).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["map-1", "bn-ml-1"])
    parser.add_argument("--datasets", nargs="+", default=["energy", "yacht"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    figures = published()
    print("| model | table | last fifth | published |")
    for name in arguments.models:
        for dataset in arguments.datasets:
            scores = [score(name, dataset, split) for split in range(split_count(dataset, "gap"))]
            error = np.std(scores, ddof=1) / np.sqrt(len(scores))
            figure = figures.get(("gap", f"{name}:tune=true", dataset), "")
            print(f"| `{name}` | {dataset} | {np.mean(scores):.2f} ± {error:.2f} | {figure} |")


if __name__ == "__main__":
    main()
