"""The values that one input may take: a range, a list of levels, or one value.

Numbers stay decimal until they enter a table, so that three steps of 0.1 make exactly 0.3.
"""

import math
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import Any, Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.options import role_option
from errband.core.progress import notice
from errband.tables.cells.frames import cell_text
from errband.tables.column import DATE, NUMBER, TEXT, Column, spell
from errband.tables.columns.fields import Field
from errband.tables.columns.levels import match_levels
from errband.tables.names import tidy

MOST_VALUES, USUAL_STEPS = 100_000, 100
YES_NO = ("FALSE", "TRUE")
_EPOCH = date(1970, 1, 1)
_LARGEST_EXPONENT = 100


@dataclass(frozen=True)
class Axis:
    """The choices for one input, in order: labels, numbers, or days since 1970.

    `yes_no` says that the numbers 0 and 1 were given as FALSE and TRUE.
    """

    field: Field
    values: tuple[Any, ...]
    yes_no: bool = False

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def numbers(self) -> Floats:
        """The values of a number or a date."""
        return np.array(self.values, float)

    def column(self, picks: Ints) -> Column:
        """Make the column that holds the values at `picks`."""
        field = self.field
        if field.kind == TEXT:
            return Column(field.name, TEXT, codes=picks, labels=self.values).relabelled(self.values)
        values = self.numbers[picks]
        if self.yes_no:
            return Column(field.name, NUMBER, values, values.astype(np.int64), YES_NO)
        return Column(field.name, field.kind, values, unit=field.unit)

    def positions(self, column: Column) -> Floats:
        """Say where cells lie, from 0 at the first value. A blank or another level gets NaN."""
        if self.field.kind == TEXT:
            index = {level: at for at, level in enumerate(self.values)}
            return column.spread([index.get(label, np.nan) for label in column.labels], np.nan)
        return np.interp(column.numbers, self.numbers, np.arange(len(self)))

    def only(self, kept: Bools) -> Self:
        """Return the axis with some of its values."""
        return replace(self, values=tuple(self.values[at] for at in np.flatnonzero(kept)))


def make_axis(
    field: Field, given: Any, step: Decimal | None = None, steps: int = USUAL_STEPS
) -> Axis:
    """Read a tuple as a range, and anything else as levels.

    A range without a step of its own takes `step`, or else a round one that gives at least `steps`.
    """
    if isinstance(given, tuple):
        return Axis(field, _range(field, given, step, steps), all(map(is_yes_no, given)))
    items = listed(given)
    if not 0 < len(items) <= MOST_VALUES:
        raise ErrbandError(f"Give {field.name!r} from 1 to {MOST_VALUES:,} values.")
    if field.kind == TEXT:
        return Axis(field, _levels(field, [tidy(cell_text(item)) for item in items]))
    values = sorted({read_value(field, item) for item in items})
    return Axis(field, tuple(values), all(map(is_yes_no, items)))


def listed(given: Any) -> list[Any]:
    """Return one value, or any collection of them, as a list."""
    return list(given) if np.iterable(given) and not isinstance(given, str) else [given]


def is_yes_no(given: Any) -> bool:
    """Say whether a value is TRUE or FALSE, as text or as Python's."""
    return str(given).strip().upper() in YES_NO


def check_yes_no(axis: Axis) -> None:
    """Refuse a third value for an input that has only ever been 0 or 1."""
    field = axis.field
    if _is_two_valued(field) and (others := set(axis.values) - {0, 1}):
        raise ErrbandError(
            f"{field.name!r} is a yes or no, so it can be TRUE or FALSE (1 or 0), and not "
            f"{float(min(others)):g}. If it is an amount, fit with "
            f"{role_option(NUMBER, field.name)}."
        )


def read_value(field: Field, given: Any) -> Decimal:
    """Read a number or a date of this column."""
    if field.kind != DATE:
        return read_amount(field, given)
    try:
        return Decimal((date.fromisoformat(str(given).strip()[:10]) - _EPOCH).days)
    except ValueError:
        raise ErrbandError(
            f"{field.name!r} holds dates. Write {given!r} as year-month-day, such as 2024-03-01."
        ) from None


