"""Replay optimisation campaigns on published tables: 10 random experiments, then 8 batches of 5.

Every method starts from the same rows. A table's replicates are averaged into one candidate.
Each campaign is appended to suggest_campaigns.csv, and those already there are not run again.
"""

import csv
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel
from threadpoolctl import threadpool_limits

import errband
from errband.bench.studies import parse_splits
from errband.report.images import COLOURS, GREY, panels

RESULTS = Path(__file__).with_suffix(".csv")
PICTURE = Path(__file__).parents[1] / "docs" / "best_so_far.png"
START, BATCHES, BATCH = 10, 8, 5
# The sign of the goal, and the bounds that an experimenter would declare.
TABLES = {"direct_arylation": (1, (0, 100)), "p3ht": (1, (0, None)), "perovskite": (-1, (0, None))}


def read(folder: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(folder / f"{name}.csv").drop(columns="entry", errors="ignore")
    frame = frame.groupby(list(frame.columns[:-1]), as_index=False, sort=False).mean()
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def with_errband(name, x, measured, y, rng):
    sign, bounds = TABLES[name]
    model = errband.ErrbandRegressor(bounds=bounds, n_jobs=1, random_state=0)
    model.fit(x.iloc[measured], y)
    return errband.suggest(model, x, BATCH, goal="maximize" if sign > 0 else "minimize").positions


def with_process(name, x, measured, y, rng):
    """Matérn 5/2 with learnt noise on one-hot inputs, and the largest expected improvements."""
    matrix = pd.get_dummies(x).to_numpy(float)
    matrix, y = (matrix - matrix.min(axis=0)) / np.ptp(matrix, axis=0), TABLES[name][0] * y
    kernel = ConstantKernel(1, (1e-2, 1e2)) * Matern(1, (0.05, 100), nu=2.5)
    process = GaussianProcessRegressor(kernel + WhiteKernel(0.05, (1e-4, 1)), normalize_y=True)
    mean, sd = process.fit(matrix[measured], y).predict(matrix, return_std=True)
    sd = np.sqrt(np.maximum(sd**2 - process.kernel_.k2.noise_level * y.var(), 1e-12))
    z = (mean - y.max()) / sd
    improvement = sd * (z * norm.cdf(z) + norm.pdf(z))
    improvement[measured] = -np.inf
    return np.lexsort([rng.random(len(z)), -improvement])[:BATCH]


def at_random(name, x, measured, y, rng):
    return rng.choice(np.setdiff1d(np.arange(len(x)), measured), BATCH, replace=False)


METHODS = {"errband": with_errband, "scikit-learn GP": with_process, "random": at_random}


def campaign(name: str, x: pd.DataFrame, y: np.ndarray, method: str, seed: int) -> list[float]:
    """Return the best value found at the start and after each batch."""
    rng, sign = np.random.default_rng(seed), TABLES[name][0]
    measured = rng.choice(len(y), START, replace=False)
    for _ in range(BATCHES):
        # Once the table's best is found, no later batch can change the curve.
        if (sign * y[measured]).max() < (sign * y).max():
            measured = np.r_[measured, METHODS[method](name, x, measured, y[measured], rng)]
    ends = range(START, START + BATCHES * BATCH + 1, BATCH)
    return [sign * (sign * y[measured[:end]]).max() for end in ends]


def summarise(results: pd.DataFrame, folder: Path) -> None:
    figure, axes = panels(len(TABLES), size=(3.9, 3.2))
    click.echo("| table | method | seeds | best found | found the table's best |")
    click.echo("|---|---|--:|--:|--:|")
    for panel, (name, (sign, _)) in zip(axes, TABLES.items(), strict=True):
        y = read(folder, name)[1]
        best = sign * (sign * y).max()
        for method, colour in zip(METHODS, (*COLOURS[:2], GREY), strict=True):
            curves = results[(results.table == name) & (results.method == method)].iloc[:, 3:]
            mean, error, counts = curves.mean(), curves.sem(), curves.columns.astype(int)
            hits = np.isclose(curves.iloc[:, -1], best, rtol=1e-5).sum()
            final = f"{mean.iloc[-1]:,.1f} ± {error.iloc[-1]:,.1f}"
            click.echo(f"| {name} | {method} | {len(curves)} | {final} | {hits} |")
            panel.plot(counts, mean, color=colour, label=method)
            panel.fill_between(counts, mean - error, mean + error, color=colour, alpha=0.2, lw=0)
        panel.axhline(best, color="k", ls=":", lw=1, label="the table's best")
        panel.set(title=name, xlabel="experiments", ylabel=f"best {y.name.split(' (')[0].lower()}")
    axes[0].legend(fontsize=8, frameon=False)
    figure.savefig(PICTURE, dpi=90)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--seeds", default="0-29", show_default=True)
@click.option("--method", "methods", multiple=True, type=click.Choice(list(METHODS)))
@click.option("--table", "tables", multiple=True, type=click.Choice(list(TABLES)))
def main(folder: Path, seeds: str, methods: tuple[str, ...], tables: tuple[str, ...]) -> None:
    if not RESULTS.exists():
        counts = range(START, START + BATCHES * BATCH + 1, BATCH)
        RESULTS.write_text(",".join(["table", "method", "seed", *map(str, counts)]) + "\n")
    done = set(pd.read_csv(RESULTS).iloc[:, :3].itertuples(index=False, name=None))
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        for name in tables or TABLES:
            x, y = read(folder, name)
            keys = [(name, m, s) for s in sorted(parse_splits([seeds])) for m in methods or METHODS]
            for key in (key for key in keys if key not in done):
                curve = campaign(name, x, y.to_numpy(), *key[1:])
                with RESULTS.open("a", newline="") as file:
                    line = [*key, *(f"{value:.7g}" for value in curve)]
                    csv.writer(file, lineterminator="\n").writerow(line)
    summarise(pd.read_csv(RESULTS), folder)


if __name__ == "__main__":
    main()
