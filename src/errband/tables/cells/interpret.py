"""From raw cells to typed columns. A file's spellings are settled first, and then applied."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from errband.core.options import role_option
from errband.tables.cells.blanks import NA, Blanks, among_codes
from errband.tables.cells.date_columns import DateCells, on_training_clock
from errband.tables.cells.kinds import choose_kind
from errband.tables.cells.number_columns import NumberCells, NumberSpelling
from errband.tables.column import DATE, NUMBER, RAW, TEXT, Column
from errband.tables.findings import Findings, Origin
from errband.tables.names import tidy
from errband.tables.options import CATEGORY, DATE_ORDERS, IGNORED, Expected, ReadOptions

Cells: TypeAlias = NumberCells | DateCells | None
Spelling: TypeAlias = NumberSpelling | str | None
_FEW_LEVELS, _MANY_LABELS = 12, 2000
_GUARD = re.compile(r"^'(?=[-+=@])")  # what keeps text from being run as a formula


class Interpreter:
    """Reads the columns of one file, whole or a chunk at a time."""

    def __init__(
        self, options: ReadOptions, expected: Mapping[str, Expected], separator: str = ""
    ) -> None:
        self._options, self._expected, self._separator = options, dict(expected), separator
        self._spellings: dict[str, Spelling] = {}
        self.findings = Findings()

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
        return [
            self._read(column, self._cells(column, origin), self.findings)
            if column.kind == RAW
            else on_training_clock(column, self._expected[column.name], self.findings)
            for column in columns
        ]

    @property
    def decimal_comma(self) -> bool:
        """Whether any settled column is written with a decimal comma."""
        spellings = self._spellings.values()
        return any(isinstance(each, NumberSpelling) and each.mark == "," for each in spellings)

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
            if isinstance(each, DateCells):
                spelling = each.choose(self._options, file_orders, self.findings)
            elif isinstance(each, NumberCells):
                spelling = each.choose(self._options, file_mark, self._separator, self.findings)
                if column.name in guessed and each.has_rival_units(spelling):
                    self._give_up_numbers(each, spelling)
                    spelling = None
            self._spellings[column.name] = spelling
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
        reader = NumberCells if expected.kind == NUMBER else DateCells
        return reader(column, self._blanks(column), expected, origin)

    def _read(self, column: Column, cells: Cells, findings: Findings) -> Column:
        spelling = self._spellings[column.name]
        if isinstance(cells, NumberCells) and isinstance(spelling, NumberSpelling):
            return cells.read(spelling, self._options, findings)
        if isinstance(cells, DateCells) and isinstance(spelling, str):
            return on_training_clock(cells.read(spelling, findings), cells.expected, findings)
        text = column.spelled_out()
        if text.labels is column.labels and _are_plain(text, self._blanks(column)):
            return replace(text, kind=TEXT)
        labels = [_GUARD.sub("", tidy(label)) for label in text.labels]
        levels, blanks = self._expected[column.name].levels, self._blanks(column)
        if NA not in labels:
            return text.relabelled(blanks.blanked(labels, levels))
        # A file that leaves its blanks empty means something else by NA.
        if among_codes([*labels, *levels]) and text.spread([not x for x in labels], True).any():
            if "" in levels and NA not in levels:
                findings.column(column.name, "'NA' and an empty cell are one level, as in training")
            else:
                levels = (*levels, NA)
        read = text.relabelled(blanks.blanked(labels, levels))
        return (
            read
            if NA in levels
            else replace(read, na=text.spread([x == NA for x in labels], False))
        )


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
    if wanted.levels and (column.na is not None or NA in column.labels):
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
    if column.na is not None and column.na.any():
        codes = np.where(column.na, len(column.labels), column.positions)
        return Column(column.name, RAW, typed, codes, (*column.labels, NA))
    return Column(column.name, RAW, typed, column.positions, column.labels)
