"""A whole column as numbers: its decimal mark, its unit, and the cells that do not fit."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from errband.core.arrays import Array, Bools, Floats
from errband.core.options import option, reading_option, role_option, spelled
from errband.tables.cells.blanks import Blanks
from errband.tables.cells.date_cells import parse_hours
from errband.tables.cells.kinds import STRAY_SHARE, are_codes
from errband.tables.cells.number_cells import LIMIT, ROUGH, SPREAD, Reading, parse_number
from errband.tables.cells.percentages import how_to_settle, likelier_reading
from errband.tables.cells.undetected import is_undetected
from errband.tables.cells.units import PERCENT, factor
from errband.tables.column import NUMBER, Column
from errband.tables.findings import Findings, Origin
from errband.tables.names import tidy
from errband.tables.options import CATEGORY, DECIMAL_MARKS, FRACTION, Expected, ReadOptions

_OTHER = {".": ",", ",": "."}
_MARK_NAMES = {".": "point", ",": "comma"}


@dataclass(frozen=True)
class NumberSpelling:
    """How a file writes one column. The scales apply to cells without a unit, and with `%`."""

    mark: str
    unit: str
    bare_scale: float = 1.0
    percent_scale: float = 1.0


def shown_mark(needs: Iterable[str]) -> str:
    """Return the decimal mark that nine in ten of the telling cells show, or ""."""
    counts = Counter(needs)
    return next((m for m in ".," if counts[m] and counts[m] >= 9 * counts[_OTHER[m]]), "")


class NumberCells:
    """The cells of one raw column, each read in every way that fits it.

    `undetected` is the reading of a cell such as `n.d.`, if the user has given one.
    """

    def __init__(
        self,
        column: Column,
        blanks: Blanks,
        expected: Expected,
        origin: Origin,
        undetected: Reading | None = None,
    ) -> None:
        self.column, self.blanks, self.expected, self.origin = column, blanks, expected, origin
        labels = [tidy(label) for label in column.labels]
        self._filled = [not blanks.among_numbers(label) for label in labels]
        self._readings = [
            (parse_number(label) or _time(label)) if filled else None
            for label, filled in zip(labels, self._filled, strict=True)
        ]
        for at, label in enumerate(labels if undetected else ()):
            if self._filled[at] and is_undetected(label):
                self._readings[at] = undetected
        self._needs = [reading.needs if reading else "" for reading in self._readings]
        self._units = [reading.unit if reading else "" for reading in self._readings]
        self.own_mark = shown_mark(self._needs)

    def choose(
        self, options: ReadOptions, file_mark: str, separator: str, findings: Findings
    ) -> NumberSpelling:
        """Settle the spelling from the column, the options, the rest of the file and the model."""
        mark = self.own_mark or DECIMAL_MARKS.get(options.decimal or "", "")
        mark = mark or self._break_tie(file_mark, separator, findings)
        if not any(self._units) and not self.expected.unit and not self.column.unit:
            return NumberSpelling(mark, "")
        self._refuse_codes()
        units = Counter[str]()
        for unit, rows in zip(self._units, self.column.label_counts().tolist(), strict=True):
            units[unit] += rows * bool(unit)
        unit = (
            self.expected.unit
            or self.column.unit
            or max(sorted(+units), key=units.__getitem__, default="")
        )
        return self._with_scales(NumberSpelling(mark, unit), options.percent, findings)

    def foreign_units(self, spelling: NumberSpelling) -> Bools:
        """Mark the cells in a unit that cannot be converted into the column's."""
        return self._by_unit(lambda unit: bool(unit) and not factor(unit, spelling.unit))

    def has_rival_units(self, spelling: NumberSpelling) -> bool:
        """Say whether foreign units are too common to be slips."""
        with_unit = self._by_unit(bool)
        return bool(self.foreign_units(spelling).sum() > STRAY_SHARE * with_unit.sum())

    def read(self, spelling: NumberSpelling, options: ReadOptions, findings: Findings) -> Column:
        """Return the numbers, and note each cell that was not plainly one."""
        column, unit = self.column, spelling.unit

        def note(cells: Bools, what: str) -> None:
            findings.cells(self.origin, column, cells, what)

        values, stated = self._values(spelling.mark), self._qualified(SPREAD)
        sd = self._each(lambda reading: reading.spread(spelling.mark)) if stated.any() else None
        factors = {each: factor(each, unit) or np.nan for each in {*self._units, column.unit}}
        factors |= {"": spelling.bare_scale}
        if unit == PERCENT:
            factors[PERCENT] = spelling.percent_scale
        scaled = np.zeros(len(column), dtype=bool)
        if set(factors.values()) != {1}:
            scale = self._by_unit(factors.__getitem__)
            scaled = scale != 1
            with np.errstate(over="ignore"):  # infinity is refused later, with its row
                values = np.where(scaled, _rounded(values * scale), values)
                sd = None if sd is None else sd * scale
        foreign = self.foreign_units(spelling)
        pairs = zip(self._filled, self._readings, strict=True)
        stray = column.spread([filled and not reading for filled, reading in pairs], False)
        limits = self._qualified(LIMIT) & ~foreign
        censored = limits & (options.censored is None)
        side = np.where(censored, self._each(lambda r: r.side), 0) if censored.any() else None
        unread, is_target = stray | foreign | censored, self.expected.is_target
        if is_target:
            refuse_unread_target(replace(column, unread=stray | foreign), self.origin)

        with_unit = self._by_unit(bool)
        note(stray, "read as blank, not being numbers")
        note(foreign, f"read as blank, not being in {unit}")
        note(self._qualified(ROUGH) | (stated & (not is_target)), "read as the number alone")
        if options.censored == "blank":
            values = np.where(limits, np.nan, values)
            note(limits, "limits read as blank")
        elif options.censored or not is_target:
            blanking = reading_option("censored", "blank")
            note(limits, f"limits read as the number itself ({blanking} leaves them out)")
        other = column.spread([need == _OTHER[spelling.mark] for need in self._needs], False)
        note(other, f"read with a decimal {_MARK_NAMES[_OTHER[spelling.mark]]}, unlike the rest")
        if unit != PERCENT:
            note(scaled & with_unit & ~foreign, f"converted to {unit}")
        if with_unit.any() and spelling.bare_scale == spelling.percent_scale == 1:
            taken = "as fractions" if unit == PERCENT else f"to be in {unit}"
            note(~with_unit & ~np.isnan(values) & (values != 0), f"without a unit, taken {taken}")
        if self.expected.unit == "" and unit:
            if unit != PERCENT:
                findings.column(
                    column.name, f"taken to be in training's unit, though marked {unit}"
                )
            unit = ""
        column = replace(column, kind=NUMBER, values=values, unit=unit, side=side, sd=sd)
        return replace(column, unread=unread if unread.any() else None)

    def _refuse_codes(self) -> None:
        """Stop at `304L` for a model that took `304` as a number, since the two would be one."""
        column = self.column
        if self.expected.unit != "":
            return
        counts = dict(zip(map(tidy, column.labels), column.label_counts().tolist(), strict=True))
        lettered = self._by_unit(str.isupper)
        if lettered.any() and are_codes(column.name, counts, column.numbers):
            problem = (
                "looks like a label, but the model takes this column as numbers. Remove the unit "
                f"if it is one, or fit again with {role_option(CATEGORY, column.name)}."
            )
            raise self.origin.error(column, lettered, problem)

    def _by_unit(self, function: Callable[[str], Any]) -> Array:
        """Apply `function` to each cell's unit. Typed cells have the column's, and blanks none."""
        answers = {unit: function(unit) for unit in {*self._units, self.column.unit, ""}}
        cells = self.column.spread([answers[unit] for unit in self._units], answers[""])
        if self.column.unit:
            cells[~np.isnan(self.column.numbers)] = answers[self.column.unit]
        return cells

    def _values(self, mark: str) -> Floats:
        values = [reading.value(mark) if reading else np.nan for reading in self._readings]
        numbers, codes = self.column.numbers.copy(), self.column.positions
        written = np.flatnonzero(codes >= 0)
        numbers[written] = np.array(values, dtype=float)[codes[written]]
        return self.blanks.cleared(numbers)

    def _each(self, function: Callable[[Reading], float]) -> Floats:
        answers = [function(reading) if reading else np.nan for reading in self._readings]
        return self.column.spread(answers, np.nan)

    def _qualified(self, qualifier: str) -> Bools:
        marks = [bool(reading and reading.qualifier == qualifier) for reading in self._readings]
        return self.column.spread(marks, False)

    def _break_tie(self, file_mark: str, separator: str, findings: Findings) -> str:
        doubtful = [r for r in self._readings if r and r.needs == "?"]
        if not doubtful:
            return "," if self._needs.count(",") > self._needs.count(".") else "."
        cells = self.column.spread([need == "?" for need in self._needs], False)
        mixed = bool(set(self._needs) & set(_OTHER))
        if not mixed:
            if mark := shown_mark(reading.likely for reading in doubtful):
                return mark
            decimal = shown_mark("." if abs(r.point) < abs(r.comma) else "," for r in doubtful)
            written = [r.point for r in self._readings if r and not r.needs]
            whole = np.abs(np.r_[self.column.numbers, written])
            hundreds = whole[(whole >= 100) & (whole < 1000)].max(initial=0)
            # `1.250` is a plain decimal, unless semicolons or a neighbour such as `950` hint
            # at a country where it is a thousand and a quarter.
            plain = decimal == "." and (separator == "," or not (hundreds or separator == ";"))
            if decimal and decimal == (file_mark or "." * plain):
                return decimal
        fitting = [mark for mark in ".," if self._fits_training(mark, cells)]
        # Columns come from different instruments, so the others' mark alone makes no thousands
        # of `25.461`. It takes a second sign, and none to the contrary.
        if file_mark and not mixed:
            sizes = [min(abs(r.point), abs(r.comma)) for r in doubtful]
            # 950 is nearer to 1.200 as thousands, but 100 to 98.125 as a decimal.
            continues = 1000 * min(sizes) * max(sizes) < hundreds**2
            if fitting == [_OTHER[file_mark]]:
                fitting = []
            elif continues or (file_mark == "." and separator != ";"):
                return file_mark
        if len(fitting) == 1:
            what = f"read with a decimal {_MARK_NAMES[fitting[0]]}, which fits the training range"
            findings.column(self.column.name, what)
            return fitting[0]
        first = int(np.argmax(cells))
        point, comma = (self._values(mark)[first] for mark in ".,")
        raise self.origin.error(
            self.column,
            cells,
            f"could be {point:.12g} or {comma:.12g}. "
            f"Give {reading_option('decimal', 'point')} for the first, or "
            f"{reading_option('decimal', 'comma')} for the second.",
        )

    @np.errstate(over="ignore")
    def _fits_training(self, mark: str, cells: Bools) -> bool:
        """Say whether some cells are within a factor of ten of the range, in training's unit."""
        known = self.expected.unit
        if known is None and any(self._units):
            return False
        scale = self._by_unit(lambda unit: factor(unit, known or "") or 1.0)
        return _distance((self._values(mark) * scale)[cells], self.expected) < 1

    @np.errstate(over="ignore")
    def _with_scales(
        self, spelling: NumberSpelling, told: str | None, findings: Findings
    ) -> NumberSpelling:
        """Decide whether a bare 45 beside percentages is 45%, from the values around it."""
        if spelling.unit != PERCENT:
            return spelling
        name, values = self.column.name, self._values(spelling.mark)
        signed = self._by_unit(PERCENT.__eq__)
        known, finite = self.expected, values[signed & np.isfinite(values)]
        if known.unit is None and len(finite):
            findings.column(name, "percentages are read as fractions, so 45% is 0.45")
            known = replace(known, low=finite.min(), high=finite.max())
        # A model that was trained on bare numbers must find out what they meant.
        doubtful = signed if known.unit == "" else ~signed
        fractions = values[doubtful]
        points = fractions * 100 if known.unit == "" else fractions / 100
        reading = told or likelier_reading(fractions, points, known.low, known.high)
        if reading is None:
            problem = "fits the column both as a fraction and in percentage points."
            cells = doubtful & (np.abs(values) > 0)
            raise self.origin.error(
                self.column,
                cells,
                f"{problem} Write every cell with its percent sign, or {how_to_settle()}",
            )
        if reading == FRACTION:
            return spelling
        if known.unit == "":
            findings.column(name, "45% is read as 45, which fits the training range")
            return replace(spelling, percent_scale=100.0)
        findings.column(name, "a bare 45 is read as 45%, which fits the other values")
        return replace(spelling, bare_scale=0.01)


