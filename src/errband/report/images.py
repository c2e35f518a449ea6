"""Figures that need no display, and their way into a page as inline images."""

import base64
import io
import math
import warnings
from typing import Any

from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from errband.report.page import element, escape

# The first is for our own figures. These stay apart for colour-blind readers (Okabe & Ito).
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
GREY = "#7a8494"
_DOTS_PER_INCH, _SCREEN_DOTS_PER_INCH = 130, 96


def literal(text: str, longest: int = 48) -> str:
    """Users' text as a plot label: shortened, and with no dollar sign opening a formula."""
    text = " ".join(text.split())
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2) + 1 :]}"
    return text.replace("$", r"\$")


def panels(
    count: int, columns: int = 3, size: tuple[float, float] = (3.6, 2.6), margin: float = 0.0
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels of `size` inches, and `margin` inches more for wide labels."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(columns * size[0] + margin, rows * size[1]), layout="constrained")
    axes = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(labelsize=8)
        panel.locator_params(nbins=5)
    return figure, axes


def date_axis(panel: Axes) -> None:
    """Label the x axis with dates, for values that count days since 1970 as matplotlib does."""
    locator: Any = AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    panel.xaxis.set_major_locator(locator)
    panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]


def inline_figure(figure: Figure, caption: str) -> str:
    """The markup of a figure, with the picture inside it and a plain-text caption."""
    picture = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        # Saving would otherwise draw the whole figure once more, only to lay it out.
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(picture, format="png", dpi=_DOTS_PER_INCH, metadata={"Software": None})
    source = f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
    width = round(figure.get_figwidth() * _SCREEN_DOTS_PER_INCH)
    image = f'<img src="{source}" width="{width}" alt="{escape(caption)}">'
    return element("figure", image + element("figcaption", escape(caption)))
