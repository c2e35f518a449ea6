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
from errband.tables.files.layout import is_value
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

    def __init__(self, headers: list[str], source: str, separator: str, start: int) -> None:
        self._headers, self._source, self._separator = headers, source, separator
        self._names = [tidy(header) for header in headers]
        self._key = next((at for at, name in enumerate(self._names) if name), 0)
        self._next, self._after_gap = start + 1, False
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
        name, keys = self._names[self._key], columns[self._key]
        firsts = keys.data.take(keys.starts)
        # Only a cell that starts like the header, or like white space, needs a closer look.
        spaced = (keys.lengths == 0) | (firsts <= ord(" ")) | (firsts == "\xa0".encode()[0])
        like_name = (firsts == (name.encode() or b" ")[0]) & (keys.lengths >= len(name))
        if self._after_gap or (name and name in map(str.strip, keys.take(spaced | like_name))):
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
        filled = list(islice((c for c in row if type(c) is not str or c.strip(" \t\xa0\x1a\0")), 2))
        if not filled:
            self._after_gap = True
            return None
        if width > 1 and isinstance(filled[0], str):
            text = tidy(filled[0])
            alone = len(filled) == 1 and (self._after_gap or len(row) < width)
            comment = text.startswith("# ") or text == "#"
            if (alone and not is_value(text)) or (comment and len(row) != width):
                self._note("left out, being a note and not data", number)
                return None
        self._after_gap = False
        key = row[self._key] if self._key < len(row) else None
        repeats = isinstance(key, str) and tidy(key) == self._names[self._key] != ""
        if repeats and [tidy(cell_text(cell)) for cell in row[:width]] == self._names:
            self._note("left out, being the header again", number)
            return None
        if len(row) == width:
            return row
        if any(cell.strip() for cell in row[width:]) or self._separator.startswith(" "):
            raise self._ragged(row, number)
        if any(self._names[len(row) :]):
            self._note("fewer cells than the header, so the last columns are blank", number)
        return row[:width] + [""] * (width - len(row))

    def _ragged(self, row: Row, number: int) -> ErrbandError:
        advice = (
            "Write NA for a blank, and put quotes around text with spaces."
            if self._separator.startswith(" ")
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
