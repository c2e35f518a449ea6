"""A file as a header and blocks of cells, without the rows that are not data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from operator import itemgetter
from typing import Any, TypeAlias

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.tables import limits
from errband.tables.frames import cell_text
from errband.tables.layout import HEAD_ROWS, Layout, find_layout, is_value
from errband.tables.names import quote, tidy

Row: TypeAlias = list[Any]
_HEAD_CELLS = 100_000


@dataclass(frozen=True)
class Block:
    """Some rows, a sequence of cells for each column, and the rows' numbers in the file."""

    columns: Sequence[Any]
    rows: Ints


@dataclass(frozen=True)
class Grid:
    """A file that can be read again and again: `blocks(size)` starts at the top each time.

    `separator` is "" where cells have types of their own, as in a workbook.
    """

    source: str
    headers: Sequence[str]
    named: bool
    separator: str
    blocks: Callable[[int], Iterator[Block]]
    about_rows: int


def grid_of_rows(
    rows: Callable[[], Iterator[Row]],
    source: str,
    separator: str,
    header_row: int | None,
    known: Sequence[str],
    about_rows: int,
) -> Grid:
    """Find the header and the data in a file that `rows()` reads from its first row."""
    head = first_rows(rows(), source, header_row)
    layout = find_layout(head, header_row, known, source)
    headers = _headers(head, layout, separator)
    _report_layout(head, layout, source, header_row)
    reported = False

    def blocks(size: int) -> Iterator[Block]:
        nonlocal reported
        body = _Body(headers, source, separator, layout.start)
        remaining = islice(rows(), layout.start, None)
        while batch := list(islice(remaining, size)):
            if len((block := body.block(batch)).rows):
                yield block
        if not reported:
            reported = True
            body.report()

    return Grid(source, headers, layout.header is not None, separator, blocks, about_rows)


def first_rows(rows: Iterator[Row], source: str, header_row: int | None) -> list[list[str]]:
    """Return, as text, enough rows to hold the header and some data."""
    head, cells = [], 0
    for row in islice(rows, HEAD_ROWS + (header_row or 0)):
        limits.check_columns(len(row), source)
        head.append([cell if type(cell) is str else cell_text(cell) for cell in row])
        cells += len(row) - row.count("")
        if cells > _HEAD_CELLS and len(head) > 20 + (header_row or 0):
            break
    return head


def _headers(head: list[list[str]], layout: Layout, separator: str) -> list[str]:
    body = [row for row in head[layout.start :] if any(row)]
    lengths = [len(row) for row in body]
    usual = max(sorted(set(lengths)), key=lengths.count, default=0)
    if layout.header is None:
        return [""] * usual
    headers = list(head[layout.header])
    if headers[0].strip() == "#" and len(headers) == usual + 1:
        del headers[0]
    elif separator:  # a header written as a comment
        headers[0] = (
            headers[0].removeprefix("# ") if layout.header or " " in separator else headers[0]
        )
    if lengths and set(lengths) == {len(headers) + 1} and any(row[-1] for row in body):
        firsts = [row[0] for row in body]
        counted = all(first.isdigit() for first in firsts) or not any(map(is_value, firsts))
        # R leaves out the header over its row names. Decimal commas must not pass for that.
        if counted and len(set(firsts)) == len(firsts) and (separator != "," or firsts[0] == "1"):
            headers.insert(0, "")
    above = head[layout.header - 1] if layout.header else []
    if len(above) == len(headers) and sum(map(bool, above)) >= 2:  # a header of two rows
        headers = [name or upper for name, upper in zip(headers, above, strict=True)]
    return headers


def _report_layout(head: list[list[str]], layout: Layout, source: str, given: int | None) -> None:
    if layout.header is None:
        if given is None:
            notice(
                f"{source} seems to have no header, so its columns are called column1, column2 "
                "and so on. If it has one, give --header-row."
            )
        return
    if given is None and any(map(any, head[: layout.header])):
        notice(
            f"In {source}, row {layout.header + 1} is taken as the header, and the rows above it "
            "are left out (--header-row changes that)."
        )
    for index in range(layout.header + 1, layout.start):
        if any(head[index]):
            cells = quote(" ".join(filter(None, head[index])))
            notice(f"In {source}, row {index + 1} is left out as part of the header: {cells}.")


@dataclass
class _Rows:
    count: int = 0
    first: list[int] = field(default_factory=list)


class _Body:
    """Sorts the rows under the header into data and the rest, in one pass down the file."""

    def __init__(self, headers: list[str], source: str, separator: str, start: int) -> None:
        self._headers, self._source, self._separator = headers, source, separator
        self._names = [tidy(header) for header in headers]
        self._key = next((at for at, name in enumerate(self._names) if name), 0)
        self._next, self._after_gap = start + 1, False
        self._found: dict[str, _Rows] = {}

    def block(self, batch: list[Row]) -> Block:
        width, first = len(self._headers), self._next
        self._next += len(batch)
        if self._is_plain(batch):
            numbers = np.arange(first, self._next)
        else:
            sorted_rows = ((n, self._data(row, n)) for n, row in enumerate(batch, first))
            kept = {number: row for number, row in sorted_rows if row is not None}
            batch, numbers = list(kept.values()), np.array(list(kept), dtype=np.int64)
        cells = list(chain.from_iterable(batch))
        return Block([cells[at::width] for at in range(width)], numbers)

    def report(self) -> None:
        for what, rows in self._found.items():
            rest = rows.count - len(rows.first)
            numbers = ", ".join(map(str, rows.first)) + (f" and {rest:,} more" if rest else "")
            notice(f"In {self._source}, row{'s' * (rows.count > 1)} {numbers}: {what}.")

    def _is_plain(self, batch: list[Row]) -> bool:
        if self._after_gap or not self._separator or set(map(len, batch)) != {len(self._headers)}:
            return False
        keys = set(map(str.strip, map(itemgetter(self._key), batch)))
        return keys.isdisjoint(("", self._names[self._key]))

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
            comment = text.startswith("# ") or (text == "#" and len(row) != width)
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
            else f"Put quotes around a cell that holds {self._separator!r}, or give --separator."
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
