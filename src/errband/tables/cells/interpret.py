"""From raw cells to typed columns. A file's spellings are settled first, and then applied."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from errband.core.errors import ErrbandError
from errband.core.options import role_option
from errband.tables.cells.blanks import Blanks, among_codes, find_na
from errband.tables.cells.date_columns import DateCells, on_training_clock
from errband.tables.cells.kinds import choose_kind
from errband.tables.cells.number_columns import NumberCells, NumberSpelling
from errband.tables.cells.respelling import plain_date, plain_number, plain_percentage
from errband.tables.cells.undetected import declared_limit
from errband.tables.cells.units import PERCENT
from errband.tables.column import DATE, NUMBER, RAW, TEXT, Column
from errband.tables.findings import Findings, Origin
from errband.tables.names import tidy, unguarded
from errband.tables.options import CATEGORY, DATE_ORDERS, IGNORED, Expected, ReadOptions

Cells: TypeAlias = NumberCells | DateCells | None
Spelling: TypeAlias = NumberSpelling | str | None
_FEW_LEVELS, _MANY_LABELS = 12, 2000


class Interpreter:
    """Reads the columns of one file, whole or a chunk at a time.

    An `unneeded` column whose spelling cannot be settled is left as text, and stops nothing.
    """

    def __init__(
        self,
        options: ReadOptions,
        expected: Mapping[str, Expected],
        separator: str = "",
        unneeded: Collection[str] = (),
    ) -> None:
        self._options, self._expected, self._separator = options, dict(expected), separator
        self._unneeded = unneeded
        self._spellings: dict[str, Spelling] = {}
        self._evident: set[str] = set()  # the columns that would read the same in any file
        self.findings = Findings()
        self.decimal_comma = False  # whether any settled column is written with one

    def read_whole(self, columns: Sequence[Column], origin: Origin) -> list[Column]:
        """Settle the spellings, read the columns and give the notices."""
        cells = self._settle(columns, [origin] * len(columns))
        typed = [
            self._read(column, each, self.findings)
            for column, each in zip(columns, cells, strict=True)
        ]
        self.findings.report(origin.source)
        return typed

    def settle(self, columns: Sequence[Column], origins: Sequence[Origin]) -> list[Column]:
        """Settle the spellings from samples that hold all the telling cells, and read those."""
        pairs = zip(columns, self._settle(columns, origins), strict=True)
        return [self._read(column, cells, Findings()) for column, cells in pairs]

    def read_chunk(self, columns: Sequence[Column], origin: Origin) -> list[Column]:
        """Read columns by the settled spellings. The notices wait in `findings`."""
        typed = []
        for column in columns:
            wanted = self._expected[column.name]
            if _is_ready(column, wanted):
                typed.append(on_training_clock(column, wanted, self.findings))
            else:
                raw = column if column.kind == RAW else _raw(column, wanted)
                typed.append(self._read(raw, self._cells(raw, origin), self.findings))
        return typed

    def respeller(self, name: str, whole: bool) -> Callable[[Any], Any] | None:
        """Return what writes a settled column's cells so that they read the same in an output.

        `whole` says that the output has every row, and so any that shows the column's spelling.
        Without any need to respell, the answer is None.
        """
        spelling, unit = self._spellings[name], self._expected[name].unit
        evident = whole and name in self._evident
        percent = isinstance(spelling, NumberSpelling) and spelling.unit == PERCENT
        percent &= unit is not None and (not whole or self._options.percent is not None)
        if spelling is None or (evident and not percent):
            return None

        def respell(cell: Any) -> Any:
            if isinstance(spelling, str):
                return plain_date(cell, spelling)
            if percent:
                cell = plain_percentage(cell, spelling, signed=unit == PERCENT)
            return cell if evident else plain_number(cell, spelling.mark, self.decimal_comma)

        return respell

    def _settle(self, columns: Sequence[Column], origins: Sequence[Origin]) -> list[Cells]:
        guessed = {column.name for column in columns} - self._expected.keys()
        for column in columns:
            if column.name in guessed:
                kind = choose_kind(column, self._blanks(column))
                self._expected[column.name] = Expected(kind)
        cells = [self._cells(*pair) for pair in zip(columns, origins, strict=True)]
        marks = {each.own_mark for each in cells if isinstance(each, NumberCells)} - {""}
        file_mark = next(iter(marks)) if len(marks) == 1 else ""
        fitting = (each.fitting for each in cells if isinstance(each, DateCells))
        file_orders = set(DATE_ORDERS).intersection(*filter(None, fitting))
        for column, each in zip(columns, cells, strict=True):
            spelling: Spelling = None
            evident = False
            try:
                if isinstance(each, DateCells):
                    spelling = each.choose(self._options, file_orders, self.findings)
                    evident = each.fitting == [spelling]
                elif isinstance(each, NumberCells):
                    spelling = each.choose(self._options, file_mark, self._separator, self.findings)
                    evident = bool(each.own_mark) or spelling.mark == file_mark == "."
                    if column.name in guessed and each.has_rival_units(spelling):
                        self._give_up_numbers(each, spelling)
                        spelling = None
            except ErrbandError:
                if column.name not in self._unneeded:
                    raise
                spelling = None
            self._spellings[column.name] = spelling
            self._evident.update([column.name] * evident)
            self.decimal_comma |= isinstance(spelling, NumberSpelling) and spelling.mark == ","
        return cells

    def _give_up_numbers(self, cells: NumberCells, spelling: NumberSpelling) -> None:
        """Take a few amounts in units that do not convert as levels, and refuse many."""
        column = cells.column
        lettered = all(label.strip()[-2:-1].isdigit() for label in column.labels)  # 1A, 2C
        if len(column.labels) > _FEW_LEVELS and not lettered:
            problem = (
                f"cannot be converted to {spelling.unit}, the unit of other rows. "
                f"Use one unit, or give {role_option(CATEGORY, column.name)} or "
                f"{role_option(IGNORED, column.name)}."
            )
            raise cells.origin.error(column, cells.foreign_units(spelling), problem)
        self._expected[column.name] = Expected(TEXT)
        self.findings.column(column.name, "read as text, since the units differ and do not convert")

    def _blanks(self, column: Column) -> Blanks:
        return Blanks(self._options.missing, column.name)

    def _cells(self, column: Column, origin: Origin) -> Cells:
        expected = self._expected[column.name]
        if expected.kind == TEXT:
            return None
        if expected.kind == DATE:
            return DateCells(column, self._blanks(column), expected, origin)
        undetected = declared_limit(self._options.limit, column.name, expected.is_target)
        return NumberCells(column, self._blanks(column), expected, origin, undetected)

    def _read(self, column: Column, cells: Cells, findings: Findings) -> Column:
        spelling = self._spellings[column.name]
        if isinstance(cells, NumberCells) and isinstance(spelling, NumberSpelling):
            return cells.read(spelling, self._options, findings)
        if isinstance(cells, DateCells) and isinstance(spelling, str):
            return on_training_clock(cells.read(spelling, findings), cells.expected, findings)
        text = column.spelled_out()
        if text.labels is column.labels and _are_plain(text, self._blanks(column)):
            return replace(text, kind=TEXT)
        labels = [unguarded(tidy(label)) for label in text.labels]
        levels, blanks = self._expected[column.name].levels, self._blanks(column)
        na = find_na(labels)
        # A file that leaves its blanks empty means something else by NA.
        empty = bool(na) and text.spread([not label for label in labels], True).any()
        if empty and among_codes([*labels, *levels]):
            if "" in levels and na not in levels:
                findings.column(column.name, f"{na!r} and an empty cell are one, as in training")
            else:
                levels = (*levels, na)
        read = text.relabelled(blanks.blanked(labels, levels))
        if not na or na in levels:
            return read
        return replace(read, na=text.spread([label == na for label in labels], False))


def _are_plain(column: Column, blanks: Blanks) -> bool:
    """Say, without visiting each, that many labels are as they should be: a column of codes."""
    if len(column.labels) < _MANY_LABELS or not column.label_counts().all():
        return False
    text = f"|{'|'.join(column.labels)}|"
    untidy = any(part in text for part in ("  ", "| ", " |", "|'"))
    return text.isascii() and text.isprintable() and not untidy and blanks.finds_none(column.labels)


def retype(
    columns: Sequence[Column],
    expected: Sequence[Expected | None],
    origin: Origin,
    missing: tuple[str, ...] = (),
    percent: str | None = None,
    date_order: str | None = None,
) -> list[Column]:
    """Interpret the columns that are raw or not as expected, and clear the declared blanks."""
    result, pending = list(columns), {}
    for index, (column, wanted) in enumerate(zip(columns, expected, strict=True)):
        if not _is_ready(column, wanted) or (missing and column.kind == TEXT):
            pending[index] = wanted or (None if column.kind == RAW else Expected(column.kind))
        elif missing and column.kind == NUMBER:
            values = Blanks(missing, column.name).cleared(column.numbers)
            result[index] = replace(column, values=values)
        elif column.kind == DATE and wanted and wanted.trained:
            result[index] = on_training_clock(column, wanted, findings := Findings())
            findings.report(origin.source)
    if pending:
        known = {columns[index].name: wanted for index, wanted in pending.items() if wanted}
        options = ReadOptions(missing=missing, percent=percent, date_order=date_order)
        interpreter = Interpreter(options, known)
        raw = [_raw(columns[index], wanted) for index, wanted in pending.items()]
        for index, column in zip(pending, interpreter.read_whole(raw, origin), strict=True):
            if columns[index].kind == column.kind and column.unread is None:
                column = replace(column, unread=columns[index].unread)
            result[index] = column
    return result


def _is_ready(column: Column, wanted: Expected | None) -> bool:
    if wanted is None:
        return column.kind != RAW
    if wanted.levels and (column.na is not None or find_na(column.labels)):
        return False  # training decides whether it is a level
    return column.kind == wanted.kind and wanted.unit in (None, column.unit)


def _raw(column: Column, wanted: Expected | None) -> Column:
    """Return to what the cells held, without undoing how their spelling was settled."""
    kind = wanted.kind if wanted else column.kind
    if column.kind == kind == NUMBER:
        return Column(column.name, RAW, column.values, np.full(len(column), -1), unit=column.unit)
    if column.kind == DATE and (kind != TEXT or column.codes is None):
        return replace(column, codes=None, labels=()).spelled_out()
    typed = np.where(column.positions < 0, column.numbers, np.nan)
    if column.na is not None and wanted and (na := find_na(wanted.levels)):
        codes = np.where(column.na, len(column.labels), column.positions)
        return Column(column.name, RAW, typed, codes, (*column.labels, na))
    return Column(column.name, RAW, typed, column.positions, column.labels)
