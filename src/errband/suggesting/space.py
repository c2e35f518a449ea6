"""The runs that ranges, levels, mixtures and limits allow.

A run is held as its picks: its position on each axis, the free ones first.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import check_count, option, spelled
from errband.suggesting.axes import USUAL_STEPS, Axis, check_yes_no, make_axis, write_value
from errband.suggesting.mixtures import Mixture
from errband.suggesting.recipes import Experience, make_mixture
from errband.suggesting.where.limits import Limits, Where
from errband.tables.column import TEXT, Column
from errband.tables.columns.fields import Field, is_whole
from errband.tables.columns.schema import LackingColumnError, Schema
from errband.tables.limits import MAX_COLUMNS
from errband.tables.names import find_name, listing
from errband.tables.options import IGNORED
from errband.tables.table import Table

Vary: TypeAlias = Mapping[str, Any]
Sums: TypeAlias = Mapping[Sequence[str], float | str]
_OVERSHOOT = 0.03  # the best value is often an end of its range, which this share of draws gets


@dataclass(frozen=True)
class Space:
    """The inputs that vary freely, those that vary as parts of a mixture, and limits on them.

    `keeps_to_measured` says that there are mixtures, and that the user gave no part a range.
    """

    names: tuple[str, ...]
    free: tuple[Axis, ...]
    mixtures: tuple[Mixture, ...]
    limits: Limits = Limits()  # noqa: RUF009
    keeps_to_measured: bool = False

    @classmethod
    def of(
        cls,
        schema: Schema,
        vary: Vary,
        sums: Sums,
        where: Where = None,
        at_most: int | None = None,
        measured: Table | None = None,
        *,
        trained: bool = True,
        steps: int = USUAL_STEPS,
    ) -> Self:
        """Check that every input is given its values, once.

        `measured` holds aligned rows. `trained` says that the schema's ranges come from data.
        """
        check_at_most(at_most, sums)
        if measured is not None:  # they know better than a model that is old, or quickly updated
            fields = (replace(f, whole=is_whole(measured.column(f.name))) for f in schema.fields)
            schema = replace(schema, fields=tuple(fields))
        given = dict(zip((f.name for f in _fields(schema, list(vary))), vary.values(), strict=True))
        mixed = [field.name for field in _fields(schema, [n for parts in sums for n in parts])]
        _require_values(schema, {*given, *mixed})
        unmixed = [f for f in schema.fields if f.name in given and f.name not in mixed]
        free = tuple(make_axis(field, given[field.name], steps=steps) for field in unmixed)
        for axis in free:
            check_yes_no(axis)
        mixtures = []
        for names, total in sums.items():
            parts = _fields(schema, names)
            experience = Experience.of(parts, measured) if trained else None
            mixtures.append(make_mixture(parts, given, total, at_most, experience))
        used = tuple(name for name in schema.names if name in given or name in mixed)
        opened = any(len(a) > 1 and a.field.name in given for m in mixtures for a in m.axes)
        space = cls(used, free, tuple(mixtures), keeps_to_measured=bool(mixtures) and not opened)
        return space._within(Limits.of(where, [_described(axis) for axis in space.axes]))

    @property
    def axes(self) -> list[Axis]:
        """All the axes, in the order of the picks."""
        return [*self.free, *(axis for mixture in self.mixtures for axis in mixture.axes)]

    @property
    def size(self) -> float:
        """The number of runs, before the limits."""
        return math.prod(self._sizes, start=1.0)

    @property
    def is_box(self) -> bool:
        """Whether any value of one input goes with any values of the others."""
        return not self.mixtures and all(len(part.test.names) == 1 for part in self.limits.parts)

    def mixture_columns(self) -> Iterator[tuple[Mixture, slice]]:
        """Yield each mixture, with its columns among the picks."""
        start = len(self.free)
        for mixture in self.mixtures:
            yield mixture, slice(start, start := start + len(mixture.axes))

    def listed(self) -> Ints:
        """Return every run, before the limits."""
        ranks, rows = [], np.arange(int(self.size))
        for size in map(int, reversed(self._sizes)):
            rows, rank = np.divmod(rows, size)
            ranks.append(rank)
        picks = [ranks.pop() for _ in self.free]
        return np.column_stack(picks + [mixture.listed(ranks.pop()) for mixture in self.mixtures])

    def drawn(self, rows: int, rng: np.random.Generator) -> Ints:
        """Draw runs evenly, before the limits."""
        free = self.drawn_freely(rows, rng)
        return np.hstack([free, *(mixture.drawn(rows, rng) for mixture in self.mixtures)])

    def drawn_freely(self, rows: int, rng: np.random.Generator) -> Ints:
        """Draw positions on the free axes alone."""
        overshoot = _OVERSHOOT * (self._free_sizes > 1 / _OVERSHOOT)
        return self._at(rng.uniform(-overshoot, 1 + overshoot, (rows, len(self.free))))

    def nudged(self, picks: Ints, reach: float | Floats, rng: np.random.Generator) -> Ints:
        """Move some inputs of each run, by about `reach` of their ranges."""
        rows, count = len(picks), len(self.free)
        reach, chance = np.broadcast_to(reach, rows), max(0.3, 2 / len(self._sizes))
        jumps = reach[:, None] * rng.standard_normal((rows, count))
        shares = (picks[:, :count] + rng.random((rows, count))) / self._free_sizes
        parts = [self._at(shares + jumps * (rng.random((rows, count)) < chance))]
        for mixture, columns in self.mixture_columns():
            recipes = picks[:, columns]
            for _ in range(2):
                moves = rng.random((rows, 1)) < min(chance, 0.7)
                recipes = np.where(moves, mixture.nudged(recipes, reach, rng), recipes)
            parts.append(recipes)
        return np.hstack(parts)

    def crossed(self, first: Ints, second: Ints, rng: np.random.Generator) -> Ints:
        """Let half of the `first` runs take some inputs, or whole recipes, from the `second`."""
        taken = rng.random((len(first), len(self._sizes))) < rng.choice([0, 0.5], (len(first), 1))
        widths = [1] * len(self.free) + [len(mixture.axes) for mixture in self.mixtures]
        return np.where(np.repeat(taken, widths, axis=1), second, first)

    def nearest(self, table: Table, rng: np.random.Generator) -> Ints:
        """Return the runs nearest to aligned rows, but for those with no recipe near.

        A blank, or a level that is not on offer, is replaced at random.
        """
        parts, kept = [free := self.drawn_freely(len(table), rng)], np.ones(len(table), bool)
        for at, axis in enumerate(self.free):
            positions = axis.positions(table.column(axis.field.name))
            free[:, at] = np.where(np.isnan(positions), free[:, at], positions.round())
        for mixture in self.mixtures:
            values = [table.column(axis.field.name).numbers for axis in mixture.axes]
            recipes, valid = mixture.nearest(np.column_stack(values))
            parts, kept = [*parts, recipes], kept & valid
        return np.hstack(parts)[kept]

    def table(self, picks: Ints) -> Table:
        """Write runs out as rows."""
        columns = {a.field.name: a.column(p) for a, p in zip(self.axes, picks.T, strict=True)}
        return Table(tuple(columns[name] for name in self.names))

    @property
    def _sizes(self) -> list[float]:
        return [*map(len, self.free), *(mixture.count for mixture in self.mixtures)]

    @property
    def _free_sizes(self) -> Ints:
        return np.array([len(axis) for axis in self.free], np.int64)

    def _at(self, shares: Floats) -> Ints:
        """Map points of the unit cube to positions on the free axes."""
        return (shares * self._free_sizes).clip(0, self._free_sizes - 1).astype(np.int64)

    def _within(self, limits: Limits) -> Self:
        """Add limits, and narrow each free axis by those that concern it alone."""
        free = []
        for axis in self.free:
            own = limits.among([axis.field.name])
            values = Table((axis.column(np.arange(len(axis))),))
            if not (allowed := own.allows(values)).any():
                raise own.nothing_left(values, f"value of {axis.field.name!r}")
            free.append(axis if allowed.all() else axis.only(allowed))
        return replace(self, free=tuple(free), limits=limits)


def check_source(candidates: Any, vary: Vary | None, sums: Sums | None) -> None:
    """Refuse both candidates and a space, or neither, or a space in the wrong form."""
    if not isinstance(vary or {}, Mapping) or not isinstance(sums or {}, Mapping):
        raise ErrbandError(
            "vary and sums must be dicts, such as {'temp': (20, 80)} and {('A', 'B'): 100}."
        )
    if (candidates is None) == (not vary and not sums):
        choice = spelled(
            "a file of CANDIDATES, or --vary and --sum", "a table of candidates, or ranges to vary"
        )
        raise ErrbandError(f"Give either {choice}, but not both.")


def check_at_most(at_most: int | None, sums: Sums | None) -> None:
    """Refuse a limit on components that is no count, or that has no mixture to limit."""
    if at_most is not None:
        check_count(option("at_most"), at_most, MAX_COLUMNS)
        if not sums:
            raise ErrbandError(
                f"{option('at_most')} limits the components of a mixture, so it needs "
                f"{option('sums')}. To limit candidates, give {option('where')} a count, such as "
                "'(A > 0) + (B > 0) + (C > 0) <= 2'."
            )


def _described(axis: Axis) -> Column:
    """Return a column without rows, which has every level that a limit may name."""
    column = axis.column(np.zeros(0, np.int64))
    return replace(column, labels=(*column.labels, *axis.field.levels))


def _fields(schema: Schema, names: Sequence[str]) -> list[Field]:
    fields = [schema.fields[find_name(str(name), schema.names, "the model")] for name in names]
    for field in fields:
        if not field.watched:
            raise ErrbandError(f"The model ignores {field.name!r} ({field.reason}). Leave it out.")
        if fields.count(field) > 1:
            raise ErrbandError(f"{field.name!r} is given twice. Give it once, in one sum at most.")
    return fields


def _require_values(schema: Schema, given: set[str]) -> None:
    if lacking := [f for f in schema.fields if f.role != IGNORED and f.name not in given]:
        name, values = lacking[0].name, _example(lacking[0])
        how = spelled(f'--vary "{name}={values}"', f"vary={{{name!r}: {_in_python(lacking[0])}}}")
        raise LackingColumnError(
            f"The model also needs values for {listing([f.name for f in lacking])}. Give each "
            f"one value or several, such as {how}."
        )


def _in_python(field: Field) -> list[str] | tuple[str, ...]:
    values = _example(field)
    return values.split(",") if field.kind == TEXT else tuple(values.split(":"))


def _example(field: Field) -> str:
    if field.kind == TEXT:
        return ",".join([level for level in field.levels if level][:3])
    return ":".join(write_value(field, end).split()[0] for end in (field.low, field.high))
