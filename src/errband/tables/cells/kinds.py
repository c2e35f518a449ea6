"""Whether a column holds numbers, dates or text, judged from its cells and its name."""

import re
from collections import Counter

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.tables.cells.blanks import Blanks
from errband.tables.cells.date_cells import compact_days, parse_date, parse_hours
from errband.tables.cells.number_cells import Reading, parse_number
from errband.tables.cells.units import is_known
from errband.tables.column import DATE, NUMBER, TEXT, Column
from errband.tables.names import tidy

STRAY_SHARE = 0.2
_SAMPLE = 500
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|fecha)(?![a-z])", re.IGNORECASE)
_TIME_NAME = re.compile(r"time|zeit|hour|heure|hora|duration|clock|start|end", re.IGNORECASE)


def choose_kind(column: Column, blanks: Blanks) -> str:
    """Return the kind that fits all of a raw column's cells but a few strays."""
    step = max(1, len(column.labels) // _SAMPLE)
    labels = [tidy(label) for label in column.labels[::step]]
    filled = [not blanks.among_numbers(label) for label in labels]
    counts = column.label_counts()[::step][np.array(filled, dtype=bool)] * step
    typed = np.zeros(0) if column.values is None else column.values[~np.isnan(column.values)]
    if not any(filled) and not len(typed):
        return TEXT if any(blanks.blanked(labels)) else NUMBER
    labels = [label for label, keep in zip(labels, filled, strict=True) if keep]

    readings = _quantities([parse_number(label) for label in labels])
    pairs = zip(labels, readings, strict=True)
    is_date = np.array([bool((not r or r.unit) and parse_date(text)) for text, r in pairs], bool)
    is_number = np.array([reading is not None for reading in readings], dtype=bool) & ~is_date
    if is_date.any() and counts[is_date].sum() >= counts[is_number].sum() + len(typed):
        return DATE if _mostly(is_date, counts, typed[:0]) else TEXT
    if _mostly(is_number, counts, typed):
        values = [reading.value(".") for reading in readings if reading]
        return DATE if _are_dates(column.name, np.append(typed[:_SAMPLE], values)) else NUMBER
    is_time = np.array([parse_hours(label) is not None for label in labels], dtype=bool)
    if _mostly(is_time, counts, typed[:0]):
        # `1:20` could as well be a dilution.
        times = [label for label, time in zip(labels, is_time, strict=True) if time]
        surely = any(re.search(r"^0|:.*:|[mM]", time) for time in times)
        return NUMBER if surely or _TIME_NAME.search(column.name) else TEXT
    return TEXT


def is_serial_date(values: Floats) -> Bools:
    """Mark the numbers that a spreadsheet would show as dates from 1954 to 2064."""
    return (values >= 20_000) & (values <= 60_000)


def _quantities(readings: list[Reading | None]) -> list[Reading | None]:
    """Strike out the likes of `2 doors` and `4 wheels`, whose words differ and are no units."""
    words = Counter(r.unit.removesuffix("s") for r in readings if r and not is_known(r.unit))
    del words[""]
    if len(words) <= 1:
        return readings
    return [None if r and r.unit and not is_known(r.unit) else r for r in readings]


def _mostly(fits: Bools, counts: Ints, typed: Floats) -> bool:
    good, stray = int(counts[fits].sum()) + len(typed), int(counts[~fits].sum())
    if good and (stray <= STRAY_SHARE * (good + stray) or (stray == 1 and good >= 3)):
        return True
    # A word such as `ND` may fill many rows, while the rest are plainly measurements.
    distinct = int(fits.sum()) + len(np.unique(typed[:_SAMPLE]))
    return distinct >= max(8, 3 * int((~fits).sum()))


def _are_dates(name: str, values: Floats) -> bool:
    named = _DATE_NAME.search(name) is not None
    if named and is_serial_date(values).all():
        return True
    if not values.min() >= 1900_01_01 or np.isnan(compact_days(values)).any():
        return False
    return named or len(np.unique(values % 10_000)) >= 5
