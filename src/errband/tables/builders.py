"""Gathering a column from blocks of cells. Plain numbers are converted at once, for speed."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from fastnumbers import try_array

from errband.core.arrays import Floats, Ints
from errband.tables.column import RAW, Column, Labeller
from errband.tables.frames import cell_column
from errband.tables.parquet import arrow_column

# A number that can be read in only one way: not `1.234`.
_TELLING = {
    mark: re.compile(rf"^-?(?:0\{mark}\d+|\d+\{mark}(?:\d\d?|\d{{4,}})|\d{{4,}}\{mark}\d+)$", re.M)
    for mark in ".,"
}
_LARGEST_CODE = 1e15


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

    def add(self, cells: Sequence[str]) -> None:
        """Take the next cells."""
        start, self._size = self._size, self._size + len(cells)
        values = self._numbers(cells) if self._eager else None
        if values is None:
            self._codes.append((slice(start, self._size), self._labeller.encode(cells, len(cells))))
            return
        self._values.append((start, values))
        if len(others := np.flatnonzero(np.isnan(values))):
            texts = map(cells.__getitem__, others.tolist())
            self._codes.append((start + others, self._labeller.encode(texts, len(others))))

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

    def _numbers(self, cells: Sequence[str]) -> Floats | None:
        """Convert the plain numbers, with NaN for the cells that must keep their text."""
        settled = self._mark == "." or (self._point_assumed and self._values and not self._mark)
        witness, text = None, "" if settled else "\n".join(cells)
        if not self._mark and ("." in text or "," in text):
            for mark, pattern in _TELLING.items():
                if (found := pattern.search(text)) and ".,".replace(mark, "") not in text:
                    self._mark, witness = mark, text.count("\n", 0, found.start())
            if not self._mark and not self._point_assumed:
                return None
        if self._mark == ",":
            if text.count("\n") != len(cells) - 1:
                return None
            cells = text.replace(".", "?").replace(",", ".").split("\n")
        values = try_array(cells, on_fail=np.nan)
        if not self._mark:
            values[np.abs(values) > _LARGEST_CODE] = np.nan
        if not self._values and 2 * np.isnan(values).sum() > len(cells) + _blanks(cells):
            self._eager = False
            return None
        if witness is not None and witness < len(values):
            values[witness] = np.nan
        return values


class TypedBuilder:
    """Gathers a column whose cells have types of their own."""

    def __init__(self) -> None:
        self._parts: list[Column] = []

    def add(self, cells: Any) -> None:
        """Take the next cells, as a list or an Arrow array."""
        convert = cell_column if isinstance(cells, list) else arrow_column
        self._parts.append(convert("", cells))

    def finish(self) -> Column:
        """Return the column, as yet without a name."""
        values = np.concatenate([part.numbers for part in self._parts])
        if self._parts[0].kind != RAW:
            return Column("", self._parts[0].kind, values)
        labeller = Labeller()
        codes = [p.spread(labeller.encode(p.labels, len(p.labels)), -1) for p in self._parts]
        return Column("", RAW, values, np.concatenate(codes), labeller.labels)


def _blanks(cells: Sequence[str]) -> int:
    return sum(map(cells.count, ("", "NA", "NaN", "nan", "?")))
