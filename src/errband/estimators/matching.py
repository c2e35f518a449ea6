"""Telling which rows are the same experiment, within a table or across several."""

from dataclasses import replace

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.progress import Muted, reporting
from errband.core.replicates import occurrence
from errband.estimators.rows import Rows
from errband.tables.column import DATE, NUMBER, TEXT, Column
from errband.tables.columns.fields import Field
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import Table, digest_text

_BLURRED_BITS = 10  # about 12 digits stay, so that 0.1 + 0.2 is 0.3
_SINGLE, _SECOND = 1e-7, 1 / 86_400  # the rounding of a single-precision number, and of a time
_RESIDUE = 1.2e-7  # of a single-precision number that was then written with eight digits
_MOST_ROUNDED = 0.05  # of a column's standard deviation


def aligned(schema: Schema, table: Table) -> Table:
    """Return `schema.align(table)`, without the notices that predicting the rows gives as well."""
    with reporting(Muted()):
        return schema.align(table)


def cell_keys(schema: Schema, table: Table) -> Ints:
    """Return (rows, columns) keys that are equal where cells are. Ignored columns are all 0.

    Unlike the encoded matrix, the keys tell one new level from another.
    """
    keys = np.zeros((len(table), len(schema.fields)), np.int64)
    pairs = zip(schema.fields, aligned(schema, table).columns, strict=True)
    for index, (field, column) in enumerate(pairs):
        if field.watched:
            keys[:, index] = _column_keys(field, column)
    return keys


def number_keys(values: Floats) -> Ints:
    """Return keys that are equal where numbers are, but for rounding. Blanks are all equal."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.int64)
    return (bits + (1 << (_BLURRED_BITS - 1))) >> _BLURRED_BITS


def number_rows(*keys: Ints) -> list[Ints]:
    """Number the distinct rows of several arrays of keys from 0, and return each one's numbers."""
    stacked = np.ascontiguousarray(np.vstack(keys))
    whole_rows = stacked.view(f"S{stacked.shape[1] * stacked.itemsize}").ravel()
    numbers = np.unique(whole_rows, return_inverse=True)[1]
    return np.split(numbers, np.cumsum([len(part) for part in keys[:-1]], dtype=np.int64))


def paired_keys(schema: Schema, old: Rows, new: Rows) -> tuple[Ints, Ints]:
    """Return both sides' `cell_keys` and a last key for the target, equal but for any rounding."""
    parts = (old, new)
    before, now = (
        np.c_[cell_keys(schema, part.table), np.zeros(len(part.y), int)] for part in parts
    )
    pairs = zip(
        schema.fields, *(aligned(schema, part.table).columns for part in parts), strict=True
    )
    for at, (field, first, second) in enumerate(pairs):
        if field.role in (NUMBER, DATE):
            before[:, at], now[:, at] = _keys_but_for_rounding(
                first.numbers, second.numbers, field.kind
            )
    before[:, -1], now[:, -1] = _keys_but_for_rounding(old.y, new.y, NUMBER)
    # `<0.05` is another result than 0.05.
    before[:, -1] += old.observed.side.astype(np.int64) << 60
    now[:, -1] += new.observed.side.astype(np.int64) << 60
    return before, now


def pair_up(before: Ints, now: Ints) -> Ints:
    """Give each row of keys in `now` the position of an equal one of its own in `before`, or -1."""
    old, new = (
        part * (len(before) + len(now)) + occurrence(part) for part in number_rows(before, now)
    )
    order = np.argsort(old)
    found = order[np.searchsorted(old, new, sorter=order).clip(max=len(old) - 1)]
    return np.where(old[found] == new, found, -1)


def found_in(schema: Schema, rows: Table, others: Table) -> Bools:
    """Mark the rows that each have one of their own among `others`, with the same inputs."""
    rows, others = aligned(schema, rows), aligned(schema, others)
    return (
        pair_up(*(cell_keys(schema, each) for each in (without_residue(others, rows), rows))) >= 0
    )


def without_residue(table: Table, exact: Table) -> Table:
    """Move each number onto one in the same column of `exact`, if only a float32 parts them."""

    def moved(column: Column, marks: Column) -> Column:
        if not column.kind == marks.kind == NUMBER:
            return column
        return replace(column, values=_onto_nearest(column.numbers, marks.numbers))

    return replace(table, columns=tuple(map(moved, table.columns, exact.columns)))


@np.errstate(over="ignore", invalid="ignore")
def last_digits(values: Floats) -> Floats:
    """Return the place of each value's last digit, such as 0.01 for 2.35, but at most 1."""
    places = np.zeros(len(values))
    for decimals in range(15, -1, -1):
        exact = np.abs(np.round(values, decimals) - values) <= 1e-15 * np.abs(values)
        places[exact] = 10.0**-decimals
    return places


def _column_keys(field: Field, column: Column) -> Ints:
    if field.kind == TEXT:
        keys = column.spread([digest_text(label) for label in column.labels], 0)
        constant = digest_text(field.levels[0])
    else:
        keys, constant = number_keys(column.numbers), number_keys(np.array([field.low]))[0]
    # A column that never varied in training may be left out, and then has its usual value.
    return np.where(column.blank, constant, keys) if field.role == IGNORED else keys


def _onto_nearest(values: Floats, others: Floats) -> Floats:
    marks = np.unique(others[np.isfinite(others)])
    if not len(marks):
        return values
    nearest = marks[np.searchsorted(marks[:-1] / 2 + marks[1:] / 2, values)]
    return np.where(np.abs(values - nearest) <= _RESIDUE * np.abs(nearest), nearest, values)


def _snapped(values: Floats, others: Floats, least: float) -> Floats:
    """Move each value onto the nearest of `others`, if that could be a rounding of it."""
    marks = np.unique(others[~np.isnan(others)])
    if not len(marks):
        return values
    nearest = np.searchsorted(marks[:-1] / 2 + marks[1:] / 2, values)
    reach = np.maximum(last_digits(marks) / 2 * (1 + 1e-6), least or _SINGLE * np.abs(marks))
    # In a column of a few round settings, 20 is no rounding of 20.4.
    reach = np.minimum(reach, _MOST_ROUNDED * np.nanstd(np.r_[values, others]))
    return np.where(np.abs(values - marks[nearest]) <= reach[nearest], marks[nearest], values)


@np.errstate(over="ignore", invalid="ignore")
def _keys_but_for_rounding(first: Floats, second: Floats, kind: str) -> tuple[Ints, Ints]:
    least = _SECOND if kind == DATE else 0.0
    first = _snapped(first, second, least)
    return number_keys(first), number_keys(_snapped(second, first, least))
