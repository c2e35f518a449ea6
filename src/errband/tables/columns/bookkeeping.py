"""Columns that design software adds to a run sheet, and that are no factor of the experiment."""

import re
from collections.abc import Callable

import numpy as np

from errband.tables.column import NUMBER, Column

_SIGNS = frozenset("-+−–")
_POINTS = r"-1|[012]|(?:fact|cent|axial|star|cube|vertex|edge|corner|interior).*"


def keeps_books(name: str, column: Column) -> bool:
    """Say whether both the name, in lower-case words, and the values are those of such a column."""
    return any(names.fullmatch(name) and fits(column) for names, fits in _BOOKS.items())


def _is_numbering(column: Column, fewest: int = 4) -> bool:
    """Say whether whole numbers fill their range about evenly. Some runs may be still to do."""
    values, counts = np.unique(column.numbers[~np.isnan(column.numbers)], return_counts=True)
    if len(values) < fewest or column.unit or values[0] < 1 or (values != np.floor(values)).any():
        return False
    room = len(values) * (4 if counts.max() == 1 else 1.5)
    even = counts.max() <= 2 * counts.min() + 1
    return bool(even and values[-1] - values[0] < room and np.diff(values).min() == 1)


def _is_replicate(column: Column) -> bool:
    return _is_numbering(column, 2) and np.nanmin(column.numbers) == 1


def _is_pattern(column: Column) -> bool:
    """Say whether each cell has a sign, or a level's number, for each factor: `+-0` or `213`."""
    cells = _cells(column)
    signed = any(map(_SIGNS.intersection, cells))
    alike = len(set(map(len, cells))) == 1
    return alike and _all_match(r"[-+−–\da]+" if signed else r"[1-9]{2,}", cells)


def _is_well(column: Column) -> bool:
    """Say whether these are places on a plate, and not a few boreholes such as B1 to B8."""
    cells = _cells(column)
    if len(cells) < 6 or not _all_match(r"a?[a-z][-: ]?[0-4]?\d", cells):
        return False
    rows = {cell[0].upper() for cell in cells}
    return "A" in rows or (len(rows) > 1 and max(rows) <= "P")


def _cells(column: Column) -> tuple[str, ...]:
    plain = Column(column.name, NUMBER, column.values) if column.kind == NUMBER else column
    return plain.spelled_out().labels


def _all_match(pattern: str, cells: tuple[str, ...]) -> bool:
    return all(map(re.compile(pattern, re.IGNORECASE).fullmatch, cells))


_BOOKS: dict[re.Pattern[str], Callable[[Column], bool]] = {
    re.compile(
        r"(?:run no (?:in )?)?(?:std|standard|yates) ?(?:order|ord|no|run|rp)?"
    ): _is_numbering,
    re.compile(r"run ?order"): _is_numbering,
    re.compile(r"rep(?:licate|lication)?(?: no| number| #)?"): _is_replicate,
    re.compile(r"pattern"): _is_pattern,
    re.compile(r"(?:pt|point|space) ?type|cent(?:er|re) ?(?:pt|point)"): (
        lambda column: _all_match(_POINTS, _cells(column))
    ),
    re.compile(r"(?:plate ?)?(?:well ?)?(?:well|pos|position)(?: ?id| no| name)?"): _is_well,
    re.compile(r"well(?: no| number| #)?"): lambda column: _is_numbering(column, 24),
}
