"""The runs that a model remembers though they have no result: those that failed, or are pending."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from errband.core.arrays import Bools
from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.estimators.matching import aligned, found_in
from errband.estimators.sheet import Sheet
from errband.tables.column import TEXT, Column
from errband.tables.columns.schema import Schema
from errband.tables.findings import Origin
from errband.tables.table import Table, concat_tables

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor

MOST_PENDING = 2000


@dataclass(frozen=True)
class Unfinished:
    """The inputs of such runs, or None. The last `added` of the failed ones came by `update`."""

    failed: Table | None = None
    pending: Table | None = None
    added: int = 0

    @classmethod
    def of(cls, sheet: Sheet, model: "BaseRegressor") -> Self:
        """Gather the runs of a sheet that have no result."""
        failed = np.zeros(len(sheet.blank), bool) if sheet.failed is None else sheet.failed
        return cls(_kept(model, sheet, failed), _pending(model, sheet, sheet.blank & ~failed))

    def followed_by(self, sheet: Sheet, model: "BaseRegressor", repeats: bool) -> Self:
        """Add a later sheet, which may repeat earlier rows, or be the whole log."""
        schema, measured = model.schema_, _first(model).training_rows_
        if sheet.y is None or not len(sheet.blank):  # which the update refuses
            return self
        if measured is None:
            if sheet.failed is not None and sheet.failed.any():
                notice("The model holds no rows, so it cannot remember the runs that failed.")
            return self
        new, waiting = self.of(sheet, model), self.pending
        if waiting:
            inputs = _first(model)._table(sheet.X)
            # A pending run that the whole log lacks was dropped, or was made with other values.
            whole_log = found_in(schema, measured.table, inputs).all()
            waiting = waiting.take(~found_in(schema, waiting, inputs) & ~whole_log)
        failed = new.failed
        if failed and self.failed and not repeats:
            failed = failed.take(~found_in(schema, failed, self.failed))
        pending = _joined(schema, waiting, new.pending)
        return type(self)(
            _joined(schema, self.failed, failed),
            pending and pending.take(slice(-MOST_PENDING, None)),
            self.added + len(failed or ()),
        )

    def count_unrecorded(self, schema: Schema, failed: Table | None) -> int:
        """Count the failed runs that updates have added, and that another model's lack."""
        if not self.failed or not self.added or not failed:
            return self.added
        try:
            return int(np.sum(~found_in(schema, self.failed, failed)[-self.added :]))
        except ErrbandError:  # it has other columns
            return self.added

    def describe(self) -> str:
        """Say what is remembered, or "" if nothing is."""
        kinds = {"failed": self.failed, "pending": self.pending}
        counts = [f"{len(rows):,} {kind}" for kind, rows in kinds.items() if rows]
        several = sum(len(rows) for rows in kinds.values() if rows) > 1
        return f"It remembers {' and '.join(counts)} run{'s' * several}." if counts else ""


def remember(model: "BaseRegressor", unfinished: Unfinished, words: tuple[str, ...]) -> None:
    """Give a fitted model the words for a failure, and the runs, which its first member saves."""
    for member in model.several_.members.values() if model.several_ else [model]:
        if member.schema_.failed != words:
            member.setup_ = replace(member.setup_, schema=replace(member.schema_, failed=words))
    if model.several_:
        model.several_ = replace(model.several_)  # without its cached schema
    model.unfinished_ = _first(model).unfinished_ = unfinished


def _first(model: "BaseRegressor") -> "BaseRegressor":
    return model.several_.first if model.several_ else model


def _pending(model: "BaseRegressor", sheet: Sheet, rows: Bools) -> Table | None:
    if rows.sum() > MOST_PENDING:
        notice(
            f"The rows without a target are too many to count as pending: over {MOST_PENDING:,}."
        )
        return None
    try:
        return _kept(model, sheet, rows)
    except ValueError as error:  # rows that the fit has no need of must not stop it
        notice(f"The rows without a target do not count as pending. {error}")
        return None


def _kept(model: "BaseRegressor", sheet: Sheet, rows: Bools) -> Table | None:
    """Align some rows. Blank the columns that a model does not keep, and drop what is no run."""
    if not rows.any():
        return None
    schema, inputs = model.schema_, _first(model)._table(sheet.X)
    if len(inputs) != len(rows):
        raise ErrbandError(f"X has {len(inputs)} rows, but y has {len(rows)}.")
    table, nothing = aligned(schema, inputs.take(rows)), np.full(rows.sum(), -1)
    pairs = zip(schema.fields, table.columns, strict=True)
    columns = [c if field.watched else Column(c.name, TEXT, codes=nothing) for field, c in pairs]
    empty = np.all([column.blank for column in columns], axis=0)
    infinite = np.any([np.isinf(column.numbers) for column in columns], axis=0)
    kept = replace(table, columns=tuple(columns)).take(~empty & ~infinite)
    return replace(kept, origin=Origin()) if len(kept) else None


def _joined(schema: Schema, first: Table | None, second: Table | None) -> Table | None:
    if first and second:
        return aligned(schema, concat_tables(first, second))
    return first or second or None
