"""The arena's scores, with the models that were run here ranked among the published methods.

A method's ratio on a table is its test RMSE over the best published one. Its score is the
geometric mean of its eight ratios, and its time is the median of its eight times to fit.
"""

import csv
import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from errband.bench.arena import PREFIX, TASKS
from errband.bench.report.scoreboard import METRIC_NAMES, Scoreboard, format_estimate
from errband.core.arrays import Floats
from errband.evaluation.statistics import Estimate
from errband.report.tabular import Row, Tabular

CREDIT = "TabArena v0.1 (Erickson et al. 2025; github.com/autogluon/tabarena, Apache-2.0)"
TIMES_NOTE = (
    "Published times come from other machines: eight CPU cores, or a GPU for the pretrained models "
    "and most networks. Ours are CPU seconds on one core."
)
RUN_HERE, PRETRAINED, FROM_SCRATCH = "run here", "pretrained", ""


@dataclass(frozen=True, eq=False)
class Method:
    """`rmse` and `fit_seconds` are (tables,) in the order of `TASKS`, with NaN where not run."""

    name: str
    kind: str
    rmse: Floats
    fit_seconds: Floats

    @property
    def ratios(self) -> Floats:
        """Its RMSE on each table over the best published."""
        return self.rmse / np.nanmin([each.rmse for each in published_methods()], axis=0)

    @property
    def score(self) -> float:
        """NaN unless it has all eight tables, since they are not equally hard to win."""
        return float(np.prod(self.ratios) ** (1 / len(TASKS)))

    @property
    def seconds(self) -> float:
        """NaN unless it has all eight tables."""
        return float(np.median(self.fit_seconds))


@cache
def published_methods() -> tuple[Method, ...]:
    """Every method that TabArena reports on these splits, a few of them on five tables only."""
    text = files("errband.bench").joinpath("arena_published.csv").read_text("utf-8")

    def figures(line: dict[str, str], what: str) -> Floats:
        return np.array([float(line[f"{table}_{what}"] or math.nan) for table in TASKS])

    return tuple(
        Method(
            line["method"],
            PRETRAINED if line["pretrained"] == "1" else FROM_SCRATCH,
            figures(line, "rmse"),
            figures(line, "seconds"),
        )
        for line in csv.DictReader(text.splitlines())
    )


def standings(board: Scoreboard) -> list[Method]:
    """The methods that have a score, best first, and then the models run here that lack one."""
    ours = [
        Method(model, RUN_HERE, *(_scores(board, model, m) for m in ("rmse", "fit_cpu_seconds")))
        for model in board.models("arena")
    ]
    scored = [each for each in (*published_methods(), *ours) if not math.isnan(each.score)]
    return sorted(scored, key=lambda each: each.score) + [m for m in ours if m not in scored]


def arena_tables(board: Scoreboard) -> list[Tabular]:
    """The standings, and then the scores in the targets' own units."""
    if "arena" not in board.protocols():
        return []
    return [_standings_table(board), _own_units_table(board)]


def _standings_table(board: Scoreboard) -> Tabular:
    rows = []
    for rank, method in enumerate(standings(board), 1):
        labels = "" if math.isnan(method.score) else str(rank), method.name, method.kind
        score, *ratios = (
            "" if math.isnan(v) else f"{v:.3f}" for v in (method.score, *method.ratios)
        )
        seconds = _text(method.seconds, "fit_seconds")
        rows.append(Row((*labels, score, seconds, *ratios), quoted=method.kind != RUN_HERE))
    note = (
        "The score is the geometric mean of the eight ratios, and a method needs all eight for a "
        f"score and a rank. The seconds to fit are the median over the tables. {TIMES_NOTE} "
        f"Published: {CREDIT}."
    )
    header = ("rank", "method", "kind", "score", "seconds", *TASKS)
    return Tabular("Arena: test RMSE over the best published", header, tuple(rows), note, labels=3)


def _own_units_table(board: Scoreboard) -> Tabular:
    rows = [
        Row((label, model, *(_text(value, metric) for value in _scores(board, model, metric))))
        for metric, label in METRIC_NAMES.items()
        if not metric.startswith("train_")
        for model in board.models("arena")
    ]
    filled = tuple(row for row in rows if any(row.cells[2:]))
    return Tabular("Arena: the models run here", ("score", "model", *TASKS), filled, labels=2)


def _scores(board: Scoreboard, model: str, metric: str) -> Floats:
    cells = [board.cells.get(("arena", model, PREFIX + table)) for table in TASKS]
    return np.array([cell.estimate(metric).mean if cell else math.nan for cell in cells])


def _text(value: float, metric: str) -> str:
    return format_estimate(Estimate(value, math.nan), metric)
