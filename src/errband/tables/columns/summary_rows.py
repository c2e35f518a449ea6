"""Rows that sum up other rows, such as a "Total" under a spreadsheet's data."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.tables.column import NUMBER, Column

_TOTAL = re.compile(r"(?:.* )?(?:sub-? ?)?(?:totals?|sum|summe|gesamt|totale|totaal)\W*", re.I)
_STATISTICS: dict[re.Pattern[str], Callable[[Floats], float]] = {
    _TOTAL: np.sum,
    re.compile(r"(?:.* )?(?:average|avg|mean|mittelwert|moyenne)\W*", re.I): np.mean,
    re.compile(r"median\W*", re.I): np.median,
    re.compile(r"min(?:imum)?\W*", re.I): np.min,
    re.compile(r"max(?:imum)?\W*", re.I): np.max,
    re.compile(r"(?:sd|std|st\.? ?dev|std\.? dev)\W*", re.I): lambda v: float(v.std(ddof=1)),
}
_ANY = re.compile("|".join(pattern.pattern for pattern in _STATISTICS), re.I)
_FEWEST_ROWS, _COLUMNS_COMPARED = 4, 20


@np.errstate(all="ignore")  # a sum that overflows fails its comparison, which is right
def find_summary_rows(columns: Sequence[Column], target: Floats) -> tuple[Bools, Bools]:
    """Mark the rows that surely sum up others, and those that may.

    It takes two signs of three to be sure: a label, the arithmetic, and blanks in full columns.
    """
    sure, doubtful = np.zeros((2, len(target)), bool)
    if len(target) < _FEWEST_ROWS:
        return sure, doubtful
    labelled = [
        (column.positions == code, label)
        for column in columns
        for code, label in enumerate(column.labels)
        if len(label) < 60 and _ANY.fullmatch(label.strip())
    ]
    plain = ~np.any([np.isnan(target), *(rows for rows, _ in labelled)], axis=0)
    for rows, label in labelled if plain.sum() >= 2 else ():
        pattern = next(each for each in _STATISTICS if each.fullmatch(label.strip()))
        found = np.flatnonzero(rows & ~np.isnan(target)).tolist()
        if not 0 < len(found) <= plain.sum() / 2:
            continue
        outside = len(found) == 1 and not (plain[: found[0]].any() and plain[found[0] :].any())
        # A level named "min" or "average" can match by chance, but seldom at the table's end.
        placed = outside or pattern is _TOTAL or _is_sparse(columns, found[0], plain)
        statistic = _STATISTICS[pattern]
        adds_up = placed and all(_is_statistic(target, at, plain, statistic) for at in found)
        if adds_up or (outside and _is_sparse(columns, found[0], plain)):
            sure[found] = True
        elif outside and pattern is _TOTAL:
            doubtful[found] = True

    numbers = [target, *(column.numbers for column in columns if column.kind == NUMBER)]
    rest = np.flatnonzero(~sure & ~np.isnan(target))
    for end in (-1, 0) if len(rest) >= _FEWEST_ROWS else ():
        row, others = int(rest[end]), np.delete(rest, end)
        sums, means = _arithmetic(
            [(each[row], each[others]) for each in numbers[:_COLUMNS_COMPARED]]
        )
        exact = len(others) >= 5 and abs(target[others].sum() / target[row] - 1) < 1e-9
        if sums >= 2 or exact or means >= 2:
            sure[row] = (exact and sums >= 2) or _is_sparse(columns, row, others)
            doubtful[row] = True
    return sure, doubtful & ~sure


def _is_statistic(
    target: Floats, row: int, plain: Bools, statistic: Callable[[Floats], float]
) -> bool:
    """Compare a row with all the plain rows, and with the run of them just above it."""
    breaks = np.flatnonzero(~plain[:row] & ~np.isnan(target[:row]))
    start = breaks[-1] + 1 if len(breaks) else 0
    for values in (target[plain], target[start:row][plain[start:row]]):
        if len(values) >= 2:
            rounding = 0.02 * values.std() * (np.sqrt(len(values)) if statistic is np.sum else 1)
            if abs(statistic(values) - target[row]) <= rounding:
                return True
    return False


def _is_sparse(columns: Sequence[Column], row: int, others: Bools | np.ndarray) -> bool:
    blanks = (column.blank for column in columns[: 10 * _COLUMNS_COMPARED])
    return any(blank[row] and not blank[others].any() for blank in blanks)


def _arithmetic(cells: list[tuple[float, Floats]]) -> tuple[int, int]:
    """Count the columns in which a value is the others' sum, and if it is in all, their mean."""
    sums, means = [], []
    for value, others in cells:
        others = others[~np.isnan(others)]
        if np.count_nonzero(others) >= 3 and np.ptp(others) > 0 and abs(value) > 0:
            sums.append(abs(others.sum() / value - 1) < 1e-3)
            means.append(abs(others.mean() - value) < 2e-3 * others.std() and value not in others)
    return sum(sums), len(means) * all(means)
