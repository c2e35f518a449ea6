"""A whole column as dates: the order of their parts, their zone, and the cells that do not fit."""

import re
from collections.abc import Collection, Mapping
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
_YEAR, _SOON = 365, 180  # days; new rows often come soon after training's
_MOST_BREAKS = 0.1
# Different days of the month. Monthly dates, sorted as text, look like a log with the year first.
_FEWEST_DAYS = {"dmy": 5, "mdy": 5, "ymd": 20}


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
        self.fitting = [order for order in DATE_ORDERS if 0 < fits[order] == len(ordered)]
        self._conflict = bool(ordered) and not self.fitting

    def choose(self, options: ReadOptions, file_orders: Collection[str], findings: Findings) -> str:
        """Settle the order from the options, the column, the rest of the file and the model."""
        if options.date_order and (options.date_order in self.fitting or self._conflict):
            return options.date_order
        if self._conflict:
            cells = [bool(each) and not each.keys() & {"", "dmy"} for each in self._readings]
            problem = (
                "is not day first, as other dates in the column are. Correct the dates, "
                f"or give {reading_option('date_order')} to read those in any other order as blank."
            )
            raise self.origin.error(self.column, self.column.spread(cells, False), problem)
        orders = [order for order in self.fitting if order in file_orders] or self.fitting
        if len(orders) < 2:
            return "".join(orders)
        days = {order: self._days(order) for order in orders}
        if not _differ(days).any():
            return orders[0]
        for narrow in (self._by_dots, self._by_year, self._by_range):
            days = {order: days[order] for order in narrow(days) or days}
            if not (differ := _differ(days)).any():
                order, changing = next(iter(days)), reading_option("date_order")
                what = f"dates are read {_ORDER_NAMES[order]} ({changing} changes that)"
                findings.column(self.column.name, what)
                return order
        first = int(np.argmax(differ))
        dates = " or ".join(spell(each[first], DATE) for each in days.values())
        answers = " or ".join(reading_option("date_order", order) for order in days)
        problem = f"could be {dates}. Give {answers}, to match."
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

    def _by_dots(self, days: Mapping[str, Floats]) -> list[str]:
        """Rule out month first for `03.04.2020`: no country writes that between dots."""
        pairs = zip(self._labels, self._readings, strict=True)
        dotted = all(_DOTTED.match(text) for text, each in pairs if "mdy" in each)
        return [order for order in days if order != "mdy" or not dotted or "dmy" not in days]

    def _by_year(self, days: Mapping[str, Floats]) -> list[str]:
        """Tell whether a year of two digits comes first or last: the wrong way is years out."""
        known, last = self.expected, [order for order in days if order != "ymd"]
        if "ymd" not in days:
            return []
        if not known.trained:
            return _in_sequence(days)
        misses = {
            order: max(known.low - np.nanmin(each), np.nanmax(each) - known.high - _SOON, 0)
            for order, each in days.items()
        }
        as_first, as_last = misses["ymd"], min(misses[order] for order in last)
        if known.date_order not in days:
            return ["ymd"] if as_last > 4 * as_first else last if as_first > 4 * as_last else []
        if misses[known.date_order] > min(as_first, as_last) + _YEAR:
            return []
        return ["ymd"] if known.date_order == "ymd" else last

    def _by_range(self, days: Mapping[str, Floats]) -> list[str]:
        """Return the one order of day and month that keeps the dates in the training range.

        New dates often lie past that range, so it cannot overrule the training file's own order.
        """
        known, cells = self.expected, _differ(days)
        inside = [
            order
            for order, each in days.items()
            if known.low <= each[cells].min() and each[cells].max() <= known.high
        ]
        alone = len(inside) == 1 and "ymd" not in days
        return inside if alone and known.date_order in ("", *inside) else []


def _differ(days: Mapping[str, Floats]) -> Bools:
    """Mark the rows that the orders read differently."""
    return np.ptp(list(days.values()), axis=0) > 0


def _in_sequence(days: Mapping[str, Floats]) -> list[str]:
    """Return the order that keeps the rows in sequence best, if its span is far the shortest too.

    Either sign alone misleads: dates may be sorted as text, or be the 15th of every month.
    """
    breaks, spans = {}, {}
    for order, each in days.items():
        steps = np.diff(dates := each[~np.isnan(each)])
        up, down = int(np.sum(steps > 0)), int(np.sum(steps < 0))
        breaks[order], spans[order] = min(up, down) / max(1, up + down), np.ptp(dates)
    best, *rest = sorted(days, key=breaks.__getitem__)
    clear = all(breaks[best] < breaks[other] and 2 * spans[best] < spans[other] for other in rest)
    found = days[best][~np.isnan(days[best])].astype("datetime64[D]")
    enough = len(np.unique(found - found.astype("datetime64[M]"))) >= _FEWEST_DAYS[best]
    return [best] if clear and enough and breaks[best] <= _MOST_BREAKS else []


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
