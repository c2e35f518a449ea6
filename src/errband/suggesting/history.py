"""What a campaign has done so far: the runs that were measured, that failed, and are under way."""

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.estimators.base import BaseRegressor
from errband.estimators.matching import aligned, cell_keys, pair_up
from errband.suggesting.conditions import without_residue
from errband.suggesting.success import Success
from errband.tables.columns.schema import Schema
from errband.tables.table import Table, concat_tables

MOST_PENDING = 2000
_CAUTION = 1


@dataclass(frozen=True)
class History:
    """Aligned rows, or None where there are none.

    The pending rows are those that the user has named, and those `blank` in the model's table.
    """

    schema: Schema
    measured: Table | None
    failed: Table | None
    named_pending: Table | None
    blank: Table | None

    @classmethod
    def of(cls, model: BaseRegressor, pending: Any = None) -> Self:
        """Gather what the model remembers, and rows that the user says are pending."""
        schema, rows = model.schema_, model.training_rows_
        named = None
        if pending is not None and len(pending):
            check_pending_count(len(pending))
            named = aligned(schema, model.setup_.table(pending))
        return cls(schema, rows.table if rows else None, None, named, None)

    @cached_property
    def pending(self) -> Table | None:
        """The rows under way. One that is both named and blank counts once."""
        named, blank = self.named_pending, self.blank
        if not named or not blank:
            return named or blank
        keys = (cell_keys(self.schema, rows) for rows in (named, without_residue(blank, named)))
        return self._joined(named, blank.take(pair_up(*keys) < 0))

    def success_chance(self, table: Table) -> Floats | None:
        """Return each row's chance of giving a result, or None if no run has failed."""
        return self._success.chance(aligned(self.schema, table)) if self._success else None

    def success_weight(self, table: Table) -> Floats:
        """Return what each row's gain is to be multiplied by."""
        chance = self.success_chance(table)
        return np.ones(len(table)) if chance is None else chance**_CAUTION

    @cached_property
    def _success(self) -> Success | None:
        if not self.failed or not self.measured:
            return None
        runs = self._joined(self.measured, self.failed)
        watched = [field.name for field in self.schema.fields if field.watched]
        return Success.fit(runs[watched], np.arange(len(runs)) < len(self.measured))

    def _joined(self, *tables: Table) -> Table:
        return aligned(self.schema, reduce(concat_tables, tables))


def check_pending_count(count: int) -> None:
    """Refuse more pending rows than a batch can be chosen round."""
    if count > MOST_PENDING:
        raise ErrbandError(f"At most {MOST_PENDING:,} rows can be pending, not {count:,}.")
