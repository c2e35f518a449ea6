"""Plots with one panel a data set: scores with error bars, calibration, and score against time."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from errband.bench.published import BEST_BAYESIAN
from errband.bench.report.effects import Effect
from errband.bench.report.scoreboard import METRIC_NAMES, Scoreboard
from errband.bench.results import CALIBRATION_LEVELS
from errband.evaluation.statistics import Estimate
from errband.report.images import COLOURS, GREY, literal, panels

# A catastrophic log likelihood would squeeze all the others into a point.
NATS_SHOWN = 5.0
_COLUMNS = 3
_OURS: dict[str, Any] = {"marker": "o", "color": COLOURS[0]}
_PARTIAL: dict[str, Any] = {"marker": "o", "color": COLOURS[5], "markerfacecolor": "white"}
_PUBLISHED: dict[str, Any] = {"marker": "D", "color": GREY, "markerfacecolor": "white"}
_RECORD: dict[str, Any] = {"color": COLOURS[1], "linestyle": "--", "linewidth": 1}


def score_plot(board: Scoreboard, protocol: str, metric: str, models: Sequence[str]) -> Figure:
    """Each model's mean and standard error, with the published ones and the best Bayesian."""
    datasets = board.datasets(protocol)
    figure, axes = _dot_panels(datasets, models, METRIC_NAMES[metric])
    keys: dict[str, Line2D] = {}
    for panel, dataset in zip(axes, datasets, strict=True):
        cells = {row: board.cells.get((protocol, m, dataset)) for row, m in enumerate(models)}
        ours = {float(row): cell.estimate(metric) for row, cell in cells.items() if cell}
        theirs = {
            row + 0.35: found.estimate
            for row, model in enumerate(models)
            if (found := board.published(protocol, model, dataset, metric))
        }
        means = [e.mean for e in (*ours.values(), *theirs.values()) if math.isfinite(e.mean)]
        reach = NATS_SHOWN if metric == "log_likelihood" else math.inf
        limits = max(means, default=0) - reach, math.inf
        whole = {row for row, cell in cells.items() if cell and cell.complete}
        for label, estimates, style in (
            ("all splits", {y: e for y, e in ours.items() if y in whole}, _OURS),
            ("some splits", {y: e for y, e in ours.items() if y not in whole}, _PARTIAL),
            ("published", theirs, _PUBLISHED),
        ):
            if estimates:
                _dots(panel, estimates, style, limits)
                keys[label] = Line2D([], [], linestyle="", **style)
        if record := board.record(protocol, BEST_BAYESIAN, dataset, metric):
            keys[BEST_BAYESIAN] = panel.axvline(record.estimate.mean, **_RECORD)
    _legend(figure, keys)
    return figure


def effect_plot(board: Scoreboard, effect: Effect, protocol: str, metric: str) -> Figure | None:
    """The mean change that tuning or slice sampling makes, with its standard error."""
    changes = {d: effect.differences(board, protocol, d, metric) for d in board.datasets(protocol)}
    changes = {dataset: change for dataset, change in changes.items() if change}
    if not changes:
        return None
    labels = [name for name in effect.pairs if any(name in change for change in changes.values())]
    figure, axes = _dot_panels(list(changes), labels, f"change in {METRIC_NAMES[metric]}")
    reach = NATS_SHOWN if metric == "log_likelihood" else math.inf
    for panel, change in zip(axes, changes.values(), strict=True):
        panel.axvline(0, color=GREY, linewidth=1)
        _dots(panel, {labels.index(name): e for name, e in change.items()}, _OURS, (-reach, reach))
    return figure


def calibration_plot(board: Scoreboard, protocol: str, models: Sequence[str]) -> Figure:
    """The share of test rows inside each central interval, against its stated level."""
    figure, axes, styles = _model_panels(board.datasets(protocol), models, lines=True)
    for dataset, panel in axes.items():
        panel.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle=":")
        panel.set(xlim=(0, 1.02), ylim=(0, 1.02))
        for model, style in styles.items():
            cell = board.cells.get((protocol, model, dataset))
            if cell and len(curves := cell.series("calibration")):
                panel.plot(CALIBRATION_LEVELS, curves.mean(axis=0), **style)
    _label_left(list(axes.values()), "share of test rows inside")
    _label_bottom(list(axes.values()), "level of the interval")
    return figure


