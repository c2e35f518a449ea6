"""The pictures on monitoring's page."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from errband.core.arrays import Floats
from errband.monitoring.movement import level_shares, quantile_shares
from errband.monitoring.result import Record
from errband.monitoring.sequential import FEWEST_MISSES, MOST_MISSES
from errband.report.images import COLOURS, GREY, date_axis, literal, panels
from errband.tables.column import DATE, TEXT, Column
from errband.tables.columns.fields import Field

MOST_POINTS, MOST_INPUTS = 1500, 9
_LEAST_EVIDENCE = 1e-3
_SIZE = (5.6, 2.9)


def window(rows: int) -> int:
    """The number of rows in a moving average."""
    return max(min(100, rows // 3), rows // 50, 1)


def history_plot(record: Record, target: str) -> Figure:
    """The errors, the coverage, the totals and the test, along one axis of time."""
    figure, axes = panels(4, columns=2, size=_SIZE)
    times, evidence = record.times.numbers, record.evidence
    _draw_errors(axes[0], record, literal(target, 24))
    _draw_coverage(axes[1], record)
    _draw_totals(axes[2], record)
    _draw_evidence(axes[3], record)
    for panel in axes:
        panel.set_xlabel(literal(record.times.name))
        if panel is not axes[0]:
            panel.sharex(axes[0])
        if record.times.kind == DATE:
            date_axis(panel)
        if evidence.alarm is not None:
            panel.axvspan(times[evidence.start], times[evidence.alarm], color=COLOURS[4], alpha=0.3)
            panel.axvline(times[evidence.alarm], color=COLOURS[1], lw=1)
        panel.legend(fontsize=8, frameon=False, ncols=3, loc="lower left", bbox_to_anchor=(0, 1))
    return figure


def _draw_errors(panel: Axes, record: Record, target: str) -> None:
    found, shown = record.predictions, _thinned(record)
    times, errors = record.times.numbers[shown], (found.measured - found.mean)[shown]
    inside = found.inside[shown]
    for rows, colour, label in ((inside, COLOURS[0], "inside"), (~inside, COLOURS[1], "outside")):
        panel.plot(times[rows], errors[rows], ".", color=colour, ms=3, alpha=0.6, label=label)
    panel.axhline(0, color=GREY, lw=1)
    reach = 2 * np.quantile(np.abs(errors), 0.98)  # so that a wild outcome cannot flatten the rest
    if 0 < reach < np.abs(errors).max():
        panel.set_ylim(-reach, reach)
    panel.set_ylabel(f"error in {target}")


def _draw_coverage(panel: Axes, record: Record) -> None:
    size, counts = window(len(record.times)), np.r_[0, record.predictions.inside.cumsum()]
    shares = (counts[size:] - counts[:-size]) / size
    panel.axhspan(
        1 - MOST_MISSES, 1 - FEWEST_MISSES, color=GREY, alpha=0.25, lw=0, label="no drift"
    )
    style, label = "-" if len(shares) > 1 else "o", f"latest {size:,} rows"
    panel.plot(record.times.numbers[size - 1 :], shares, style, color=COLOURS[0], lw=1, label=label)
    panel.set(ylabel="inside the 90% intervals", ylim=(min(0.7, shares.min() - 0.03), 1.01))
    panel.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))


def _draw_totals(panel: Axes, record: Record) -> None:
    found, shown = record.predictions, _thinned(record)
    times, reach = (
        record.times.numbers[shown],
        2 * np.hypot.accumulate(found.weight * found.sd)[shown],
    )
    panel.fill_between(times, -reach, reach, color=GREY, alpha=0.25, lw=0, label="±2 sd")
    panel.plot(times, record.excess(found.mean)[shown], color=COLOURS[0], label="this model")
    if record.incumbent is not None:
        excess = record.excess(record.incumbent)[shown]
        panel.plot(times, excess, color=COLOURS[2], label="the incumbent")
    panel.set_ylabel("actual less expected total")


def _draw_evidence(panel: Axes, record: Record) -> None:
    evidence, ceiling = record.evidence, record.evidence.limit + np.log(100)
    values = np.exp(np.clip(evidence.logs, np.log(_LEAST_EVIDENCE), ceiling))
    panel.semilogy(record.times.numbers, values, color=COLOURS[0], lw=1, label="evidence")
    panel.axhline(np.exp(evidence.limit), color=COLOURS[1], ls="--", lw=1, label="alarm")
    panel.set(ylabel="evidence of drift", ylim=(_LEAST_EVIDENCE / 2, 2 * np.exp(ceiling)))
    panel.minorticks_off()


def _thinned(record: Record) -> Any:
    return np.unique(np.linspace(0, len(record.times) - 1, MOST_POINTS).round().astype(int))


def inputs_plot(inputs: Sequence[tuple[Field, Column]]) -> Figure:
    """A panel for each input, in training and now."""
    figure, axes = panels(len(inputs), size=(3.7, 2.8))
    for panel, (field, column) in zip(axes, inputs, strict=True):
        (_draw_levels if field.kind == TEXT else _draw_numbers)(panel, field, column)
        panel.set_title(literal(field.name, 36), fontsize=10)
    axes[0].legend(fontsize=8, frameon=False)
    return figure


def _draw_numbers(panel: Axes, field: Field, column: Column) -> None:
    shares: Floats = np.r_[0, quantile_shares(field), 1]
    panel.plot(np.r_[field.low, field.quantiles, field.high], shares, color=GREY, label="training")
    if len(values := column.numbers[~column.blank]):
        shares = np.linspace(0.005, 0.995, 199)
        now = np.quantile(values, shares, method="inverted_cdf")
        panel.plot(now, shares, color=COLOURS[0], label="now")
    panel.set_ylabel("share below")
    if column.blank.any():
        panel.set_xlabel(f"and {column.blank.mean():.0%} are blank now", fontsize=8)
    panel.yaxis.set_major_formatter(PercentFormatter(1))
    if field.kind == DATE:
        date_axis(panel)


def _draw_levels(panel: Axes, field: Field, column: Column) -> None:
    names, shares = level_shares(field, column)
    shown = np.flatnonzero(shares.any(axis=0))
    places = np.arange(len(shown))
    panel.barh(places - 0.2, shares[0, shown], 0.4, color=GREY, label="training")
    panel.barh(places + 0.2, shares[1, shown], 0.4, color=COLOURS[0], label="now")
    panel.set_yticks(places, [literal(names[at], 16) for at in shown])
    panel.invert_yaxis()
    panel.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
