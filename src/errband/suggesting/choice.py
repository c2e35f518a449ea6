"""From candidate rows to a batch: the shortlist, the joint draws, and the rule for the goal."""

from functools import reduce

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.parallel import single_threaded_blas
from errband.estimators.base import BaseRegressor
from errband.estimators.matching import aligned
from errband.suggesting import batches
from errband.suggesting.follow_up import follow_up
from errband.suggesting.objectives import Objective
from errband.suggesting.shortlist import Moments, find_cells, places, shortlist
from errband.tables.table import Table, concat_tables

SHORTLIST, DRAWS = 1000, 512
_REFERENCE_ROWS = 300
_RIVALS = 200  # measured rows that may be the best one


def choose(
    model: BaseRegressor,
    candidates: Table,
    count: int,
    goal: Objective | None,
    pending: Table | None,
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Return the positions of `count` candidates, best first, and what each adds to the batch."""
    with single_threaded_blas():
        listed = np.arange(len(candidates))
        if len(candidates) > SHORTLIST:
            listed = _shortlist(model, candidates, goal, rng)
        lead = follow_up(model, candidates, goal, pending)
        if lead is not None:
            listed = np.r_[lead, listed[listed != lead]]
        waiting = 0 if pending is None else len(pending)
        options = _joined(model, pending, candidates.take(listed))
        others = _rivals(model, goal) if goal else candidates.take(_reference(candidates, rng))
        draws = model.sample_function(_joined(model, options, others), DRAWS, rng)
        own, theirs = draws[:, : len(options)], draws[:, len(options) :]
        if not goal:
            noise_variance = Moments.of(model, options).noise_sd ** 2
            picks, gains = batches.explore(own, noise_variance, theirs, waiting, count)
        else:
            # A measured best is partly luck, so each draw has its own best among the measured rows.
            # If those are not known, the mark to beat is an average candidate.
            rivals = goal.value(theirs if theirs.size else np.full((DRAWS, 1), own.mean()))
            where = places(model, options)
            picks, gains = batches.improve(
                goal.value(own), rivals.max(axis=1), waiting, count, where, lead is not None
            )
    order = np.argsort(-gains, kind="stable")
    return listed[picks[order] - waiting], gains[order]


def _shortlist(
    model: BaseRegressor, table: Table, goal: Objective | None, rng: np.random.Generator
) -> Ints:
    promise, cells = Moments.of(model, table).promise(goal), find_cells(model, table, rng)
    if goal:
        return shortlist(promise, cells, SHORTLIST)
    # An ordinary row can teach more about the others than an unsure one far from them all.
    return np.union1d(shortlist(promise, cells, SHORTLIST // 2), _reference(table, rng))


def _reference(table: Table, rng: np.random.Generator) -> Ints:
    return rng.choice(len(table), min(len(table), _REFERENCE_ROWS), replace=False)


def _rivals(model: BaseRegressor, goal: Objective) -> Table | None:
    rows = model.training_rows_
    return None if rows is None else rows.table.take(np.argsort(-goal.value(rows.y))[:_RIVALS])


def _joined(model: BaseRegressor, *tables: Table | None) -> Table:
    return reduce(concat_tables, (aligned(model.schema_, table) for table in tables if table))