def time_plot(board: Scoreboard, protocol: str, models: Sequence[str]) -> Figure:
    """Test log likelihood against the CPU time of fitting."""
    figure, axes, styles = _model_panels(board.datasets(protocol), models, lines=False)
    for dataset, panel in axes.items():
        cells = {model: board.cells.get((protocol, model, dataset)) for model in models}
        points = {
            model: (cell.estimate("fit_cpu_seconds").mean, cell.estimate("log_likelihood").mean)
            for model, cell in cells.items()
            if cell and cell.gives("log_likelihood")
        }
        finite = [score for _, score in points.values() if math.isfinite(score)]
        floor = max(finite, default=0) - NATS_SHOWN
        for model, (seconds, score) in points.items():
            style: dict[str, Any] = styles[model] | (
                {"markerfacecolor": "none"} if score < floor else {}
            )
            panel.plot(max(seconds, 1e-4), max(score, floor), **style)
        if points:
            panel.set_xscale("log")
            low, high = np.log10(panel.get_xlim())
            panel.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))
            panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
            panel.minorticks_off()
    _label_left(list(axes.values()), "test log likelihood")
    _label_bottom(list(axes.values()), "CPU seconds to fit")
    return figure


def _dot_panels(
    datasets: Sequence[str], labels: Sequence[str], axis_label: str
) -> tuple[Figure, list[Axes]]:
    names = [literal(label) for label in labels]
    size = 3.2, 0.95 + 0.2 * len(names)
    figure, axes = panels(len(datasets), _COLUMNS, size, margin=0.07 * max(map(len, names)))
    for number, (panel, dataset) in enumerate(zip(axes, datasets, strict=True)):
        panel.set_title(literal(dataset, 36), fontsize=10)
        named = [] if number % _COLUMNS else names
        panel.set_yticks(range(len(named)), named)
        panel.set_ylim(len(names) - 0.3, -0.7)
        panel.xaxis.set_major_locator(MaxNLocator(4))
        across = panel.get_yaxis_transform()
        panel.hlines(range(len(names)), 0, 1, transform=across, color="#e6e9ef", lw=0.6, zorder=0)
    _label_bottom(axes, axis_label)
    return figure, axes


def _dots(
    panel: Axes,
    estimates: Mapping[float, Estimate],
    style: Mapping[str, Any],
    limits: tuple[float, float],
) -> None:
    """Dots with error bars. A mean beyond `limits` becomes an arrowhead there, with its value."""
    shown = {y: e for y, e in estimates.items() if limits[0] <= e.mean <= limits[1]}
    means, errors = np.array(list(shown.values())).reshape(-1, 2).T
    ends = np.clip([means - errors, means + errors], *limits)
    panel.hlines(list(shown), ends[0], ends[1], color=style["color"], linewidth=1.2)
    panel.plot(means, list(shown), linestyle="", markersize=3.5, **style)
    for y, (mean, _) in estimates.items():
        if y not in shown and not math.isnan(mean):
            low = mean < limits[0]
            edge = limits[0] if low else limits[1]
            panel.plot(edge, y, marker="<" if low else ">", markersize=4, color=style["color"])
            panel.annotate(
                f"{mean:.3g}" if abs(mean) < 100 else f"{round(mean, 0):g}",
                (edge, y),
                # Published values stand further in, so that the two do not overlap.
                ((42 if style is _PUBLISHED else 5) * (1 if low else -1), 0),
                textcoords="offset points",
                ha="left" if low else "right",
                va="center",
                fontsize=7,
                color=style["color"],
            )


def _model_panels(
    datasets: Sequence[str], models: Sequence[str], lines: bool
) -> tuple[Figure, dict[str, Axes], dict[str, dict[str, Any]]]:
    colours = COLOURS if len(models) <= len(COLOURS) else colormaps["tab10"](range(10))
    styles: dict[str, dict[str, Any]] = {
        model: {
            "color": colours[number % len(colours)],
            "marker": "os^DvP"[number // len(colours) % 6],
            "markersize": 3 if lines else 6,
            "linestyle": "-" if lines else "",
            "linewidth": 1,
        }
        for number, model in enumerate(models)
    }
    figure, axes = panels(len(datasets), _COLUMNS, (3.4, 2.6))
    for panel, dataset in zip(axes, datasets, strict=True):
        panel.set_title(literal(dataset, 36), fontsize=10)
    _legend(figure, {model: Line2D([], [], **style) for model, style in styles.items()})
    return figure, dict(zip(datasets, axes, strict=True)), styles


def _legend(figure: Figure, keys: Mapping[str, Line2D]) -> None:
    labels = [literal(label) for label in keys]
    columns = max(1, int(figure.get_figwidth() / (0.6 + 0.065 * max(map(len, labels)))))
    figure.set_figheight(figure.get_figheight() + 0.19 * math.ceil(len(labels) / columns))
    # A label that starts with an underscore would be dropped.
    figure.legend(
        keys.values(),
        [f" {label}" for label in labels],
        loc="outside lower center",
        ncols=columns,
        frameon=False,
        fontsize=8,
    )


def _label_left(axes: Sequence[Axes], label: str) -> None:
    # One label for the whole figure would be centred on it, and so stand beside a long legend.
    for panel in axes[::_COLUMNS]:
        panel.set_ylabel(label, fontsize=9)


def _label_bottom(axes: Sequence[Axes], label: str) -> None:
    for panel in axes[-_COLUMNS:]:
        panel.set_xlabel(label, fontsize=9)
