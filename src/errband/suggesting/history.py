"""What a campaign has done so far: the runs that were measured, that failed, and are under way."""

from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import Any, Self

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.estimators.base import BaseRegressor
from errband.estimators.matching import aligned, found_in
from errband.estimators.several import by_target
from errband.estimators.unfinished import MOST_PENDING
from errband.suggesting.success import Success
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table, concat_tables


@dataclass(frozen=True)
class History:
    """Aligned rows, or None where there are none. A run is `measured` if any target is.

    The pending rows are those that the user has named, and those `blank` in the model's table.
    """

    schema: Schema
    measured: Table | None
    failed: Table | None
    named_pending: Table | None
    blank: Table | None
    _learnt: dict[tuple[str, ...], Success] = field(default_factory=dict)

    @classmethod
    def of(cls, model: BaseRegressor, pending: Any = None) -> Self:
        """Gather what the model remembers, and rows that the user says are pending."""
        schema, named = model.schema_, None
        if pending is not None and len(pending):
            check_pending_count(len(pending))
            named = next(iter(by_target(model).values())).setup_.table(pending)
        tables = (_measured(model), model.unfinished_.failed, named, model.unfinished_.pending)
        measured, failed, named, blank = (table and aligned(schema, table) for table in tables)
        return cls(schema, measured, failed, named, blank)

    @cached_property
    def pending(self) -> Table | None:
        """The rows under way. One that is both named and blank counts once."""
        named, blank = self.named_pending, self.blank
        if not named or not blank:
            return named or blank
        return _joined(self.schema, [named, blank.take(~found_in(self.schema, blank, named))])

    def failed_like(self, table: Table) -> Table | None:
        """Return the failed runs, without the columns that aligned rows say nothing of."""
        if not self.failed:
            return None
        stated, nowhere = self._stated(table), np.zeros(len(self.failed), np.int64)
        pairs = zip(self.failed.columns, table.columns, strict=True)
        columns = (own if own.name in stated else blank.take(nowhere) for own, blank in pairs)
        return replace(self.failed, columns=tuple(columns))

    def success_chance(self, table: Table) -> Floats | None:
        """Return each row's chance of giving a result, or None if no run has failed."""
        if not self.failed or not self.measured:
            return None
        return self._success(table := aligned(self.schema, table)).chance(table)

    def success_weight(self, table: Table) -> Floats:
        """Return what each row's gain is to be multiplied by."""
        if not self.failed or not self.measured:
            return np.ones(len(table))
        return self._success(table := aligned(self.schema, table)).weight(table)

    def _success(self, table: Table) -> Success:
        """Learn, once, from the columns that aligned rows give."""
        assert self.failed and self.measured
        if (names := self._stated(table)) not in self._learnt:
            sound = self.measured
            if len(self.schema.targets) > 1:  # one target's result does not make up for another's
                sound = sound.take(~found_in(self.schema, sound, self.failed))
            runs = _joined(self.schema, [sound, self.failed])[list(names)]
            self._learnt[names] = Success.fit(runs, np.arange(len(runs)) < len(sound))
        return self._learnt[names]

    def _stated(self, table: Table) -> tuple[str, ...]:
        """Name the inputs, and those columns that never varied in the results but are given here.

        Such a column may be a solvent that always failed, or only a status such as "crashed".
        """
        pairs = zip(self.schema.fields, table.columns, strict=True)
        return tuple(
            f.name for f, c in pairs if f.role != IGNORED or (f.watched and not c.blank.all())
        )


def _measured(model: BaseRegressor) -> Table | None:
    parts = [rows for member in by_target(model).values() if (rows := member.training_rows_)]
    if len(parts) < 2:
        return parts[0].table if parts else None
    runs = np.concatenate([rows.runs for rows in parts if rows.runs is not None])
    joined = _joined(model.schema_, [aligned(model.schema_, rows.table) for rows in parts])
    return joined.take(np.unique(runs, return_index=True)[1])


def _joined(schema: Schema, tables: list[Table]) -> Table:
    return aligned(schema, reduce(concat_tables, tables))


def check_pending_count(count: int) -> None:
    """Refuse more pending rows than a batch can be chosen round."""
    if count > MOST_PENDING:
        raise ErrbandError(f"At most {MOST_PENDING:,} rows can be pending, not {count:,}.")
