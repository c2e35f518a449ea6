"""What every fitted estimator answers: tables in, and predictions in the target's units out."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from errband.core.arrays import Array, Bools, Floats
from errband.core.errors import ErrbandError
from errband.core.pairing import check_same_order, unmasked
from errband.core.parallel import single_threaded_blas, thread_map
from errband.core.random import RandomState, resolve_seed, stream
from errband.core.records import unchecked
from errband.distributions.operations import (
    carried_draws,
    concatenate,
    mapped,
    on_scale,
    rescaled_draws,
)
from errband.distributions.predictive import Predictive
from errband.distributions.probability_map import ProbabilityMap
from errband.estimators.inputs import (
    target_column,
)
from errband.estimators.lenders import lent_doubt, with_doubt
from errband.estimators.matching import cell_keys
from errband.estimators.qualifiers import (
    exact_weights,
    refuse_qualified,
    sds_to_predict,
)
from errband.estimators.setup import Setup
from errband.estimators.several import Several, or_several
from errband.estimators.unknown import widen_draws
from errband.inference.observations import Observations
from errband.inference.rescaling import Moments, Rescaling
from errband.tables.columns.schema import Schema
from errband.tables.table import Table

_CHUNK_ROWS, _CHUNK_CELLS, _CHUNKS_AT_ONCE = 2048, 400_000, 8


class FittedRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """The half of `BaseRegressor` that changes nothing."""

    _name: ClassVar[str]
    _uses_qualifiers: ClassVar[bool] = False
    # With metadata routing on, a Pipeline then passes `return_std` through.
    __metadata_request__predict: ClassVar[dict[str, bool]] = {"return_std": True}

    setup_: Setup
    state_: Any
    rescaling_: Rescaling | None = None
    probability_map_: ProbabilityMap | None = None
    several_: Several | None = None  # with several targets, in place of all those above

    def _predict(self, x: Floats) -> Predictive:
        """Predict standardised rows on the latent scale. It is called from several threads."""
        raise NotImplementedError

    def _measured(self, latent: Predictive, sds: Floats | None) -> Predictive:
        """Add the noise of measurements with these `sds`, or else of typical precision."""
        if sds is not None:
            self._check_honoured(Observations(sds, known_sd=sds))
        return latent

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the function, on the latent scale of `_predict`."""
        raise ErrbandError(f"{self._called} cannot draw its function jointly over rows.")

    def _check_honoured(self, observed: Observations) -> None:
        if not self._uses_qualifiers:
            refuse_qualified(observed, self._called)

    @or_several
    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Predict each row's mean.

        Parameters
        ----------
        X : array, data frame, Table or dict
            The rows to predict, with the columns given to `fit`. A dict of values is one row.
        return_std : bool, default False
            Also return the standard deviations, noise included.

        Returns
        -------
        mean : array of shape (rows,)
            The predictions. With several targets, both results are (rows, targets).
        std : array of shape (rows,)
            Only with `return_std`.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import ErrbandRegressor
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> model = ErrbandRegressor(random_state=0).fit(X, y)
        >>> mean, std = model.predict([[0.5]], return_std=True)
        >>> print(mean.round(), std.round(1))
        [1.] [0.1]
        """
        table = self._table(X)
        parts = [(dist.mean(), dist.std()) for dist in self._predict_chunks(table)]
        mean, std = (np.concatenate(part) for part in zip(*parts, strict=True))
        mean = self._point_predictions(table, mean)
        return (mean, std) if return_std else mean

    def _point_predictions(self, table: Table, means: Floats) -> Floats:
        """Return what is given as the rows' `prediction`."""
        return means

    @or_several
    def predict_dist(self, X: Any, *, y_sd: Any = None) -> Predictive:
        """Predict each row's whole distribution.

        Parameters
        ----------
        X : array, data frame, Table or dict
            The rows to predict, with the columns given to `fit`. A dict of values is one row.
        y_sd : float, array or str, optional
            The known standard deviation of the measurements to describe, or the name of that
            column. By default it is the column named in `fit` if `X` has it, and otherwise typical
            of the training rows. 0 describes a perfect measurement.

        Returns
        -------
        Predictive
            One distribution a row. With several targets it is a `JointPredictive`.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import ErrbandRegressor
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> model = ErrbandRegressor(random_state=0).fit(X, y)
        >>> lower, upper = model.predict_dist([[0.5]]).interval(0.9)
        >>> print(lower < 1, upper > 1)
        [ True] [ True]
        """
        check_same_order(X, y_sd, "y_sd")
        return self._predict_table(self._table(X), y_sd)

    def _predict_table(self, table: Table, y_sd: Any = None) -> Predictive:
        return concatenate(list(self._predict_chunks(table, y_sd)))

    @or_several
    def flags(self, X: Any) -> Array:
        """Name what is unusual in each row: a new level, a new blank, a value out of range.

        Parameters
        ----------
        X : array, data frame, Table or dict
            The rows to predict, with the columns given to `fit`. A dict of values is one row.

        Returns
        -------
        array of str
            A text for each row, which is empty if nothing is unusual.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> model = make_model("ridge").fit(runs, "rate")
        >>> model.flags(pd.DataFrame({"temp": [45, 200]})).tolist()
        ['', 'out_of_range:temp']
        """
        blocks = self.schema_.encode_blocks(self._table(X), self._chunk_rows * _CHUNKS_AT_ONCE)
        return np.array([flag for block in blocks for flag in block.flags()], dtype=object)

    @or_several
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the means by R², as scikit-learn's regressors do.

        Parameters
        ----------
        X : array, data frame, Table or dict
            The rows to predict, with the columns given to `fit`. A dict of values is one row.
        y : array
            Their measured targets. A limit, such as "<0.05", is left out.
        sample_weight : array, optional
            A weight for each row.

        Returns
        -------
        float
            1 for perfect predictions, and 0 for guessing the mean.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> model = make_model("ridge").fit(runs, "rate")
        >>> round(model.score(runs, runs["rate"]), 1)
        1.0
        """
        check_same_order(X, y)
        measured = target_column(np.ravel(unmasked(y)))
        return super().score(X, measured.numbers, exact_weights(measured, sample_weight))

    @or_several
    def sample_function(self, X: Any, size: int = 1, random_state: RandomState = None) -> Floats:
        """Draw the underlying function, without noise, jointly over the rows.

        Under a bound or a skew transform, the function is the median.

        Parameters
        ----------
        X : array, data frame, Table or dict
            The rows to predict, with the columns given to `fit`. A dict of values is one row.
        size : int, default 1
            The number of draws.
        random_state : int, optional
            The seed of the draws.

        Returns
        -------
        array of shape (size, rows)
            A function's values in each line. Several targets add a last axis, along which the
            draws are independent.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import ErrbandRegressor
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
        >>> model = ErrbandRegressor(random_state=0).fit(X, y)
        >>> model.sample_function([[0.0], [0.5]], 100, random_state=0).shape
        (100, 2)
        """
        table = self._table(X)
        matrix, unknown = self.setup_.encode(table)
        rng = stream(resolve_seed(random_state), "function")
        new = np.flatnonzero(unknown.any(axis=1))
        with single_threaded_blas():
            draws = self._draw(x := self.setup_.standardise(matrix), size, rng)
            if self.rescaling_:
                draws = rescaled_draws(draws, self._predict(x), self._predict_rescaled(x))
            if len(new):
                plain = self._predict_rescaled(x[new])
                dist = self._predict_latent(matrix[new], unknown[new])
                keys = cell_keys(self.schema_, table.take(new))
                draws[:, new] = widen_draws(draws[:, new], plain, dist, keys, unknown[new], rng)
            if (lenders := self.setup_.lenders) or self.probability_map_:
                dist = self._predict_latent(matrix, unknown)
            if lenders:
                sure, dist = dist, with_doubt(dist, lent_doubt(lenders, table))
                shared = np.broadcast_to(rng.standard_normal((len(draws), 1)), draws.shape)
                draws = carried_draws(draws, sure, dist, shared)
            if self.probability_map_:
                draws = rescaled_draws(draws, dist, mapped(dist, self.probability_map_))
        return np.clip(self.setup_.target.transform.to_target(draws), *self.setup_.target.bounds)

    @property
    def _family(self) -> str:
        return getattr(self, "method", None) or self._name

    @property
    def _called(self) -> str:
        return f"The model {self._family!r}"

    @property
    def schema_(self) -> Schema:
        """How each column is read, to give to `read_table` for new files.

        Returns
        -------
        Schema
            The names, roles, units and levels of the training columns.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> model = make_model("ridge").fit(runs, "rate")
        >>> model.schema_.names
        ('temp',)
        """
        check_is_fitted(self)
        return self.several_.schema if self.several_ else self.setup_.schema

    @property
    def target_names_(self) -> tuple[str, ...]:
        """The names of the targets. One without a name is "y", and several are "y0", "y1", ...

        Returns
        -------
        tuple of str
            The names, in their order.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> make_model("ridge").fit(runs, "rate").target_names_
        ('rate',)
        """
        check_is_fitted(self)
        return tuple(self.several_.members) if self.several_ else (self.setup_.target.label,)

    @property
    def n_features_in_(self) -> int:
        """The number of input columns given to `fit`.

        Returns
        -------
        int
            The count, ignored columns included.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> model = make_model("ridge").fit(runs, "rate")
        >>> model.n_features_in_
        1
        """
        return len(self._any_setup.names)

    @property
    def feature_names_in_(self) -> Array:
        """The names of the input columns given to `fit`, if they had names.

        Returns
        -------
        array of str
            The names, in their order.

        Examples
        --------
        >>> import pandas as pd
        >>> from errband import make_model
        >>> runs = pd.DataFrame({"temp": [20, 30, 40, 50, 60], "rate": [1.1, 1.9, 3.2, 3.9, 5.1]})
        >>> model = make_model("ridge").fit(runs, "rate")
        >>> model.feature_names_in_.tolist()
        ['temp']
        """
        if not self._any_setup.by_name:
            raise AttributeError("feature_names_in_")
        return np.array(self._any_setup.names, dtype=object)

    @property
    def _any_setup(self) -> Setup:
        return (self.several_.first if self.several_ else self).setup_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "setup_") or self.several_ is not None

    def _table(self, X: Any) -> Table:
        if not self.__sklearn_is_fitted__():  # scikit-learn's check builds all the tags
            check_is_fitted(self)
        return self.setup_.table(X, type(self).__name__)

    @property
    def _chunk_rows(self) -> int:
        return min(max(_CHUNK_CELLS // len(self.setup_.schema.sources), 16), _CHUNK_ROWS)

    def _predict_chunks(self, table: Table, y_sd: Any = None) -> Iterator[Predictive]:
        model = unchecked(type(self), **vars(self))  # as it is now, should another thread update it
        size, target = model._chunk_rows, model.setup_.target
        sds, done = sds_to_predict(table, y_sd, model.setup_.qualifier_names, target), 0
        doubt = lent_doubt(lenders, table) if (lenders := model.setup_.lenders) else None
        for matrix, unknown in model.setup_.encode_blocks(table, size * _CHUNKS_AT_ONCE):
            for latent in model._predict_block(matrix, unknown, size):
                rows = slice(done, done := done + len(latent))
                wide = latent if doubt is None else with_doubt(latent, doubt[rows])
                measured = model._measured(wide, None if sds is None else sds[rows])
                dist = on_scale(measured, target.transform, target.bounds, target.atom)
                yield mapped(dist, model.probability_map_)

    def _predict_block(self, matrix: Floats, unknown: Bools, size: int) -> list[Predictive]:
        if len(matrix) == 1:  # too little for BLAS to share out, so its threads can be left alone
            return [self._predict_latent(matrix, unknown)]
        starts = range(0, max(len(matrix), 1), size)
        chunks = [(matrix[at : at + size], unknown[at : at + size]) for at in starts]
        n_jobs = getattr(self, "n_jobs", 1)
        return thread_map(lambda chunk: self._predict_latent(*chunk), chunks, n_jobs)

    def _predict_rescaled(self, x: Floats) -> Predictive:
        dist = self._predict(x)
        return self.rescaling_.apply(Moments.of(dist)) if self.rescaling_ else dist

    def _predict_latent(self, matrix: Floats, unknown: Bools) -> Predictive:
        def predict(rows: Floats) -> Predictive:
            return self._predict_rescaled(self.setup_.standardise(rows))

        return self.setup_.unknown.predict(predict, self.setup_.schema, matrix, unknown)
