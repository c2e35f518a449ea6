"""A check's figures as tables and sentences, for the terminal and the page alike."""

import textwrap
from collections.abc import Mapping
from itertools import chain

from errband.checking.result import CheckResult, Scores
from errband.core.options import role_option, spelled
from errband.report.numbers import rounded
from errband.report.tabular import Row, Tabular
from errband.scoring.statistics import Coverage
from errband.scoring.text import segments_grid, share_cells

_WIDTH = 100


def check_text(result: CheckResult) -> str:
    """The whole result as plain text, with the verdict last."""
    parts = [
        opening(result) + "\n",
        *(grid.as_text(_WIDTH) for grid in chain(*check_grids(result))),
    ]
    parts += [_filled(reliance(result)) + "\n"] if result.leans_on else []
    return "\n".join([*parts, f"Verdict: {result.verdict}.", _filled(result.advice)])


def several_text(results: Mapping[str, CheckResult]) -> str:
    """Each target's result, and then all the verdicts."""
    parts = [f"== {name!r} ==\n{check_text(result)}\n" for name, result in results.items()]
    return "\n".join([*parts, verdicts_grid(results).as_text(_WIDTH).rstrip()])


def verdicts_grid(results: Mapping[str, CheckResult]) -> Tabular:
    """A line for each target."""
    rows = tuple(
        Row((name[:42], f"{r.rows:,}", rounded(r.rmse), f"{r.coverage:.1%}", r.verdict))
        for name, r in results.items()
    )
    return Tabular("Verdicts", ("", "rows", "RMSE", "inside", "verdict"), rows)


def reliance(result: CheckResult) -> str:
    """Ask whether the inputs that matter most are inputs at all."""
    named = ", ".join(
        f"{name!r} ({rounded(factor, 2)})" for name, factor in result.leans_on.items()
    )
    return (
        f"The score leans most on {named}; in brackets, the factor on the RMSE if it is shuffled. "
        "Will each be known in time, when you need a prediction? One that is measured only after "
        f"the run flatters this result: name it as another {spelled('--target', 'target')}, or "
        f"leave it out with {role_option('ignored')}."
    )


def _filled(text: str) -> str:
    return textwrap.fill("".join(c if c.isprintable() else " " for c in text), _WIDTH)


def opening(result: CheckResult) -> str:
    """Say what was tested."""
    count = "" if result.tested == result.rows else f" That made {result.tested:,} predictions."
    return f"Checked {result.rows:,} rows, {result.description}.{count}"


def check_grids(result: CheckResult) -> tuple[list[Tabular], list[Tabular], list[Tabular]]:
    """The tables of accuracy, of calibration and of the worst rows."""
    calibration = [_coverage(result), _claims(result)]
    calibration += [segments_grid("Segments", result.segments)] if result.segments else []
    calibration += [_batches(result, result.batches)] if result.batches else []
    return [_accuracy(result)], calibration, [_worst(result)]


def _accuracy(result: CheckResult) -> Tabular:
    scores = {
        "this model": Scores(result.rmse, result.log_likelihood, result.crps),
        "a linear model": result.baselines["linear"],
        "guessing the mean": result.baselines["mean"],
    }
    rows = tuple(
        Row((name, rounded(s.rmse), f"{s.log_likelihood:.2f}", rounded(s.crps)))
        for name, s in scores.items()
    )
    note = (
        "RMSE is the typical error. The other two also judge the error bars: higher is better for "
        "the log likelihood, and lower for CRPS."
    )
    if result.censored:
        note += (
            f" The {result.censored:,} censored rows count by their probability in the log "
            "likelihood and the coverage, and not in the other two."
        )
    return Tabular("Accuracy", ("", "RMSE", "log likelihood", "CRPS"), rows, note)


def _coverage(result: CheckResult) -> Tabular:
    overall = Coverage(result.tested, result.coverage, *result.coverage_interval)
    parts = {"all": overall} | result.coverage_by
    rows = tuple(Row((name, f"{part.count:,}", *share_cells(part))) for name, part in parts.items())
    header = ("", "predictions", "inside", "95% confidence interval")
    return Tabular("Coverage of the 90% intervals", header, rows)


def _claims(result: CheckResult) -> Tabular:
    rows = tuple(
        Row((name, f"{c.claimed:.0%}", *share_cells(c.found), "yes" if c.holds else "NO"))
        for name, c in result.claims.items()
    )
    header = ("", "claimed", "found", "95% confidence interval", "near enough")
    return Tabular("Other levels, and the tails", header, rows)


def _batches(*results: CheckResult) -> Tabular:
    rows = tuple(
        Row((r.description, rounded(r.rmse), f"{r.log_likelihood:.2f}", f"{r.coverage:.1%}"))
        for r in results
    )
    return Tabular("Known and new batches", ("", "RMSE", "log likelihood", "inside"), rows)


def _worst(result: CheckResult) -> Tabular:
    rows = []
    for miss in result.worst:
        # Enough digits to tell the ends apart, even for a target such as 1013.25.
        size = max(abs(miss.lower), abs(miss.upper)) / max(miss.upper - miss.lower, 1e-300)
        digits = min(2 + len(f"{size:.0f}"), 15)
        values = (miss.measured, miss.prediction, miss.lower, miss.upper)
        measured, mean, lower, upper = (rounded(value, digits) for value in values)
        rows.append(Row((str(miss.row), measured, mean, f"{lower} to {upper}", f"{miss.sds:+.1f}")))
    header = ("row", "measured", "predicted", "90% interval", "error in sds")
    return Tabular("Worst-predicted rows", header, tuple(rows))