def read_amount(field: Field, given: Any) -> Decimal:
    """Read a number, with or without the column's unit. A percentage becomes a fraction."""
    text = str(given).strip()
    if is_yes_no(text):
        return Decimal(YES_NO.index(text.upper()))
    percent = field.unit == "%" and isinstance(given, str)
    try:
        value = Decimal(text.removesuffix(field.unit).strip())
    except InvalidOperation:
        value = Decimal("nan")
    if not value.is_finite() or (value and abs(value.adjusted()) > _LARGEST_EXPONENT):
        wanted = "TRUE or FALSE" if _is_two_valued(field) else "a plain number, such as 2.5"
        raise ErrbandError(f"{field.name!r} needs {wanted}, not {given!r}.")
    if percent and value and not text.endswith("%"):
        raise ErrbandError(f"{field.name!r} is in percent, so write {text} with its sign, as 45%.")
    return value / 100 if percent else value


def round_step(span: Decimal) -> Decimal:
    """Return the largest power of ten that is at most `span`."""
    return Decimal(1).scaleb(span.adjusted())


def write_value(field: Field, value: float) -> str:
    """Write a number or a date so that `read_value` and the table reader both read it back."""
    if _is_two_valued(field) and not field.unit and value in (0, 1):
        return YES_NO[int(value)]
    return f"{100 * value:.12g}%" if field.unit == "%" else spell(value, field.kind)


def _is_two_valued(field: Field) -> bool:
    """A `reason` means that the user called the column a number."""
    return field.whole and not field.reason and (field.low, field.high, field.outliers) == (0, 1, 0)


def _range(
    field: Field, given: tuple[Any, ...], step: Decimal | None, steps: int
) -> tuple[Decimal, ...]:
    if field.kind == TEXT:
        raise ErrbandError(f"{field.name!r} is a category, so give it a list of levels.")
    if len(given) not in (2, 3):
        raise ErrbandError(f"The range of {field.name!r} needs two ends, and may have a step.")
    low, high = (read_value(field, end) for end in given[:2])
    if not low < high:
        raise ErrbandError(f"The range of {field.name!r} must go from low to high.")
    if len(given) == 3 and not is_log(given):
        return _by_own_step(field, low, high, read_amount(field, given[2]))
    whole = field.whole or all(map(is_yes_no, given))
    if whole := whole and math.ceil(low) < math.floor(high):
        low, high = Decimal(math.ceil(low)), Decimal(math.floor(high))
    if is_log(given):
        inner = [round(v, 0) if whole else v for v in _by_ratio(field, low, high, steps)]
    else:
        step = step or (round_step((high - low) / steps) if field.kind == NUMBER else Decimal(1))
        inner = _multiples(field, low, high, max(step, Decimal(whole)))
    return (low, *(value for value in dict.fromkeys(inner) if low < value < high), high)


def is_log(given: Any) -> bool:
    """Say whether a range steps by ratio."""
    return isinstance(given, tuple) and len(given) == 3 and str(given[2]).strip().lower() == "log"


def _by_own_step(field: Field, low: Decimal, high: Decimal, step: Decimal) -> tuple[Decimal, ...]:
    if step <= 0 or step > high - low or (high - low) / step >= MOST_VALUES:
        raise ErrbandError(
            f"The step of {field.name!r} must be positive and give 2 to {MOST_VALUES:,} values."
        )
    return tuple(low + index * step for index in range(int((high - low) / step) + 1))


def _multiples(field: Field, low: Decimal, high: Decimal, step: Decimal) -> list[Decimal]:
    if (high - low) / step >= MOST_VALUES:
        raise ErrbandError(f"The range of {field.name!r} is too long. Give it a step.")
    return [index * step for index in range(int(low / step) - 1, int(high / step) + 2)]


def _by_ratio(field: Field, low: Decimal, high: Decimal, steps: int) -> list[Decimal]:
    """Take round steps in the logarithm, and keep only the digits that tell them apart."""
    if field.kind != NUMBER or low <= 0:
        raise ErrbandError(f"To step by ratio, {field.name!r} needs two ends above 0.")
    step = round_step((high / low).log10() / steps)
    digits = max(3, 1 - step.adjusted())
    powers = _multiples(field, low.log10(), high.log10(), step)
    return [Decimal(f"{10 ** float(power):.{digits}g}") for power in powers]


def _levels(field: Field, labels: list[str]) -> tuple[str, ...]:
    if "" in labels:
        raise ErrbandError(f"One of the levels of {field.name!r} is empty.")
    given = Column(field.name, TEXT, codes=np.arange(len(labels)), labels=tuple(labels))
    levels = match_levels(given.relabelled(labels), field).labels
    for level in [level for level in levels if level not in field.level_index][:5]:
        notice(
            f"{field.name!r} was never {level!r} in training.{nearest_hint(level, field.levels)}"
        )
    return levels
