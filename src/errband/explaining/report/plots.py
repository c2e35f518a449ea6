"""The pictures on an explanation's page."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from errband.estimators.effects import Effect
from errband.explaining.report.text import leading_groups, values_of
from errband.explaining.result import Explanation
from errband.report.effects import effects_plot
from errband.report.images import COLOURS, GREY, literal, panels
from errband.tables.cells.units import PERCENT

MOST_BARS = 20


def shares_plot(found: Explanation) -> Figure:
    """Two bars for each of the largest groups, with their intervals."""
    names = found.shares.ranked()[:MOST_BARS]
    figure, (panel,) = panels(1, size=(5.0, 1.1 + 0.34 * len(names)), margin=2.0)
    for kind, offset, colour in (("alone", -0.19, COLOURS[5]), ("total", 0.19, COLOURS[0])):
        places, shares = np.arange(len(names)) + offset, [found.shares[name] for name in names]
        panel.barh(places, [getattr(s, kind) for s in shares], 0.38, color=colour, label=kind)
        if all(ends := [getattr(share, f"{kind}_interval") for share in shares]):
            panel.hlines(places, *np.transpose(ends), color="k", lw=1)
    panel.set_yticks(range(len(names)), [literal(name) for name in names])
    panel.set(xlabel="share of the variance", xlim=(0, None), ylim=(len(names) - 0.4, -0.6))
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(fontsize=8, frameon=False, loc="outside upper right", ncols=2)
    return figure


def curves_plot(found: Explanation, curves: Sequence[Effect]) -> Figure:
    """The effect curves, in the target's unit."""
    figure = effects_plot(curves, found.target)
    if found.unit == PERCENT:
        figure.axes[0].yaxis.set_major_formatter(PercentFormatter(1))  # all the panels share it
    return figure


def row_plot(found: Explanation, at: int) -> Figure:
    """Steps from the usual prediction to this row's, and from the usual width to this row's."""
    shown, rest = leading_groups(found, at)
    labels = [
        " = ".join(literal(t, 28) for t in (found.groups[g], values_of(found, at, g)) if t)
        for g in shown
    ] + [f"{len(rest)} others"] * bool(rest)
    figure, axes = panels(2, size=(3.6, 1.0 + 0.24 * len(labels)), margin=2.5)
    parts = {
        f"predicted {literal(found.target, 30)}": (found.baseline, found.contributions[at]),
        "width of the 90% interval": (found.width_baseline, found.width_contributions[at]),
    }
    for panel, (label, (usual, values)) in zip(axes, parts.items(), strict=True):
        steps = np.r_[values[shown], values[rest].sum()][: len(labels)]
        colours = [COLOURS[1] if step > 0 else COLOURS[0] for step in steps]
        panel.use_sticky_edges = False
        panel.barh(range(len(steps)), steps, left=usual + steps.cumsum() - steps, color=colours)
        panel.axvline(usual, color=GREY, lw=1, ls="--", label="usual")
        panel.axvline(usual + steps.sum(), color="k", lw=1, label="this row")
        panel.set_yticks(range(len(labels)), labels if panel is axes[0] else [""] * len(labels))
        panel.set(xlabel=label, ylim=(len(labels) - 0.4, -0.6))
        if found.unit == PERCENT:
            panel.xaxis.set_major_formatter(PercentFormatter(1))
    lines = axes[0].get_lines()
    figure.legend(handles=lines, fontsize=8, frameon=False, loc="outside upper right", ncols=2)
    return figure
