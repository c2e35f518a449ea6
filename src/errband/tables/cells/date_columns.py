"""A whole column as dates: the order of their parts, their zone, and the cells that do not fit."""

import re
from dataclasses import replace

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.options import reading_option
from errband.tables.cells.blanks import Blanks
from errband.tables.cells.date_cells import (
    NO_DATE,
    SPREADSHEET_EPOCH,
    compact_days,
    iso_days,
    parse_moment,
)
from errband.tables.cells.kinds import is_serial_date
from errband.tables.cells.number_cells import parse_number
from errband.tables.column import DATE, Column, spell, spell_offset
from errband.tables.findings import Findings, Origin
from errband.tables.names import tidy
from errband.tables.options import DATE_ORDERS, Expected, ReadOptions

_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}
_DOTTED = re.compile(r"\d\d?\. ?\d\d?\.")


class DateCells:
    """The cells of one raw column, each read in every order that fits it."""

    def __init__(self, column: Column, blanks: Blanks, expected: Expected, origin: Origin) -> None:
        self.column, self.blanks, self.expected, self.origin = column, blanks, expected, origin
        self._iso = None if blanks.declares else iso_days(column.labels)
        self._labels = [] if self._iso is not None else [tidy(label) for label in column.labels]
        self._moments = [
            NO_DATE if blanks.among_numbers(text) else parse_moment(text) for text in self._labels
        ]
        self._readings = [moment.days for moment in self._moments]
        ordered = [reading for reading in self._readings if reading and "" not in reading]
        fits = {order: sum(order in reading for reading in ordered) for order in DATE_ORDERS}
        self._fitting = [order for order in DATE_ORDERS if 0 < fits[order] == len(ordered)]
        # A two-digit year comes first only where nothing else fits, or the user says so.
        self._usual = [order for order in self._fitting if order != "ymd"] or self._fitting
        self._conflict = bool(ordered) and not self._fitting
        self.own_order = self._usual[0] if len(self._usual) == 1 else ""

    def choose(self, options: ReadOptions, file_order: str, findings: Findings) -> str:
        """Settle the order from the options, the column, the rest of the file and the model."""
        if options.date_order and (options.date_order in self._fitting or self._conflict):
            return options.date_order
        if self._conflict:
            cells = [bool(each) and not each.keys() & {"", "dmy"} for each in self._readings]
            problem = (
                "is not day first, as other dates in the column are. Correct the dates, "
                f"or give {reading_option('date_order')} to read those in any other order as blank."
            )
            raise self.origin.error(self.column, self.column.spread(cells, False), problem)
        if len(self._usual) < 2:
            return self.own_order
        day_first, month_first = self._days("dmy"), self._days("mdy")
        differ = (day_first != month_first) & ~np.isnan(day_first)
        if not differ.any():
            return "dmy"
        if file_order in self._usual:
            return file_order
        if order := self._conventional() or self._within_training(differ):
            changing = reading_option("date_order")
            what = f"dates are read {_ORDER_NAMES[order]} ({changing} changes that)"
            findings.column(self.column.name, what)
            return order
        first = int(np.argmax(differ))
        problem = (
            f"could be {spell(day_first[first], DATE)} or {spell(month_first[first], DATE)}. "
            f"Give {reading_option('date_order', 'dmy')} for the first, or "
            f"{reading_option('date_order', 'mdy')} for the second."
        )
        raise self.origin.error(self.column, differ, problem)

    def read(self, order: str, findings: Findings) -> Column:
        """Return the dates, and note each cell that was not plainly one."""
        days = self._days(order)
        column = replace(self.column, offsets=self._offsets(days, findings))
        if self._iso is not None and column.values is None:
            return replace(column, kind=DATE, values=days)
        filled = ~column.blank
        numbers = np.where(column.positions < 0, column.numbers, np.nan)
        if self._iso is None:
            filled &= ~column.spread(list(map(self.blanks.among_numbers, self._labels)), False)
            readings = map(parse_number, self._labels)
            written = [r.value(".") if r and not r.unit else np.nan for r in readings]
            numbers = np.where(column.positions < 0, numbers, column.spread(written, np.nan))
        filled &= ~np.isin(numbers, self.blanks.numbers)
        days = np.where(np.isnan(days), compact_days(numbers), days)
        serial = np.isnan(days) & is_serial_date(numbers)
        if serial.any():
            findings.column(column.name, "numbers are read as a spreadsheet's dates")
        days = np.where(serial, numbers + SPREADSHEET_EPOCH, days)
        stray = filled & np.isnan(days)
        findings.cells(self.origin, column, stray, "read as blank, not being dates")
        unread = stray if stray.any() else None
        return replace(column, kind=DATE, values=days, date_order=order, unread=unread)

    def _days(self, order: str) -> Floats:
        if self._iso is not None:
            return self.column.spread(self._iso[0], np.nan)
        days = [each.get("", each.get(order, np.nan)) for each in self._readings]
        return self.column.spread(days, np.nan)

    def _offsets(self, days: Floats, findings: Findings) -> Floats | None:
        """Return each row's offset from UTC, if any has one, and say how names were understood."""
        for zone, offset in {moment.zone: moment.offset for moment in self._moments}.items():
            if zone and offset:
                known = f"is read as UTC{spell_offset(offset)}"
                what = known if offset == offset else "is no known time zone, and is left off"
                findings.column(self.column.name, f"{zone.upper()} {what}")
        written = self._iso[1] if self._iso else np.array([each.offset for each in self._moments])
        if written is None or np.isnan(written).all():
            return None
        offsets = np.where(np.isnan(days), np.nan, self.column.spread(written, np.nan))
        # In `10:00-11:00`, `11:00-12:00` and so on, what follows the dash is the end of a period.
        lengths = np.round(days % 1 * 1440 + offsets)[~np.isnan(offsets)] % 1440
        ends = np.unique(-written[written < 0])
        regular = len(ends) > 2 and len(np.unique(lengths)) == 1
        return None if regular or (ends > 12 * 60).any() or (ends % 15).any() else offsets

    def _conventional(self) -> str:
        """Return day first for `03.04.2020`: no country puts the month first between dots."""
        pairs = zip(self._labels, self._readings, strict=True)
        return "dmy" if all(_DOTTED.match(text) for text, each in pairs if "dmy" in each) else ""

    def _within_training(self, cells: Bools) -> str:
        """Return the only order that keeps the dates in the training range.

        New dates often lie past that range, so it cannot overrule the training file's own order.
        """
        known = self.expected
        inside = [
            order
            for order in self._usual
            if ((days := self._days(order)[cells]) >= known.low).all() and days.max() <= known.high
        ]
        return inside[0] if len(inside) == 1 and known.date_order in ("", inside[0]) else ""


def on_training_clock(column: Column, expected: Expected | None, findings: Findings) -> Column:
    """Give dates the offset from UTC that training had, and note the times that leave a doubt."""
    trained = expected is not None and expected.trained
    offset = expected.offset if expected and trained else column.offset
    if offset is None and column.offsets is None:
        return column
    bare = np.ones(len(column), bool) if column.offsets is None else np.isnan(column.offsets)
    timed = column.numbers % 1 > 0
    if offset is None and (timed & ~bare).any():
        findings.column(column.name, "the time zone is left off, since the model has none")
    elif offset is not None and (timed & bare).any():
        what = f"times without a zone are taken to be at UTC{spell_offset(offset)}"
        findings.column(column.name, what)
    return column.on_clock(offset) if trained else column
