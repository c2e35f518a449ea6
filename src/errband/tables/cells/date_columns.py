"""A whole column as dates: the order of day and month, and the cells that do not fit."""

import re
from dataclasses import replace

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.options import reading_option
from errband.tables.cells.blanks import Blanks
from errband.tables.cells.date_cells import SPREADSHEET_EPOCH, compact_days, iso_days, parse_date
from errband.tables.cells.kinds import is_serial_date
from errband.tables.cells.number_cells import parse_number
from errband.tables.column import DATE, Column, spell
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
        self._readings = [
            {} if blanks.among_numbers(label) else parse_date(label) for label in self._labels
        ]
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
        column, days = self.column, self._days(order)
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
            return self.column.spread(self._iso, np.nan)
        days = [each.get("", each.get(order, np.nan)) for each in self._readings]
        return self.column.spread(days, np.nan)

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
