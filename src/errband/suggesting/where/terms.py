"""What the parts of a limit stand for: amounts and tests, each a function of a table's rows.

A test gives each row two distances: from being true, and from being false. Zero means that it is.
So `not` swaps the two, and a search can find its way into a thin region. A blank number is
infinitely far from both.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.core.errors import ErrbandError
from errband.tables.cells import units
from errband.tables.column import DATE, Column
from errband.tables.table import Table

Distances: TypeAlias = tuple[Floats, Floats]
Operation: TypeAlias = Callable[[Any, Any], Any]
_SINGLE, _MOST_SLACK = 1.2e-7, 1e-5  # numbers are equal but for the rounding of a float32


@dataclass(frozen=True)
class Amount:
    """A number for each row, from the columns `names`. Without any, it is a constant."""

    value: Callable[[Table], Any]
    names: frozenset[str] = frozenset()
    unit: str = ""


@dataclass(frozen=True)
class Test:
    """A statement about each row. One that is made by `and` keeps its `parts`."""

    distances: Callable[[Table], Distances]
    names: frozenset[str]
    parts: tuple["Test", ...] = ()


def constant(value: float, unit: str = "") -> Amount:
    """Return a number as it was typed."""
    return Amount(lambda _table: np.float64(value), unit=unit)


def column_amount(column: Column) -> Amount:
    """Return a column of numbers, or of dates as days."""
    name, unit = column.name, DATE if column.kind == DATE else column.unit
    return Amount(lambda table: table.column(name).numbers, frozenset([name]), unit)


def applied(function: Callable[[Any], Any], amount: Amount, keeps_unit: bool = True) -> Amount:
    """Return a function of one amount."""
    unit = amount.unit if keeps_unit else ""
    return Amount(lambda table: function(amount.value(table)), amount.names, unit)


def folded(amounts: Sequence[Amount], operations: Sequence[Operation], unit: str = "") -> Amount:
    """Join amounts from left to right, with one operation between each two."""

    def value(table: Table) -> Any:
        result = amounts[0].value(table)
        for operation, amount in zip(operations, amounts[1:], strict=True):
            result = operation(result, amount.value(table))
        return result

    return Amount(value, _names(amounts), unit)


def added(amounts: Sequence[Amount], signs: Sequence[str]) -> Amount:
    """Add and subtract."""
    dates = [amount.unit == DATE for amount in amounts]
    if any(dates):  # a date and a number of days make a date, and two dates make a number
        unit = DATE * (sum(dates) % 2)
    else:
        amounts, unit = in_one_unit(amounts)
    return folded(amounts, [_plus if sign == "+" else _minus for sign in signs], unit)


def multiplied(amounts: Sequence[Amount], signs: Sequence[str]) -> Amount:
    """Multiply and divide. A column keeps its unit if the rest are plain factors."""
    for amount in amounts:
        if not amount.names and amount.unit not in ("", units.PERCENT):
            raise ErrbandError(f"write a factor as a plain number, without {amount.unit!r}")
    places = [at for at, amount in enumerate(amounts) if amount.names]
    scaled = len(places) == 1 and ["*", *signs][places[0]] == "*"
    operations = [np.multiply if sign == "*" else np.divide for sign in signs]
    return folded(amounts, operations, amounts[places[0]].unit if scaled else "")


def in_one_unit(amounts: Sequence[Amount]) -> tuple[list[Amount], str]:
    """Convert the constants among amounts to the unit of the columns, and return that too."""
    names, found = _names(amounts), {amount.unit for amount in amounts if amount.names}
    found = found or {amount.unit for amount in amounts}
    if not names and len(found) > 1:
        raise ErrbandError("write the numbers of a sum in one unit")
    unit = found.pop() if len(found) == 1 else ""
    return [a if a.names or not names else _converted(a, unit, names) for a in amounts], unit


def compared(left: Amount, holds: Operation, right: Amount) -> Test:
    """Compare two amounts. `holds` is a function such as `np.less`."""
    (left, right), _ = in_one_unit([left, right])

    def distances(table: Table) -> Distances:
        first, second = left.value(table), right.value(table)
        gap = np.broadcast_to(first - second, len(table))
        slack = np.minimum(_SINGLE * np.maximum(np.abs(first), np.abs(second)), _MOST_SLACK)
        true = holds(np.where(np.abs(gap) <= slack, 0, gap), 0)
        far, blank = np.abs(gap) + np.finfo(float).tiny, np.isnan(gap)
        far[blank] = np.inf
        return np.where(true & ~blank, 0, far), np.where(true | blank, far, 0)

    return Test(distances, left.names | right.names)


def has_level(name: str, levels: Collection[str]) -> Test:
    """Test whether a category is one of some levels."""

    def distances(table: Table) -> Distances:
        column = table.column(name)
        return _either(column.spread([label in levels for label in column.labels], "" in levels))

    return Test(distances, frozenset([name]))


def same_level(first: str, second: str) -> Test:
    """Test whether two categories agree."""
    return Test(lambda table: _either(table[first] == table[second]), frozenset([first, second]))


def is_yes(amount: Amount) -> Test:
    """Take a yes/no column as a test by itself."""

    def value(table: Table) -> Floats:
        values = amount.value(table)
        if not np.isin(values[~np.isnan(values)], (0, 1)).all():
            raise ErrbandError(f"{min(amount.names)!r} is no yes or no, so compare it with a value")
        return values

    return compared(Amount(value, amount.names), np.equal, constant(1))


def counted(test: Test) -> Amount:
    """Return 1 where a test is true, and 0 where it is false."""

    def value(table: Table) -> Floats:
        from_true, from_false = test.distances(table)
        return np.select([from_true == 0, from_false == 0], [1.0, 0.0], np.nan)

    return Amount(value, test.names)


def negated(test: Test) -> Test:
    """Return `not test`."""
    return Test(lambda table: test.distances(table)[::-1], test.names)


def all_of(tests: Sequence[Test]) -> Test:
    """Join tests by `and`."""

    def distances(table: Table) -> Distances:
        from_true, from_false = np.zeros(len(table)), np.full(len(table), np.inf)
        for true, false in (test.distances(table) for test in tests):
            from_true, from_false = from_true + true, np.minimum(from_false, false)
        return from_true, from_false

    parts = tuple(part for test in tests for part in test.parts or [test])
    return tests[0] if len(tests) == 1 else Test(distances, _names(tests), parts)


def any_of(tests: Sequence[Test]) -> Test:
    """Join tests by `or`."""
    return tests[0] if len(tests) == 1 else negated(all_of([negated(test) for test in tests]))


def _names(terms: Sequence[Amount | Test]) -> frozenset[str]:
    return frozenset().union(*(term.names for term in terms))


def _either(true: Bools) -> Distances:
    return (~true).astype(np.float64), true.astype(np.float64)


def _plus(first: Any, second: Any) -> Any:
    """Add, so that 0.1 + 0.2 - 0.3 is 0."""
    total = first + second
    return np.where(np.abs(total) < 1e-13 * np.abs(first), 0.0, total)


def _minus(first: Any, second: Any) -> Any:
    return _plus(first, -second)


def _converted(amount: Amount, unit: str, names: Collection[str]) -> Amount:
    """Bring a constant to the unit of the columns `names`, which may stand only in their names."""
    name, value = min(names), float(amount.value(Table(())))
    if amount.unit == unit:
        return amount
    if DATE in (unit, amount.unit):
        raise ErrbandError("compare a column of dates with a date, such as 2024-03-01")
    if not amount.unit:
        if unit == units.PERCENT and abs(value) > 1:
            raise ErrbandError(
                f"{name!r} is in percent, so write {value:g} with its sign, as {value:g}%"
            )
        return amount
    if not unit and all(f"({amount.unit})" in each.replace(" ", "") for each in names):
        return constant(value * (100 if amount.unit == units.PERCENT else 1))
    if not unit or (factor := units.factor(amount.unit, unit)) is None:
        known = f"is in {unit}" if unit else "is written without a unit"
        raise ErrbandError(f"{name!r} {known}, so leave out {amount.unit!r}")
    return constant(value * factor, unit)
