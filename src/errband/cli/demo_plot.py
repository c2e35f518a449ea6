"""The picture that `errband demo` saves."""

import numpy as np
from matplotlib.figure import Figure

from errband.core.arrays import Floats
from errband.distributions.predictive import Predictive
from errband.report.images import COLOURS, GREY, panels


def draw_demo(
    held_out: Predictive, measured: Floats, grid: Floats, curve: Predictive, x: Floats, y: Floats
) -> Figure:
    """Draw the intervals of held-out rows, and the band over `grid` of a fit to y = x³ + noise."""
    figure, (left, right) = panels(2, size=(5.2, 3.8))
    order = np.argsort(held_out.mean())
    held_out, measured, rank = held_out[order], measured[order], np.arange(1, len(order) + 1)
    lower, upper = held_out.interval(0.9)
    inside = (measured >= lower) & (measured <= upper)
    left.vlines(rank, lower, upper, color=COLOURS[0], alpha=0.3, lw=2, label="90% interval")
    left.plot(rank, held_out.mean(), color=COLOURS[0], label="prediction")
    left.plot(rank[inside], measured[inside], ".", color="black", label="measured")
    left.plot(rank[~inside], measured[~inside], "x", color=COLOURS[1], label="measured, outside")
    left.set_title(f"Diabetes: {inside.sum()} of {len(rank)} held-out rows are inside")
    left.set(xlabel="patients, in order of prediction", ylabel="progression after a year")

    right.fill_between(
        grid, *curve.interval(0.9), color=COLOURS[0], alpha=0.25, lw=0, label="90% interval"
    )
    right.plot(grid, curve.mean(), color=COLOURS[0], label="prediction")
    right.plot(grid, grid**3, "--", color=GREY, label="truth, x³")
    right.plot(x, y, ".", color="black", ms=3, label="training rows")
    right.set(title="The band widens where there is no data", xlabel="x", ylabel="y")
    for panel in (left, right):
        panel.legend(fontsize=8, frameon=False, loc="upper left")
    return figure
