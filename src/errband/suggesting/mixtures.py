"""Inputs that must add up to a total, of which only so many may be present.

All amounts are whole multiples of one unit. With ways[k][c][r] the number of ways for the parts
from k on to make r units with c of them present, every recipe can be listed, or drawn evenly, and
none is ever rejected.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError
from errband.suggesting.axes import Axis
from errband.tables.names import listing

_MOST_UNITS, _MOST_WAYS = 20_000, 30_000_000
_OVERSHOOT = 0.06  # the share of draws in which some part is at its most, as the best often is
_EMPTIED = 0.2  # the share of a search's moves that take all of a part away


@dataclass(frozen=True, eq=False)
class Mixture:
    """`amounts` holds each part's values, and `total` their sum, in `unit`s above the least.

    `present` is 1 for each value that counts towards the limit on components. Recipes are
    (rows, parts) positions on the axes.
    """

    axes: tuple[Axis, ...]
    amounts: tuple[Ints, ...]
    present: tuple[Ints, ...]
    total: int
    unit: float
    ways: Floats

    @classmethod
    def of(cls, axes: Sequence[Axis], whole: Decimal, at_most: int) -> Self:
        """Join parts that add up to `whole`. There may be no such recipe."""
        spare = Fraction(whole - sum(axis.values[0] for axis in axes))
        extras = [[Fraction(v - axis.values[0]) for v in axis.values] for axis in axes]
        extras = [[extra for extra in part if extra <= spare] for part in extras]
        unit = _common_unit([spare, *(extra for part in extras for extra in part)])
        units, limited = max(int(spare / unit), 0), at_most < len(axes)
        shape = (len(axes) + 1, at_most * limited + 1, units + 1)
        if units > _MOST_UNITS or math.prod(shape) > _MOST_WAYS:
            raise ErrbandError(
                f"The steps of {listing([axis.field.name for axis in axes])} divide their sum into "
                f"{units:,} parts, which is too many. Give coarser steps, or rounder ends."
            )
        amounts = tuple(np.array([int(e / unit) for e in part], np.int64) for part in extras)
        present = tuple(
            limited * (axis.numbers[: len(part)] != 0).astype(np.int64)
            for axis, part in zip(axes, amounts, strict=True)
        )
        return cls(
            tuple(axes), amounts, present, units, float(unit), _ways(amounts, present, shape)
        )

    @property
    def count(self) -> float:
        """The number of recipes."""
        return float(self.ways[0, :, -1].sum())

    @property
    def limited(self) -> bool:
        """Whether there is a limit on the number of components."""
        return bool(self.ways.shape[1] > 1)

    def listed(self, ranks: Ints) -> Ints:
        """Return the recipes of these ranks."""
        components, rest = _find(self.ways[0, :, -1], ranks.astype(np.float64))
        return self._walk(components, rest, None)

    def drawn(self, rows: int, rng: np.random.Generator) -> Ints:
        """Draw recipes, evenly among those with the same number of components."""
        # In proportion to their numbers, nearly all would have as many components as they may.
        odds = np.log1p(self.ways[0, :, -1])
        components, _ = _find(odds, rng.random(rows) * odds.sum())
        overshoot = _OVERSHOOT / len(self.axes)
        shares = rng.uniform(-overshoot, 1 + overshoot, (rows, len(self.axes))).clip(0, 1)
        return self._walk(components, np.zeros(rows), shares)

    def nearest(self, values: Floats) -> tuple[Ints, Bools]:
        """Round (rows, parts) values to the axes, and mark the rows that then are recipes."""
        least = np.array([axis.numbers[0] for axis in self.axes])
        return self._rounded((np.nan_to_num(values) - least) / self.unit)

    def nudged(self, recipes: Ints, reach: Floats, rng: np.random.Generator) -> Ints:
        """Move about `reach` of the total from one part to another, where that makes a recipe."""
        held, rows = self._held(recipes).astype(np.float64), np.arange(len(recipes))
        room = np.array([part[-1] for part in self.amounts]) - held
        giver = np.argmax((held > 0) * rng.random(held.shape), axis=1)
        room[rows, giver] = 0
        familiar = (held > 0) * (rng.random((len(rows), 1)) < 0.5)  # half add no new component
        taker = np.argmax((room > 0) * (familiar + rng.random(held.shape)), axis=1)
        moved = np.ceil(np.abs(rng.standard_normal(len(rows))) * reach * self.total)
        moved[rng.random(len(rows)) < _EMPTIED] = np.inf
        moved = np.minimum(moved, np.minimum(held[rows, giver], room[rows, taker]))
        held[rows, giver] -= moved
        held[rows, taker] += moved
        changed, valid = self._rounded(held)
        return np.where(valid[:, None], changed, recipes)

    def _held(self, recipes: Ints) -> Ints:
        return np.column_stack([part[at] for part, at in zip(self.amounts, recipes.T, strict=True)])

    def _rounded(self, wanted: Floats) -> tuple[Ints, Bools]:
        """Round each part, and let the largest make up the difference."""

        def closest(units: Floats | Ints) -> Ints:
            pairs = zip(self.amounts, units.T, strict=True)
            return np.column_stack([np.searchsorted((a[:-1] + a[1:]) / 2, u) for a, u in pairs])

        held = self._held(closest(wanted))
        held[np.arange(len(held)), held.argmax(axis=1)] += self.total - held.sum(axis=1)
        recipes = closest(held)
        components = sum(part[at] for part, at in zip(self.present, recipes.T, strict=True))
        adds_up = self._held(recipes).sum(axis=1) == self.total
        return recipes, adds_up & (components < self.ways.shape[1])

    def _walk(self, components: Ints, ranks: Floats, shares: Floats | None) -> Ints:
        """Choose one part after another, by what is left of each rank, or by uniform shares."""
        left = np.full(len(ranks), self.total)
        picks = np.empty((len(ranks), len(self.axes)), np.int64)
        for part, (amounts, present) in enumerate(zip(self.amounts, self.present, strict=True)):
            states = components * (self.total + 1) + left
            order = np.argsort(states, kind="stable")
            for rows in np.split(order, np.flatnonzero(np.diff(states[order])) + 1):
                others, rest = components[rows[0]] - present, left[rows[0]] - amounts
                ways = self.ways[part + 1, others, rest] * ((others >= 0) & (rest >= 0))
                wanted = ranks[rows] if shares is None else shares[rows, part] * ways.sum()
                picks[rows, part], ranks[rows] = _find(ways, wanted)
            left, components = left - amounts[picks[:, part]], components - present[picks[:, part]]
        return picks


def _ways(amounts: Sequence[Ints], present: Sequence[Ints], shape: tuple[int, ...]) -> Floats:
    ways, (_, layers, width) = np.zeros(shape), shape
    ways[-1, 0, 0] = 1
    with np.errstate(over="ignore"):
        for part in reversed(range(len(amounts))):
            for amount, one in zip(amounts[part].tolist(), present[part].tolist(), strict=True):
                ways[part, one:, amount:] += ways[part + 1, : layers - one, : width - amount]
    return ways


def _find(sizes: Floats, ranks: Floats) -> tuple[Ints, Floats]:
    """Lay groups of these sizes end to end. Return each rank's group, and its rank within it."""
    filled = np.flatnonzero(sizes)
    starts = np.cumsum(sizes[filled]) - sizes[filled]
    found = np.searchsorted(starts, ranks, side="right") - 1
    return filled[found], ranks - starts[found]


def _common_unit(amounts: Sequence[Fraction]) -> Fraction:
    denominator = math.lcm(*(amount.denominator for amount in amounts))
    return Fraction(math.gcd(*(int(amount * denominator) for amount in amounts)) or 1, denominator)
