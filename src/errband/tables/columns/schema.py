"""The decisions about a table's columns, made once in training and applied to every new row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.options import role_option
from errband.core.progress import notice
from errband.tables.cells.interpret import retype
from errband.tables.cells.units import PERCENT
from errband.tables.column import DATE, NUMBER, RAW, TEXT, Column
from errband.tables.columns.encoded import Encoded
from errband.tables.columns.fields import Field, fit_field
from errband.tables.columns.levels import match_levels, settle_spellings
from errband.tables.columns.roles import BOOKKEEPING, EMPTY, choose_role
from errband.tables.findings import Origin
from errband.tables.names import encoding_hint, listing, match_names
from errband.tables.options import CATEGORY, IGNORED, Expected, declared_missing, expected_of_roles
from errband.tables.table import Table, refuse_infinite


class LackingColumnError(ErrbandError):
    """New rows lack one of the model's inputs."""


@dataclass(frozen=True)
class TargetRange:
    """A target's name and its usual values, which tell how a later file spells it."""

    name: str
    low: float
    high: float

    @property
    def expected(self) -> Expected:
        """What a reader should look for in a new file."""
        return Expected(NUMBER, low=self.low, high=self.high)


@dataclass(frozen=True, eq=False)
class Schema:
    """One field for each training column, ignored ones included."""

    fields: tuple[Field, ...]
    named: bool = True
    missing: tuple[str, ...] = ()
    targets: tuple[TargetRange, ...] = ()
    failed: tuple[str, ...] = ()  # the words for a run that gave no result

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the input columns."""
        return tuple(field.name for field in self.fields)

    @cached_property
    def sources(self) -> Ints:
        """For each matrix column, the position of the input column behind it."""
        return np.repeat(np.arange(len(self.fields)), [len(f.continuous) for f in self.fields])

    @cached_property
    def continuous(self) -> Bools:
        """For each matrix column, false if it is an indicator or part of a level's code."""
        return np.array([flag for field in self.fields for flag in field.continuous], dtype=bool)

    @property
    def familiar(self) -> Floats:
        """(2, matrix columns): an input's ends without its outliers, or infinity if it has none."""
        ends = np.full((2, len(self.sources)), np.inf) * [[-1], [1]]
        for index, field in enumerate(self.fields):
            if field.outliers and field.continuous:
                ends[:, np.searchsorted(self.sources, index)] = field.low, field.high
        return ends

    @property
    def clock(self) -> int | None:
        """The matrix column that holds the time, if one does."""
        at = [index for index, field in enumerate(self.fields) if field.clock]
        return int(np.searchsorted(self.sources, at[0])) if at else None

    def expected_of_target(self, name: str) -> Expected:
        """Say what a target should hold in a new file, where a lone one may have any name."""
        (at,) = match_names([name], [target.name for target in self.targets])
        at = 0 if len(self.targets) == 1 else at
        return Expected(NUMBER) if at is None else self.targets[at].expected

    def with_clock(self, name: str | None) -> "Schema":
        """Return the schema in which the input `name` holds the time."""
        fields = (replace(f, clock=True) if f.name == name else f for f in self.fields)
        return replace(self, fields=tuple(fields))

    def anonymous(self) -> "Schema":
        """Return the schema without any one row's value."""
        return replace(self, fields=tuple(field.anonymous() for field in self.fields))

    def describe(self) -> list[tuple[str, str, str]]:
        """Return each column's name, its role, and a few words on what it held."""
        return [(field.name, field.role, field.describe()) for field in self.fields]

    def roles_of(self, names: Sequence[str]) -> list[str | None]:
        """Return the role of each of a table's columns, or None for one that training lacked."""
        return [
            None if at is None else self.fields[at].role for at in match_names(names, self.names)
        ]

    def locate(self, names: Sequence[str], named: bool, source: str) -> list[int | None]:
        """Find each field among a table's columns. Only an ignored one may be absent."""
        if not named and len(names) == len(self.fields):
            return list(range(len(names)))
        found = match_names(self.names, names)
        pairs = zip(self.fields, found, strict=True)
        lost = [field.name for field, index in pairs if index is None and field.role != IGNORED]
        if not self.named and lost and len(names) == len(self.fields):
            return list(range(len(names)))
        if not named and (lost or source == Origin().source):
            raise ErrbandError(
                f"The columns of {source} have no names, so there must be {len(self.fields)} of "
                f"them as in training, not {len(names)}."
            )
        if lost:
            taken = set(found)
            spare = [name for index, name in enumerate(names) if index not in taken]
            raise LackingColumnError(
                f"The model needs the column{'s' * (len(lost) > 1)} {listing(lost)}, which "
                f"{source} does not have.{nearest_hint(lost[0], spare)}"
                f"{encoding_hint(lost[0], spare)}"
            )
        return found

    def align(self, table: Table) -> Table:
        """Return the training columns of a table, with training's names, units and levels."""
        columns = []
        for field, column in zip(self.fields, self._typed(table, every=True), strict=True):
            if column is None:
                column = Column(field.name, TEXT, codes=np.full(len(table), -1))
            if field.reason == EMPTY and column.kind == TEXT:  # open until some row fills it
                column = replace(column, kind=RAW)
            elif column.kind in (NUMBER, DATE) and column.codes is not None:
                column = replace(column, codes=None, labels=())
            columns.append(column)
        missing = declared_missing(table.missing, self.missing)
        return replace(table, columns=tuple(columns), named=self.named, missing=missing)

    def encode(self, table: Table) -> Encoded:
        """Turn rows into the matrix that a model takes."""
        return self._encode(self._typed(table), len(table), table.origin)

    def encode_blocks(self, table: Table, size: int) -> Iterator[Encoded]:
        """Encode `size` rows at a time. How each column is spelled is still settled only once."""
        typed, source = self._typed(table), table.origin.source
        if len(table) <= size:
            yield self._encode(typed, len(table), table.origin)
            return
        numbers = np.arange(1, len(table) + 1) if table.origin.rows is None else table.origin.rows
        for start in range(0, len(table), size):
            rows = slice(start, start + size)
            block = [None if column is None else column.take(rows) for column in typed]
            yield self._encode(block, len(numbers[rows]), Origin(source, numbers[rows]))

    def _encode(self, typed: list[Column | None], rows: int, origin: Origin) -> Encoded:
        matrix = np.empty((rows, len(self.sources)))
        unseen, blank, outside, in_gap, unread = np.zeros((5, rows, len(self.fields)), dtype=bool)
        stop = 0
        for index, (field, column) in enumerate(zip(self.fields, typed, strict=True)):
            start, stop = stop, stop + len(field.continuous)
            if column is None:
                continue
            if column.unread is not None:
                unread[:, index] = column.unread
            if field.kind == TEXT:
                levels = field.level_indices(column)
                if field.role != IGNORED:
                    matrix[:, start:stop] = field.encode_levels(levels)
                if not np.count_nonzero(levels < 0):
                    continue
                strange = (levels < 0) & (column.positions >= 0)
                if field.role == IGNORED:
                    outside[:, index] = strange
                else:
                    unseen[:, index], blank[:, index] = strange, (levels < 0) & ~strange
                continue
            values = column.numbers
            if stop - start == 1 and field.covers(values):
                matrix[:, start] = values
                continue
            refuse_infinite(column, origin)
            outside[:, index], in_gap[:, index] = field.outside(values), field.in_gap(values)
            if field.role != IGNORED:
                field.encode_values(values, matrix[:, start:stop])
                blank[:, index] = np.isnan(values) & (field.clock or not field.blanks)
        return Encoded(matrix, self.names, unseen, blank, outside, in_gap, unread)

    def _typed(self, table: Table, every: bool = False) -> list[Column | None]:
        """Return each field's column as training read it, or None if it is absent or not wanted."""
        found = self.locate(table.names, table.named, table.origin.source)
        present = {
            place: _plainly(table.columns[index], self.fields[place])
            for place, index in enumerate(found)
            if index is not None and (every or self.fields[place].watched)
        }
        columns: list[Column | None] = [None] * len(self.fields)
        for place in [place for place in present if self.fields[place].reason == EMPTY]:
            columns[place] = present.pop(place).renamed(self.names[place])  # left for a refit
        expected = [self.fields[place].expected for place in present]
        missing = self.missing + table.missing
        typed = retype(list(present.values()), expected, table.origin, missing, table.percent)
        for place, column in zip(present, typed, strict=True):
            field = self.fields[place]
            if field.levels:
                column = match_levels(column, field)
            columns[place] = column.renamed(field.name)
        return columns


