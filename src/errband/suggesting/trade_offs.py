"""Making one worth of several goals' values v, so that a batch can be picked by one rule.

    hypervolume    worth(v, u) = minₖ (zₖ / uₖ)ᴷ      z = (v − corner) / (ideal − corner)
    desirability   worth(v)    = Πₖ dₖ^wₖ             d = (v − zero) / (best − zero), Σ w = 1

For K goals, let u be uniform on the unit cube's faces uₖ = 1. The volume that a set of rows
dominates is then the mean, over u, of the highest worth among them: each u stands for a thin cone
from the corner. So expected improvement, with directions u drawn beside the functions, is the
expected gain in hypervolume.
"""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.stats import qmc

from errband.core.arrays import Bools, Floats, Ints
from errband.core.outliers import bulk_range
from errband.suggesting.aims import Aim

_MARGIN = 0.1  # of a range, by which a scale's zero lies beyond its worst value
_WEIGHTINGS = 64


class TradeOff(Protocol):
    """A scale of worth, on which `floor` is worthless and `floor + span` is about the best."""

    @property
    def floor(self) -> float: ...

    @property
    def span(self) -> float: ...

    def worth(self, values: Floats, lines: int) -> Floats:
        """Turn (draws, rows, goals) into (draws × k, rows), with k about `lines` / draws, or 1."""


@dataclass(frozen=True)
class Alone:
    """One goal, in its own units."""

    floor: float
    span: float

    def worth(self, values: Floats, lines: int) -> Floats:
        return values[..., 0]


@dataclass(frozen=True)
class Desirability:
    """The weighted geometric mean. A value beyond the `best` so far is worth more than 1."""

    zero: Floats
    best: Floats
    weights: Floats
    floor: float = 0.0
    span: float = 1.0

    def worth(self, values: Floats, lines: int) -> Floats:
        shares = ((values - self.zero) / (self.best - self.zero)).clip(0)
        return np.prod(shares**self.weights, axis=-1)


@dataclass(frozen=True)
class Hypervolume:
    """The dominated volume, as a share of the box from `corner` to `ideal`."""

    corner: Floats
    ideal: Floats
    floor: float = 0.0
    span: float = 1.0

    @classmethod
    def round(cls, hopes: Floats, spread: Floats) -> Self:
        """Put the box round the front of `hopes` (rows, goals), whose goals vary by `spread`."""
        goals = hopes.shape[1]
        weights = np.r_[np.eye(goals) + 1e-3, _directions(_WEIGHTINGS, goals)] / spread
        ends = hopes[[np.argmax(hopes @ weighting) for weighting in weights]]
        width = np.maximum(np.ptp(ends, axis=0), _MARGIN * spread)
        return cls(ends.max(axis=0) - (1 + _MARGIN) * width, ends.max(axis=0))

    def worth(self, values: Floats, lines: int) -> Floats:
        draws, rows, goals = values.shape
        each = max(1, lines // draws)
        directions = _directions(draws * each, goals).reshape(draws, each, 1, goals)
        shares = ((values - self.corner) / (self.ideal - self.corner)).clip(0)[:, None] ** goals
        steps = directions**-goals
        worth = shares[..., 0] * steps[..., 0]
        for goal in range(1, goals):
            np.minimum(worth, shares[..., goal] * steps[..., goal], out=worth)
        return worth.reshape(draws * each, rows)


def choose_trade_off(aim: Aim, seen: Floats, hopes: Floats) -> TradeOff:
    """Scale the goals by two sets of values, (rows, goals).

    `seen` are those that are known, with NaN for any that is not. `hopes` are those expected of the
    rows that may meet the requirements.
    """
    usable = [np.sort(column[~np.isnan(column)]) for column in seen.T]
    usable = [each.clip(*bulk_range(each)) if len(each) else each for each in usable]  # no slips
    ranges = [
        known if len(known) and np.ptp(known) else np.r_[known, hoped]
        for known, hoped in zip(usable, hopes.T, strict=True)
    ]
    worst, best = np.array([(each.min(), each.max()) for each in ranges]).T
    spread = np.where(best > worst, best - worst, 1.0)
    if aim.has_front:
        return Hypervolume.round(hopes, spread)
    if len(aim.goals) > 1:
        # A goal must still tell apart the rows that meet the requirements, however poor they are.
        zero = np.minimum(worst, np.median(hopes, axis=0)) - _MARGIN * spread
        weights = np.array([goal.weight for goal in aim.goals])
        return Desirability(zero, worst + spread, weights / weights.sum())
    return Alone(float(min(worst[0], np.median(hopes))), float(spread[0]))


def dominated(values: Floats, others: Floats) -> Bools:
    """Mark the `values` (..., goals) that one of `others` (rows, goals) equals or beats in all."""
    marks = np.zeros(values.shape[:-1], bool)
    for other in others:
        marks |= (other >= values).all(axis=-1)
    return marks


def find_front(values: Floats) -> Ints:
    """Return the rows of `values` (rows, goals) that no other dominates, best first by goal 0."""
    left, front = np.lexsort(-values.T[::-1]), []
    while len(left):
        front.append(left[0])
        left = left[~dominated(values[left], values[left[:1]])]
    return np.array(front, dtype=np.int64)


def _directions(count: int, goals: int) -> Floats:
    """Spread points evenly over the faces of the unit cube that lie away from its origin."""
    points = qmc.Halton(goals, scramble=False).random(count + 1)[1:]
    return points / points.max(axis=1, keepdims=True)
