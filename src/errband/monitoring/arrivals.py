"""Reading the rows that have arrived: their order in time, and the outcomes that can be scored."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.pairing import check_same_order
from errband.core.progress import Muted, notice, reporting
from errband.estimators.access import predict_rows, rows_to_score
from errband.estimators.base import BaseRegressor
from errband.estimators.inputs import has_names, target_column, to_table
from errband.estimators.overlap import find_overlap
from errband.estimators.rows import Rows
from errband.estimators.timing import read_times
from errband.scoring.segments import read_segments
from errband.tables.cells import units
from errband.tables.column import NUMBER, Column, spell
from errband.tables.findings import Origin
from errband.tables.names import name_words
from errband.tables.table import Table, digest_labels, read_target


@dataclass(frozen=True)
class Arrivals:
    """All the rows as they were given, with each one's number in its file, time and segment.

    `order` holds the positions of those that have a time, from the earliest. If no time is known,
    `timed` is False and the rows' numbers stand for it.
    """

    table: Table
    numbers: Ints
    times: Column
    timed: bool
    order: Ints
    segments: Column | None

    @classmethod
    def read(cls, X: Any, time: Any, by: Any) -> Self:
        """Read `monitor`'s arguments. `time` and `by` are names of columns, or their values."""
        check_same_order(X, time, "time")
        check_same_order(X, by, "by")
        if not len(table := to_table(X)):
            raise ErrbandError(f"There are no rows in {table.origin.source} to monitor.")
        numbers = np.arange(1, len(table) + 1)
        if table.origin.rows is not None and (np.diff(table.origin.rows) > 0).all():
            numbers = table.origin.rows
        table = replace(table, origin=Origin(table.origin.source, numbers))
        times = (
            Column("row", NUMBER, numbers.astype(float))
            if time is None
            else read_times(table, time)
        )
        if (blanks := int(times.blank.sum())) == len(table):
            raise ErrbandError(f"No row of {table.origin.source} has a time in {times.name!r}.")
        if blanks:
            notice(f"Left out {blanks:,} of {len(table):,} rows, which have no time.")
        order = np.argsort(times.numbers, kind="stable")[: len(table) - blanks]
        segments = None if by is None else read_segments(table, by)
        return cls(table, numbers, times, time is not None, order, segments)

    def moment(self, position: int) -> str | None:
        """Spell a row's time, if there is one."""
        return spell(float(self.times.numbers[position]), self.times.kind) if self.timed else None


@dataclass(frozen=True)
class Outcomes:
    """One target's measured rows in order of time, their `positions` among the arrivals, and a
    number for each cluster of rows that may err together."""

    rows: Rows
    positions: Ints
    clusters: Ints


def own_time(model: BaseRegressor, X: Any) -> str | None:
    """Return the column that the model was fitted with as its time, if `X` has it."""
    name = next((field.name for field in model.schema_.fields if field.clock), None)
    return name if name is not None and has_names(X) and name in to_table(X) else None


def read_outcomes(model: BaseRegressor, X: Any, y: Any, arrivals: Arrivals) -> Outcomes | None:
    """Return the outcomes that the model has not seen, or None if none has been measured yet."""
    table = X if isinstance(X, Table) else arrivals.table
    y = _find_target(model, table) if y is None else y
    if y is None or (read_target(table, y) if isinstance(y, str) else target_column(y)).blank.all():
        return None
    rows = rows_to_score(model, X, y)
    numbers = [rows.table.origin.row(at) for at in range(len(rows.y))]
    positions = np.searchsorted(arrivals.numbers, numbers)
    times = arrivals.times.numbers[positions]
    if not len(fresh := np.flatnonzero(~_learnt(model, rows) & ~np.isnan(times))):
        raise ErrbandError(
            f"No row of {table.origin.source} can be scored: the model has learnt all those with "
            "an outcome. Give rows that came after the fit."
        )
    fresh = _since_repair(model, rows.y, fresh, fresh[np.argsort(times[fresh], kind="stable")])
    if not len(fresh):
        return None
    return Outcomes(rows.take(fresh), positions[fresh], _clusters(model, table)[positions[fresh]])


