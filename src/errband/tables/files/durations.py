"""Durations of a day and more, which the workbook reader gives as dates or as text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from errband.tables.files.body import Row

_ISO = re.compile(r"(-?)P(?:(\d{1,6})D)?T(\d{1,7})H(\d{1,7})M(\d{1,7}(?:\.\d+)?)S")  # as in ods
_EPOCH_YEARS = (1899, 1900, 1904)


def duration_columns(head: Sequence[Row]) -> list[int]:
    """Find the columns of times, and those whose dates are all a few days from a workbook's zero.

    In the format `h:mm`, 25 hours are 1 January 1900 at one o'clock.
    """
    found = []
    for at, cells in enumerate(zip(*head, strict=True)):
        dates = [cell for cell in cells if isinstance(cell, date)]
        timed = any(type(c) is time or (type(c) is str and _ISO.fullmatch(c)) for c in cells)
        early = dates and all(day.month < 3 or (day.year, day.month) == (1899, 12) for day in dates)
        if (timed or early) and all(day.year in _EPOCH_YEARS for day in dates):
            found.append(at)
    return found


def with_durations(rows: Iterable[Row], columns: Sequence[int], ods: bool) -> Iterator[Row]:
    """Turn such cells of `columns` into durations."""
    for row in rows:
        for at in columns:
            row[at] = _duration(row[at], ods)
        yield row


def _duration(cell: Any, ods: bool) -> Any:
    if isinstance(cell, str) and (parts := _ISO.fullmatch(cell)):
        days, hours, minutes, seconds = (float(part or 0) for part in parts.groups()[1:])
        length = timedelta(days, seconds, minutes=minutes, hours=hours)
        return -length if parts[1] else length
    if not isinstance(cell, date) or cell.year not in _EPOCH_YEARS:
        return cell
    moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
    if cell.year == 1904:
        return moment - datetime(1904, 1, 1)
    # Excel counts a 29 February 1900.
    return moment - datetime(1899, 12, 30 if ods or cell.month > 2 else 31)
