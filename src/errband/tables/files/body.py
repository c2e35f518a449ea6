"""The rows under a header: which are data, and which are gaps, notes or the header again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypeAlias

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.options import reading_option
from errband.core.progress import notice
from errband.tables.cells.frames import cell_text
from errband.tables.cells.number_cells import parse_number
from errband.tables.files.comments import Comments
from errband.tables.files.layout import Layout
from errband.tables.files.looks import is_blank, is_remark, is_value
from errband.tables.files.spans import Spans
from errband.tables.names import tidy


@dataclass(frozen=True)
class Regular:
    """Rows of text that are all as wide as the header, by column."""

    columns: list[Spans]

    def __len__(self) -> int:
        return len(self.columns[0])


Row: TypeAlias = list[Any]
Batch: TypeAlias = list[Row] | Regular


@dataclass(frozen=True)
class Block:
    """Some rows, a sequence of cells for each column, and the rows' numbers in the file."""

    columns: Sequence[Any]
    rows: Ints


@dataclass
class _Rows:
    count: int = 0
    first: list[int] = field(default_factory=list)


class Body:
    """Sorts the rows under the header into data and the rest, in one pass down the file."""

    def __init__(
        self,
        headers: list[str],
        source: str,
        layout: Layout,
        comments: Comments,
        header_rows: Sequence[Row],
    ) -> None:
        self._headers, self._source, self._separator = headers, source, comments.separator
        self._layout, self._comments = layout, comments
        self._spaced = self._separator.startswith(" ")
        self._names = [tidy(header) for header in headers]
        self._key = next((at for at, name in enumerate(self._names) if name), 0)
        # Files that were joined end to end repeat all the rows of their header.
        self._again = {_trimmed(row) for row in (self._names, *header_rows)} - {()}
        self._keys = {row[self._key] for row in self._again if self._key < len(row)}
        self._initials = {key[:1] for key in self._keys}
        self._next, self._after_gap = layout.start + 1, False
        self._found: dict[str, _Rows] = {}

    def block(self, batch: Batch) -> Block:
        """Return the data among the next rows."""
        first, self._next = self._next, self._next + len(batch)
        if isinstance(batch, Regular):
            if self._is_all_data(batch.columns):
                return Block(batch.columns, np.arange(first, self._next))
            batch = list(map(list, zip(*batch.columns, strict=True)))
        checked = ((number, self._data(row, number)) for number, row in enumerate(batch, first))
        kept = {number: row for number, row in checked if row is not None}
        cells, width = list(chain.from_iterable(kept.values())), len(self._headers)
        return Block([cells[at::width] for at in range(width)], np.array(list(kept), np.int64))

    def report(self) -> None:
        """Give the notices about rows."""
        for what, rows in self._found.items():
            rest = rows.count - len(rows.first)
            numbers = ", ".join(map(str, rows.first)) + (f" and {rest:,} more" if rest else "")
            notice(f"In {self._source}, row{'s' * (rows.count > 1)} {numbers}: {what}.")

    def _is_all_data(self, columns: list[Spans]) -> bool:
        keys, names = columns[self._key], self._keys - {""}
        firsts = keys.data.take(keys.starts)
        # Only a cell that starts like the header, a comment or white space needs a closer look.
        spaced = (keys.lengths == 0) | (firsts <= ord(" ")) | (firsts == "\xa0".encode()[0])
        unusual = spaced.copy()
        for name in names:
            unusual |= (firsts == name.encode()[0]) & (keys.lengths >= len(name))
        looked = list(map(str.strip, keys.take(unusual)))
        if self._after_gap or not names.isdisjoint(looked) or "\0#" in "\0".join(["", *looked]):
            return False
        marked = keys.data.take(columns[0].starts) == ord("#")
        if self._comments.labels:  # `#12` is one, and `# words` and `## words` are not
            marked &= keys.data.take(columns[0].starts + 1) <= ord("#")
        if marked.any() and not all(map(is_blank, set(columns[0].take(marked)))):
            return False
        empty = np.flatnonzero(spaced)
        for cells in columns:
            if not len(empty):
                return True
            empty = empty[[not cell.strip() for cell in cells.take(empty)]]
        return not len(empty)

    def _data(self, row: Row, number: int) -> Row | None:
        """Return the row at the header's width, or None if it holds no data."""
        width = len(self._headers)
        if len(row) == width and not self._after_gap and not self._key:  # most rows, at a glance
            start = row[0][:1] if type(row[0]) is str else "0"
            if "#" < start <= "~" and start not in self._initials:
                return row
        filled = list(islice((c for c in row if type(c) is not str or c.strip(" \t\xa0\x1a\0")), 2))
        if not filled:
            self._after_gap = True
            return None
        if isinstance(filled[0], str):
            alone = len(filled) == 1 < width and (self._after_gap or len(row) < width)
            comment = "#" in filled[0] and self._comments.has(row)
            sentence = self._spaced and len(row) != width and self._is_sentence(row)
            if comment or sentence or (alone and not is_value(tidy(filled[0]))):
                self._note("left out, being a note and not data", number)
                return None
        self._after_gap = False
        key = row[self._key] if self._key < len(row) else None
        if isinstance(key, str) and tidy(key) in self._keys and _trimmed(row) in self._again:
            self._note("left out, being the header again", number)
            self._after_gap = True  # the rest of it may be in the next batch
            return None
        if len(row) == width:
            return row
        if any(cell.strip() for cell in row[width:]):
            if not self._ends_in_values(row[:width]) or not is_remark(_trimmed(row[width:])):
                raise self._ragged(row, number)
            self._note("the words after the last column are left out", number)
        elif self._spaced:  # only a last column of remarks can go unwritten
            unwritten = len(row) == width - 1 and len(row) in self._layout.wordy
            if not unwritten or not self._ends_in_values(row):
                raise self._ragged(row, number)
        elif any(self._names[len(row) :]):
            self._note("fewer cells than the header, so the last columns are blank", number)
        return row[:width] + [""] * (width - len(row))

    def _is_sentence(self, row: Row) -> bool:
        return bool(self._layout.numeric) and not any(is_value(tidy(cell)) for cell in row)

    def _ends_in_values(self, row: Row) -> bool:
        """Say whether a row's values are in their columns, up to a number at its end."""
        last, cells = tidy(row[-1]), (tidy(row[at]) for at in self._layout.numeric if at < len(row))
        if len(row) - 1 in self._layout.wordy or not (is_blank(last) or parse_number(last)):
            return False
        return all(is_blank(cell) or is_value(cell) for cell in cells)

    def _ragged(self, row: Row, number: int) -> ErrbandError:
        advice = (
            "Write NA for a blank, and put quotes around text with spaces."
            if self._spaced
            else f"Put quotes around a cell that holds {self._separator!r}, or give "
            f"{reading_option('separator')}."
        )
        return ErrbandError(
            f"In {self._source}, row {number} has {len(row)} cells where "
            f"{len(self._headers)} are expected. {advice}"
        )

    def _note(self, what: str, number: int) -> None:
        rows = self._found.setdefault(what, _Rows())
        rows.count += 1
        if len(rows.first) < 5:
            rows.first.append(number)


def _trimmed(row: Row) -> tuple[str, ...]:
    cells = [tidy(cell_text(cell)) for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return tuple(cells)
