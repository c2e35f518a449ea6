"""From a space or a table of candidates to the different runs of a design, and their order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.parallel import single_threaded_blas
from errband.core.progress import notice
from errband.estimators.matching import aligned
from errband.suggesting import search
from errband.suggesting.axes import USUAL_STEPS, Axis
from errband.suggesting.conditions import fresh_rows
from errband.suggesting.designs.exchange import exchange_design
from errband.suggesting.designs.latin import Factor, latin_design
from errband.suggesting.history import check_pending_count
from errband.suggesting.offer import allowed_candidates
from errband.suggesting.points import Points
from errband.suggesting.space import Space, Vary
from errband.suggesting.where.limits import Where
from errband.tables.column import TEXT
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table

_MOST_STEPS = 9000
_MARGIN = 0.05  # of a range, past which an earlier run is outside the space


@dataclass(frozen=True)
class Plan:
    """Different runs, as `positions` among `rows` and as `points`, and the `earlier` runs."""

    rows: Table
    positions: Ints
    points: Points
    earlier: Points

    @classmethod
    def of_space(
        cls,
        space: Space,
        schema: Schema,
        count: int,
        pending: Table | None,
        rng: np.random.Generator,
    ) -> Self:
        """Make a Latin hypercube if the space is a box with room for one, or else exchange."""
        made, varied = _aligned_runs(schema, pending), [a for a in space.axes if len(a) > 1]
        before = _positions(varied, _inside(space, made[0])) if made else np.zeros((0, len(varied)))
        earlier = _points(space, varied, before)
        if space.is_box and space.size > 2 * (count + len(before)):
            factors = [Factor(len(axis), axis.field.kind != TEXT) for axis in varied]
            placed = latin_design(factors, count, before, rng)
            picks = np.zeros((count, len(space.axes)), np.int64)
            picks[:, [len(axis) > 1 for axis in space.axes]] = placed
            if len(fresh_rows(schema, rows := space.table(picks), made)) == count:
                return cls(
                    rows, np.arange(count), _points(space, varied, placed.astype(float)), earlier
                )
        rows = search.candidates(space, rng)
        free = _still_to_run(schema, rows, made)
        points = _points(space, varied, _positions(varied, rows.take(free)))
        return cls(rows, free, points, earlier)._narrowed(count, rng)

    @classmethod
    def of_candidates(
        cls,
        table: Table,
        schema: Schema,
        where: Where,
        count: int,
        pending: Table | None,
        rng: np.random.Generator,
    ) -> Self:
        """Choose among the rows of a table, by the columns that a model would use."""
        allowed, made = allowed_candidates(schema, table, where)[0], _aligned_runs(schema, pending)
        rows = aligned(schema, table).take(allowed)
        free = _still_to_run(schema, rows, made)
        scales = rows[[field.name for field in schema.fields if field.role != IGNORED]]
        earlier = Points.of(made[0] if made else rows.take(slice(0)), scales)
        points = Points.of(rows.take(free), scales)
        return cls(table, allowed[free], points, earlier)._narrowed(count, rng)

    def in_running_order(self, replicates: int, rng: np.random.Generator) -> Ints:
        """Return the positions shuffled, with `replicates` more that keep the levels in balance."""
        rounds, rest = divmod(replicates, len(self.positions))
        with single_threaded_blas():
            extra = exchange_design(
                self.points, rest, Points.joined([self.points, self.earlier]), rng
            )
        return rng.permutation(np.r_[np.tile(self.positions, 1 + rounds), self.positions[extra]])

    def _narrowed(self, count: int, rng: np.random.Generator) -> Self:
        if lacking := max(count - len(self.positions), 0):
            notice(
                f"The design is {lacking:,} short, since it has used up the different runs: there "
                f"are only {len(self.positions):,}. {option('replicates')} repeats some."
            )
        with single_threaded_blas():
            chosen = exchange_design(self.points, count, self.earlier, rng)
        return type(self)(self.rows, self.positions[chosen], self.points.take(chosen), self.earlier)


def steps_for(runs: int, vary: Vary) -> int:
    """Say how finely to cut ranges. Along few inputs, the usual steps would crowd many runs."""
    ranges = sum(isinstance(given, tuple) for given in vary.values())
    return int(np.clip(runs**2 if ranges == 1 else 2 * runs, USUAL_STEPS, _MOST_STEPS))


def _aligned_runs(schema: Schema, pending: Table | None) -> list[Table]:
    if not pending:
        return []
    check_pending_count(len(pending))
    return [aligned(schema, pending)]


def _still_to_run(schema: Schema, rows: Table, made: list[Table]) -> Ints:
    if not len(free := fresh_rows(schema, rows, made)):
        raise ErrbandError(
            f"Every possible run is already among those of {option('pending')}. Offer others."
        )
    return free


def _inside(space: Space, made: Table) -> Table:
    """Keep the earlier runs that lie in the space. The others leave all of it still to explore."""
    inside = np.ones(len(made), bool)
    for axis in space.axes:
        column = made.column(axis.field.name)
        if axis.field.kind == TEXT:
            inside &= ~np.isnan(axis.positions(column))
        else:
            low, high = axis.numbers[[0, -1]]
            margin = _MARGIN * (high - low or abs(high))
            inside &= (column.numbers >= low - margin) & (column.numbers <= high + margin)
    return made.take(inside)


def _positions(axes: Sequence[Axis], table: Table) -> Floats:
    columns = [axis.positions(table.column(axis.field.name)) for axis in axes]
    return np.reshape(columns, (len(axes), len(table))).T


def _points(space: Space, axes: Sequence[Axis], positions: Floats) -> Points:
    """Scale positions, so that a range by ratio is filled evenly in its logarithm.

    Where components are limited, their number is a level. Or else pure parts, which lie farthest
    apart, would take all the runs.
    """
    is_level = np.array([axis.field.kind == TEXT for axis in axes], bool)
    numbers, levels = positions / [len(axis) - 1 for axis in axes], [positions[:, is_level]]
    for mixture in (mixture for mixture in space.mixtures if mixture.limited):
        parts = [any(axis is part for part in mixture.axes) for axis in axes]
        levels.append(np.count_nonzero(positions[:, parts], axis=1))
    return Points(numbers[:, ~is_level], np.column_stack(levels).astype(np.int64))
