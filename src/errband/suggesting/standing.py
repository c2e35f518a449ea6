"""Where a campaign stands: its best runs once noise is allowed for, and what is left to gain."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.estimators.matching import cell_keys, number_rows
from errband.report.numbers import rounded
from errband.suggesting.aims import Aim
from errband.suggesting.axes import YES_NO, write_value
from errband.suggesting.choice import Choice
from errband.suggesting.rivals import Rivals
from errband.suggesting.trade_offs import find_front
from errband.tables.column import NUMBER, TEXT, Column
from errband.tables.columns.fields import Field
from errband.tables.columns.roles import DERIVED
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.output.writing import output_names
from errband.tables.table import Table

_MOST_LISTED, _MOST_INPUTS = 10, 10


class Estimate(NamedTuple):
    """For each run, the mean of its results, and its true value with an interval."""

    measured: Floats
    estimate: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True)
class BestRuns:
    """The best run, or those on the front; or, if none has `met` the requirements, the nearest."""

    schema: Schema
    table: Table
    estimates: dict[str, Estimate]
    sides: dict[str, Floats]
    known: tuple[str, ...]
    met: bool

    @classmethod
    def of(cls, schema: Schema, rivals: Rivals, choice: Choice, level: float) -> Self | None:
        """Judge the runs by the draws of their true values, which pool neighbours and repeats."""
        if rivals.runs is None or rivals.table is None:
            return None
        own, all_runs = number_rows(
            *(cell_keys(schema, t) for t in (rivals.table, rivals.runs.table))
        )
        measured = {n: _means(y, all_runs)[own] for n, y in rivals.runs.results.items()}
        best, met = _find_best(choice, ~np.isnan(np.sum(list(measured.values()), axis=0)))
        estimates = {}
        for name, draws in choice.of_rivals.items():
            ends = np.quantile(draws[:, best], [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0)
            estimates[name] = Estimate(measured[name][best], ends[1], ends[0], ends[2])
        sides = {n: _means(side, all_runs)[own][best] for n, side in rivals.runs.sides.items()}
        known = tuple(goal.name for goal in choice.yardstick.aim.goals if goal.known)
        return cls(schema, rivals.table.take(best), estimates, sides, known, met)

    def as_table(self, prefixed: bool) -> Table:
        """Return the inputs, any known goal, and each target's four figures."""
        inputs = [
            c for c, f in zip(self.table.columns, self.schema.fields, strict=True) if f.watched
        ]
        names, figures = [column.name for column in inputs], dict[str, Floats]()
        for name, estimate in self.estimates.items():
            if name not in self.known:
                figures |= {f"{name}_" * prefixed + k: v for k, v in estimate._asdict().items()}
            elif name not in names:
                inputs.append(Column(name, NUMBER, estimate.measured))
        added = output_names([column.name for column in inputs], list(figures))
        return Table((*inputs, *map(Column, added, [NUMBER] * len(added), figures.values())))

    def spaced(self, most: int) -> list[int]:
        """Return the positions of the runs or, of too many, some from end to end of the front."""
        count = len(self.table)
        return [round(at) for at in np.linspace(0, count - 1, min(count, most))]

    def describe(self, run: int, name: str) -> str:
        """Write one run's figures for one column."""
        measured, estimate, lower, upper = (rounded(part[run]) for part in self.estimates[name])
        if name in self.known:
            return measured
        limit = "<" * int(self.sides[name][run] < 0) + ">" * int(self.sides[name][run] > 0)
        said = "not measured" if measured == "nan" else f"measured {limit}{measured}"
        return f"{estimate} ({lower} to {upper}; {said})"


@dataclass(frozen=True)
class Standing:
    """A round's choice, the runs that it had to beat, and the best of those."""

    choice: Choice
    rivals: Rivals
    best: BestRuns | None

    @property
    def expected_gain(self) -> float | None:
        """The most that one candidate adds, if there is a goal and something to add to."""
        return self.choice.expected_gain if self.rivals.table and self.aim.goals else None

    @property
    def aim(self) -> Aim:
        """What the round was after."""
        return self.choice.yardstick.aim


def summarise(standing: Standing, listing: bool = True) -> str:
    """Say which runs are best, and what one more is expected to gain.

    Without `listing`, the runs of a front are only counted.
    """
    aim, best = standing.aim, standing.best
    gain = [] if standing.expected_gain is None else [_gain_left(aim, standing.expected_gain)]
    if best is None:
        return "".join(gain)
    count = len(best.table)
    listed = best.spaced(_MOST_LISTED) if listing or count == 1 else []
    if not best.met:
        heading = "No run is likely to meet the requirements. The nearest is"
    elif aim.has_front:
        heading = f"Once noise is allowed for, the front has {count} run{'s' * (count > 1)}"
        heading += f", such as these {len(listed)}" * (0 < len(listed) < count)
    else:
        surest = "best run" if aim.goals else "run that most surely meets the requirements"
        heading = f"Once noise is allowed for, the {surest} is"
    where = standing.rivals.conditions
    lines = [f"Only the runs where {where} count."] * bool(where) + [
        heading + (":" if listed else ".")
    ]
    for run in listed:
        figures = ", ".join(f"{name} {best.describe(run, name)}" for name in best.estimates)
        lines.append(f"  {figures} at {describe_run(best.schema, best.table, run)}.")
    return "\n".join(lines + gain * best.met)


def describe_run(schema: Schema, table: Table, run: int) -> str:
    """Write an aligned row's settings. Of many, the zeros are left out."""
    cells = {}
    for field, column in zip(schema.fields, table.columns, strict=True):
        if field.role != IGNORED and field.reason != DERIVED and not column.blank[run]:
            cells[field.name] = _cell(field, column, run)
    zeros = () if len(cells) <= _MOST_INPUTS else ("0", YES_NO[0])
    texts = [f"{name} = {cell}" for name, cell in cells.items() if cell not in zeros]
    return ", ".join(texts[:_MOST_INPUTS] + ["..."] * (len(texts) > _MOST_INPUTS))


def _cell(field: Field, column: Column, run: int) -> str:
    if field.kind == TEXT:
        return column.cell(run)
    value = column.numbers[run].item()
    return write_value(field, float(f"{value:.7g}") if field.kind == NUMBER else value)


def _gain_left(aim: Aim, gain: float) -> str:
    if aim.has_front:
        amount = f"{rounded(100 * gain, 2)}% of the box round the front"
    else:
        amount = f"{rounded(gain, 2)} in {'desirability' if aim.goals[1:] else aim.goals[0].name}"
    if not gain:
        return "No candidate did better in any of the model's draws."
    return f"The best candidate is still expected to gain {amount}."


def _find_best(choice: Choice, complete: Bools) -> tuple[Ints, bool]:
    """Prefer the runs that are `complete`, with a result for every target that matters."""
    aim, draws = choice.yardstick.aim, choice.of_rivals
    slack = np.quantile(aim.slack(draws), 0.5, axis=0, method="lower")
    slack = np.where(complete | ~complete.any(), slack, -np.inf)
    if not len(meeting := np.flatnonzero(slack >= 0)) or not aim.goals:
        return np.array([slack.argmax()]), bool(len(meeting))
    values = aim.values(draws)[:, meeting]
    if aim.has_front:
        return meeting[find_front(np.median(values, axis=0))], True
    return meeting[[np.median(choice.yardstick.trade_off.worth(values, 1), axis=0).argmax()]], True


def _means(results: Floats, settings: Ints) -> Floats:
    counts = np.bincount(settings, ~np.isnan(results))
    return np.bincount(settings, np.nan_to_num(results)) / np.where(counts, counts, np.nan)
