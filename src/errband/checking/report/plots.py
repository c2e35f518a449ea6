"""The pictures on a check's page."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.stats import binom

from errband.core.random import stream
from errband.report.images import COLOURS, GREY, literal, panels
from errband.scoring.predictions import Predictions

MOST_POINTS, MOST_BARS = 1000, 20


def agreement_plot(found: Predictions, target: str) -> Figure:
    """Predicted against measured, each with its interval."""
    figure, (panel,) = panels(1, size=(6.2, 5.0))
    shown = stream(0, "points").permutation(np.flatnonzero(found.exact))[:MOST_POINTS]
    y, mean = found.measured[shown], found.mean[shown]
    lower, upper = found.lower[shown], found.upper[shown]
    inside = (y >= lower) & (y <= upper)
    faint = float(np.clip(6 / np.sqrt(len(y)), 0.15, 0.6))
    for rows, colour, label in ((inside, COLOURS[0], "inside"), (~inside, COLOURS[1], "outside")):
        panel.vlines(y[rows], lower[rows], upper[rows], color=colour, alpha=faint, lw=1)
        panel.plot(y[rows], mean[rows], ".", color=colour, ms=4, label=f"{label} its 90% interval")
    panel.plot([y.min(), y.max()], [y.min(), y.max()], "--", color=GREY, lw=1, label="exact")
    # The view follows the targets and most of the intervals, so that a wide one cannot flatten it.
    low, high = min(y.min(), np.quantile(lower, 0.05)), max(y.max(), np.quantile(upper, 0.95))
    low, high = max(low, y.min() - np.ptp(y) / 2), min(high, y.max() + np.ptp(y) / 2)
    if high > low:
        panel.set_ylim(low - 0.05 * (high - low), high + 0.05 * (high - low))
    panel.set(xlabel=f"measured {literal(target)}", ylabel=f"predicted {literal(target)}")
    panel.legend(fontsize=8, frameon=False, loc="upper left")
    return figure


def calibration_plot(found: Predictions) -> Figure:
    """The share inside the intervals of every level, against that level."""
    figure, (panel,) = panels(1, size=(4.6, 4.2))
    levels, count = np.linspace(0, 1, 101), round(found.weight.sum() ** 2 / np.sum(found.weight**2))
    inside = [np.average(2 * np.abs(found.pit - 0.5) <= at, weights=found.weight) for at in levels]
    low, high = binom.ppf([[0.025], [0.975]], count, levels) / count
    panel.fill_between(levels, low, high, color=GREY, alpha=0.25, lw=0, label="honest, by chance")
    panel.plot(levels[:-1], inside[:-1], color=COLOURS[0], label="this model")
    panel.text(0.05, 0.75, "too wide", color=GREY)
    panel.text(0.7, 0.25, "too narrow", color=GREY)
    panel.set(xlabel="share that the intervals claim", ylabel="share that they held")
    panel.set(xlim=(0, 1), ylim=(0, 1))
    for axis in (panel.xaxis, panel.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    panel.legend(fontsize=8, frameon=False, loc="upper left")
    return figure


def importance_plot(importance: Mapping[str, float]) -> Figure:
    """A bar for each of the most important inputs."""
    names = list(importance)[:MOST_BARS]
    figure, (panel,) = panels(1, size=(5.0, 0.9 + 0.25 * len(names)), margin=2.0)
    panel.barh(range(len(names)), [importance[name] for name in names], color=COLOURS[0])
    panel.set_yticks(range(len(names)), [literal(name) for name in names])
    panel.invert_yaxis()
    panel.set(xlabel="growth in RMSE when shuffled")
    return figure
