"""Writing a cell that has two readings so that it has one, whichever file it is put in."""

import re
from typing import Any

from errband.tables.cells.date_cells import parse_moment
from errband.tables.cells.number_cells import parse_number
from errband.tables.cells.number_columns import NumberSpelling
from errband.tables.cells.units import PERCENT
from errband.tables.column import spell, spell_moment
from errband.tables.names import tidy

_DIGITS = re.compile(r"(?<=\d)([.,．，])(\d{3,4})")


def plain_date(cell: Any, order: str) -> Any:
    """Write `03/04/2020` in ISO form."""
    moment = parse_moment(tidy(cell)) if isinstance(cell, str) else None
    if moment is None or not order or order not in moment.days:
        return cell
    return spell_moment(moment.days[order], moment.offset)


def plain_number(cell: Any, mark: str, among_commas: bool) -> Any:
    """Take the separator out of `1.200`, or add zeros until its decimals can be no thousands.

    A decimal point needs none, unless it stands `among_commas`.
    """
    reading = parse_number(tidy(cell)) if isinstance(cell, str) else None
    if reading is None or reading.needs != "?" or reading.likely == mark:
        return cell
    if abs(reading.value(mark)) > min(abs(reading.point), abs(reading.comma)):
        return _DIGITS.sub(r"\2", cell, count=1)
    if mark == "." and not among_commas:
        return cell
    return _DIGITS.sub(lambda match: match[0].ljust(6, "0"), cell, count=1)


def plain_percentage(cell: Any, spelling: NumberSpelling, signed: bool) -> Any:
    """Write a share with its percent sign if training's were `signed`, and otherwise without."""
    reading = parse_number(spell(cell) if isinstance(cell, float) else tidy(str(cell)))
    if reading is None or reading.qualifier or reading.unit != ("" if signed else PERCENT):
        return cell
    value = reading.value("." if isinstance(cell, float) else spelling.mark)
    value *= 100 * spelling.bare_scale if signed else spelling.percent_scale
    return f"{value:.14g}".replace(".", spelling.mark) + PERCENT * signed
