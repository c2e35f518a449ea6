"""The rows' time: reading the one that is given, and finding one along which the errors trend."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import rankdata

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option, role_option
from errband.core.progress import Muted, notice, reporting
from errband.estimators.inputs import chosen_roles, one_column
from errband.estimators.rows import Order, Rows
from errband.evaluation.trends import errors_trend, sorted_by_target
from errband.inference.training_data import HeldOut
from errband.tables.cells.interpret import retype
from errband.tables.column import DATE, NUMBER, Column
from errband.tables.columns.fields import Field
from errband.tables.columns.roles import IDENTIFIER
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table, refuse_infinite

_LAST_DIGITS = re.compile(r"([0-9]{1,15})[^0-9]*$")


def read_times(table: Table, time: Any) -> Column:
    """Read the name of a column, or a value for each row, as numbers or dates."""
    source = one_column(table, time, "time", "times")
    column = typed(source.columns[0], source)
    if column.kind not in (NUMBER, DATE):
        raise ErrbandError(f"{column.name!r} must hold dates or numbers to serve as the time.")
    refuse_infinite(column, source.origin)
    return column


def with_time(rows: Rows, time: Any, roles: Mapping[str, str] | None) -> Rows:
    """Give the rows their time. It is an input if it is one of their columns, and not dropped.

    Otherwise only their order is kept, as it is if `time` has been read already, as a `Column`.
    """
    table, given = rows.table, isinstance(time, Column)
    times = time if given else read_times(rows.table, time)
    if len(np.unique(times.numbers[~times.blank])) < 2:
        raise ErrbandError(f"{times.name!r} has too few different times to calibrate forwards.")
    with reporting(Muted()):
        columns = [typed(column, table) for column in table.columns]
    same = (
        c.name for c in columns if c.kind == times.kind and _agree(c.numbers, times.numbers) == 1
    )
    name = times.name if given or isinstance(time, str) else next(same, None)
    chosen = chosen_roles(rows, roles)
    if name is None or given or chosen.get(name, times.kind) != times.kind:
        counted = np.where(rows.observed.weight == 0, np.nan, times.numbers)
        ranks = rankdata(counted, "dense", nan_policy="omit")
        order = Order(name, float(np.nanmax(counted)), times.offset) if name else None
        return replace(rows, times=np.where(times.blank, np.nanmedian(ranks), ranks), order=order)
    # As inputs, the year and the month would be out of range for every later row.
    parts = [c.name for c in columns if c.name not in chosen and _is_calendar(c, times)]
    for part in parts:
        notice(f"Column {part!r} is left out, since it is part of the time, {name!r}.")
    retyped = tuple(times.renamed(name) if c.name == name else c for c in table.columns)
    roles = table.roles | dict.fromkeys(parts, IGNORED) | {name: times.kind}
    return replace(rows, table=replace(table, columns=retyped, roles=roles), time_name=name)


def find_drift(rows: Rows, schema: Schema, held_out: HeldOut, followed: bool) -> Field | None:
    """Return an ignored counter along which the errors plainly trend.

    If a drift can be `followed`, a date counts too, and so does the order of a model's updates.
    """
    for field in schema.fields:
        if field.name in rows.withheld and not followed:
            continue
        if field.reason == IDENTIFIER or (followed and field.role == DATE):
            times = _counter(rows, field.name)
            first = slice(None) if rows.added is None else ~rows.added
            trends = errors_trend(times[held_out.rows], held_out.pit)
            if trends and not sorted_by_target(times[first], rows.y[first]):
                return field
    return None


def report_drift(name: str, followed: bool) -> None:
    """Say that the model follows a drift, or stop if it cannot."""
    found, time = f"The errors trend along {name!r}", option("time", name)
    ignore = f"If it is not the order of measurement, give {role_option(IGNORED, name)}."
    if not followed:
        raise ErrbandError(
            f"{found}, so this model would be sure and wrong about later rows. Use the default "
            f"model, with {time}. {ignore}"
        )
    notice(f"{found}, so the model is calibrated forwards, as by {time}. {ignore}")


def following(rows: Rows, name: str, roles: Mapping[str, str] | None) -> Rows:
    """Take as the rows' time the column that `find_drift` found."""
    if name in rows.withheld:
        return replace(rows, times=_counter(rows, name))
    with reporting(Muted()):
        plain = typed(rows.table.column(name), rows.table).kind in (NUMBER, DATE)
    return with_time(rows, name if plain else Column(name, NUMBER, _counter(rows, name)), roles)


def times_of(table: Table, order: Order) -> Floats | None:
    """Return new rows' own times, if they have the column that the old rows were ordered by."""
    if order.column not in table:
        return None
    source = table[[order.column]]
    column = _interpreted(source.columns[0], source)
    column = column.on_clock(order.offset) if column.kind == DATE else column
    return _count(replace(source, columns=(column,)))


def appended(old: Rows, new: Rows, corrects: Ints) -> tuple[Floats | None, Order | None]:
    """Return the ranks in time of both sets of rows. New ones go last, at the same pace."""
    if old.times is None:
        return None, None
    added, order, steps = corrects < 0, old.order, np.arange(1.0, len(new.y) + 1)
    if order and new.times is not None and not np.isnan(new.times).all():
        if (early := added & (new.times < order.latest)).any():
            raise ErrbandError(
                f"By {order.column!r}, {new.cite(early)} comes before rows that the model has. It "
                "keeps only their order, so fit a table of the old and the new rows together."
            )
        steps = rankdata(np.nan_to_num(new.times, nan=np.inf))
        order = replace(order, latest=max(order.latest, float(np.nanmax(new.times))))
    later = old.times.max() * (1 + steps / len(old.y))
    return np.r_[old.times, np.where(added, later, old.times[corrects])], order


def typed(column: Column, table: Table) -> Column:
    """Read a column of `table` as numbers or as dates on one clock, if it holds them."""
    column = _interpreted(column, table)
    return column.on_clock(column.offset)


def _interpreted(column: Column, table: Table) -> Column:
    if column.kind in (NUMBER, DATE):
        return column
    # A column that is no input has been left as text.
    raw = [column.spelled_out()]
    return retype(raw, [None], table.origin, table.missing, date_order=table.date_order)[0]


def _counter(rows: Rows, name: str) -> Floats:
    """Read a counter. Once a model has kept only its digests, the rows' own order stands for it."""
    if name not in rows.withheld:
        return _count(rows.table[[name]])
    return np.arange(1.0, len(rows.y) + 1) * (np.nan if rows.added is None else 1)


def _count(table: Table) -> Floats:
    """Read a table's one column as numbers. A label such as `S-017` counts by its last digits."""
    (column,) = table.columns
    if column.kind in (NUMBER, DATE):
        return column.on_clock(column.offset).numbers
    column = column.spelled_out()
    found = map(_LAST_DIGITS.search, (label[-40:] for label in column.labels))
    return column.spread([float(match[1]) if match else np.nan for match in found], np.nan)


def _agree(first: Floats, second: Floats) -> float:
    return float(np.mean((first == second) | (np.isnan(first) & np.isnan(second))))


def _is_calendar(column: Column, times: Column) -> bool:
    """Say whether a column holds the dates' year or month, give or take a time zone."""
    if times.kind != DATE or column.kind != NUMBER:
        return False
    days = np.nan_to_num(times.numbers).astype("datetime64[D]")
    months = days.astype("datetime64[M]").astype(float)
    parts = (1970 + months // 12, 1 + months % 12)
    return any(np.ptp(part) and _agree(column.numbers, part) > 0.95 for part in parts)