def _plainly(column: Column, field: Field) -> Column:
    """Spare a column the interpreter if it holds only bare numbers, or only training's levels."""
    if column.kind == field.kind and column.unit == field.unit:
        return column
    if column.kind in (RAW, NUMBER) and column.values is not None:
        bare = field.kind == NUMBER and not (column.labels or column.unit or field.unit == PERCENT)
        return column.taken_as(NUMBER, field.unit) if bare else column
    wordy = column.kind == RAW and field.levels
    known = wordy and all(label in field.level_index for label in column.labels)
    return column.taken_as(TEXT) if known else column


def infer_schema(
    table: Table, roles: Mapping[str, str] | None = None, withheld: Mapping[str, str] | None = None
) -> Schema:
    """Decide each column's role. `roles` overrides: number, category, date or ignored.

    `withheld` names the columns that an earlier fit ignored and blanked, with its reasons.
    """
    if not len(table) or not table.columns:
        raise ErrbandError(
            f"There are no {'input columns' if len(table) else 'rows'} to learn from."
        )
    chosen = {name: role for name, role in table.roles.items() if name in table.names}
    chosen |= {table.column(name).name: role for name, role in (roles or {}).items()}
    expected = expected_of_roles(chosen)
    wanted = [expected.get(name) for name in table.names]
    columns = retype(table.columns, wanted, table.origin, table.missing, table.percent)
    plain = not table.named and all(column.kind == NUMBER for column in columns)
    fields = []
    for column in columns:
        if withheld and column.name in withheld:
            role, reason = IGNORED, withheld[column.name]
        elif column.name in chosen:
            role, reason = chosen[column.name], "as asked"
        else:
            role, reason = (NUMBER, "") if plain else choose_role(column)
        if role == CATEGORY:
            (column,) = retype([column], [Expected(TEXT)], table.origin, table.missing)
            column = settle_spellings(column, table.merge_case)
        elif role != IGNORED or column.kind != TEXT:
            refuse_infinite(column, table.origin)
            if column.name in chosen and column.blank.all():
                raise ErrbandError(
                    f"Column {column.name!r} of {table.origin.source} holds no {role}s. "
                    "Leave out its override, or drop it."
                )
        fields.append(fit_field(column, role, reason, table.merge_case))
    if all(field.role == IGNORED for field in fields):
        reasons = ", ".join(f"{field.name!r} ({field.reason})" for field in fields[:6])
        raise ErrbandError(
            f"No column of {table.origin.source} can serve as an input: {reasons}. "
            f"Give {role_option(NUMBER)} or {role_option(CATEGORY)} to use one all the same."
        )
    if books := [
        f.name for f in fields if f.reason == BOOKKEEPING and f.name not in (withheld or {})
    ]:
        notice(
            f"Left out {listing(books)}, as {BOOKKEEPING}. "
            f"{role_option(NUMBER)} or {role_option(CATEGORY)} brings a column back."
        )
    return Schema(tuple(fields), table.named, table.missing)
