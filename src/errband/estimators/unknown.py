"""Predicting a row with a value that training never showed: a new level, or a blank.

The row is predicted with k ordinary values in its place. The answer has their mean location, and

    model variance = their largest + (k + 1)/(k - 1) × the variance of their locations + a floor

because a new level is one more draw from the population that the known levels came from.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.distributions.predictive import Predictive
from errband.tables.columns.schema import Schema

_TRIES = 16
_FLOOR = 0.02  # of the target's variance: levels that have agreed so far need not go on agreeing


def predict_with_unknowns(
    predict: Callable[[Floats], Predictive], schema: Schema, matrix: Floats, unknown: Bools
) -> Predictive:
    """Predict the encoded rows `matrix`, of which the cells `unknown` (rows, columns) are new."""
    plain = predict(matrix)
    rows = np.flatnonzero(unknown.any(axis=1))
    if len(rows) == 0:
        return plain
    columns = np.flatnonzero(unknown.any(axis=0))
    stand_ins = {c: schema.stand_ins(int(c)) for c in columns if c in schema.sources}
    stand_ins = {column: values for column, values in stand_ins.items() if values.size}
    count = np.full(len(rows), _TRIES)
    for column, values in stand_ins.items():
        count = np.where(unknown[rows, column], np.minimum(count, len(values)), count)
    # Each column has its own fixed order, so that two unknown columns don't move together.
    orders = {column: np.random.default_rng(column).permutation(_TRIES) for column in stand_ins}
    each, filled = [], matrix[rows]
    for turn in range(_TRIES):
        for column, values in stand_ins.items():
            cells = np.ix_(unknown[rows, column], schema.sources == column)
            filled[cells] = values[orders[column][turn] % len(values)]
        each.append(predict(filled))
    count = np.maximum(count, 2)[:, None]

    def merged(name: str, combine: Callable[..., Floats]) -> Floats:
        result = np.array(getattr(plain, name))
        result[rows] = combine([getattr(one, name) for one in each], axis=0)
        return result

    model_variance = merged("model_variance", np.max)
    spread = np.var([one.location for one in each], axis=0)
    model_variance[rows] += spread * (count + 1) / (count - 1) + _FLOOR
    means = {name: merged(name, np.mean) for name in ("location", "noise_variance", "weights")}
    return replace(plain, model_variance=model_variance, **means)  # type: ignore[arg-type]
