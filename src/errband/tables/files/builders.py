"""Gathering raw columns from blocks of cells. Plain numbers are converted at once, for speed."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from fastnumbers import try_array

from errband.core.arrays import Floats, Ints
from errband.tables import limits
from errband.tables.cells.blanks import Blanks
from errband.tables.cells.frames import cell_column
from errband.tables.cells.kinds import is_power
from errband.tables.column import RAW, Column, Labeller
from errband.tables.files.body import Block
from errband.tables.files.grid import Grid
from errband.tables.files.parquet import arrow_column
from errband.tables.files.spans import WIDEST, Spans
from errband.tables.findings import Origin
from errband.tables.names import tidy
from errband.tables.options import DECIMAL_MARKS, ReadOptions

# A number that can be read in only one way: not `1.234`.
_ONE_WAY = r"^ *-?(?:0?M\d+|\d+M(?:\d\d?|\d{4,})|\d{4,}M\d+)(?:[eE][-+]?\d+)? *$"
_TELLING = {mark: re.compile(_ONE_WAY.replace("M", f"[{mark}]"), re.MULTILINE) for mark in ".,"}
_LARGEST_CODE = 1e15
_SMALL_CELLS = 20_000


def gather(
    grid: Grid,
    blocks: Iterable[Block],
    options: ReadOptions,
    wordy: set[int | None],
    positions: Sequence[int],
) -> tuple[list[Column], Origin]:
    """Join blocks into the raw columns at `positions`. The `wordy` ones keep every cell's text."""
    builders: list[TextBuilder | TypedBuilder] = []
    numbers: list[Ints] = []
    rows = 0
    for block in blocks:
        if not numbers:
            large = grid.about_rows * len(grid.headers) > _SMALL_CELLS
            point = large and _point_assumed(grid, block, options)
            builders = [
                TextBuilder(large and at not in wordy, point)
                if grid.separator
                else TypedBuilder(f"column {grid.headers[at]!r} of {grid.source}")
                for at in positions
            ]
        numbers.append(block.rows)
        rows += len(block.rows)  # a file may hold more than it states
        limits.check_size(rows, len(positions), grid.source)
        for builder, at in zip(builders, positions, strict=True):
            builder.add(block.columns[at])
    if not numbers:
        raise grid.no_rows()
    return [builder.finish() for builder in builders], Origin(grid.source, np.concatenate(numbers))


def is_empty(column: Column) -> bool:
    """Say whether a raw column holds nothing but spaces."""
    return not any(map(tidy, column.labels)) and bool(np.isnan(column.numbers).all())


