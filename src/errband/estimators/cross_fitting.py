"""Giving another library's regressor its rows, and getting predictions that it made blind."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import pairwise
from typing import Any, Self

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_polars_dataframe
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, notice, reporting, task
from errband.core.random import stream
from errband.core.replicates import FEWEST_SETTINGS, deal_folds
from errband.estimators.inputs import has_names
from errband.estimators.matching import cell_keys, number_rows
from errband.estimators.rows import Rows
from errband.tables.column import NUMBER
from errband.tables.columns.schema import Schema, infer_schema
from errband.tables.table import Table

_FIRST_SHARE = 0.2  # of rows in time, which have too little past and are predicted backwards


@dataclass(frozen=True)
class Form:
    """What the regressor is given: the columns `names`, as they came or encoded by a `schema`.

    `like` is an empty frame of the library and the types that they came in, or None for an array.
    """

    names: tuple[str, ...]
    like: Any = None
    schema: Schema | None = None

    @classmethod
    def of(cls, X: Any, table: Table) -> Self:
        """Keep the form of `X`, of which `table` holds the inputs."""
        if isinstance(X, Table):
            X = X.to_pandas() if X.named and find_spec("pandas") else None
        if X is None or not has_names(X):
            return cls(table.names)
        return cls(table.names, _selected(X, table.names).head(0).clone().to_native())

    def given(self, X: Any, table: Table) -> Any:
        """Return the rows `X` in this form. `table` holds the same rows."""
        if self.schema:
            with reporting(Muted()):  # they are read again
                return self.schema.encode(table).matrix
        table = table[list(self.names)]
        if self.like is None:
            cells = [column.to_numpy() for column in table.columns]
            return np.array(cells, None if _only_numbers(table) else object).T
        if type(X) is type(self.like) and has_names(X) and {*self.names} <= {*map(str, X.columns)}:
            frame = _selected(X, self.names).to_native()
        else:
            frame = table.to_polars() if is_polars_dataframe(self.like) else table.to_pandas()
        return self._with_categories(frame) if is_pandas_dataframe(self.like) else frame

    def _with_categories(self, frame: Any) -> Any:
        """Give a pandas frame training's categories, which some regressors know only by code."""
        frame = frame.set_axis(self.like.columns, axis=1)
        for name, dtype in self.like.dtypes.items():
            if dtype == "category":
                # A table holds a level such as 3 as text.
                levels = {key: level for level in dtype.categories for key in (str(level), level)}
                frame[name] = frame[name].astype(object).map(levels).astype(dtype)
        return frame


def fit_whole(estimator: Any, X: Any, rows: Rows, usable: Ints, seed: int) -> tuple[Any, Form]:
    """Fit a copy to the `usable` rows. If it cannot read their columns, it gets numbers."""
    form = Form.of(X, rows.table)
    try:
        return _fitted(estimator, form.given(X, rows.table), rows, usable, seed), form
    except (TypeError, ValueError):
        blanks = any(column.blank.any() for column in rows.table.columns)
        if _only_numbers(rows.table) and not blanks:
            raise
    notice(f"{type(estimator).__name__} cannot take these columns, so it gets them as numbers.")
    with reporting(Muted()):
        form = Form(form.names, schema=infer_schema(rows.table.take(usable)))
    return _fitted(estimator, form.given(X, rows.table), rows, usable, seed), form


def cross_predict(
    estimator: Any, given: Any, rows: Rows, usable: Ints, folds: int, seed: int
) -> Floats:
    """Predict each `usable` row by a copy that has not seen it. The others get NaN."""
    splits, blind = list(_splits(rows.take(usable), folds, seed)), np.full(len(rows.y), np.nan)
    with task("Cross-fitting", len(splits)) as advance:
        for train, test in splits:
            copy = _fitted(estimator, given, rows, usable[train], seed)
            blind[usable[test]] = predictions(copy, _take(given, usable[test]))
            advance(1)
    return blind


def predictions(estimator: Any, given: Any) -> Floats:
    """Return a fitted regressor's predictions, one number a row."""
    found = np.asarray(estimator.predict(given), np.float64).ravel() if len(given) else np.zeros(0)
    if len(found) != len(given) or not np.isfinite(found).all():
        raise ErrbandError(f"{type(estimator).__name__} must predict one finite number a row.")
    return found


def fill_seeds(model: Any, seed: int) -> None:
    """Give `seed` to the model and to each step inside it, unless that has a seed of its own."""
    inner = model.get_params().values() if hasattr(model, "get_params") else ()
    for part in (model, *inner):
        if getattr(part, "random_state", 0) is None:
            part.random_state = seed


def _splits(rows: Rows, count: int, seed: int) -> Iterator[tuple[Ints, Ints]]:
    """Go forwards in time if there is one. Otherwise keep groups, or else replicates, whole."""
    if (times := rows.time_values) is not None:
        shares = np.linspace(_FIRST_SHARE, 1, count + 1)
        ends = np.unique(np.nanquantile(times, shares, method="lower"))
        if len(ends) < 2:
            raise ErrbandError("There are too few different times to predict forwards.")
        yield np.flatnonzero(times > ends[0]), np.flatnonzero(~(times > ends[0]))
        for start, stop in pairwise(ends):
            yield np.flatnonzero(times <= start), np.flatnonzero((times > start) & (times <= stop))
        return
    if (labels := rows.group_codes()) is None:
        with reporting(Muted()):
            (labels,) = number_rows(cell_keys(infer_schema(rows.table), rows.table))
        labels = labels if labels.max() + 1 >= FEWEST_SETTINGS else np.arange(len(labels))
    if labels.max() < 1:
        raise ErrbandError("Cross-fitting needs more than one row or group (n_samples=1).")
    folds = deal_folds(labels, count, stream(seed, "cross-fitting"))
    for fold in np.unique(folds):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def _fitted(estimator: Any, given: Any, rows: Rows, train: Ints, seed: int) -> Any:
    copy, weights = clone(estimator), rows.observed.weights
    fill_seeds(copy, seed % 2**31)
    if weights is None or not has_fit_parameter(copy, "sample_weight"):
        return copy.fit(_take(given, train), rows.y[train])
    return copy.fit(_take(given, train), rows.y[train], sample_weight=weights[train])


def _take(given: Any, rows: Ints) -> Any:
    if isinstance(given, np.ndarray):
        return given[rows]
    return nw.from_native(given, eager_only=True)[rows].to_native()


def _selected(X: Any, names: tuple[str, ...]) -> Any:
    frame = nw.from_native(X, eager_only=True)
    places = {str(name): at for at, name in enumerate(frame.columns)}
    return frame[:, [places[name] for name in names]]


def _only_numbers(table: Table) -> bool:
    return all(column.kind == NUMBER for column in table.columns)
