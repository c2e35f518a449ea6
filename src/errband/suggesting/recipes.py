"""What the parts of a sum may be: their ranges, their step, and how many of them are present.

Unless the user says otherwise, a recipe is like the measured ones. A model knows nothing of 83% of
a part that was only ever a trace, or of twenty components where it has seen five.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Self

import numpy as np

from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.suggesting.axes import Axis, is_log, make_axis, read_amount, round_step
from errband.suggesting.mixtures import Mixture
from errband.tables.column import NUMBER
from errband.tables.columns.fields import Field
from errband.tables.names import listing
from errband.tables.table import Table

_MOST_STEPS = 2000  # or up to ten times that, since a step is a power of ten


@dataclass(frozen=True)
class Experience:
    """The least and the most of each part that was measured, and the most components in a row."""

    ranges: dict[str, tuple[Decimal, Decimal]]
    components: int

    @classmethod
    def of(cls, fields: Sequence[Field], measured: Table | None) -> Self:
        """Look at aligned rows, in which a blank part is absent, or else at the fields."""
        if measured is None:
            values = np.array([[f.low * (not f.blanks), f.high] for f in fields]).T
        else:
            values = np.nan_to_num([measured.column(f.name).numbers for f in fields]).T
        # Seven digits leave out the residue of a float32.
        lows, highs = ([Decimal(f"{v:.7g}") for v in e] for e in (values.min(0), values.max(0)))
        ranges = {f.name: (low, high) for f, low, high in zip(fields, lows, highs, strict=True)}
        return cls(ranges, int(np.count_nonzero(values, axis=1).max()))


def make_mixture(
    fields: Sequence[Field],
    given: Mapping[str, Any],
    total: float | str,
    at_most: int | None,
    experience: Experience | None,
) -> Mixture:
    """Join parts. One without an entry in `given` keeps to `experience`, if there is any."""
    names = listing([field.name for field in fields])
    if len(fields) < 2 or any(field.kind != NUMBER for field in fields):
        raise ErrbandError(f"A sum needs two or more columns of numbers, unlike {names}.")
    whole = read_amount(fields[0], total)
    if whole <= 0:
        raise ErrbandError(f"The sum of {names} must be positive.")
    usual = {
        f.name: experience.ranges[f.name] for f in fields if experience and f.name not in given
    }
    axes = _axes(fields, given, usual, whole)
    needed = sum(0 not in axis.values for axis in axes)
    limit = at_most or (max(experience.components, needed) if experience else len(axes))
    mixture = Mixture.of(axes, whole, limit)
    if mixture.count == np.inf:
        raise ErrbandError(f"There are too many recipes of {names} to count. Give coarser steps.")
    if not mixture.count:
        hint = f" A part keeps to its measured range, unless {option('vary')} gives it one."
        reason = _why_none(axes, whole, limit) + hint * bool(usual)
        raise ErrbandError(f"No values of {names} add up to {total}{reason}")
    return mixture


def _why_none(axes: Sequence[Axis], whole: Decimal, limit: int) -> str:
    least, most = (sum(axis.values[end] for axis in axes) for end in (0, -1))
    if not least <= whole <= most:
        return f": their ranges give {float(least):g} to {float(most):g}."
    if limit < len(axes):
        return f" with at most {limit} present. Check their ranges, or raise {option('at_most')}."
    return ". Check their steps."


def _axes(
    fields: Sequence[Field],
    given: Mapping[str, Any],
    usual: Mapping[str, tuple[Decimal, Decimal]],
    whole: Decimal,
) -> list[Axis]:
    """Choose one step for the parts without their own, so that each can make up for the others."""
    finest = round_step(whole / _MOST_STEPS)
    asked = [_step_for(field, given[field.name]) for field in fields if field.name in given]
    asked += [_last_digit(whole)]
    # Pure components, measured as 0 and 1, are no sign that a blend must be whole.
    if whole <= 1 or min(asked) < 1:
        fields = [replace(field, whole=False) for field in fields]
    asked += [round_step((high - low) / 2) for low, high in usual.values() if low < high]
    step = max(min(round_step(whole / 100), *asked), finest)
    ranges = dict(given) | {name: _on_steps(*ends, step) for name, ends in usual.items()}
    axes = [make_axis(field, ranges.get(field.name, (0, whole)), step) for field in fields]
    # Parts that are held at 0.035 or the like leave an odd amount, which the widest part takes up.
    odd = (whole - sum(axis.values[0] for axis in axes if len(axis) == 1)) % step
    flexible = [at for at, axis in enumerate(axes) if axis.field.name in usual and len(axis) > 2]
    if odd and flexible:
        at = max(flexible, key=lambda at: len(axes[at]))
        axes[at] = replace(axes[at], values=tuple(value + odd for value in axes[at].values[:-1]))
    return axes


def _step_for(field: Field, given: Any) -> Decimal:
    """Return the coarsest step with which the other parts can make up for this one."""
    if is_log(given):
        raise ErrbandError(
            f"{field.name!r} is part of a sum, so it cannot step by ratio. List its values."
        )
    values = make_axis(field, given).values
    if isinstance(given, tuple) and len(given) == 2:
        whole = field.whole and not any(value % 1 for value in values)
        return Decimal(1) if whole else round_step((values[-1] - values[0]) / 10)
    return min((_last_digit(value) for value in values if value), default=Decimal("inf"))


def _last_digit(value: Decimal) -> Decimal:
    return Decimal(1).scaleb(int(value.normalize().as_tuple().exponent))


def _on_steps(low: Decimal, high: Decimal, step: Decimal) -> Any:
    """Narrow a measured range to whole steps, or to one value if it holds too few."""
    first, last = math.ceil(low / step), math.floor(high / step)
    return (first * step, last * step) if first < last else min(first * step, high)
