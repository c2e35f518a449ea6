"""Fitting a model afresh on some rows, and recording what it says of the others."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from sklearn.base import clone

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.distributions.predictive import Predictive
from errband.estimators.base import BaseRegressor
from errband.estimators.borrowing import Lenders, Member
from errband.estimators.cross_fitting import fill_seeds
from errband.estimators.default import ErrbandRegressor
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.rows import Rows
from errband.inference.default.forward_fitting import FEWEST_EARLIER
from errband.tables.columns.schema import infer_schema

FEWEST_GROUPS = 3  # that the default model can calibrate on
Predictor: TypeAlias = Callable[..., Predictive]  # of a table, and for the default model `y_sd`


def refit(model: Any, rows: Rows, seed: int, lenders: Lenders | None = None) -> Predictor:
    """Fit a copy of `model`, which decides even how to read the columns from these rows alone."""
    copy = clone(model, safe=False)
    fill_seeds(copy, seed)
    if isinstance(copy, ErrbandRegressor):
        groups = rows.group_codes()
        groups = groups if groups is not None and groups.max() + 1 >= FEWEST_GROUPS else None
        given = Qualifiers(rows.observed.weights, rows.observed.known_sd, rows.observed.censoring)
        if lenders and not rows.timed:
            alone = Member.fit_table(copy, rows.table, rows.y, groups, given)
            return lenders.help(alone).model.predict_dist
        time = _usable_time(rows)
        return copy.fit(rows.table, rows.y, groups, time=time, **given._asdict()).predict_dist
    if isinstance(copy, BaseRegressor):
        return copy.fit(rows.table, rows.y).predict_dist
    schema = infer_schema(rows.table)
    copy.fit(schema.encode(rows.table).matrix, rows.y)
    return lambda table: _foreign_prediction(copy, schema.encode(table).matrix)


def _usable_time(rows: Rows) -> str | Floats | None:
    """Return the rows' time, if enough of them come before the last to calibrate forwards."""
    times = rows.time_values
    if times is None or np.sum(times < times.max()) < 2 * FEWEST_EARLIER:
        return None
    return rows.time_name or times


def _foreign_prediction(model: Any, x: Floats) -> Predictive:
    """Read another library's mean and standard deviation as a Normal."""
    try:
        mean, sd = (np.reshape(part, (len(x), 1)) for part in model.predict(x, return_std=True))
    except (TypeError, ValueError) as error:
        raise ErrbandError(
            f"{type(model).__name__} gives no error bars to check: predict(X, return_std=True) "
            "must return a mean and a standard deviation for each row."
        ) from error
    return Predictive(mean, sd**2, np.zeros(1))
