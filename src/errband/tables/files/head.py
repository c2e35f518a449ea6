"""The first rows of a file, and which of them are data and which tell of the columns."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import islice
from statistics import median_high

from errband.tables.cells.number_cells import parse_number
from errband.tables.files.looks import (
    are_details,
    are_units,
    before_remark,
    is_blank,
    is_value,
    shape,
)
from errband.tables.names import tidy

_COLUMNS_JUDGED, _ROWS_JUDGED, _HEADER_ROWS = 40, 30, 8
_RULE = re.compile(r"(?=.*?[-=_]{3})[-=_+:| ]+")
_WIDTHS = re.compile(r"(?=.*n)(?:\d{1,3}[nsd]){2,}")  # `5s 20d 14n`, in an RDB file
# What starts a row that tells of the columns' instruments.
_SOURCE = r"(?:sensor|logger|device|probe|station|channel)[ _]?"
_SERIAL_LABEL = re.compile(
    rf"(?:{_SOURCE})?(?:serial|s/n|units)[ _]?(?:no|number)?\W*", re.IGNORECASE
)
_SOURCE_LABEL = re.compile(rf"{_SOURCE}(?:id|no|number|name|sn)?\W*|sn", re.IGNORECASE)


class Head:
    """The first rows of a file, and what the later ones among them say about each column.

    `numeric` are the columns of values and `wordy` the others. A row of data usually has `length`
    cells, of which `width` are filled. `dated` says that it starts with a date or a time.
    """

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows = rows
        self.filled = [sum(map(bool, map(str.strip, row))) for row in rows]
        self.used = [index for index, count in enumerate(self.filled) if count]
        self.cells = cache(lambda index: [tidy(cell) for cell in rows[index]])
        self._start = cache(lambda index: [*map(tidy, rows[index][:_COLUMNS_JUDGED])] or [""])
        self._body = body = self._likely_data()
        self.width = median_high([self.filled[index] for index in body] or [0])
        self.length = median_high([len(rows[index]) for index in body] or [0])
        self._bare = median_high([before_remark(rows[index]) for index in body[-3:]] or [0])
        columns: dict[int, list[bool]] = {}
        for index in body:
            present = [(at, cell) for at, cell in enumerate(rows[index]) if cell.strip()]
            for at, cell in present[:_COLUMNS_JUDGED]:
                if not is_blank(tidy(cell)):
                    columns.setdefault(at, []).append(is_value(tidy(cell)))
        self.numeric = [at for at, values in columns.items() if sum(values) >= len(values) / 2]
        self.wordy = sorted(columns.keys() - self.numeric)
        self.dated = self.width > 1 and any(map(self._has_date, body[-2:]))

    def lengths(self) -> set[int]:
        """Return the numbers of names that would suit the data."""
        rows = [self.rows[index] for index in self._body]
        lengths = {*map(len, rows), self.width}
        # In `# x y` over `1 20 water`, the hash names a column, and `water` is no remark.
        counted = all(re.fullmatch(r"\d{1,3}", row[0]) or not is_value(row[0]) for row in rows)
        varied = len({row[-1] for row in rows}) > 1
        return lengths if counted and varied else {*lengths, self._bare}

    def over_values(self, index: int) -> list[str]:
        """Return a row's cells in the columns that hold values further down."""
        return [tidy(self.rows[index][at]) for at in self.numeric if at < len(self.rows[index])]

    def count(self, index: int) -> tuple[int, int]:
        """Count the words and the values among those cells."""
        values = [is_value(cell) for cell in self.over_values(index) if not is_blank(cell)]
        return len(values) - sum(values), sum(values)

    def is_wide(self, index: int) -> bool:
        """Say whether a row has enough cells to be part of the table."""
        count = self.filled[index]
        # A header such as `,mass` has a blank over the row numbers.
        indexed = count == 1 and self.width == 2 and not self.rows[index][0].strip()
        return count > self.width / 2 or indexed or 1 < count == self._bare == len(self.rows[index])

    def is_rule(self, index: int) -> bool:
        """Say whether a row is a ruled line, or gives the columns' widths in its place."""
        ruled = all(_RULE.fullmatch(cell) for cell in self.rows[index] if cell.strip())
        return ruled or _WIDTHS.fullmatch("".join(self.rows[index])) is not None

    def is_data(self, index: int) -> bool:
        """Say whether a row holds values, and is like the rows below it."""
        words, values = self.count(index)
        return values >= max(1, words) and self.is_wide(index) and self._fits_data(index)

    def has_details(self, index: int) -> bool:
        """Say whether a row reads as the columns' units, statistics or sensors."""
        return are_details(self.over_values(index)) or self._is_labelled(index)

    def is_subheader(self, index: int) -> bool:
        """Say whether a row near the header is plainly no data, whatever stands round it."""
        words, values = self.count(index)
        cells = self.over_values(index)
        described = words == len(self.numeric) == len(set(cells)) > 2
        unitless = 1 < sum(cell in ("-", "–", "—") for cell in cells) == self.filled[index]
        if unitless or self.is_rule(index) or self._is_labelled(index):
            return True
        if not values and (described or are_units(cells)):
            return True
        undated = self.dated and not self._has_date(index) and words + values > 0
        if (numbered := self._is_numbered(index)) and undated:
            return True
        numbered = numbered and values > 1 and len(self._below(index)) > 2
        return (undated or numbered or (not values and are_details(cells))) and not self._fits_data(
            index
        )

    def header_block(self, header: int) -> tuple[int, int]:
        """Return where the rows round a header that tell of its columns start and stop.

        One row of words under the names may be a run that failed. In a deeper header it is not.
        """
        top = last = header
        while top and self.is_wide(top - 1) and self._is_heading(top - 1):
            top -= 1
        for index in islice((index for index in self.used if index > header), _HEADER_ROWS):
            if self.is_subheader(index) or (top < last and self._is_heading(index)):
                last = index
            elif self._fits_data(index) or not self._below(index):
                break
        return top, last + 1

    def _likely_data(self) -> list[int]:
        rows, least = self.rows, min(2, max(self.filled, default=0))
        fuller = [index for index in self.used if self.filled[index] >= least]
        body = fuller[len(fuller) // 2 :][-_ROWS_JUDGED:]
        # A few rows of data may follow a long list of settings, or a deep header.
        if len(body) > 3 and len(rows[body[0]]) < min(len(rows[index]) for index in body[-2:]):
            body = [index for index in body if len(rows[index]) >= len(rows[body[-1]])][1:] or body
        if 0 < len(fuller) < 2 * _HEADER_ROWS:
            last = list(filter(None, self._start(body[-1])))
            data = 2 * sum(map(is_value, last)) > len(last) > 1 or self._has_date(body[-1])
            if data and any(are_details(self._start(index)) for index in fuller[:-1]):
                return [index for index in body if any(map(is_value, self._start(index)))]
        return body

    def _is_heading(self, index: int) -> bool:
        """Say whether a row has words or codes where values belong, and nothing like the data."""
        words, values = self.count(index)
        return (words > values or self._is_numbered(index)) and not self._fits_data(index)

    def _is_numbered(self, index: int) -> bool:
        """Say whether a row's values could be serial numbers: of one length, or over decimals."""
        values = list(filter(is_value, self.over_values(index)))
        if not values or not all(re.fullmatch(r"(?!9+$)\d{4,}", cell) for cell in values):
            return False
        below = (cell for later in self._below(index) for cell in self.over_values(later))
        alike = len(set(values)) > 1 == len(set(map(len, values)))
        return alike or (self.width > 1 and any(re.search(r"\d[.,]\d", cell) for cell in below))

    def _is_labelled(self, index: int) -> bool:
        first = self._start(index)[0]
        source = 0 in self.numeric and _SOURCE_LABEL.fullmatch(first)
        below = (self._start(later)[0] for later in self._body if later != index)
        return bool(source or _SERIAL_LABEL.fullmatch(first)) and first not in below

    def _has_date(self, index: int) -> bool:
        first = self._start(index)[0]
        return not parse_number(first) and is_value(first)

    def _fits_data(self, index: int) -> bool:
        """Say whether any cell is written like one in the data below it, and is not far larger."""
        if self._has_date(index):
            return True
        below = [self._start(later) for later in self._below(index)]
        for at, cell in enumerate(self._start(index)):
            others = [row[at] for row in below if at < len(row)]
            alike, size = shape(cell) in map(shape, others), _size(cell)
            if size is not None and (alike or not self.dated):
                alike = any(size <= 10 * (_size(other) or 0) for other in others)
            if alike and not is_blank(cell):
                return True
        return False

    def _below(self, index: int) -> list[int]:
        """Return some rows after this one that are likely to be data."""
        near = [row for row in self.used if row > index][:_ROWS_JUDGED]
        later = near + [row for row in self._body[-3:] if row > index]
        counts = {row: self.count(row) for row in later if not self.dated or self._has_date(row)}
        return [row for row, (words, values) in counts.items() if values >= max(1, words)]


def _size(cell: str) -> float | None:
    reading = parse_number(cell)
    return abs(reading.value(".")) if reading else None
