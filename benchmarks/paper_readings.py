"""`bn-ml` under each reading of Ober & Rasmussen's appendix, against their tables.

    python benchmarks/paper_readings.py

A reading changes one thing. Each runs under the paper's protocol, on all 20 standard splits of
three tables: tuned with one hidden layer, and untuned with one and with two. Scores are added to
paper_readings.csv as they come, and what is there already is not run again.
"""

import math
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import paper_readings_fits as fits

from errband.bench.datasets import load_uci
from errband.bench.paper import in_standard_order
from errband.bench.published import published_figures
from errband.bench.scoring import rmse
from errband.evaluation.splits import other_rows
from errband.inference.joint_density import joint_score
from errband.inference.neural_linear import NeuralLinear

SCORES = Path(__file__).with_suffix(".csv")
TABLES, SPLITS = ("boston", "energy", "yacht"), range(20)
TEST, TRAIN = ("log_likelihood", "rmse"), ("train_log_likelihood", "train_rmse")
TUNED, OURS = "bn-ml-1:tune=true", fits.Training()
READINGS = {
    "errband's": (OURS, fits.sampled),
    "the prior is learnt as logarithms": (fits.Training(fits.exponential), fits.sampled),
    "the prior is learnt as it stands": (fits.Training(fits.absolute), fits.sampled),
    "first weights in Neal's scaling": (
        fits.Training(first_parameters=fits.neal_parameters),
        fits.sampled,
    ),
    "200 samples of burn-in": (OURS, fits.burnt_in),
    "hyperpriors uniform in all four logarithms": (OURS, fits.sampled_in_logs),
    "hyperpriors uniform in all four values": (OURS, fits.sampled_as_they_are),
    "no slice sampling": (OURS, fits.unsampled),
    "α is not sampled": (OURS, fits.sampled_noise),
    "α is neither learnt nor sampled": (
        fits.Training(learnt=(0.0, 0.0, 1.0, 1.0)),
        fits.sampled_noise,
    ),
}
ONCE = "not trained again"
ON_HELD = f"{ONCE}; the sampler sees only the validation rows"
ON_ALL = f"{ONCE}; the last layer and the sampler see all the rows"


def standardised(table, split):
    """The training rows in the paper's protocol's order, the test rows, and the target's scale."""
    dataset = load_uci(table)
    test = dataset.test_rows("standard", split)
    train = in_standard_order(other_rows(len(dataset.y), test), split)
    x, y = ((a - a[train].mean(axis=0)) / a[train].std(axis=0) for a in (dataset.x, dataset.y))
    return (x[train], y[train]), (x[test], y[test]), dataset.y[train].std()


def fitted(rows, seed):
    """Each reading's name, model's name and model, with the rows that its last layer has seen."""
    end = -round(len(rows[1]) / 5)
    kept, held = ([part[cut] for part in rows] for cut in (slice(end), slice(end, None)))
    trained, chosen = {}, {}
    for reading, (training, finish) in READINGS.items():
        if training not in trained:
            chosen[training] = training.tune(kept, held, 1, seed)
            trained[training] = {f"bn-ml-{d}": training.fit(rows, d, seed)[0] for d in (1, 2)}
            trained[training][TUNED] = training.fit(rows, 1, seed, *chosen[training])[0]
        for name, model in trained[training].items():
            yield reading, name, finish(model, seed), rows
    once = OURS.fit(kept, 1, seed, *chosen[OURS])[0]
    yield ONCE, TUNED, fits.sampled(once, seed), kept
    on_held = fits.sampled(NeuralLinear.of(once.features, once.priors[0], *held), seed)
    yield ON_HELD, TUNED, replace(once, priors=on_held.priors), kept
    on_all = NeuralLinear.of(once.features, once.priors[0], *rows)
    yield ON_ALL, TUNED, fits.sampled(on_all, seed), rows


def score(model, rows, scale):
    dist, y = model.predict(rows[0]), rows[1]
    return joint_score(dist, y) - math.log(scale), scale * rmse(dist.mean(), y)


def record(table, split):
    rows, test, scale = standardised(table, split)
    lines = [
        (table, split, reading, name, *score(model, test, scale), *score(model, seen, scale))
        for reading, name, model, seen in fitted(rows, split)
    ]
    pd.DataFrame(lines).to_csv(SCORES, mode="a", header=False, index=False, float_format="%.4g")


def distances(scores, metrics):
    """How many combined standard errors each cell is from its published figure."""
    for ((model, table), cell), metric in product(scores.groupby(["model", "table"]), metrics):
        if figure := published_figures().get(("standard", model, table, metric)):
            mean, error = figure.estimate
            yield abs(cell[metric].mean() - mean) / math.hypot(cell[metric].sem(), error)


def table():
    """Return the lines of the manual's table."""
    lines = []
    for reading, scores in pd.read_csv(SCORES).groupby("reading", sort=False):
        tuned, untuned = scores[scores.model == TUNED], scores[scores.model != TUNED]
        parts = [list(distances(*p)) for p in ((tuned, TRAIN), (tuned, TEST), (untuned, TEST))]
        lines.append(
            f"| {reading} | {' | '.join(f'{np.mean(p):.1f}' if p else '' for p in parts)} |"
        )
    return lines


if __name__ == "__main__":
    if not SCORES.exists():
        SCORES.write_text(",".join(["table", "split", "reading", "model", *TEST, *TRAIN]) + "\n")
    done = set(pd.read_csv(SCORES).set_index(["split", "table"]).index)
    for split, name in sorted(set(product(SPLITS, TABLES)) - done):
        record(name, split)
    print("| reading | tuned, training | tuned, test | untuned, test |", *table(), sep="\n")
