"""A balanced, space-filling choice from a list of runs.

Each pair of chosen runs has a cost with four parts, and a few runs at a time are exchanged for as
long as the total falls:

    a large one for each level that they share, so that the levels are used equally often
    one that falls steeply with their distance, so that they keep apart
    the same for their distance in the numbers alone, or every level would get the same corners
    a small one for each number of which they share a stratum, so that its whole range is tried
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.suggesting.points import Points

_LEVEL_COST, _STRATUM_COST, _SOFTENING = 1e6, 1.0, 0.1
_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 4000, 500, 200_000
_ROUNDS_A_RUN, _MOST_ROUNDS, _RUNNERS_UP = 50, 1200, 10


@dataclass(frozen=True)
class _Costs:
    """`codes` (rows, inputs) are levels or strata, and `prices` the cost of sharing each.

    Each of the `views` holds the points in some inputs, and their usual squared spacing there.
    """

    codes: Ints
    prices: Floats
    views: list[tuple[Points, float]]

    @classmethod
    def of(cls, points: Points, count: int, offered: int) -> Self:
        """Set the scales for a choice of `count` among the first `offered` points."""
        codes, balanced = _codes(points, count + len(points) - offered)
        prices = np.where(balanced, _LEVEL_COST, _STRATUM_COST / len(balanced))
        views = [points]
        if any(balanced) and not all(balanced):
            smooth = np.logical_not(balanced[: points.numbers.shape[1]])
            views.append(Points(points.numbers[:, smooth], points.levels[:, :0]))
        return cls(codes, prices, [(view, _spacing(view, count, offered)) for view in views])

    def with_row(self, row: int) -> Floats:
        """Return every point's cost as a pair with one of them."""
        cost = (self.codes == self.codes[row]) @ self.prices
        for points, spacing in self.views:
            squares = points.squared_distances(points.take(np.array([row])))[:, 0]
            cost += (1 / (squares / spacing + _SOFTENING) ** 2) ** 2
        return cost


def exchange_design(points: Points, count: int, earlier: Points, rng: np.random.Generator) -> Ints:
    """Return the positions of `count` different points, which go well with the `earlier` ones."""
    if not 0 < count < len(points):
        return np.arange(min(count, len(points)))
    listed = _shortlist(points, count, rng)
    costs = _Costs.of(Points.joined([points.take(listed), earlier]), count, len(listed))
    load = np.zeros(len(costs.codes))
    for row in range(len(listed), len(load)):
        load += costs.with_row(row)
    load[len(listed) :] = np.inf
    chosen: dict[int, Floats] = {}
    _fill(chosen, load, costs, count, 0)
    for _ in range(min(_ROUNDS_A_RUN * count, _MOST_ROUNDS)):
        trial, trial_load, saved = dict(chosen), load.copy(), 0.0
        # To swap one run for another upsets the balance, which it takes a second swap to restore.
        for row in rng.permutation(list(chosen))[: rng.integers(1, 5)].tolist():
            trial_load -= trial.pop(row)
            saved += trial_load[row]
        rank = int(rng.integers(min(_RUNNERS_UP, len(listed) - len(trial))) * rng.integers(2))
        if _fill(trial, trial_load, costs, count, rank) < saved:
            chosen, load = trial, trial_load
    return listed[list(chosen)]


def _fill(chosen: dict[int, Floats], load: Floats, costs: _Costs, count: int, rank: int) -> float:
    """Add the cheapest rows, the first being of this `rank`, and return what they cost."""
    spent = 0.0
    while len(chosen) < count:
        open_load = load.copy()
        open_load[list(chosen)] = np.inf
        row = int(np.argpartition(open_load, rank)[rank])
        spent, rank = spent + load[row], 0
        chosen[row] = costs.with_row(row)
        load += chosen[row]
    return spent


def _codes(points: Points, runs: int) -> tuple[Ints, list[bool]]:
    """Return each input's levels or strata, and say which are levels: a few numbers are too."""
    codes, balanced = [], []
    for column in points.numbers.T:
        values, ranks = np.unique(column, return_inverse=True)
        balanced.append(len(values) <= max(2, runs // 2))
        codes.append(ranks if balanced[-1] else np.minimum(column * runs, runs - 1).astype(int))
    codes += [np.unique(column, return_inverse=True)[1] for column in points.levels.T]
    return np.array(codes).T, balanced + [True] * points.levels.shape[1]


def _spacing(points: Points, count: int, offered: int) -> float:
    """Return the squared distance that is left after taking the farthest point `count` times."""
    nearest = np.full(offered, np.inf)
    for row in [*range(offered, len(points)), *[-1] * count]:
        taken = points.take(np.array([nearest.argmax() if row < 0 else row]))
        nearest = np.minimum(nearest, points.squared_distances(taken)[:offered, 0])
    return max(float(nearest.max()), 1e-9)


def _shortlist(points: Points, count: int, rng: np.random.Generator) -> Ints:
    """Draw as many rows as the exchange can afford, in random order. Rare levels come first."""
    codes, _ = _codes(points, count)
    rarity = sum((1 / np.bincount(column)[column] for column in codes.T), np.zeros(len(points)))
    size = max(np.clip(_MOST_CELLS // codes.shape[1], _FEWEST_ROWS, _MOST_ROWS), 3 * count)
    return rng.permutation(np.argsort(rng.exponential(size=len(points)) / rarity)[:size])
