"""What the packages above may ask of a fitted model, besides its public methods."""

from typing import Any

from errband.core.arrays import Floats
from errband.distributions.predictive import Predictive
from errband.estimators.base import BaseRegressor
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.rows import Rows
from errband.tables.table import Table


def input_table(model: BaseRegressor, X: Any) -> Table:
    """Return `X` under the model's names, with any column that the model computes."""
    return model._table(X)


def rows_to_score(model: BaseRegressor, X: Any, y: Any) -> Rows:
    """Read the measured rows of one target, as `recalibrate` does."""
    return model._gather_ungrouped(X, y, Qualifiers())


def predict_rows(model: BaseRegressor, rows: Rows) -> Predictive:
    """Predict what `rows_to_score` has read."""
    return model._predict_table(rows.table, rows.observed.known_sd)


def point_predictions(model: BaseRegressor, table: Table, means: Floats) -> Floats:
    """Return what `predict` would for an `input_table`, given the means of `predict_dist`."""
    return model._point_predictions(table, means)
