"""Warnings about training rows that were read correctly, but would mislead a model."""

import re

import numpy as np

from errband.core.arrays import Floats
from errband.core.progress import notice
from errband.tables.column import NUMBER, TEXT, Column, spell
from errband.tables.findings import Origin
from errband.tables.names import listing
from errband.tables.options import IGNORED
from errband.tables.schema import Schema
from errband.tables.table import Table

_ROWS_COMPARED = 5000
_TOTAL_WORD = re.compile(
    r"(?:grand |sub-? ?)?(?:totals?|sum|summe|gesamt|totale|totaal|average|avg|mean|mittelwert)\W*",
    re.IGNORECASE,
)
_CODES = np.array(
    [
        sign * (10.0**digits - less)
        for sign in (1, -1)
        for digits in range(2, 10)
        for less in (1, 0.1)
    ]
    + [-1, -9, -99.99, -999.25, -999.99, -9998, -888, -8888, -200, -32768, 32767, 65535]
)


@np.errstate(all="ignore")  # a sum that overflows fails its comparison, which is right
def warn_about(table: Table, schema: Schema, target: Floats) -> None:
    """Give a notice for a column that gives the target away, a totals row or a missing-value code.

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
                "known before the target is, leave it out with --drop."
            )
    if len(parts := _parts_of_sum(numbers, target, step)) > 1:
        notice(
            f"Columns {listing(parts)} give the target away, since it is their sum or difference. "
            "If they will not be known before the target is, leave them out with --drop."
        )
    if (row := _totals_row(table, [target, *(column.numbers for column in numbers)])) is not None:
        notice(
            f"Row {table.origin.row(row)} of {table.origin.source} looks like a total or an "
            "average of other rows. If it is one, delete it."
        )
    named = {f"Column {column.name!r}": column.numbers for column in numbers}
    codes = {
        name: _missing_code(values) for name, values in {"The target": target, **named}.items()
    }
    for name, code in [(name, code) for name, code in codes.items() if code is not None][:5]:
        notice(
            f"{name} holds {spell(code)}, far from its other values. If that means a missing "
            f"value, give --missing={spell(code)}."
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


def _totals_row(table: Table, numbers: list[Floats]) -> int | None:
    """Find a row labelled as a total, or a first or last row that sums the others."""
    if len(table) < 4:
        return None
    for column in table.columns:
        if column.kind == TEXT and len(column.labels) > 1:
            for code in np.flatnonzero(column.label_counts() == 1).tolist():
                if _TOTAL_WORD.fullmatch(column.labels[code]):
                    return int(np.argmax(column.positions == code))
    for row in (len(table) - 1, 0):
        sums, means = [], []
        for values in numbers[:20]:
            others = np.delete(values, row)
            others = others[~np.isnan(others)]
            if np.count_nonzero(others) >= 3 and np.ptp(others) > 0 and abs(values[row]) > 0:
                sums.append(abs(others.sum() / values[row] - 1) < 1e-3)
                is_mean = abs(others.mean() - values[row]) < 2e-3 * others.std()
                means.append(is_mean and (others != values[row]).all())
        target_sum = abs(np.delete(numbers[0], row).sum() - numbers[0][row])
        if (
            sum(sums) >= 2
            or (len(means) >= 2 and all(means))
            or (len(table) > 5 and target_sum < 1e-9 * abs(numbers[0][row]))
        ):
            return row
    return None


def _missing_code(values: Floats) -> float | None:
    """Find a round code at one end of the values, cut off from the rest by a wide gap."""
    values = values[~np.isnan(values)]
    for code in (values.min(), values.max()) if len(values) else ():
        if code not in _CODES:
            continue
        others = np.unique(values[values != code])
        if len(others) < 3:
            continue
        gap = np.abs(others - code).min()
        wrong_sign = code < 0 <= others[0] and (code < -1 or len(others) >= 10)
        if wrong_sign and code == -1:  # only if no step between other values is as plain as this
            wrong_sign = gap > 5 * np.median(np.diff(others)) or (values == code).mean() > 3 / len(
                others
            )
        if wrong_sign or (code != -1 and gap > np.ptp(others)):
            return float(code)
    return None
