"""A new model against every other, run here or recorded, on exactly the splits that it has run."""

import math
from dataclasses import dataclass
from functools import cache
from statistics import fmean

import numpy as np

from errband.bench.published import better_sign
from errband.bench.recorded import RECORDED_METRICS, recorded_results
from errband.bench.report.scoreboard import (
    HELD_OUT,
    METRIC_NAMES,
    Cell,
    Scoreboard,
    format_estimate,
    format_p_value,
)
from errband.evaluation.statistics import mean_and_error, paired_verdict
from errband.report.tabular import Row, Tabular

# Each new model is tested against all the others, so the work grows as the square of their number.
MOST_NEW_MODELS = 12
_METRICS = (*RECORDED_METRICS, "interval_score")
_WORDS = {"improves": "better", "worsens": "worse", "not significant": "unclear"}
_NOTE = (
    "Each mean is over the splits that the first row finished, and a model that lacks any of them "
    "is left blank. The word says whether that row's model is better or worse than the first, by "
    "Wilcoxon's signed-rank test at 5%, which needs 6 splits to tell. A failed job of the first "
    "model counts as a loss. The p-values are not corrected for the number of tests."
)


@dataclass(frozen=True)
class _Comparison:
    """`lead` is the other model's advantage, as a share of the size of the two scores."""

    text: str
    lead: float


def new_models(board: Scoreboard, protocol: str) -> list[str]:
    """The models that errband has no scores of: the user's own, and ours with other options."""
    known = _recorded().models(*HELD_OUT)
    return [model for model in board.models(protocol) if model not in known][:MOST_NEW_MODELS]


def same_split_tables(board: Scoreboard, protocol: str, model: str) -> list[Tabular]:
    """A table for each score that `model` shares with some other model."""
    return [_table(board, protocol, model, metric) for metric in _METRICS]


@cache
def _recorded() -> Scoreboard:
    return Scoreboard(recorded_results())


def _table(board: Scoreboard, protocol: str, model: str, metric: str) -> Tabular:
    cells = {name: board.cells.get((protocol, model, name)) for name in board.datasets(protocol)}
    own = {name: cell for name, cell in cells.items() if cell and cell.gives(metric)}
    others = [(name, "run here", board) for name in board.models(protocol) if name != model]
    others += [(name, "recorded", _recorded()) for name in _recorded().models(protocol)]
    ranked = []
    for name, origin, source in others:
        found = [_compare(own[d], source.cells.get((protocol, name, d)), metric) for d in own]
        if any(found):
            row = Row((name, origin, *(each.text if each else "" for each in found)))
            ranked.append((fmean(each.lead for each in found if each), row))
    rows = [row for _, row in sorted(ranked, key=lambda pair: -pair[0])]
    if rows:
        rows.insert(0, Row((model, "run here", *(cell.text(metric) for cell in own.values()))))
    title = f"{model} on the same {protocol} splits as others: {METRIC_NAMES[metric]}"
    return Tabular(title, ("model", "scores", *own), tuple(rows), _NOTE, labels=2)


def _compare(own: Cell, other: Cell | None, metric: str) -> _Comparison | None:
    mine, theirs = own.by_split(metric), other.by_split(metric) if other else {}
    if not mine.keys() <= theirs.keys():
        return None
    sign = better_sign(metric)
    lost = [r.slot.split for r in own.results if r.failed and r.slot.split in theirs]
    verdict = paired_verdict(
        np.array([sign * theirs[split] for split in (*mine, *lost)]),
        np.array([sign * score for score in mine.values()] + [-math.inf] * len(lost)),
    )
    estimate, mean = mean_and_error([theirs[split] for split in mine]), own.estimate(metric).mean
    gain, size = sign * (estimate.mean - mean), abs(estimate.mean) + abs(mean)
    lead = gain / size if 0 < size < math.inf else float(gain > 0) - float(gain < 0)
    test = f"{_WORDS[verdict.effect]}, {format_p_value(verdict.p_value)}"
    return _Comparison(f"{format_estimate(estimate, metric)} ({test})", lead)
