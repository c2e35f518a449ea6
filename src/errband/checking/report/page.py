"""A check's self-contained HTML page."""

from collections.abc import Sequence

from errband.checking.report import plots as plots
from errband.checking.report.text import check_grids, opening, reliance, verdicts_grid
from errband.checking.result import Findings
from errband.checking.verdict import TRUSTWORTHY
from errband.report.effects import effects_plot
from errband.report.images import inline_figure
from errband.report.page import element, escape, page, paragraph


def check_page(findings: Sequence[Findings]) -> str:
    """The verdict, and then the evidence for it: for one target, or for each in turn."""
    if len(findings) == 1:
        return page(
            f"Can the predictions of {findings[0].target} be trusted?", *_parts(findings[0])
        )
    targets = []
    for each in findings:
        start, sections = _parts(each)
        evidence = "".join(element("h3", escape(title)) + markup for title, markup in sections)
        targets.append((each.target, start + evidence))
    verdicts = verdicts_grid({each.target: each.result for each in findings})
    return page("Can the predictions be trusted?", verdicts.as_html(), targets)


def _parts(findings: Findings) -> tuple[str, list[tuple[str, str]]]:
    result, found, target = findings.result, findings.predictions, findings.target
    accuracy, coverage, worst = (
        "".join(grid.as_html() for grid in grids) for grids in check_grids(result)
    )
    verdict = element("strong", escape(f"Verdict: {result.verdict}.")) + escape(f" {result.advice}")
    start = element("p", verdict, "" if result.verdict == TRUSTWORTHY else "warning")

    agreement = "Each row was predicted by a model that had not seen it."
    agreement += " A very wide interval runs off the plot."
    if result.censored:
        agreement += " Censored rows are not drawn."
    if result.tested > plots.MOST_POINTS:
        agreement += f" A random {plots.MOST_POINTS:,} of the predictions are shown."
    calibration = (
        "The curve of honest intervals mostly stays in the grey band, which is drawn for "
        "independent rows."
    )
    importance = (
        "How much worse the held-out predictions get when one input is shuffled. Inputs that move "
        "together can hide or inflate each other's importance."
    )
    if len(findings.importance) > plots.MOST_BARS:
        importance += f" The first {plots.MOST_BARS} of {len(findings.importance):,} are shown."
    effects = (
        "The prediction and its 90% interval as one input varies, averaged over real rows for the "
        "others, from a fit to all rows. The marks along the bottom are the data. These are "
        "associations: they need not be causes."
    )
    asked = paragraph(reliance(result)) if result.leans_on else ""
    sections = {
        "Predicted against measured": (
            plots.agreement_plot(found, target),
            agreement,
            accuracy + worst,
        ),
        "Calibration": (plots.calibration_plot(found), calibration, coverage),
        "Which inputs matter": (plots.importance_plot(findings.importance), importance, asked),
        "Effects of the inputs": (effects_plot(findings.effects, target), effects, ""),
    }
    return (
        start + paragraph(opening(result)),
        [(title, inline_figure(f, text) + rest) for title, (f, text, rest) in sections.items()],
    )
