"""Replay optimisation campaigns with errband, BoTorch or random choice, on one thread.

For a seed, every method has the same first runs and the same noise. Each campaign is appended to
suggest_campaigns.csv, and those already there are not run again. Run `--method botorch` in an
environment of its own, with botorch, pandas and click. With no --method, it prints the results.
"""

import csv
import importlib
import time
import warnings
from pathlib import Path

import click
import numpy as np
import pandas as pd
from campaign_problems import BOXES, POOLS, Box, Pool, problem

RESULTS = Path(__file__).with_suffix(".csv")
PICTURE = Path(__file__).parents[1] / "docs" / "best_so_far.png"
METHODS, PROBLEMS = ("errband", "botorch", "random"), (*POOLS, *BOXES)
COLUMNS = ["problem", "method", "seed", "runs", "regret", "fit_seconds", "seconds"]


def at_random(task: Pool | Box, runs: np.ndarray, y: np.ndarray, seed: int):
    rng = np.random.default_rng([seed, len(runs)])
    if isinstance(task, Box):
        return rng.uniform(size=(task.plan.batch, task.inputs)), 0.0
    return rng.choice(np.setdiff1d(np.arange(len(task.y)), runs), task.plan.batch, False), 0.0


def campaign(task: Pool | Box, next_runs, seed: int) -> list[list]:
    """Return the runs so far, the regret and the CPU seconds, at the start and after each batch."""
    runs = task.first(np.random.default_rng(seed))
    lines = [[len(runs), f"{task.regret(runs):.6g}", "", ""]]
    for count in len(runs) + task.plan.batch * np.arange(1, task.plan.rounds + 1):
        seconds = ["", ""]
        if task.regret(runs) > 0:  # once a pool's best is found, no batch can change the curve
            start = time.process_time()
            batch, fitting = next_runs(task, runs, task.measure(runs, seed), seed)
            seconds = [f"{fitting:.3f}", f"{time.process_time() - start:.3f}"]
            runs = np.r_[runs, batch]
        lines.append([count, f"{task.regret(runs):.6g}", *seconds])
    return lines


def record(method: str, names: list[str], seeds: int, folder: Path, path: Path) -> None:
    if not path.exists():
        path.write_text(",".join(COLUMNS) + "\n")
    done = set(pd.read_csv(path).iloc[:, :3].itertuples(index=False, name=None))
    next_runs = at_random
    if method != "random":
        next_runs = importlib.import_module(f"campaign_{method}").next_runs
    for name in names:
        task = problem(name, folder)
        if left := [seed for seed in range(seeds) if (name, method, seed) not in done]:
            first = task.first(np.random.default_rng(0))
            next_runs(task, first, task.measure(first, 0), 0)  # loads any compiled code, untimed
        for seed in left:
            lines = [[name, method, seed, *line] for line in campaign(task, next_runs, seed)]
            with path.open("a", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(lines)


def table(results: pd.DataFrame) -> list[str]:
    """The area under a regret curve is given as its mean height after the batches."""
    lines = []
    for name in PROBLEMS:
        if set((rows := results[results.problem == name]).method) != set(METHODS):
            continue
        rows = rows[rows.runs > rows.runs.min()]
        areas = rows.pivot_table("regret", "seed", "method").reindex(columns=METHODS)
        lead = areas.errband - areas.botorch
        digits = max(0, 2 - int(np.floor(np.log10(areas.botorch.mean()))))
        cells = [f"{areas[method].mean():,.{digits}f}" for method in METHODS]
        cells.append(f"{lead.mean():+,.{digits}f} ± {lead.sem():,.{digits}f}".replace("-", "−"))
        seconds = rows.groupby("method").seconds.mean()
        ours, theirs = seconds.errband, seconds.botorch
        cells.append(f"{ours:.2f} / {theirs:.2f} = {ours / theirs:.2f}")
        lines.append(f"| {name} | {' | '.join(cells)} |")
    return lines


def plot(results: pd.DataFrame) -> None:
    from errband.report.images import COLOURS, GREY, panels

    figure, axes = panels(len(PROBLEMS), columns=4, size=(3.0, 2.5))
    for panel, name in zip(axes, PROBLEMS, strict=False):
        for method, colour in zip(METHODS, (*COLOURS[:2], GREY), strict=True):
            rows = results[(results.problem == name) & (results.method == method)]
            mean, error = rows.groupby("runs").regret.mean(), rows.groupby("runs").regret.sem()
            panel.plot(mean.index, mean, color=colour, label=method)
            panel.fill_between(
                mean.index, mean - error, mean + error, color=colour, alpha=0.2, lw=0
            )
        panel.set(title=name, xlabel="runs", ylabel="regret", ylim=(0, None))
    axes[0].legend(fontsize=8, frameon=False)
    figure.savefig(PICTURE, dpi=90)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--method", type=click.Choice(METHODS))
@click.option("--problem", "names", multiple=True, type=click.Choice(PROBLEMS))
@click.option("--seeds", default=20, show_default=True)
@click.option("--results", "path", type=click.Path(path_type=Path), default=RESULTS)
def main(folder: Path, method: str | None, names: list[str], seeds: int, path: Path) -> None:
    if method:
        with warnings.catch_warnings(action="ignore"):
            record(method, names or PROBLEMS, seeds, folder, path)
    else:
        click.echo("\n".join(table(pd.read_csv(path))))
        if path == RESULTS:
            plot(pd.read_csv(path))


if __name__ == "__main__":
    main()
