"""The papers' other figures: critical differences, active learning and the toy problems."""

import math

import numpy as np
from matplotlib.figure import Figure

from errband.bench.report.ranks import RankedGroup
from errband.bench.report.scoreboard import Scoreboard
from errband.bench.results import Result, active_rule
from errband.evaluation.statistics import mean_and_error
from errband.report.images import COLOURS, GREY, literal, panels


def critical_difference_plot(group: RankedGroup, metric: str) -> Figure:
    """Demšar's diagram: a bar joins the models whose mean ranks cannot be told apart."""
    ranking, count = group.rankings[metric], len(group.models)
    ordered = sorted(zip((rank.mean for rank in ranking.ranks), group.models, strict=True))
    ties, half = ranking.ties(), math.ceil(count / 2)
    first_label = 1 + 0.45 * len(ties)
    figure, (panel,) = panels(1, size=(10, 0.9 + 0.21 * (first_label + half)))
    panel.spines[["left", "bottom"]].set_visible(False)
    panel.spines["top"].set_visible(True)
    panel.xaxis.tick_top()
    panel.set(xlim=(1, count), ylim=(first_label + half, 0), yticks=[])
    panel.set_xticks(range(1, count + 1, math.ceil(count / 30)))
    panel.set_title(
        f"mean rank (critical difference {ranking.critical_difference:.2f})", fontsize=9
    )
    for place, (rank, model) in enumerate(ordered):
        left = place < half
        y, end = first_label + (place if left else count - 1 - place), 1 if left else count
        panel.plot([rank, rank, end], [0, y, y], color=GREY, linewidth=0.9, clip_on=False)
        panel.annotate(
            f"{literal(model)}  {rank:.2f}" if left else f"{rank:.2f}  {literal(model)}",
            (end, y),
            (-4 if left else 4, 0),
            textcoords="offset points",
            ha="right" if left else "left",
            va="center",
            fontsize=9,
        )
    for level, tie in enumerate(ties):
        panel.plot(tie, [0.5 + 0.45 * level] * 2, color="black", linewidth=3, clip_on=False)
    return figure


def active_plot(board: Scoreboard, model: str) -> Figure:
    """Test RMSE against the rows added, with a band of one standard error for each rule."""
    protocols = board.active_protocols()
    datasets = [
        dataset
        for dataset in board.datasets(*protocols)
        if any((protocol, model, dataset) in board.cells for protocol in protocols)
    ]
    figure, axes = panels(len(datasets))
    for panel, dataset in zip(axes, datasets, strict=True):
        panel.set_title(literal(dataset, 36), fontsize=10)
        for protocol, colour in zip(protocols, (GREY, *COLOURS), strict=False):
            cell = board.cells.get((protocol, model, dataset))
            if cell and len(curves := cell.series("curve")):
                mean, error = np.array([mean_and_error(step) for step in curves.T]).T
                label = f"{active_rule(protocol)} ({cell.count()})"
                panel.plot(mean, color=colour, marker="o", markersize=3, label=label)
                added = range(len(mean))
                panel.fill_between(added, mean - error, mean + error, color=colour, alpha=0.2, lw=0)
        if panel.lines:
            panel.legend(fontsize=7, frameon=False)
    figure.supxlabel("rows added", fontsize=9)
    figure.supylabel("test RMSE", fontsize=9)
    return figure


def toy_plot(results: list[Result]) -> Figure:
    """One panel a model: its mean, bands of one to three standard deviations, and the truth."""
    figure, axes = panels(len(results), columns=5, size=(2.6, 3.0))
    for panel, result in zip(axes, results, strict=True):
        series = result.outcome.series
        grid, mean, sd = (np.array(series[name]) for name in ("grid", "mean", "sd"))
        for k in (1, 2, 3):
            panel.fill_between(
                grid, mean - k * sd, mean + k * sd, color=COLOURS[0], alpha=0.16, lw=0
            )
        panel.plot(grid, grid**3, color="black", linewidth=0.8, linestyle="--")
        panel.plot(grid, mean, color=COLOURS[0], linewidth=1.2)
        panel.plot(series["x"], series["y"], ".", color=COLOURS[1], markersize=3)
        panel.set(xlim=(grid[0], grid[-1]), ylim=(-120, 120))
        panel.set_title(literal(result.slot.model, 32), fontsize=8)
    return figure
