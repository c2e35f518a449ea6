"""Show the verdicts of `errband check` on synthetic tables of 500 rows whose truth is known.

Twenty tables are well behaved: four each of five kinds. Two more are given to a model whose
intervals are halved, and two have a target of pure noise. All use the default model. Each verdict
is appended to check_verdicts.csv, and those already there are not run again.
"""

import csv
import warnings
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd

import errband

RESULTS = Path(__file__).with_suffix(".csv")
ROWS = 500
KINDS = ("linear", "Friedman", "uneven noise", "categories", "skewed")


class Overconfident(errband.ErrbandRegressor):
    def _predict(self, x):
        dist = super()._predict(x)
        quartered = {name: getattr(dist, name) / 4 for name in ("noise_variance", "model_variance")}
        return replace(dist, **quartered)


def make_table(kind: str, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x, noise = rng.uniform(size=(5, ROWS)), rng.normal(size=ROWS)
    frame = pd.DataFrame(x.T, columns=list("abcde"))
    if kind == "categories":
        level = rng.integers(6, size=ROWS)
        y = rng.normal(0, 2, 6)[level] + (level % 3) * 2 * x[0] + 0.5 * noise
        return frame.assign(e=np.array(list("uvwxyz"))[level], y=y)
    targets = {
        "linear": rng.normal(0, 3, 5) @ x + noise,
        "Friedman": 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + noise,
        "uneven noise": 3 * np.sin(6 * x[0]) + 2 * x[1] + (0.2 + 1.5 * x[2]) * noise,
        "skewed": np.exp(2 * x[0] + x[1] * x[2] + 0.3 * noise),
        "noise": noise,
    }
    return frame.assign(y=targets[kind])


@click.command(help=__doc__)
def main() -> None:
    cases = [("well behaved", KINDS[seed % len(KINDS)], seed) for seed in range(20)]
    cases += [("overconfident", "linear", 20), ("overconfident", "Friedman", 21)]
    cases += [("pure noise", "noise", 22), ("pure noise", "noise", 23)]
    if not RESULTS.exists():
        RESULTS.write_text("case,kind,seed,coverage,low,high,verdict\n")
    done = set(pd.read_csv(RESULTS).seed)
    for case, kind, seed in (each for each in cases if each[2] not in done):
        model = (Overconfident if case == "overconfident" else errband.ErrbandRegressor)(n_jobs=1)
        with warnings.catch_warnings(action="ignore", category=errband.ErrbandWarning):
            result = errband.check(make_table(kind, seed), "y", model=model)
        figures = (f"{value:.3f}" for value in (result.coverage, *result.coverage_interval))
        with RESULTS.open("a", newline="") as file:
            csv.writer(file, lineterminator="\n").writerow(
                [case, kind, seed, *figures, result.verdict]
            )
    by_verdict = pd.read_csv(RESULTS).groupby(["case", "verdict"]).coverage
    click.echo(by_verdict.agg(tables="count", least_coverage="min", most_coverage="max"))


if __name__ == "__main__":
    main()
