"""Inputs that must add up to a total.

All amounts are whole multiples of one unit. With ways[k][r] the number of ways for the parts from
k on to make r units, every recipe can be listed, or drawn evenly, and none is ever rejected.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.suggesting.axes import Axis, make_axis, read_amount, read_value, round_step
from errband.tables.column import NUMBER
from errband.tables.columns.fields import Field
from errband.tables.names import listing

_MOST_UNITS = 20_000


@dataclass(frozen=True, eq=False)
class Mixture:
    """`amounts` holds each part's values, and `total` their sum, in units above the least."""

    axes: tuple[Axis, ...]
    amounts: tuple[Ints, ...]
    total: int
    ways: Floats

    @classmethod
    def of(cls, fields: Sequence[Field], given: Mapping[str, Any], total: float | str) -> Self:
        """Join parts. One without an entry in `given` may take any share of the total."""
        names = listing([field.name for field in fields])
        if len(fields) < 2 or any(field.kind != NUMBER for field in fields):
            raise ErrbandError(f"A sum needs two or more columns of numbers, unlike {names}.")
        whole = read_amount(fields[0], total)
        if whole <= 0:
            raise ErrbandError(f"The sum of {names} must be positive.")
        ranges = [given.get(field.name, (0, whole)) for field in fields]
        step = _shared_step(fields, ranges, whole)
        axes = tuple(make_axis(*pair, step) for pair in zip(fields, ranges, strict=True))
        spare = Fraction(whole - sum(axis.values[0] for axis in axes))
        extras = [[Fraction(v - axis.values[0]) for v in axis.values] for axis in axes]
        extras = [[extra for extra in part if extra <= spare] for part in extras]
        unit = _common_unit([spare, *(extra for part in extras for extra in part)])
        if (units := int(spare / unit)) > _MOST_UNITS:
            raise ErrbandError(
                f"The steps of {names} divide their sum into more than {_MOST_UNITS:,} parts. "
                "Give coarser steps, or rounder ends."
            )
        amounts = tuple(np.array([int(e / unit) for e in part], np.int64) for part in extras)
        ways = np.zeros((len(axes) + 1, max(units, 0) + 1))
        ways[-1, 0] = 1
        for part in reversed(range(len(axes))):
            for amount in amounts[part].tolist():
                ways[part, amount:] += ways[part + 1, : units + 1 - amount]
        if not 0 < ways[0, -1] < np.inf:
            raise ErrbandError(
                f"No values of {names} add up to {total}. Check their ranges and their steps."
            )
        return cls(axes, amounts, units, ways)

    @property
    def count(self) -> float:
        """The number of recipes."""
        return float(self.ways[0, -1])

    def listed(self, ranks: Ints) -> Ints:
        """Return the recipes of these ranks, as (rows, parts) positions on the axes."""
        return self._walk(ranks.astype(np.float64), None)

    def drawn(self, shares: Floats) -> Ints:
        """Map (rows, parts) shares from 0 to 1 to recipes. Uniform shares give uniform recipes."""
        return self._walk(np.zeros(len(shares)), shares)

    def _walk(self, ranks: Floats, shares: Floats | None) -> Ints:
        left = np.full(len(ranks), self.total)
        picks = np.empty((len(ranks), len(self.axes)), np.int64)
        for part, amounts in enumerate(self.amounts):
            order = np.argsort(left, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(left[order])) + 1):
                rest = left[rows[0]] - amounts
                ways = self.ways[part + 1, rest[rest >= 0]]
                possible = np.flatnonzero(ways)
                starts = np.cumsum(ways[possible]) - ways[possible]
                wanted = ranks[rows] if shares is None else shares[rows, part] * ways.sum()
                found = np.searchsorted(starts, wanted, side="right") - 1
                picks[rows, part], ranks[rows] = possible[found], wanted - starts[found]
            left -= amounts[picks[:, part]]
        return picks


def _shared_step(fields: Sequence[Field], ranges: Sequence[Any], whole: Decimal) -> Decimal:
    """Choose one step for the parts without their own, so that each can make up for the others."""
    steps = [round_step(whole / 100)]
    for field, given in zip(fields, ranges, strict=True):
        values = make_axis(field, given).values
        if isinstance(given, tuple) and len(given) == 2:
            span = read_value(field, given[1]) - values[0]
            steps.append(max(round_step(span / 10), round_step(whole / 2000)))
        else:
            steps += [
                Decimal(1).scaleb(int(v.normalize().as_tuple().exponent)) for v in values if v
            ]
    return max(min(steps), round_step(whole / 2000))


def _common_unit(amounts: Sequence[Fraction]) -> Fraction:
    denominator = math.lcm(*(amount.denominator for amount in amounts))
    return Fraction(math.gcd(*(int(amount * denominator) for amount in amounts)) or 1, denominator)
