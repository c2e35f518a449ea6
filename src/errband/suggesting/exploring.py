"""Choosing the rows that teach the most about all the candidates."""

from collections.abc import Callable

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.estimators.base import BaseRegressor
from errband.estimators.several import by_target
from errband.suggesting.batches import Doubt, explore
from errband.suggesting.beliefs import DRAWS, joined
from errband.suggesting.offer import Offer
from errband.suggesting.shortlist import SHORTLIST, Moments, find_cells, shortlist
from errband.tables.table import Table

_REFERENCE_ROWS, _MOST_TARGETS = 300, 10


def choose_to_learn(
    model: BaseRegressor,
    offer: Offer,
    count: int,
    weight: Callable[[Table], Floats],
    rng: np.random.Generator,
) -> tuple[Ints, Floats]:
    """Return the positions of `count` rows on offer, best first, and what each adds."""
    models = list(by_target(model).values())
    models = models[:: -(-len(models) // _MOST_TARGETS)]
    table, listed = offer.table, np.arange(len(offer.table))
    if len(table) > SHORTLIST:
        promise = sum(_promise(each, table) for each in models) * weight(table)
        leaders = shortlist(promise, find_cells(models[0], table, rng), SHORTLIST // 2)
        # An ordinary row can teach more about the others than an unsure one far from them all.
        listed = np.union1d(leaders, _reference(table, rng))
    options = joined(model.schema_, offer.pending, table.take(listed))
    rows, doubts = joined(model.schema_, options, table.take(_reference(table, rng))), []
    for each in models:
        own, reference = np.hsplit(each.sample_function(rows, DRAWS, rng), [len(options)])
        doubts.append(Doubt(own, Moments.of(each, options).noise_sd ** 2, reference))
    waiting = len(options) - len(listed)
    picks, gains = explore(doubts, weight(options), waiting, count)
    order = np.argsort(-gains, kind="stable")
    return listed[picks[order] - waiting], gains[order]


def _promise(model: BaseRegressor, table: Table) -> Floats:
    """Score each row by what it would teach about itself."""
    moments = Moments.of(model, table)
    sd = np.hypot(moments.model_sd, moments.noise_sd) + np.finfo(float).tiny
    return moments.model_sd**2 / sd / model.setup_.target.scale


def _reference(table: Table, rng: np.random.Generator) -> Ints:
    return rng.choice(len(table), min(len(table), _REFERENCE_ROWS), replace=False)