class TextBuilder:
    """Gathers a column of a text file.

    With `eager`, cells that are surely plain numbers lose their text. One telling cell keeps it, as
    evidence of the decimal mark. `point_assumed` says that `1.234` needs no such evidence.
    """

    def __init__(self, eager: bool, point_assumed: bool) -> None:
        self._eager, self._point_assumed = eager, point_assumed
        self._mark = ""
        self._labeller = Labeller()
        self._size = 0
        self._values: list[tuple[int, Floats]] = []
        self._codes: list[tuple[Ints | slice, Ints]] = []

    def add(self, cells: list[str] | Spans) -> None:
        """Take the next cells."""
        start, self._size = self._size, self._size + len(cells)
        values = self._numbers(cells) if self._eager else None
        if values is None:
            self._codes.append((slice(start, self._size), self._encode(cells)))
            return
        self._values.append((start, values))
        if len(others := np.flatnonzero(np.isnan(values))):
            self._codes.append((start + others, self._encode(_take(cells, others))))

    def finish(self) -> Column:
        """Return the raw column, as yet without a name."""
        codes = np.full(self._size, -1)
        while self._codes:
            rows, part = self._codes.pop()
            codes[rows] = part
        values = np.full(self._size, np.nan) if self._values else None
        while values is not None and self._values:
            start, numbers = self._values.pop()
            values[start : start + len(numbers)] = numbers
        return Column("", RAW, values, codes, self._labeller.labels)

    def _encode(self, cells: list[str] | Spans) -> Ints:
        if isinstance(cells, list):
            return self._labeller.encode(cells, len(cells))
        labels, positions = cells.distinct()
        return self._labeller.encode(labels, len(labels))[positions]

    def _numbers(self, cells: list[str] | Spans) -> Floats | None:
        """Convert the plain numbers, with NaN for the cells that must keep their text."""
        if isinstance(cells, Spans):
            mark = self._mark or ("." if self._point_assumed and self._values else "")
            values = cells.decimals(mark)
            rest = np.flatnonzero(np.isnan(values) & (cells.lengths > 0))
        else:
            values, rest = np.full(len(cells), np.nan), np.arange(len(cells))
        if len(rest):
            others = _take(cells, rest)
            values[rest] = self._convert(others)
            if not self._values and (
                2 * _words(others, values[rest]) > len(cells) or is_power(next(iter(others)))
            ):  # `1E3` may be a well
                self._eager = False
                return None
        return values

    def _convert(self, cells: list[str] | Spans) -> Floats:
        if self._mark == "." and isinstance(cells, Spans) and cells.lengths.max() <= WIDEST:
            return try_array(cells.as_bytes(), on_fail=np.nan)
        texts = list(cells)
        witness, text = None, "\n".join(texts)
        if text.count("\n") != len(texts) - 1:
            return np.full(len(texts), np.nan)
        if not self._mark and ("." in text or "," in text):
            for mark, pattern in _TELLING.items():
                if (found := pattern.search(text)) and ".,".replace(mark, "") not in text:
                    self._mark, witness = mark, text.count("\n", 0, found.start())
            if not self._mark and not self._point_assumed:
                return np.full(len(texts), np.nan)
        if self._mark == ",":
            texts = text.replace(".", "?").replace(",", ".").split("\n")
        values = try_array(texts, on_fail=np.nan)
        if not self._mark:
            values[np.abs(values) > _LARGEST_CODE] = np.nan
        if witness is not None:
            values[witness] = np.nan
        return values


class TypedBuilder:
    """Gathers a column whose cells have types of their own. `place` names it in an error."""

    def __init__(self, place: str) -> None:
        self._place, self._kind = place, RAW
        self._labeller = Labeller()
        self._values: list[Floats] = []
        self._codes: list[Ints] = []
        self._offsets: list[Floats] = []

    def add(self, cells: Any) -> None:
        """Take the next cells, as a list or an Arrow array."""
        listed = isinstance(cells, list)
        part = cell_column("", cells) if listed else arrow_column(cells, self._place)
        self._kind = part.kind
        self._values.append(part.numbers)
        if part.offsets is not None:
            self._offsets.append(part.offsets)
        if part.kind == RAW:
            codes = self._labeller.encode(part.labels, len(part.labels))
            self._codes.append(part.spread(codes, -1))

    def finish(self) -> Column:
        """Return the column, as yet without a name."""
        codes = np.concatenate(self._codes) if self._codes else None
        offsets = np.concatenate(self._offsets) if self._offsets else None
        values = np.concatenate(self._values)
        return Column("", self._kind, values, codes, self._labeller.labels, offsets=offsets)


def _point_assumed(grid: Grid, block: Block, options: ReadOptions) -> bool:
    """Say whether nothing suggests that `1.234` could be more than a thousand."""
    if grid.separator != "," or DECIMAL_MARKS.get(options.decimal or "") == ",":
        return False
    return not any(re.search(r",(?<=\d,)\d", " ".join(cells)) for cells in block.columns)


def _take(cells: list[str] | Spans, rows: Ints) -> list[str] | Spans:
    return cells.take(rows) if isinstance(cells, Spans) else [cells[row] for row in rows.tolist()]


def _words(cells: list[str] | Spans, values: Floats) -> int:
    """Count the cells that are neither converted nor blank."""
    blanks = Blanks()
    failed = Counter(_take(cells, np.flatnonzero(np.isnan(values))))
    return sum(rows for cell, rows in failed.items() if not blanks.among_numbers(cell.strip()))
