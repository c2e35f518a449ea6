"""The recipes that are a step away from a measured one.

Among thirty elements, nearly every recipe within the measured ranges is unlike any that was made:
five rare ones together, each at its most. The model knows least there, so that is where a search
would end. So where measured recipes are that sparse, the search keeps near them: near those
measured under the conditions held fixed, if there are enough.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from errband.core.arrays import Bools, Floats, Ints
from errband.suggesting.space import Space
from errband.tables.column import TEXT
from errband.tables.table import Table

_QUANTILE, _REACHES, _ENOUGH = 0.9, (0.1, 0.3), 5
_TRIAL_DRAWS, _SPARSE = 300, 0.02


@dataclass(frozen=True)
class Neighbourhood:
    """`reach` is the share of the total that may be moved, from one of the measured `recipes`."""

    space: Space
    runs: Ints
    recipes: Floats
    reach: float

    @classmethod
    def of(cls, space: Space, measured: Table, rng: np.random.Generator) -> Self | None:
        """Go as far as most measured recipes are from their nearest. Return None if draws do."""
        if not space.keeps_to_measured:
            return None
        for rows in (measured.take(_at_fixed_values(space, measured)), measured):
            runs = space.nearest(rows, rng)
            runs = runs[space.limits.allows(space.table(runs))]
            if len(recipes := np.unique(_shares(space, runs), axis=0)) >= _ENOUGH:
                break
        else:
            return None
        gaps = np.partition(_moved(recipes, recipes), 1, axis=1)[:, 1]
        near = cls(space, runs, recipes, float(np.clip(np.quantile(gaps, _QUANTILE), *_REACHES)))
        return near if near.holds(space.drawn(_TRIAL_DRAWS, rng)).mean() < _SPARSE else None

    def holds(self, picks: Ints) -> Bools:
        """Mark the runs whose recipes are within reach."""
        return _moved(_shares(self.space, picks), self.recipes).min(axis=1) <= self.reach + 1e-9

    def drawn(self, rows: int, rng: np.random.Generator) -> Ints:
        """Vary measured recipes, with the other inputs drawn evenly."""
        picks, free = rng.choice(self.runs, rows), len(self.space.free)
        picks = self.space.nudged(picks, self.reach / 2, rng)
        picks[:, :free] = self.space.drawn_freely(rows, rng)
        return picks[self.holds(picks)]


def _at_fixed_values(space: Space, table: Table) -> Bools:
    same = np.ones(len(table), bool)
    for axis in (axis for axis in space.free if len(axis) == 1 and not axis.field.clock):
        column = table.column(axis.field.name)
        if axis.field.kind == TEXT:
            same &= axis.positions(column) == 0
        else:
            same &= np.isclose(column.numbers, axis.numbers[0], rtol=1e-6, atol=0)
    return same


def _shares(space: Space, picks: Ints) -> Floats:
    parts = []
    for mixture, columns in space.mixture_columns():
        pairs = zip(mixture.axes, picks[:, columns].T, strict=True)
        amounts = np.column_stack([axis.numbers[at] for axis, at in pairs])
        parts.append(amounts / amounts.sum(axis=1, keepdims=True))
    return np.hstack(parts)


def _moved(first: Floats, second: Floats) -> Floats:
    return cdist(first, second, "cityblock") / 2