def read_incumbent(table: Table, against: Any, model: BaseRegressor) -> Floats:
    """Read another model's predictions in the target's unit, with NaN where there is none."""
    unit = model.setup_.target.unit
    column = read_target(table, against) if isinstance(against, str) else target_column(against)
    if len(column) != len(table):
        raise ErrbandError(f"There are {len(table)} rows but {len(column)} other predictions.")
    factor = units.factor(column.unit, unit) if column.unit and unit else 1.0
    if factor is None:
        raise ErrbandError(
            f"The predictions in {option('against')} are in {column.unit!r}, but the model's are "
            f"in {unit!r}. Convert them."
        )
    return column.numbers * factor


def _find_target(model: BaseRegressor, table: Table) -> str | None:
    """Return the target's name if the table has it. The same name with another unit is refused."""
    if (name := model.setup_.target.name) is None or name in table:
        return name
    stem = _without_unit(name)
    for other, role in zip(table.names, model.schema_.roles_of(table.names), strict=True):
        if role is None and stem and _without_unit(other) == stem:
            raise ErrbandError(
                f"The model predicts {name!r}, but {table.origin.source} has {other!r}. If that is "
                f"in another unit, convert it. If not, rename it, or for a lone target give "
                f"{option('y', other)}."
            )
    return None


def _without_unit(name: str) -> str:
    """Return `mass` for `Mass (kg)`, `mass [g]` and `mass_lb`."""
    words = name_words(name.partition("(")[0].partition("[")[0]).split()
    bare = len(words) > 1 and any(map(units.is_known, (words[-1], words[-1].upper())))
    return " ".join(words[:-1] if bare else words)


def _learnt(model: BaseRegressor, rows: Rows) -> Bools:
    """Mark the training rows, which would flatter the model."""
    if (old := model.training_rows_) is None:
        learnt = np.arange(len(rows.y)) < model.setup_.count_known(rows.y)
    else:
        some = rows.take(np.arange(0, len(rows.y), 1 + len(rows.y) // 100))
        with reporting(Muted()):
            noise_sd = float(np.median(predict_rows(model, some).std()))
            try:
                learnt = find_overlap(old, rows, model.schema_, noise_sd).known
            except ErrbandError:  # a few rows that may as well be replicates must not stop a job
                learnt = np.zeros(len(rows.y), bool)
    if learnt.any():
        notice(
            f"Left out {learnt.sum():,} of {len(learnt):,} outcomes, which the model has learnt."
        )
    return learnt


def _since_repair(model: BaseRegressor, y: Floats, in_file: Ints, in_time: Ints) -> Ints:
    """Of rows in two orders, keep those that are later than any the model was recalibrated on."""
    if (bookmark := model.setup_.history.bookmark) is None:
        return in_time
    marked = np.r_[in_file[bookmark.find(y[in_file])], in_time[bookmark.find(y[in_time])]]
    if past := int(np.flatnonzero(np.isin(in_time, marked)).max(initial=-1)) + 1:
        notice(
            f"Left out {past:,} of {len(in_time):,} outcomes, up to the last that the model was "
            "recalibrated on."
        )
    return in_time[past:]


def _clusters(model: BaseRegressor, table: Table) -> Ints:
    """Number the rows' groups if the model has any, and otherwise the rows."""
    name, alone = model.setup_.group_name, np.arange(len(table))
    if name is None:
        return alone
    if name not in table:
        notice(
            f"Without the column {name!r}, rows are taken to err independently, so one odd group "
            "can raise an alarm."
        )
        return alone
    return np.unique(digest_labels(table, name), return_inverse=True)[1]
