"""The picture of the inputs' effects."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from errband.core.random import stream
from errband.estimators.effects import Effect
from errband.report.images import COLOURS, GREY, date_axis, literal, panels
from errband.tables.column import DATE


def effects_plot(effects: Sequence[Effect], target: str) -> Figure:
    """A panel for each effect, all on one scale so that their sizes can be compared."""
    figure, axes = panels(len(effects), size=(3.9, 3.2))
    for panel, effect in zip(axes, effects, strict=True):
        (_draw_levels if effect.levels else _draw_curve)(panel, effect)
        unit = f" ({effect.field.unit})" if effect.field.unit not in ("", "%") else ""
        panel.set(xlabel=literal(effect.field.name + unit, 40), ylabel=literal(target, 30))
        if effect.followers:
            panel.set_title(literal(f"with {', '.join(effect.followers)}"), size=8, color=GREY)
        if panel is not axes[0]:
            panel.sharey(axes[0])
    low, high = min(e.lower.min() for e in effects), max(e.upper.max() for e in effects)
    axes[0].set_ylim(low - 0.1 * (high - low), high + 0.05 * (high - low))
    return figure


def _draw_curve(panel: Axes, effect: Effect) -> None:
    panel.fill_between(effect.values, effect.lower, effect.upper, color=COLOURS[0], alpha=0.2, lw=0)
    panel.plot(effect.values, effect.mean, color=COLOURS[0])
    _draw_rug(panel, effect.rug)
    if effect.field.kind == DATE:
        date_axis(panel)
    elif effect.field.unit == "%":
        panel.xaxis.set_major_formatter(PercentFormatter(1))


def _draw_levels(panel: Axes, effect: Effect) -> None:
    panel.vlines(effect.values, effect.lower, effect.upper, color=COLOURS[0], alpha=0.2, lw=10)
    panel.plot(effect.values, effect.mean, "o", color=COLOURS[0], ms=4)
    _draw_rug(panel, effect.rug + stream(0, "rug").uniform(-0.3, 0.3, len(effect.rug)))
    labels = [literal(level or "(blank)", 14) for level in effect.levels]
    crowded = len(labels) * max(map(len, labels)) > 40
    slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if crowded else {}
    panel.set_xticks(effect.values, labels, **slant)


def _draw_rug(panel: Axes, marks: Any) -> None:
    panel.vlines(
        marks, 0, 0.04, transform=panel.get_xaxis_transform(), color="k", alpha=0.3, lw=0.6
    )
