"""The arena's score against the time to fit, with our models among the published methods."""

import io
import math
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import MultipleLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Bbox

from errband.bench.models import Model
from errband.bench.report.scoreboard import Scoreboard
from errband.bench.report.standings import (
    FROM_SCRATCH,
    PRETRAINED,
    RUN_HERE,
    TIMES_NOTE,
    Method,
    standings,
)
from errband.report.images import COLOURS, GREY, literal, panels

WORST_SHOWN = 1.28
_COLOURS = {RUN_HERE: COLOURS[0], PRETRAINED: COLOURS[1], FROM_SCRATCH: "#4a5464"}
# The leaders of each kind, and what most people would try first.
_LABELLED = (
    "TabPFN-3 (default)",
    "TabICLv2 (default)",
    "RealTabPFN-2.5 (tuned + ensemble)",
    "AutoGluon 1.5 (extreme, 4h)",
    "AutoGluon 1.4 (best, 4h)",
    "RealMLP (tuned + ensemble)",
    "CatBoost (tuned + ensemble)",
    "CatBoost (default)",
    "TabM (default)",
    "LightGBM (default)",
    "XGBoost (default)",
    "RandomForest (default)",
)
# Where a label may lie from its marker, in order of preference.
_SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_POINTER = {"arrowstyle": "-", "color": GREY, "lw": 0.6, "shrinkA": 0, "patchA": None}


def arena_plot(board: Scoreboard) -> Figure:
    """One marker a method. A model of ours that is off the scale is an arrowhead at the top."""
    methods = [method for method in standings(board) if not math.isnan(method.score)]
    ours = [method for method in methods if method.kind == RUN_HERE]
    shown = [method for method in methods if method in ours or method.score <= WORST_SHOWN]
    figure, (panel,) = panels(1, size=(8.6, 5.2))
    for kind, marker, colour, label in (
        (PRETRAINED, "D", _COLOURS[PRETRAINED], "published, pretrained"),
        (FROM_SCRATCH, "o", GREY, "published, trained on the table alone"),
    ):
        seconds, scores = np.transpose([_point(method) for method in shown if method.kind == kind])
        panel.scatter(seconds, scores, 24, colour, marker=marker, label=label, lw=0, alpha=0.85)
    _draw_ours(panel, ours)

    panel.set(xscale="log", ylim=(min(0.99, methods[0].score - 0.01), WORST_SHOWN))
    panel.xaxis.set(major_formatter=StrMethodFormatter("{x:,g}"), minor_locator=NullLocator())
    panel.yaxis.set_major_locator(MultipleLocator(0.05))
    panel.tick_params(labelsize=9)
    panel.grid(color="#eceef2")
    panel.set_axisbelow(True)
    panel.set_xlabel("seconds to fit (median of the eight tables)")
    panel.set_ylabel("RMSE over the best published (lower is better)")
    panel.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, frameon=False, fontsize=9)
    note = (
        f"The geometric mean over eight tables of TabArena v0.1, on its first split. {TIMES_NOTE} "
        f"{len(methods) - len(shown)} published methods score above {WORST_SHOWN}."
    )
    figure.supxlabel(textwrap.fill(note, 135), x=0.01, ha="left", fontsize=8, color="#5d6878")
    _place_labels(figure, panel, [*ours, *(m for m in shown if m.name in _LABELLED)], shown)
    return figure


def arena_image(board: Scoreboard) -> bytes:
    """The plot as a PNG file."""
    image = io.BytesIO()
    arena_plot(board).savefig(image, format="png", dpi=150, metadata={"Software": None})
    return image.getvalue()


def _point(method: Method) -> tuple[float, float]:
    return max(method.seconds, 0.001), min(method.score, WORST_SHOWN)


def _effort(method: Method) -> str | None:
    """The effort of the default model, if that is all that sets this method apart."""
    model = Model.parse(method.name)
    is_plain = model.with_options(effort="normal").name == "default"
    return (model.option("effort") or "normal") if is_plain else None


def _draw_ours(panel: Axes, ours: Sequence[Method]) -> None:
    if efforts := sorted(_point(method) for method in ours if _effort(method)):
        panel.plot(*zip(*efforts, strict=True), color=_COLOURS[RUN_HERE], linewidth=1)
    for method in ours:
        marker, size = ("^", 8) if method.score > WORST_SHOWN else ("*", 14)
        panel.plot(*_point(method), marker, color=_COLOURS[RUN_HERE], ms=size, clip_on=False)


def _label(method: Method) -> str:
    if method.kind != RUN_HERE:
        return method.name.replace(" (default)", "").replace(", 4h", "")
    name = f"errband, {effort}" if (effort := _effort(method)) else literal(method.name, 32)
    return f"{name}: {method.score:.3f}"


def _place_labels(
    figure: Figure, panel: Axes, labelled: Sequence[Method], shown: Sequence[Method]
) -> None:
    """Put each label where it covers least, since our markers can fall anywhere."""
    figure.draw_without_rendering()
    figure.set_layout_engine(None)
    centres = panel.transData.transform([_point(method) for method in shown])
    taken = [Bbox([centre, centre]).padded(4 * figure.dpi / 72) for centre in centres]
    for line in panel.lines:
        steps = panel.transData.transform_path(line.get_path()).interpolated(60).vertices
        taken += [Bbox([step, step]).padded(1) for step in np.asarray(steps)]

    def covered(label: Text) -> float:
        box = Text.get_window_extent(label).padded(3)  # an annotation's own box takes in its line
        outside = _area(box) - _area(Bbox.intersection(box, panel.bbox))
        return round(outside + sum(_area(Bbox.intersection(box, other)) for other in taken))

    for method in labelled:
        is_ours = method.kind == RUN_HERE
        near = 9 if is_ours else 6
        places = [
            panel.annotate(
                _label(method),
                _point(method),
                (across * distance, up * distance),
                textcoords="offset points",
                ha=("right", "center", "left")[across + 1],
                va=("top", "center", "bottom")[up + 1],
                color=_COLOURS[method.kind],
                fontsize=9.5 if is_ours else 8,
                fontweight="bold" if is_ours else "normal",
                arrowprops=None
                if is_ours and distance == near
                else _POINTER | {"relpos": ((1 - across) / 2, (1 - up) / 2)},
                annotation_clip=False,
            )
            for distance in (near, near + 8)
            for across, up in _SIDES
        ]
        for label in places:
            label.get_window_extent()  # which works out its position
        best = min(places, key=covered)
        taken.append(Text.get_window_extent(best))
        for label in places:
            if label is not best:
                label.remove()


def _area(box: Bbox | None) -> float:
    return 0.0 if box is None else box.width * box.height
