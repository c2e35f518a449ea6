"""What a tidy cell looks like, for telling a file's rows of data from the rest."""

import re
from collections.abc import Sequence

from errband.tables.cells.blanks import Blanks
from errband.tables.cells.date_cells import parse_date, parse_hours
from errband.tables.cells.number_cells import parse_number
from errband.tables.cells.units import is_known, normal_unit
from errband.tables.names import tidy

is_blank = Blanks().among_numbers
_UNIT = re.compile(r"\[.*\]|\(.*\)|(?:deg(?:rees?)?(?:\b|_)|[°%]).{0,8}", re.IGNORECASE)
_STATISTIC = re.compile(r"avg|average|mean|min|max|smp|inst|std|sum|tot|total", re.IGNORECASE)
_SERIAL = re.compile(r"[^\W\d][\w/:# -]{0,12}\d{3}[\w-]{0,12}")


def is_value(cell: str) -> bool:
    """Say whether a cell is a number, a date or a time."""
    return bool(parse_number(cell) or parse_date(cell)) or parse_hours(cell) is not None


def shape(cell: str) -> str:
    """Reduce a cell to what it shares with its like: `S-12` and `S-7`, or `-1.5` and `20.25`."""
    return re.sub(r"\d+", "0", cell.lstrip("+-"))


def are_units(cells: Sequence[str]) -> bool:
    """Say whether at least half of the cells that hold anything are units."""
    units = [
        is_known(normal_unit(cell.replace("^", ""))) or _UNIT.fullmatch(cell) is not None
        for cell in cells
        if not is_blank(cell)
    ]
    return sum(units) >= max(1, len(units) / 2)


def are_details(cells: Sequence[str]) -> bool:
    """Say whether cells give their columns' units, statistics or sensors.

    Letters alone, such as `t` and `V`, are as likely to be names.
    """
    filled = [cell for cell in cells if not is_blank(cell)]
    if all(len(cell) == 1 and cell.isalpha() for cell in filled):
        return False
    kinds = (_SERIAL, _STATISTIC)
    return are_units(filled) or any(all(map(kind.fullmatch, filled)) for kind in kinds)


def before_remark(row: Sequence[str]) -> int:
    """Count a row's cells without the blanks, or the words after a number, that it ends in."""
    if row and parse_number(row[-1]) and "#" not in row:
        return len(row)
    cells = [tidy(cell) for cell in row]
    cells = cells[: cells.index("#", 1)] if "#" in cells[1:] else cells
    while cells and not cells[-1]:
        cells.pop()
    last = next((at for at in reversed(range(len(cells))) if parse_number(cells[at])), len(cells))
    return next((at for at in range(last + 1, len(cells)) if is_remark(cells[at:])), len(cells))


def is_remark(cells: Sequence[str]) -> bool:
    """Say whether cells after a number are words about its row, and not its unit or more data."""
    first = next(filter(None, cells), "")
    if first == "*" or (first.startswith("#") and not is_blank(first)):
        return True
    unit = is_known(normal_unit(first)) and not (len(first) == 1 and first.isupper())
    return not (unit or is_blank(first) or any(map(is_value, cells)))
