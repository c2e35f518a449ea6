"""From a space to a table of candidates.

A space of up to 100,000 runs is listed whole. A larger one is sampled evenly, and then more closely
round the runs that look most promising.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from errband.core.arrays import Ints
from errband.estimators.matching import number_rows
from errband.suggesting.neighbourhood import Neighbourhood
from errband.suggesting.space import Space
from errband.tables.table import Table

# Given a table and a count, it returns the positions of that many promising rows.
Leaders: TypeAlias = Callable[[Table, int], Ints]
MOST_LISTED = 100_000
_SAMPLED_AN_AXIS, _FEWEST_SAMPLED, _MOST_SAMPLED, _FEWEST_CHILDREN = 1000, 2000, 20_000, 600
_MOST_CELLS, _MOST_MEASURED = 10_000_000, 2000
_PARENTS, _REACHES = 140, (0.3, 0.2, 0.1, 0.03)
_REDRAWS, _WALKS, _WALKERS = 40, 80, 3000


def candidates(
    space: Space,
    rng: np.random.Generator,
    leaders: Leaders | None = None,
    measured: Table | None = None,
) -> Table:
    """Return every allowed run or, if they are too many, a sample. Without `leaders` it is even."""
    most = _MOST_CELLS // len(space.axes)
    if space.size <= min(MOST_LISTED, most):
        return space.table(_allowed(space, space.listed(), required=True))
    varied = sum(len(axis) > 1 for axis in space.axes)
    count = min(max(_SAMPLED_AN_AXIS * varied, _FEWEST_SAMPLED), _MOST_SAMPLED, most // 2)
    if leaders is None:
        return space.table(_sample(space, count, rng))
    # Among many inputs, no even sample comes near the best runs so far.
    made, near = np.zeros((0, len(space.axes)), np.int64), None
    if measured is not None:
        latest = measured.take(slice(-_MOST_MEASURED, None))
        near = Neighbourhood.of(space, latest, rng)
        made = near.runs if near else _allowed(space, space.nearest(latest, rng))
    sample = _allowed(space, near.drawn(count // 4, rng)) if near else _sample(space, count, rng)
    picks = newest = _distinct(np.vstack([sample, made]))
    for reach in _REACHES:
        parents = newest[leaders(space.table(newest), min(_PARENTS, len(newest)))]
        children = _children(space, parents, max(count // 10, _FEWEST_CHILDREN), reach, rng)
        children = children[near.holds(children)] if near else children
        picks, newest = np.vstack([picks, children]), _distinct(np.vstack([parents, children]))
    return space.table(picks)


def _children(
    space: Space, parents: Ints, count: int, reach: float, rng: np.random.Generator
) -> Ints:
    """Cross and vary runs that come best first. The first few have most of the children."""
    first, second = parents[(len(parents) * rng.random((2, count)) ** 3).astype(int)]
    return _allowed(space, space.nudged(space.crossed(first, second, rng), reach, rng))


def _sample(space: Space, count: int, rng: np.random.Generator) -> Ints:
    """Draw up to `count` allowed runs."""
    found = []
    for _ in range(_REDRAWS):
        found.append(_allowed(space, drawn := space.drawn(count, rng)))
        if sum(map(len, found)) >= count / 2:
            break
    picks = np.vstack(found)
    if len(picks) < count / 5:
        return _walk_in(space, np.vstack([picks, drawn]), rng)
    return picks


def _walk_in(space: Space, picks: Ints, rng: np.random.Generator) -> Ints:
    """Reach a region too thin for draws to hit, by breeding from the runs that miss it least."""
    for _ in range(_WALKS):
        picks = rng.permutation(_distinct(picks))
        shortfall = space.limits.shortfall(space.table(picks))
        kept = np.clip(np.sum(shortfall == 0), _PARENTS, _WALKERS)
        parents = picks[np.argsort(shortfall, kind="stable")[:kept]]
        reach = np.exp(rng.uniform(np.log(1e-3), np.log(0.5), _WALKERS))
        picks = np.vstack([parents, space.nudged(rng.choice(parents, _WALKERS), reach, rng)])
    return _allowed(space, _distinct(picks), required=True)


def _allowed(space: Space, picks: Ints, required: bool = False) -> Ints:
    if not space.limits:
        return picks
    allowed = space.limits.allows(table := space.table(picks))
    if required and not allowed.any():
        searched = " that a search could find" * (space.size > len(picks))
        raise space.limits.nothing_left(table, f"run of the space{searched}")
    return picks[allowed]


def _distinct(picks: Ints) -> Ints:
    return picks[np.sort(np.unique(number_rows(picks)[0], return_index=True)[1])]
