"""Following up a lone extreme result.

The model does not let one such row move its predictions, since it may be a slip. But if it is real
it is the best lead that there is, and one experiment beside it settles that.
"""

import numpy as np

from errband.core.arrays import Floats
from errband.estimators.base import BaseRegressor
from errband.estimators.default import ErrbandRegressor
from errband.suggesting.objectives import Objective
from errband.suggesting.shortlist import chunks, places
from errband.tables.table import Table

_TRIES = 5  # with this many ordinary results nearer than any candidate, the lead is dropped


def follow_up(
    model: BaseRegressor, candidates: Table, goal: Objective, pending: Table | None
) -> int | None:
    """Return the candidate nearest to the best result, if that is an extreme still to be tested."""
    rows = model.training_rows_
    if rows is None or not isinstance(model, ErrbandRegressor):
        return None
    best, extremes = int(np.argmax(goal.value(rows.y))), model.state_.diagnostics.extreme
    if best not in extremes:
        return None
    place = places(model, rows.table.take([best]))

    def distances(table: Table) -> Floats:
        parts = (places(model, chunk) - place for chunk in chunks(model.schema_, table))
        return np.concatenate([(part**2).sum(axis=1) for part in parts])

    offered = distances(candidates)
    tried = np.sum(np.delete(distances(rows.table), extremes) < offered.min())
    waiting = pending is not None and distances(pending).min() <= offered.min()
    return None if waiting or tried >= _TRIES else int(offered.argmin())
