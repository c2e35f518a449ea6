"""Score untuned neural linear models in two ways, beside the published figure.

    python benchmarks/joint_scoring.py [--models bn-bo-2 ...] [--datasets wine ...] [--kind gap]

By row is the mean of log p(y_i | training rows), which is how errband scores everything. Jointly is
log p(all the test targets | training rows) / their number. There one test row's surprise widens the
noise for all the others, and a mixture pays for choosing its widest component only once.
"""

import argparse
import csv
from importlib.resources import files

import numpy as np
from scipy.special import logsumexp

from errband import make_model
from errband.bench.uci import SMALL, read_split, split_count
from errband.inference.spectrum import Spectrum


def joint_log_likelihood(model, x, y):
    """Under each prior, the density of new rows is the ratio of the evidences with and without."""
    setup, before = model.setup_, model.state_.model
    after = before.add(setup.standardise(x), setup.target.standardise(y))
    old, new = Spectrum(before.summary), Spectrum(after.summary)
    gains = [new.log_evidence(prior) - old.log_evidence(prior) for prior in before.priors]
    return logsumexp(gains, b=1 / len(gains)) / len(y) - np.log(setup.target.scale)


def published():
    with files("errband.bench").joinpath("published.csv").open(encoding="utf-8") as file:
        return {
            (row["protocol"], row["model"], row["dataset"]): f"{row['mean']} ± {row['error']}"
            for row in csv.DictReader(file)
            if row["metric"] == "log_likelihood"
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["bn-bo-2"])
    parser.add_argument("--datasets", nargs="+", default=SMALL)
    parser.add_argument("--kind", choices=["standard", "gap"], default="standard")
    parser.add_argument("--splits", type=int, default=20, help="use at most this many")
    arguments = parser.parse_args()
    kind, figures = arguments.kind, published()
    print("| model | table | splits | by row | jointly | published |")
    for name in arguments.models:
        for dataset in arguments.datasets:
            scores = []
            for split in range(min(arguments.splits, split_count(dataset, kind))):
                x, y, *test = read_split(dataset, kind, split)
                model = make_model(name, calibrate=False, random_state=split).fit(x, y)
                by_row = model.predict_dist(test[0]).logpdf(test[1]).mean()
                scores.append((by_row, joint_log_likelihood(model, *test)))
            errors = np.std(scores, axis=0, ddof=1) / np.sqrt(len(scores))
            cells = [f"{m:.2f} ± {e:.2f}" for m, e in zip(np.mean(scores, 0), errors, strict=True)]
            cells.append(figures.get((kind, name, dataset), ""))
            print(
                f"| `{name}` | {dataset} | {len(scores)} {kind} |",
                " | ".join(cells),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
