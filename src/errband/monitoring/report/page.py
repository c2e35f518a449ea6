"""Monitoring's self-contained HTML page."""

from errband.monitoring.report import plots
from errband.monitoring.report.text import inputs_grid, opening, outcome_grids
from errband.monitoring.result import Findings, Record
from errband.monitoring.verdict import HOLDS
from errband.report.images import inline_figure
from errband.report.page import element, escape, page, paragraph


def monitor_page(findings: Findings) -> str:
    """The verdict, each target's record, and then the inputs."""
    result = findings.result
    verdict = element("strong", escape(f"Verdict: {result.verdict}.")) + escape(f" {result.advice}")
    start = element("p", verdict, "" if result.verdict == HOLDS else "warning")
    sections = [(f"Outcomes of {name}", _outcomes(name, r)) for name, r in findings.records.items()]
    return page(
        "Is the model still right?",
        start + paragraph(opening(result)),
        [*sections, ("Inputs against training", _inputs(findings))],
    )


def _outcomes(target: str, record: Record) -> str:
    caption = "An error is the outcome less the mean that was predicted."
    if record.result.scored > plots.MOST_POINTS:
        caption += f" Of the errors, {plots.MOST_POINTS:,} are shown."
    caption += " A very large one lies off the plot. A moving share may leave its band by chance."
    caption += " The evidence is cut off at 100 times the alarm's level."
    if record.result.alarm:
        caption += " The orange stretch runs from the likeliest start of the change to the alarm."
    grids = "".join(grid.as_html() for grid in outcome_grids(record.result))
    return inline_figure(plots.history_plot(record, target), caption) + grids


def _inputs(findings: Findings) -> str:
    inputs = findings.inputs
    if not (shown := [inputs.recent[name] for name in inputs.movements][: plots.MOST_INPUTS]):
        return paragraph("The model has no input but the time.")
    caption = "The inputs with the largest shifts, in training and in the latest rows."
    return (
        inline_figure(plots.inputs_plot(shown), caption) + inputs_grid(inputs.movements).as_html()
    )
