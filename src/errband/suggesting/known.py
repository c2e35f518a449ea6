"""A goal that needs no predicting, such as a price: a column of the candidates, or an input."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, reporting
from errband.distributions.target import Target
from errband.estimators.matching import aligned, cell_keys, number_rows
from errband.tables.cells.interpret import retype
from errband.tables.column import NUMBER
from errband.tables.columns.schema import Schema
from errband.tables.names import match_names
from errband.tables.options import Expected
from errband.tables.table import Table

_MOST_FITTED, _MOST_TERMS = 5000, 500
_ROUNDING = 0.005  # of the column's range


def known_columns(schema: Schema, candidates: Table | None) -> list[Target]:
    """Describe the columns that are known before a run, as far as reading a goal needs."""
    inputs = [f for f in schema.fields if f.watched]
    known = [Target(f.name, f.unit, centre=max(abs(f.low), abs(f.high))) for f in inputs]
    others = () if candidates is None else candidates.columns
    places = match_names([column.name for column in others], [field.name for field in inputs])
    return known + [
        Target(c.name, c.unit) for c, at in zip(others, places, strict=True) if at is None
    ]


@dataclass(frozen=True)
class Known:
    """An input of the model or, with `listed` candidates, a column that only they have."""

    name: str
    schema: Schema
    listed: Table | None = None
    values: Floats | None = None

    @classmethod
    def of(cls, name: str, schema: Schema, candidates: Table | None) -> Self:
        """Check that every candidate has a number in the column."""
        field = next((f for f in schema.fields if f.name == name and f.watched), None)
        if field and field.kind != NUMBER:
            raise ErrbandError(f"{name!r} holds no numbers, so it cannot be a goal.")
        if candidates is None:
            return cls(name, schema)
        given, origin = aligned(schema, candidates) if field else candidates, candidates.origin
        wanted = [given.column(name)], [Expected(NUMBER)]
        with reporting(Muted()):  # a cell that is no number is refused, and not read as blank
            (column,) = retype(*wanted, origin, given.missing, given.percent)
        if (blank := ~np.isfinite(column.numbers)).any():
            problem = "is no number, but the column is a goal. Give one, or leave the row out."
            raise origin.error(column, blank, problem)
        return cls(name, schema) if field else cls(name, schema, candidates, column.numbers)

    def at(self, table: Table) -> Floats:
        """Return the column's value for any rows, or NaN where it cannot be told."""
        if self.listed is None or self.values is None:
            return aligned(self.schema, table).column(self.name).numbers
        listed, asked = number_rows(*(cell_keys(self.schema, t) for t in (self.listed, table)))
        by_number = np.full(len(listed) + len(asked), np.nan)
        distinct, first = np.unique(listed, return_index=True)
        by_number[distinct] = self.values[first]
        found = by_number[asked]
        if len(lacking := np.flatnonzero(np.isnan(found))):
            with reporting(Muted()):
                found[lacking] = _summed(self.schema, self.listed, self.values, table.take(lacking))
        return found


def _summed(schema: Schema, listed: Table, values: Floats, table: Table) -> Floats:
    """Work out the column for unlisted rows, if it is a sum of a part for each input."""
    if len(schema.sources) > _MOST_TERMS:
        return np.full(len(table), np.nan)
    some = np.random.default_rng(0).permutation(len(listed))[:_MOST_FITTED]
    given, asked = schema.encode(listed.take(some)), schema.encode(table)
    plain = ~given.unknown.any(axis=1)
    terms, y = np.c_[given.matrix, np.ones(len(some))][plain], values[some][plain]
    wanted, size = np.c_[asked.matrix, np.ones(len(table))], np.abs(terms).max(axis=0, initial=1e-9)
    terms, wanted = terms / size, wanted / size
    inverse = np.linalg.pinv(terms, 1e-9)
    parts, span = inverse @ y, inverse @ terms
    checked = len(y) >= np.trace(span) + 2.5  # three rows more than the sum has free parts
    exact = (
        checked
        and np.abs(terms @ parts - y).max() <= _ROUNDING * np.ptp(y) + 1e-9 * np.abs(y).max()
    )
    settled = np.abs(wanted @ span - wanted).max(axis=1) < 1e-6
    found = np.round(wanted @ parts, 9 - int(np.log10(np.abs(values).max() or 1)))
    return np.where(exact & settled & ~asked.unknown.any(axis=1), found, np.nan)
