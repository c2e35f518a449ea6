"""Candidates made from ranges, levels and mixtures.

A space of up to 100,000 rows is listed whole. A larger one is sampled evenly, and then more closely
round the rows that look most promising.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import spelled
from errband.estimators.base import BaseRegressor
from errband.suggesting.axes import Axis, make_axis, write_value
from errband.suggesting.mixtures import Mixture
from errband.suggesting.objectives import Objective
from errband.suggesting.shortlist import Moments, find_cells, shortlist
from errband.tables.column import TEXT
from errband.tables.columns.fields import Field
from errband.tables.columns.schema import Schema
from errband.tables.names import find_name, listing
from errband.tables.options import IGNORED
from errband.tables.table import Table

MOST_LISTED = 100_000
_SAMPLED, _MOST_CELLS = 20_000, 10_000_000
_PARENTS, _REACHES = 140, (0.3, 0.15, 0.05)
_OVERSHOOT = 0.03  # the best value is often an end of its range, which this share of rows gets


@dataclass(frozen=True)
class Space:
    """The inputs that vary freely, and those that vary as parts of a mixture."""

    schema: Schema
    free: tuple[Axis, ...]
    mixtures: tuple[Mixture, ...]

    @classmethod
    def of(
        cls, schema: Schema, vary: Mapping[str, Any], sums: Mapping[Sequence[str], float | str]
    ) -> Self:
        """Check that every input of the model is given its values, once."""
        given = dict(zip((f.name for f in _fields(schema, list(vary))), vary.values(), strict=True))
        mixed = [field.name for field in _fields(schema, [n for parts in sums for n in parts])]
        used = [field for field in schema.fields if field.role != IGNORED]
        if lacking := [f for f in used if f.name not in given and f.name not in mixed]:
            name, values = lacking[0].name, _example(lacking[0])
            how = spelled(
                f'--vary "{name}={values}"', f"vary={{{name!r}: {_in_python(lacking[0])}}}"
            )
            raise ErrbandError(
                f"The model also needs values for {listing([f.name for f in lacking])}. Give each "
                f"one value or several, such as {how}."
            )
        free = [f for f in schema.fields if f.name in given and f.name not in mixed]
        return cls(
            schema,
            tuple(make_axis(field, given[field.name]) for field in free),
            tuple(Mixture.of(_fields(schema, parts), given, sums[parts]) for parts in sums),
        )

    def candidates(
        self, model: BaseRegressor, goal: Objective | None, rng: np.random.Generator
    ) -> Table:
        """Return every row of the space or, if they are too many, a sample suited to the goal."""
        sizes = [len(axis.values) for axis in self.free] + [m.count for m in self.mixtures]
        most = _MOST_CELLS // len(self._axes)
        if math.prod(sizes, start=1.0) <= min(MOST_LISTED, most):
            ranks, rows = [], np.arange(int(math.prod(sizes)))
            for size in map(int, reversed(sizes)):
                rows, rank = np.divmod(rows, size)
                ranks.append(rank)
            picks = [ranks.pop() for _ in self.free]
            return self._table(picks + [p for m in self.mixtures for p in m.listed(ranks.pop()).T])
        count = min(_SAMPLED, most // 2)
        shares = rng.uniform(-_OVERSHOOT, 1 + _OVERSHOOT, (count, len(self._axes))).clip(0, 1)
        newest = shares
        # Exploring learns about the candidates as they lie, so for it they must stay even.
        for reach in _REACHES if goal else ():
            table = self._drawn(newest)
            promise, cells = Moments.of(model, table).promise(goal), find_cells(model, table, rng)
            parents = newest[shortlist(promise, cells, _PARENTS)]
            children = parents[rng.integers(len(parents), size=count // 4)]
            moved = rng.random(children.shape) < max(0.3, 2 / children.shape[1])
            children = (children + reach * moved * rng.standard_normal(children.shape)).clip(0, 1)
            shares, newest = np.vstack([shares, children]), np.vstack([parents, children])
        return self._drawn(shares)

    @property
    def _axes(self) -> list[Axis]:
        return [*self.free, *(axis for mixture in self.mixtures for axis in mixture.axes)]

    def _drawn(self, shares: Floats) -> Table:
        """Map points of the unit cube, (rows, axes), to rows of the space."""
        sizes = np.array([len(axis.values) for axis in self.free], np.int64)
        picks = list(np.minimum(shares[:, : len(sizes)] * sizes, sizes - 1).astype(np.int64).T)
        for mixture in self.mixtures:
            picks += list(mixture.drawn(shares[:, len(picks) :]).T)
        return self._table(picks)

    def _table(self, picks: Sequence[Ints]) -> Table:
        columns = {a.field.name: a.column(p) for a, p in zip(self._axes, picks, strict=True)}
        return Table(tuple(columns[name] for name in self.schema.names if name in columns))


def _fields(schema: Schema, names: Sequence[str]) -> list[Field]:
    fields = [schema.fields[find_name(str(name), schema.names, "the model")] for name in names]
    for field in fields:
        if not field.watched:
            raise ErrbandError(f"The model ignores {field.name!r} ({field.reason}). Leave it out.")
        if fields.count(field) > 1:
            raise ErrbandError(f"{field.name!r} is given twice. Give it once, in one sum at most.")
    return fields


def _in_python(field: Field) -> list[str] | tuple[str, ...]:
    values = _example(field)
    return values.split(",") if field.kind == TEXT else tuple(values.split(":"))


def _example(field: Field) -> str:
    if field.kind == TEXT:
        return ",".join([level for level in field.levels if level][:3])
    return ":".join(write_value(field, end).split()[0] for end in (field.low, field.high))
