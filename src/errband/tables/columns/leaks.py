"""Warnings about inputs that give the target away."""

import numpy as np

from errband.core.arrays import Floats
from errband.core.options import role_option
from errband.core.progress import notice
from errband.tables.column import NUMBER, TEXT, Column
from errband.tables.columns.schema import Schema
from errband.tables.findings import Origin
from errband.tables.names import listing
from errband.tables.options import IGNORED
from errband.tables.table import Table

_ROWS_COMPARED = 5000


@np.errstate(all="ignore")  # a sum that overflows fails its comparison, which is right
def warn_about(table: Table, schema: Schema, target: Floats) -> None:
    """Give a notice for a column that gives the target away, or for several that add up to it.

    `table` holds the training rows as `schema.align` returns them, and `target` their targets.
    """
    if not table.named and table.origin.source == Origin().source:
        return  # a bare matrix has been through its owner's hands
    pairs = zip(schema.fields, table.columns, strict=True)
    inputs = [column for field, column in pairs if field.role != IGNORED]
    numbers = [column for column in inputs if column.kind == NUMBER]
    step = max(1, len(target) // _ROWS_COMPARED)
    # With a single input, a perfect relation is the point of the table: a calibration curve.
    for column in inputs if len(inputs) > 1 else ():
        if _gives_away(column, target, step):
            notice(
                f"Column {column.name!r} gives the target away almost exactly. If it will not be "
                f"known before the target is, leave it out with "
                f"{role_option(IGNORED, column.name)}."
            )
    if len(parts := _parts_of_sum(numbers, target, step)) > 1:
        notice(
            f"Columns {listing(parts)} give the target away, since it is their sum or difference. "
            "If they will not be known before the target is, leave them out with "
            f"{role_option(IGNORED)}."
        )


def _gives_away(column: Column, target: Floats, step: int) -> bool:
    filled = ~column.blank[::step]
    y = target[::step][filled]
    if len(y) < 10 or np.ptp(y) == 0:
        return False
    y = y / np.abs(y).max()
    if column.kind == TEXT:
        codes = column.positions[::step][filled]
        counts = np.bincount(codes)
        means = np.bincount(codes, y) / np.maximum(counts, 1)
        repeats = len(y) - np.count_nonzero(counts)
        within = ((y - means[codes]) ** 2).sum()
        return bool(repeats >= len(y) / 2 and within / repeats < 1e-4 * y.var())
    x = column.numbers[::step][filled]
    if np.ptp(x) == 0:
        return False
    # Ranks catch a logarithm or a power of the target, but agree by chance in few rows.
    ranked = len(np.unique(x)) >= 15 and _unexplained(_ranks(x), _ranks(y)) < 1e-3
    return ranked or _unexplained(x / np.abs(x).max(), y) < (1e-2 if len(y) >= 30 else 1e-3)


def _parts_of_sum(numbers: list[Column], target: Floats, step: int) -> list[str]:
    """Name the columns that add up to the target, as casual and registered riders do to all."""
    whole = [column for column in numbers if not column.blank.any()]
    y = target[::step]
    if not 2 <= len(whole) <= min(100, len(y) / 2) or np.ptp(y) == 0:
        return []
    x = np.column_stack([column.numbers[::step] for column in whole])
    signs = np.round(np.linalg.lstsq(x, y)[0])
    exact = np.abs(signs).max() == 1 and np.abs(x @ signs - y).max() < 1e-3 * np.ptp(y)
    return [column.name for column, sign in zip(whole, signs, strict=True) if exact and sign]


def _unexplained(x: Floats, y: Floats) -> float:
    return float(1 - np.corrcoef(x, y)[0, 1] ** 2)


def _ranks(values: Floats) -> Floats:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[inverse]
