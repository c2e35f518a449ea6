"""The rows' time: reading the one that is given, and finding one along which the errors trend."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, notice, reporting
from errband.estimators.inputs import chosen_roles
from errband.estimators.rows import Rows
from errband.evaluation.trends import errors_trend, sorted_by_target
from errband.inference.training_data import HeldOut
from errband.tables.cells.interpret import retype
from errband.tables.column import DATE, NUMBER, Column
from errband.tables.columns.fields import Field
from errband.tables.columns.roles import IDENTIFIER
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table, as_table, refuse_infinite

_LAST_DIGITS = re.compile(r"([0-9]{1,15})[^0-9]*$")


def read_times(table: Table, time: Any) -> Column:
    """Read the name of a column, or a value for each row, as numbers or dates."""
    source = table[[time]] if isinstance(time, str) else as_table({"time": time})
    if len(source) != len(table):
        raise ErrbandError(f"There are {len(table)} rows but {len(source)} times.")
    column = _typed(source.columns[0], source)
    if column.kind not in (NUMBER, DATE):
        raise ErrbandError(f"{column.name!r} must hold dates or numbers to serve as the time.")
    refuse_infinite(column, source.origin)
    return column


def with_time(rows: Rows, time: Any, roles: Mapping[str, str] | None) -> Rows:
    """Give the rows their time. It is an input if it is one of their columns, and not dropped."""
    table, times = rows.table, read_times(rows.table, time)
    if len(np.unique(times.numbers[~times.blank])) < 2:
        raise ErrbandError(f"{times.name!r} has too few different times to calibrate forwards.")
    with reporting(Muted()):
        columns = [_typed(column, table) for column in table.columns]
    same = (
        c.name for c in columns if c.kind == times.kind and _agree(c.numbers, times.numbers) == 1
    )
    name, chosen = (
        times.name if isinstance(time, str) else next(same, None),
        chosen_roles(rows, roles),
    )
    if name is None or chosen.get(name, times.kind) != times.kind:
        ranks = np.unique(times.numbers, return_inverse=True)[1] + 1.0
        return replace(rows, times=np.where(times.blank, np.median(ranks), ranks))
    # As inputs, the year and the month would be out of range for every later row.
    parts = [c.name for c in columns if c.name not in chosen and _is_calendar(c, times)]
    for part in parts:
        notice(f"Column {part!r} is left out, since it is part of the time, {name!r}.")
    typed = tuple(times.renamed(name) if c.name == name else c for c in table.columns)
    roles = table.roles | dict.fromkeys(parts, IGNORED) | {name: times.kind}
    return replace(rows, table=replace(table, columns=typed, roles=roles), time_name=name)


def find_drift(rows: Rows, schema: Schema, held_out: HeldOut, dates: bool) -> Field | None:
    """Return an ignored counter, or with `dates` a date, along which the errors plainly trend."""
    for field in schema.fields:
        if field.reason == IDENTIFIER or (dates and field.role == DATE):
            times = _count(rows.table[[field.name]].take(held_out.rows))
            if errors_trend(times, held_out.pit) and not sorted_by_target(
                _count(rows.table[[field.name]]), rows.y
            ):
                return field
    return None


def following(rows: Rows, name: str, roles: Mapping[str, str] | None) -> Rows:
    """Take as the rows' time the column that `find_drift` found."""
    with reporting(Muted()):
        plain = _typed(rows.table.column(name), rows.table).kind in (NUMBER, DATE)
    return with_time(rows, name if plain else _count(rows.table[[name]]), roles)


def _typed(column: Column, table: Table) -> Column:
    if column.kind in (NUMBER, DATE):
        return column
    # A column that is no input has been left as text.
    return retype([column.spelled_out()], [None], table.origin, table.missing)[0]


def _count(table: Table) -> Floats:
    """Read a table's one column as numbers. A label such as `S-017` counts by its last digits."""
    (column,) = table.columns
    if column.kind in (NUMBER, DATE):
        return column.numbers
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
