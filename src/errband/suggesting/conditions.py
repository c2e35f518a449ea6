"""Which rows are the same run, and which were made under the conditions of a new batch."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Ints
from errband.estimators.matching import aligned, cell_keys, number_rows, without_residue
from errband.suggesting.axes import write_value
from errband.suggesting.where.limits import Limits
from errband.tables.column import TEXT
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table


@dataclass(frozen=True)
class Conditions:
    """The inputs that are `fixed`, at their values in the one aligned row `example`, and limits."""

    schema: Schema
    example: Table
    fixed: tuple[str, ...]
    limits: Limits

    @classmethod
    def of(cls, schema: Schema, candidates: Table, limits: Limits) -> Self:
        """Find the inputs in which aligned candidates all agree. One alone fixes nothing."""
        keys = cell_keys(schema, candidates)
        alike = (keys == keys[0]).all(axis=0)
        pairs = zip(schema.fields, alike, strict=True)
        # Later runs are always at a later time, so that is no condition.
        fixed = [f.name for f, same in pairs if same and f.role != IGNORED and not f.clock]
        limits = limits.among([field.name for field in schema.fields if field.watched])
        return cls(schema, candidates.take([0]), () if alike.all() else tuple(fixed), limits)

    def met_by(self, table: Table) -> Bools:
        """Mark the rows that have the fixed values, and are within the limits."""
        table = aligned(self.schema, table)
        columns = np.isin(self.schema.names, self.fixed)
        keys = cell_keys(self.schema, without_residue(table, self.example))
        same = (keys == cell_keys(self.schema, self.example))[:, columns].all(axis=1)
        return same & self.limits.allows(table)

    def imposed_on(self, table: Table) -> Table:
        """Return the rows as they would be with the fixed values."""
        table, first = aligned(self.schema, table), np.zeros(len(table), np.int64)
        columns = (
            self.example.column(column.name).take(first) if column.name in self.fixed else column
            for column in table.columns
        )
        return replace(table, columns=tuple(columns))

    def describe(self) -> str:
        """Write the conditions out, such as `temp = 1000 and pH <= 7`, or "" if there are none."""
        texts = []
        for field in (field for field in self.schema.fields if field.name in self.fixed):
            column = self.example.column(field.name)
            value = (
                column.cell(0) if field.kind == TEXT else write_value(field, column.numbers.item())
            )
            texts.append(f"{field.name} = {'(blank)' if column.blank.item() else value}")
        limits = list(dict.fromkeys(part.text for part in self.limits.parts))
        alone = len(texts) + len(limits) == 1
        return " and ".join(texts + [text if alone else f"({text})" for text in limits])


def fresh_rows(schema: Schema, candidates: Table, taken: list[Table]) -> Ints:
    """Return the first of each distinct candidate, less those in `taken`. All are aligned."""
    tables = [candidates, *(without_residue(table, candidates) for table in taken)]
    own, *others = number_rows(*(cell_keys(schema, table) for table in tables))
    first = np.sort(np.unique(own, return_index=True)[1])
    return first[~np.isin(own[first], np.concatenate([own[:0], *others]))]
