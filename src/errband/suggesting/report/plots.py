"""The plots of a round: the trade-off, the picks' intervals, and the progress so far."""

from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from errband.core.arrays import Floats
from errband.report.images import COLOURS, GREY, literal, panels
from errband.suggesting.aims import Aim
from errband.suggesting.runs import Runs
from errband.suggesting.standing import BestRuns
from errband.suggesting.yardstick import Yardstick

_MOST_PANELS, _MOST_NUMBERED, _MOST_POINTS = 9, 20, 3000
_LINES, _BLOCK = 1024, 2048
_BEST, _PICK = COLOURS[:2]


class Intervals(NamedTuple):
    """What is predicted of each pick, in one column."""

    middle: Floats
    lower: Floats
    upper: Floats

    @property
    def arms(self) -> Floats:
        """The lengths of the bars on either side of the middle."""
        return np.array([self.middle - self.lower, self.upper - self.middle]).clip(0)


def traded_pairs(aim: Aim) -> list[tuple[str, str]]:
    """Return the first pairs of goals or, of one goal, its pairs with the required targets."""
    goals = [goal.name for goal in aim.goals]
    pairs = [(goal, name) for goal in goals for name in aim.required if name != goal]
    return (list(combinations(goals, 2)) or pairs)[:_MOST_PANELS]


def trade_off_plot(
    aim: Aim,
    pairs: list[tuple[str, str]],
    picks: dict[str, Intervals],
    runs: Runs | None,
    best: BestRuns | None,
) -> Figure:
    """A panel for each pair of columns, with the runs and the picks."""
    figure, axes = panels(len(pairs), size=(6.4, 4.6) if len(pairs) == 1 else (4.4, 3.8))
    for panel, (up, across) in zip(axes, pairs, strict=True):
        if runs:
            _plot_runs(panel, aim, runs, runs.results[across], runs.results[up])
        if best and best.met:
            x, y = (best.estimates[name].estimate for name in (across, up))
            joined = len(aim.goals) == 2
            label = "the front" if aim.has_front else "the best run"
            panel.plot(x, y, "D-" if joined else "D", color=_BEST, ms=5, lw=1, label=label)
        x_of, y_of = picks[across], picks[up]
        panel.errorbar(
            x_of.middle, y_of.middle, y_of.arms, x_of.arms, "none", ecolor=_PICK, alpha=0.4
        )
        panel.plot(x_of.middle, y_of.middle, "o", color=_PICK, ms=5, label="picks")
        for at, place in enumerate(
            islice(zip(x_of.middle, y_of.middle, strict=True), _MOST_NUMBERED)
        ):
            panel.annotate(str(at + 1), place, (4, 4), textcoords="offset points", color=_PICK)
        _shade(panel, aim, across, up)
        panel.set(xlabel=_label(aim, across), ylabel=_label(aim, up))
    _legend(figure, axes[0])
    return figure


def picks_plot(aim: Aim, picks: dict[str, Intervals], best: BestRuns | None) -> Figure:
    """A panel for each of the first columns, with each pick's interval."""
    names = list(picks)[:_MOST_PANELS]
    figure, axes = panels(len(names), size=(6.4, 3.4) if len(names) == 1 else (4.4, 3.0))
    for panel, name in zip(axes, names, strict=True):
        numbers = np.arange(1, len(picks[name].middle) + 1)
        panel.errorbar(numbers, picks[name].middle, picks[name].arms, fmt="o", color=_PICK)
        if best and best.met and not aim.has_front:
            panel.axhline(best.estimates[name].estimate[0], color=_BEST, label="the best run")
        _shade(panel, aim, None, name)
        panel.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        panel.set(xlabel="pick", ylabel=_label(aim, name))
    _legend(figure, axes[0])
    return figure


def progress_plot(yardstick: Yardstick, runs: Runs) -> Figure:
    """The best so far against the number of runs."""
    aim, numbers = yardstick.aim, np.arange(1.0, len(runs) + 1)
    figure, (panel,) = panels(1, size=(6.4, 3.4))
    curve, label = progress(yardstick, runs), "desirability"
    if aim.has_front:
        label = "share of the box dominated"
    elif len(aim.goals) == 1:
        label = _label(aim, aim.goals[0].name)
        _plot_runs(panel, aim, runs, numbers, runs.results[aim.goals[0].name])
    panel.step(numbers, curve, where="post", color=_BEST, label="best so far")
    if np.isnan(curve).all():
        panel.set_title("No run has met the requirements yet", fontsize=10)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel="runs", ylabel=label, xlim=(0, len(runs) + 1))
    _legend(figure, panel)
    return figure


def progress(yardstick: Yardstick, runs: Runs) -> Floats:
    """Return, after each run, the one goal's best result, or the worth of all the runs together.

    It is NaN until a run has met the requirements.
    """
    aim = yardstick.aim
    values, met = aim.values(runs.results), aim.met_by(runs.results)
    reached, parts = np.full((1, 1), -np.inf), []
    for start in range(0, len(runs), _BLOCK):
        block = slice(start, start + _BLOCK)
        worth = np.where(
            met[block], yardstick.trade_off.worth(values[None, block], _LINES), -np.inf
        )
        reached = np.maximum(np.maximum.accumulate(worth, axis=1), reached[:, -1:])
        parts.append(reached.mean(axis=0))
    curve = np.concatenate(parts)
    if len(aim.goals) == 1:
        holders = np.maximum.accumulate(np.arange(len(runs)) * (met & (values[:, 0] == curve)))
        curve = runs.results[aim.goals[0].name][holders]
    return np.where(np.logical_or.accumulate(met), curve, np.nan)


def _plot_runs(panel: Axes, aim: Aim, runs: Runs, x: Floats, y: Floats) -> None:
    shown = np.arange(len(runs)) % (1 + len(runs) // _MOST_POINTS) == 0
    missed = aim.slack(runs.results) < 0
    kinds = ((~missed, "o", "measured"), (missed, "x", "missed a requirement"))
    for rows, marker, label in kinds:
        if (rows := rows & shown).any():
            panel.plot(x[rows], y[rows], marker, color=GREY, ms=4, alpha=0.7, label=label)


def _shade(panel: Axes, aim: Aim, across: str | None, up: str) -> None:
    """Grey out what misses a requirement, with its limit kept in view."""
    sides = (
        (across, panel.axvline, panel.axvspan, panel.get_xlim, panel.set_xlim),
        (up, panel.axhline, panel.axhspan, panel.get_ylim, panel.set_ylim),
    )
    for name, line, span, get_view, set_view in sides:
        ends = aim.required.get(name or "", ())
        limits = [(side, end) for side, end in enumerate(ends) if np.isfinite(end)]
        for _, end in limits:
            line(end, color=GREY, lw=0.8)
        view = get_view()
        for side, end in limits:
            span(view[side], end, color=GREY, alpha=0.12, lw=0)
        set_view(view)


def _label(aim: Aim, name: str) -> str:
    sought = (goal.objective.describe("").split() for goal in aim.goals if goal.name == name)
    return literal(name, 36) + "".join(f" ({' '.join(words[1:])} is best)" for words in sought)


def _legend(figure: Figure, panel: Axes) -> None:
    handles, labels = panel.get_legend_handles_labels()
    if handles:
        figure.legend(
            handles, labels, loc="outside upper center", ncols=4, fontsize=8, frameon=False
        )