def refuse_unread_target(column: Column, origin: Origin) -> None:
    """Stop at a cell of the target that is no number and no limit: any guess would bias the fit."""
    if column.unread is None:
        return
    unread = column.unread if column.side is None else column.unread & (column.side == 0)
    if not unread.any():
        return
    label = tidy(column.cell(int(np.argmax(unread))))
    if is_undetected(label):
        problem = (
            f"names no limit. If it is below a detection limit, give that, in the column's unit, "
            f"with {spelled('--limit X', 'read_table(limit=X)')}. Give "
            f"{reading_option('missing', label)} if it was not measured."
        )
    elif parse_number(label):
        problem = "is not in the unit of the other targets. Convert it."
    else:
        problem = (
            "is not a number, and the target must be one. "
            f"Correct it, or declare it with {reading_option('missing')} to leave such rows out. "
            f"If it marks a run that failed, give {option('failed', label)}."
        )
    raise origin.error(column, unread, problem)


def _time(label: str) -> Reading | None:
    hours = parse_hours(label)
    return None if hours is None else Reading(hours, hours, "h")


def _rounded(values: Floats) -> Floats:
    """Remove the last bit's error from a conversion, so that 1100 mg equals 1.1 g."""
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([float(f"{value:.15g}") for value in distinct.tolist()])[inverse]


@np.errstate(all="ignore")  # a ratio that overflows is infinitely far
def _distance(values: Floats, known: Expected) -> float:
    """Return by how many powers of ten the values' sizes miss the known range, on average."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    largest = max(abs(known.low), abs(known.high))
    if not len(sizes) or not largest > 0:
        return np.inf
    smallest = max(known.low, -known.high, largest / 30 if known.low * known.high <= 0 else 0)
    return float(np.abs(np.log10(sizes / np.clip(sizes, smallest, largest))).mean())
