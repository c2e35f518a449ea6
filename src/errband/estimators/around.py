"""errband's intervals round any scikit-learn regressor."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import check_count, role_option
from errband.core.random import RandomState, resolve_seed
from errband.estimators.cross_fitting import Form, cross_predict, fit_whole, predictions
from errband.estimators.default import ErrbandRegressor
from errband.estimators.inputs import Bounds, chosen_roles, measured_rows
from errband.estimators.matching import pair_up, paired_keys
from errband.estimators.model_file import Contents
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.rows import Rows
from errband.inference.training_data import Fitted
from errband.tables.column import NUMBER, Column
from errband.tables.columns.roles import DERIVED
from errband.tables.options import IGNORED
from errband.tables.table import Table

_COLUMN = "(estimator)"
_MOST_FOLDS = 100


class Around(ErrbandRegressor):
    """Your own regressor, with errband's distribution round its predictions.

    Copies of it predict the training rows out of fold: forwards if there is a `time`, and by whole
    groups if there are `groups`. `ErrbandRegressor(around=...)` learns from those predictions.
    `predict` gives those of a copy that is fitted to all the rows, and `predict_dist` the
    distribution, whose mean carries any correction. `update` leaves that copy as it is.

    Parameters
    ----------
    estimator : regressor
        Any scikit-learn regressor or pipeline. It is copied, never changed. It gets the input
        columns as you give them or, if it cannot take their text, dates or blanks, as numbers.
    folds : int, default 10
        The number of copies that predict out of fold.
    bounds, roles, effort, allow_repeats, n_jobs
        As for `ErrbandRegressor`. The estimator does not get a column whose role is "ignored".
    random_state : int, optional
        The seed, also of an estimator that has none.

    Attributes
    ----------
    estimator_ : regressor
        The copy that is fitted to all the rows.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from errband import Around
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> model = Around(LinearRegression(), effort="quick", random_state=0).fit(X, y)
    >>> lower, upper = model.predict_dist([[0.5]]).interval(0.9)
    >>> print(lower < model.predict([[0.5]]), upper > 1)
    [ True] [ True]
    """

    around = _COLUMN
    _takes_several = False
    estimator_: Any
    form_: Form

    def __init__(
        self,
        estimator: Any,
        *,
        folds: int = 10,
        bounds: Bounds = None,
        roles: Mapping[str, str] | None = None,
        effort: str = "normal",
        allow_repeats: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.estimator = estimator
        self.folds = folds
        self.bounds = bounds
        self.roles = roles
        self.effort = effort
        self.allow_repeats = allow_repeats
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _gather(self, X: Any, y: Any, groups: Any, time: Any, qualifiers: Qualifiers) -> Rows:
        if not all(hasattr(self.estimator, name) for name in ("fit", "predict", "get_params")):
            raise ErrbandError(f"Around needs a scikit-learn regressor, not {self.estimator!r}.")
        check_count("folds", self.folds, _MOST_FOLDS)
        if self.folds < 2:
            raise ErrbandError("Cross-fitting needs at least 2 folds.")
        rows = super()._gather(X, y, groups, time, qualifiers)
        usable, seed = np.flatnonzero(~np.isnan(rows.y)), resolve_seed(self.random_state)
        self._check_enough(measured_rows(rows))
        dropped = [name for name, role in chosen_roles(rows, self.roles).items() if role == IGNORED]
        shown = replace(rows, table=rows.table.drop(set(dropped) & set(rows.table.names)))
        self.estimator_, self.form_ = fit_whole(self.estimator, X, shown, usable, seed)
        given = self.form_.given(X, rows.table)
        blind = cross_predict(self.estimator, given, rows, usable, self.folds, seed)
        return replace(rows, table=_with_column(rows.table, blind)).take(usable)

    def _fit_rows(self, rows: Rows, *arguments: Any, **options: Any) -> Fitted:
        fitted = super()._fit_rows(rows, *arguments, **options)
        *given, added = self.schema_.fields
        schema = replace(self.schema_, fields=(*given, replace(added, reason=DERIVED)))
        self.setup_ = replace(self.setup_, schema=schema, names=self.setup_.names[:-1])
        return fitted

    def _table(self, X: Any) -> Table:
        table = super()._table(X)
        self.schema_.locate([*table.names, _COLUMN], True, table.origin.source)
        for name in self.training_rows_.withheld if self.training_rows_ else ():
            if name in self.form_.names and (name not in table or table.column(name).blank.all()):
                raise ErrbandError(
                    f"The estimator was fitted with the column {name!r}, which these rows lack. If "
                    f"it is no input, fit again with {role_option(IGNORED, name)}."
                )
        found = predictions(self.estimator_, self.form_.given(X, table))
        return replace(_with_column(table, found), named=True)

    def _gather_new(self, X: Any, y: Any, groups: Any, qualifiers: Qualifiers) -> Rows:
        """A training row keeps its blind prediction, so that it is known again."""
        rows = super()._gather_new(self._table(X), y, groups, qualifiers)
        if (old := self.training_rows_) is None:
            return rows
        at = self.schema_.names.index(_COLUMN)
        keys = paired_keys(self.schema_, old, rows)
        partners = pair_up(*(np.delete(part, at, axis=1) for part in keys))
        blind, seen = (part.table.column(_COLUMN).numbers for part in (old, rows))
        found = np.where(partners >= 0, blind[partners], seen)
        return replace(rows, table=_with_column(rows.table, found))

    def _contents(self) -> Contents:
        raise ErrbandError(
            "A model file runs no code, so it cannot hold another library's estimator. Pickle this "
            "model, or put the predictions in a column and fit ErrbandRegressor(around=COLUMN)."
        )


def _with_column(table: Table, values: Floats) -> Table:
    others = tuple(column for column in table.columns if column.name != _COLUMN)
    return replace(table, columns=(*others, Column(_COLUMN, NUMBER, values)))
