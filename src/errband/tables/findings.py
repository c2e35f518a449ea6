"""Where cells came from, and the notices about them, gathered so that each is given once."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from errband.core.arrays import Bools, Ints
from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.tables.column import Column
from errband.tables.names import listing, quote

_CELLS_SHOWN = 5
_COLUMNS_SHOWN = 6


@dataclass(frozen=True, eq=False)
class Origin:
    """The name of a file, and the number that a spreadsheet would show beside each row."""

    source: str = "the table"
    rows: Ints | None = None

    def row(self, position: int) -> int:
        """Return a row's number, counted from 1."""
        return int(position + 1 if self.rows is None else self.rows[position])

    def error(self, column: Column, cells: Bools, problem: str) -> ErrbandError:
        """Make the error for the first of the marked cells. `problem` follows its content."""
        first, others = int(np.argmax(cells)), int(cells.sum()) - 1
        more = f" (and {others:,} more)" if others else ""
        return ErrbandError(
            f"In {self.source}, column {column.name!r}, row {self.row(first)}{more}: "
            f"{quote(column.cell(first))} {problem}"
        )


@dataclass
class _Cells:
    count: int = 0
    shown: list[str] = field(default_factory=list)


class Findings:
    """Notices about one file, which may be read in many chunks."""

    def __init__(self) -> None:
        self._cells: defaultdict[str, dict[str, _Cells]] = defaultdict(dict)
        self._columns: defaultdict[str, dict[str, None]] = defaultdict(dict)

    def cells(self, origin: Origin, column: Column, marked: Bools, what: str) -> None:
        """Note `what` was done with the marked cells."""
        positions = np.flatnonzero(marked)
        if len(positions):
            found = self._cells[what].setdefault(column.name, _Cells())
            found.count += len(positions)
            for position in positions[: _CELLS_SHOWN - len(found.shown)].tolist():
                found.shown.append(f"{quote(column.cell(position))} in row {origin.row(position)}")

    def column(self, name: str, what: str) -> None:
        """Note `what` was done with a whole column."""
        self._columns[what][name] = None

    def report(self, source: str) -> None:
        """Give the notices."""
        for what, columns in self._columns.items():
            word = "column" if len(columns) == 1 else "columns"
            notice(f"In {source}, {word} {listing(list(columns), _COLUMNS_SHOWN)}: {what}.")
        for what, by_column in self._cells.items():
            names = list(by_column)
            for name in names[:_COLUMNS_SHOWN]:
                found = by_column[name]
                rest = found.count - len(found.shown)
                cells = ", ".join(found.shown) + (f" and {rest:,} more" if rest else "")
                notice(f"In {source}, column {name!r}: {what}: {cells}.")
            if others := names[_COLUMNS_SHOWN:]:
                notice(f"In {source}, likewise in {listing(others)}: {what}.")
