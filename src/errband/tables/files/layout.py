"""Where the header is among the first rows, and where the data begin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from statistics import median_high

from errband.core.errors import ErrbandError
from errband.tables.cells.blanks import Blanks
from errband.tables.cells.date_cells import parse_date, parse_hours
from errband.tables.cells.number_cells import parse_number
from errband.tables.cells.units import is_known, normal_unit
from errband.tables.names import match_names, tidy

HEAD_ROWS = 500
_COLUMNS_JUDGED = 40
_RULE = re.compile(r"(?=.*?[-=_]{3})[-=_+:| ]+")


@dataclass(frozen=True)
class Layout:
    """Positions from 0 of the header, None if there is none, and of the first row of data."""

    header: int | None
    start: int


def find_layout(
    rows: Sequence[Sequence[str]], header_row: int | None, known: Sequence[str], source: str
) -> Layout:
    """Find the header below any titles. `known` holds names that it should contain."""
    head = _Head(rows)
    if not head.used:
        raise ErrbandError(f"Cannot read {source}: it is empty.")
    if header_row == 0:
        return Layout(None, head.used[0])
    if header_row is not None and header_row - 1 not in head.used:
        raise ErrbandError(f"Row {header_row} of {source} is empty, so it cannot be the header.")
    header = header_row - 1 if header_row else head.row_with_names(known)
    if header is None:
        header = head.row_of_words()
    if header is None:
        first = next(index for index in head.used if head.is_wide(index))
        if not head.is_numeric_header(first):
            return Layout(None, first)
        header = first
    start = header + 1
    for index in [index for index in head.used if index > header][:3]:
        if not head.is_subheader(index):
            break
        start = index + 1
    return Layout(header, start)


def is_value(cell: str) -> bool:
    """Say whether a tidy cell is a number, a date or a time."""
    return bool(parse_number(cell) or parse_date(cell)) or parse_hours(cell) is not None


class _Head:
    """The first rows of a file, and what the later ones among them say about each column."""

    def __init__(self, rows: Sequence[Sequence[str]]) -> None:
        self.rows, self._blanks = rows, Blanks()
        self.filled = [sum(map(bool, map(str.strip, row))) for row in rows]
        self.used = [index for index, count in enumerate(self.filled) if count]
        self.cells = cache(lambda index: [tidy(cell) for cell in rows[index]])
        most = max(self.filled, default=0)
        fuller = [index for index in self.used if self.filled[index] >= min(2, most)]
        body = fuller[len(fuller) // 2 :][-30:]
        # A few rows of data may follow a long list of settings.
        if len(body) > 3 and len(rows[body[0]]) < min(len(rows[index]) for index in body[-2:]):
            body = [index for index in body if len(rows[index]) >= len(rows[body[-1]])][1:] or body
        self.width = median_high([self.filled[index] for index in body] or [0])
        self._length = median_high([len(rows[index]) for index in body] or [0])
        columns: dict[int, list[bool]] = {}
        for index in body:
            present = [(at, cell) for at, cell in enumerate(rows[index]) if cell.strip()]
            for at, cell in present[:_COLUMNS_JUDGED]:
                if not self._blanks.among_numbers(tidy(cell)):
                    columns.setdefault(at, []).append(is_value(tidy(cell)))
        self.numeric = [at for at, values in columns.items() if sum(values) >= len(values) / 2]

    def is_wide(self, index: int) -> bool:
        count = self.filled[index]
        # A header such as `,mass` has a blank over the row numbers.
        indexed = count == 1 and self.width == 2 and not self.rows[index][0].strip()
        return count > self.width / 2 or indexed

    def row_with_names(self, known: Sequence[str]) -> int | None:
        """Return the row with the most known names, if it could be a header."""
        best, most = None, (0, 0)
        for index in self.used if known else ():
            words, _ = self._count(index)
            if not words and index != self.used[0] and self.numeric:
                continue
            found = len(known) - match_names(known, self.cells(index)).count(None)
            if found and self.is_wide(index) and (found, self.filled[index]) > most:
                best, most = index, (found, self.filled[index])
        return best

    def row_of_words(self) -> int | None:
        """Return the row of words over the columns of numbers that has the most data under it."""
        if not self.numeric:
            wide = [index for index in self.used if self.is_wide(index)]
            return max(wide[:3], key=lambda index: min(self.filled[index], self.width))
        runs: list[list[int]] = []
        data = [0]
        for before, index in pairwise([-1, *self.used]):
            words, values = self._count(index)
            if not self.is_wide(index) or self._is_rule(index):
                continue
            if words <= values:
                data[-1] += len(self.rows[index]) >= self._length and not self._is_setting(index)
            elif runs and not data[-1]:
                runs[-1].append(index)
            elif not runs or self._starts_table(index, before, runs[-1]):
                runs.append([index])
                data.append(0)
        # Words far down a file of numbers are strays, and no header.
        if not runs or data[0] > max(3, *data[1:]):
            return None
        return self._best_of(runs[data.index(max(data[1:]), 1) - 1])

    def is_numeric_header(self, index: int) -> bool:
        """Say whether a row of numbers holds names all the same, such as years or wavelengths."""
        below = [later for later in self.used if later > index][:3]
        stepped = self._is_sequence(index) and not any(map(self._is_sequence, below))
        return stepped or self._count(index)[0] > 0

    def is_subheader(self, index: int) -> bool:
        """Say whether a row under the header holds units, descriptions or a ruled line."""
        words, values = self._count(index)
        cells = self.cells(index)
        described = words == len(self.numeric) == len({cells[at] for at in self._within(index)}) > 2
        return self._is_rule(index) or (not values and (described or self._is_units(index)))

    def _starts_table(self, index: int, before: int, run: list[int]) -> bool:
        if any(self.cells(index) == self.cells(earlier) for earlier in run):
            return False
        wider = self.filled[index] > max(self.filled[earlier] for earlier in run)
        return wider or before < index - 1 or not self.is_wide(before)

    def _best_of(self, run: list[int]) -> int:
        fuller = [index for index in run if self.filled[index] > self.filled[run[0]] + 1]
        names = [index for index in run if index in (run[0], *fuller) or not self._is_units(index)]
        merits = {
            index: (self._count(index)[0], self.filled[index], len(set(self.cells(index))) > 1)
            for index in names
        }
        best = [index for index in names if merits[index] == max(merits.values())]
        for index, later in pairwise(best):
            if self.filled[index] > 2 and later == index + 1 and not self._is_setting(index):
                return index
        return best[-1]

    def _is_setting(self, index: int) -> bool:
        first = next(filter(None, self.cells(index)), "")
        return first.endswith((":", "=")) or first.startswith("# ")

    def _within(self, index: int) -> list[int]:
        return [at for at in self.numeric if at < len(self.rows[index])]

    def _count(self, index: int) -> tuple[int, int]:
        """Count a row's words and values, in the columns that hold values further down."""
        cells = [tidy(self.rows[index][at]) for at in self._within(index)]
        values = [is_value(cell) for cell in cells if not self._blanks.among_numbers(cell)]
        return len(values) - sum(values), sum(values)

    def _is_rule(self, index: int) -> bool:
        return all(_RULE.fullmatch(cell) for cell in self.rows[index] if cell.strip())

    def _is_units(self, index: int) -> bool:
        cells = [self.cells(index)[at] for at in self._within(index)]
        cells = [cell for cell in cells if not self._blanks.among_numbers(cell)]
        units = [
            cell[0] + cell[-1] in ("[]", "()") or is_known(normal_unit(cell)) for cell in cells
        ]
        return sum(units) >= max(1, len(units) / 2)

    def _is_sequence(self, index: int) -> bool:
        readings = [parse_number(self.cells(index)[at]) for at in self._within(index)]
        values = [reading.value(".") for reading in readings if reading]
        steps = [after - before for before, after in pairwise(values)]
        if steps == [1] and 1900 <= values[0] <= 2100:
            return True
        if len(steps) < 2 or min(steps) * max(steps) <= 0:
            return False
        even = max(map(abs, steps)) <= (1.2 if len(steps) > 8 else 1) * min(map(abs, steps))
        return even and (len(steps) > 8 or values[0] >= 200 or values[:2] == [0, 1])
