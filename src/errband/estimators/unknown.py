"""Rows with a value that training never showed: a new level, or a blank.

Such a row is predicted with k ordinary values in its place. The answer has their mean location, and

    model variance = their largest + (k + 1)/(k - 1) × the variance of their locations + a floor

because a new level is one more draw from the population that the known levels came from. In joint
draws, the added variance is shared by all the rows that hold one new value. So a result for one
reaction with a new ligand is seen to tell about the others with that ligand.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints, SmallInts, check_shapes
from errband.distributions.operations import averaged, carried_draws, predict_each
from errband.distributions.predictive import Predictive
from errband.tables.columns.schema import Schema

_TRIES = 16
_FLOOR = 0.02  # of the target's variance: levels that have agreed so far need not go on agreeing


@dataclass(frozen=True)
class UnknownValues:
    """Each column tries its stand-ins in its own order, so that two don't move together.

    `orders` is (columns, tries).
    """

    orders: SmallInts
    floor: float

    def __post_init__(self) -> None:
        check_shapes(orders=(self.orders, ("columns", "tries")))

    @classmethod
    def for_columns(cls, count: int) -> Self:
        """Draw the orders once, when a model is fitted."""
        orders = [np.random.default_rng(column).permutation(_TRIES) for column in range(count)]
        return cls(np.array(orders, np.int32), _FLOOR)

    def predict(
        self,
        predict: Callable[[Floats], Predictive],
        schema: Schema,
        matrix: Floats,
        unknown: Bools,
    ) -> Predictive:
        """Predict the encoded rows `matrix`, of which the cells `unknown` are new."""
        if not np.count_nonzero(unknown):
            return predict(matrix)
        rows = np.flatnonzero(unknown.any(axis=1))
        tries, columns = self.orders.shape[1], np.flatnonzero(unknown.any(axis=0)).tolist()
        stand_ins = {
            at: schema.fields[at].stand_ins(tries) for at in columns if at in schema.sources
        }
        count = np.full(len(rows), tries)
        for column, values in stand_ins.items():
            count = np.where(unknown[rows, column], np.minimum(count, len(values)), count)

        def filled(order: SmallInts) -> Floats:
            result = matrix[rows]
            for column, values in stand_ins.items():
                result[cells[column]] = values[order[column] % len(values)]
            return result

        cells = {
            at: np.ix_(unknown[rows, at], np.flatnonzero(schema.sources == at)) for at in stand_ins
        }
        plain, *each = predict_each(predict, chain([matrix], map(filled, self.orders.T)))
        count = np.maximum(count, 2)
        return averaged(plain, rows, each, (count + 1) / (count - 1), self.floor)


def widen_draws(
    draws: Floats,
    plain: Predictive,
    widened: Predictive,
    keys: Ints,
    unknown: Bools,
    rng: np.random.Generator,
) -> Floats:
    """Turn latent `draws` (size, rows) of the prediction `plain` into draws of `widened`.

    `keys` tells the values apart and `unknown` marks the new ones. Both are (rows, columns).
    """
    shared = np.zeros_like(draws)
    for column in np.flatnonzero(unknown.any(axis=0)):
        rows = unknown[:, column]
        values, which = np.unique(keys[rows, column], return_inverse=True)
        shared[:, rows] += rng.standard_normal((len(draws), len(values)))[:, which]
    return carried_draws(draws, plain, widened, shared / np.sqrt(unknown.sum(axis=1)))
