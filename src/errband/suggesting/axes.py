"""The values that one input may take: a range, a list of levels, or one value.

Numbers stay decimal until they enter a table, so that three steps of 0.1 make exactly 0.3.
"""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError, nearest_hint
from errband.core.progress import notice
from errband.tables.column import DATE, NUMBER, TEXT, Column, spell
from errband.tables.columns.fields import Field
from errband.tables.columns.levels import match_levels
from errband.tables.names import tidy

MOST_VALUES = 100_000
_EPOCH = date(1970, 1, 1)
_LARGEST_EXPONENT = 100


@dataclass(frozen=True)
class Axis:
    """The choices for one input: labels, numbers, or days since 1970."""

    field: Field
    values: tuple[Any, ...]

    def column(self, picks: Ints) -> Column:
        """Make the column that holds the values at `picks`."""
        field = self.field
        if field.kind == TEXT:
            return Column(field.name, TEXT, codes=picks, labels=self.values).relabelled(self.values)
        return Column(field.name, field.kind, np.array(self.values, float)[picks], unit=field.unit)


def make_axis(field: Field, given: Any, step: Decimal | None = None) -> Axis:
    """Read a tuple as a range, and anything else as levels. `step` is for a range without one."""
    if isinstance(given, tuple):
        return Axis(field, _range(field, given, step))
    items = [given] if np.ndim(given) == 0 else list(given)
    if not 0 < len(items) <= MOST_VALUES:
        raise ErrbandError(f"Give {field.name!r} from 1 to {MOST_VALUES:,} values.")
    if field.kind == TEXT:
        return Axis(field, _levels(field, [tidy(str(item)) for item in items]))
    return Axis(field, tuple(sorted({read_value(field, item) for item in items})))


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
    percent = field.unit == "%" and isinstance(given, str)
    try:
        value = Decimal(text.removesuffix(field.unit).strip())
    except InvalidOperation:
        value = Decimal("nan")
    if not value.is_finite() or (value and abs(value.adjusted()) > _LARGEST_EXPONENT):
        raise ErrbandError(f"{field.name!r} needs a plain number, such as 2.5, not {given!r}.")
    if percent and value and not text.endswith("%"):
        raise ErrbandError(f"{field.name!r} is in percent, so write {text} with its sign, as 45%.")
    return value / 100 if percent else value


def round_step(span: Decimal) -> Decimal:
    """Return the largest power of ten that is at most `span`."""
    return Decimal(1).scaleb(span.adjusted())


def write_value(field: Field, value: float) -> str:
    """Write a number or a date so that `read_value` and the table reader both read it back."""
    return f"{100 * value:.12g}%" if field.unit == "%" else spell(value, field.kind)


def _range(field: Field, given: tuple[Any, ...], step: Decimal | None) -> tuple[Decimal, ...]:
    if field.kind == TEXT:
        raise ErrbandError(f"{field.name!r} is a category, so give it a list of levels.")
    if len(given) not in (2, 3):
        raise ErrbandError(f"The range of {field.name!r} needs two ends, and may have a step.")
    low, high = (read_value(field, end) for end in given[:2])
    if not low < high:
        raise ErrbandError(f"The range of {field.name!r} must go from low to high.")
    if len(given) == 3:
        step = read_amount(field, given[2])
        if step <= 0 or step > high - low or (high - low) / step >= MOST_VALUES:
            raise ErrbandError(
                f"The step of {field.name!r} must be positive and give 2 to {MOST_VALUES:,} values."
            )
        return tuple(low + index * step for index in range(int((high - low) / step) + 1))
    step = step or (round_step((high - low) / 100) if field.kind == NUMBER else Decimal(1))
    if (high - low) / step >= MOST_VALUES:
        raise ErrbandError(f"The range of {field.name!r} is too long. Give it a step.")
    inner = (index * step for index in range(int(low / step) - 1, int(high / step) + 2))
    return (low, *(value for value in inner if low < value < high), high)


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
