"""Whether a column holds numbers, dates or text, judged from its cells and its name."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.tables.cells.blanks import Blanks
from errband.tables.cells.date_cells import compact_days, parse_date, parse_hours
from errband.tables.cells.number_cells import Reading, parse_number
from errband.tables.cells.units import is_known
from errband.tables.column import DATE, NUMBER, TEXT, Column
from errband.tables.names import name_words, tidy

STRAY_SHARE = 0.2
_SAMPLE = 500
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|fecha)(?![a-z])", re.IGNORECASE)
_TIME_NAME = re.compile(r"time|zeit|hour|heure|hora|duration|clock|start|end", re.IGNORECASE)
_LABEL_NAME = re.compile(
    r"\b(?:grade|alloy|steel|material|type|model|class|code|lot|batch|well|plate|clone|pos|position)s?"
    r"(?: (?:id|no|name))?$"
)
_QUANTITY_NAME = re.compile(r"\b(?:temp|t\b|vol|conc|current|power|force|load|capacity|molar)")
# `316L`, `6061-T6`, `A36` and `1E3`, but not `5g` or `1.5L`.
_CODE = re.compile(r"(?=.*[A-Z])(?=.*\d)[A-Za-z\d]+(?:-[A-Z\d]*[A-Z]\d*)?|\d{3,} [A-Z]")
is_power = re.compile(r"\d+E\d+").fullmatch
_FEW_CODES, _MOST_CODES = 12, 48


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
        if are_codes(column.name, dict(zip(labels, counts.tolist(), strict=True)), typed):
            return TEXT
        values = [reading.value(".") for reading in readings if reading]
        return DATE if _are_dates(column.name, np.append(typed[:_SAMPLE], values)) else NUMBER
    is_time = np.array([parse_hours(label) is not None for label in labels], dtype=bool)
    if _mostly(is_time, counts, typed[:0]):
        # `1:20` could as well be a dilution.
        times = [label for label, time in zip(labels, is_time, strict=True) if time]
        surely = any(re.search(r"^0|:.*:|[mM]", time) for time in times)
        return NUMBER if surely or _TIME_NAME.search(column.name) else TEXT
    return TEXT


def are_codes(name: str, counts: Mapping[str, int], numbers: Floats) -> bool:
    """Say whether whole numbers, some with capital letters, are labels: `304`, `304L`, `316Ti`.

    `counts` gives the rows of each cell of text, and `numbers` any cells that came as numbers.
    """
    if not re.search("[A-Z#]", "".join(counts)):
        return False
    typed = numbers[~np.isnan(numbers)]
    if not len(typed) and all(re.fullmatch(r"\d+#", cell) for cell in counts):
        return True  # "No. 1", in East Asia
    lettered = list(filter(_is_code, counts))
    if not lettered or _QUANTITY_NAME.search(words := name_words(name)):
        return False
    others = [cell for cell in counts.keys() - lettered if parse_number(cell)]
    if not all(map(str.isdecimal, others)) or (typed != np.floor(typed)).any():
        return False
    if _LABEL_NAME.search(words):
        return True
    powers = set(filter(is_power, lettered))
    lettered = [cell for cell in lettered if cell not in powers]
    if powers and any(re.fullmatch(r"\d+[A-Z]\d+", cell) for cell in lettered):
        return True  # `1E3` beside `1D3`
    if len(set(map(float, powers))) < len(powers):
        return True  # `1E3` beside `10E2`
    bare = {*map(float, others), *np.unique(typed)[:_MOST_CODES].tolist()}
    distinct, rows = len(bare) + len(lettered), sum(counts.values()) + len(typed)
    if not bare or distinct > _MOST_CODES:
        return False
    twins = any(float(match[0]) in bare for c in lettered if (match := re.match(r"\d+", c)))
    repeats = distinct <= min(_FEW_CODES, rows / 2)
    return twins or (repeats and sum(counts[cell] for cell in lettered) > 1)


def is_serial_date(values: Floats) -> Bools:
    """Mark the numbers that a spreadsheet would show as dates from 1954 to 2064."""
    return (values >= 20_000) & (values <= 60_000)


def _is_code(cell: str) -> bool:
    """One capital is as often part of a label as a unit. `5mL` and `EUR5` are plainly amounts."""
    if len(cell) > 12 or not _CODE.fullmatch(cell):
        return False
    reading = parse_number(cell)
    return not reading or not reading.unit or (len(reading.unit) == 1 and reading.unit.isupper())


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
