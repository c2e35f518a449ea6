"""An explanation's self-contained HTML page."""

from collections.abc import Iterator, Mapping, Sequence

from errband.estimators.effects import Effect
from errband.explaining.report.plots import MOST_BARS, curves_plot, row_plot, shares_plot
from errband.explaining.report.text import SHOWN_ROWS, opening, row_grid, rows_note, shares_grid
from errband.explaining.result import Explanation
from errband.report.images import inline_figure
from errband.report.page import page, paragraph

_PLOTTED_ROWS = 3


def explanation_page(
    found: Mapping[str, Explanation], curves: Mapping[str, Sequence[Effect]]
) -> str:
    """For each target: the shares, the effect curves and the first rows."""
    sections = [
        (f"{heading}: {target}" if len(found) > 1 else heading, markup)
        for target, one in found.items()
        for heading, markup in _sections(one, curves[target])
    ]
    start = "".join(paragraph(opening(one)) for one in found.values())
    return page(f"What drives the predictions of {', '.join(found)}?", start, sections)


def _sections(found: Explanation, curves: Sequence[Effect]) -> Iterator[tuple[str, str]]:
    bars = "Each input's share of the variance of the predictions, with any 90% interval in black."
    if len(found.groups) > MOST_BARS:
        bars += f" The largest {MOST_BARS} are shown."
    picture = inline_figure(shares_plot(found), bars)
    yield "Which inputs matter", picture + shares_grid(found).as_html()

    effects = (
        "The prediction and its 90% interval as one input varies, averaged over real rows for the "
        "others. Inputs named above a panel move with it, as they do in the data. The marks along "
        "the bottom are the data."
    )
    if curves:
        yield "Effects of the inputs", inline_figure(curves_plot(found, curves), effects)
    if len(found.inputs):
        rows = (_row(found, at) for at in range(len(found.inputs))[:SHOWN_ROWS])
        yield "The rows", paragraph(rows_note(found)) + "".join(rows)


def _row(found: Explanation, at: int) -> str:
    table = row_grid(found, at).as_html()
    if at >= _PLOTTED_ROWS:
        return table
    caption = "Each bar starts where the one above it ends. Orange adds, and blue takes away."
    return table + inline_figure(row_plot(found, at), caption)
