"""A check's figures as tables and sentences, for the terminal and the page alike."""

import textwrap
from itertools import chain

from errband.checking.result import CheckResult, Scores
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
    advice = "".join(c if c.isprintable() else " " for c in result.advice)
    return "\n".join([*parts, f"Verdict: {result.verdict}.", textwrap.fill(advice, _WIDTH)])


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
