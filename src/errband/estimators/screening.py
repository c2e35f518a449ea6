"""Leaving out what is in a table but is no measurement: a row of totals, or a code for a blank."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.errors import ErrbandError
from errband.core.options import option, role_option, spelled
from errband.core.progress import Muted, notice, reporting
from errband.estimators.inputs import chosen_roles
from errband.estimators.rows import Rows
from errband.tables.cells.interpret import retype
from errband.tables.column import NUMBER, Column, spell
from errband.tables.columns.roles import choose_role
from errband.tables.columns.sentinels import find_sentinel
from errband.tables.columns.summary_rows import find_summary_rows
from errband.tables.options import declared_missing, expected_of_roles


def screened(
    rows: Rows, roles: Mapping[str, str] | None, earlier: Mapping[str, Floats] | None = None
) -> Rows:
    """Blank the targets of totals and the codes for a blank, or stop where a value may be real.

    A column that the user has called a number is taken at face value. `earlier` holds ordinary
    values of some columns, from training, to judge a few new rows by.
    """
    if rows.table.screened:
        return rows
    chosen, table = chosen_roles(rows, roles), rows.table
    wanted = expected_of_roles(chosen)
    with reporting(Muted()):  # these cells are read again, with notices
        expected = [wanted.get(name) for name in table.names]
        columns = retype(table.columns, expected, table.origin, table.missing, table.percent)
    target, y, declared = rows.target.label, rows.y, []
    if chosen.get(target) != NUMBER:
        y = np.where(_summary_rows(rows, columns), np.nan, y)
    measured = ~np.isnan(y)
    exact = np.where(rows.observed.side == 0, y, np.nan)  # `>999` is a limit, and no code
    for column in (Column(target, NUMBER, exact), *columns):
        if column.kind == NUMBER and column.name not in chosen:
            codes = _codes(rows, column, measured, (earlier or {}).get(column.name))
            declared += [f"{column.name}={spell(code)}" for code in codes]
            y = np.where(np.isin(exact, codes), np.nan, y) if column.numbers is exact else y
    missing = declared_missing(declared, table.missing)
    return replace(rows.with_y(y), table=replace(table, missing=missing, screened=True))


def _summary_rows(rows: Rows, columns: list[Column]) -> Bools:
    sure, doubtful = find_summary_rows(columns, rows.y)
    source, target = rows.table.origin.source, rows.target.label
    if doubtful.any():
        raise ErrbandError(
            f"In {source}, {rows.cite(doubtful)} looks like a total or an average of other rows. "
            f"If it is one, delete it. If it is a measurement, {_as_number(target)}."
        )
    if sure.any():
        notice(f"In {source}, {rows.cite(sure)} sums up other rows, and so has no target.")
    return sure


def _codes(rows: Rows, column: Column, measured: Bools, earlier: Floats | None) -> list[float]:
    """Return a column's codes for a blank."""
    name, codes = column.name, []
    is_target = name == rows.target.label and name not in rows.table.names
    own = column.numbers if measured.all() else column.numbers[measured]
    values = own if earlier is None else np.r_[own, earlier]
    while (found := find_sentinel(values)) and (earlier is None or found.code not in earlier):
        code = spell(found.code)
        # One yield of 99 may be the result that was looked for, and is safe as an extreme.
        lone_hit = is_target and 0 < found.code < 100 and np.sum(own == found.code) == 1
        if lone_hit or (not is_target and choose_role(column)[0] != NUMBER):
            break
        if not found.sure:
            blank = spelled(f"give {option('missing', f'{name}={code}')}", "make it NaN")
            raise rows.table.origin.error(
                column,
                column.numbers == found.code,
                f"is far from the column's other values. If it means a missing value, {blank}. If "
                f"it is a measurement, {_as_number(name)}.",
            )
        notice(
            f"In {rows.table.origin.source}, column {name!r}: {code} is read as a missing value. "
            f"If it is a measurement, {_as_number(name)}."
        )
        codes.append(found.code)
        values = values[values != found.code]
    return codes


def _as_number(name: str) -> str:
    return f"give {role_option(NUMBER, name)}"
