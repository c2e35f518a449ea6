"""The estimator for probabilistic backpropagation, the model for streams and very large tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.special import bdtr

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import check_count, check_flag
from errband.core.progress import notice
from errband.core.random import RandomState, stream
from errband.distributions.predictive import Predictive
from errband.estimators.inputs import Bounds, gather_rows, has_names, measured_rows
from errband.estimators.layers import checked_sizes
from errband.estimators.published import PublishedRegressor
from errband.estimators.qualifiers import Qualifiers
from errband.estimators.rows import Rows
from errband.estimators.screening import screened
from errband.estimators.setup import Setup
from errband.inference import pbp
from errband.inference.held_out import Training
from errband.inference.observations import Observations
from errband.inference.stream_record import StreamRecord
from errband.inference.training_data import TrainingData
from errband.kernels.pbp_update import LARGEST_SURPRISE

_ENOUGH_ROWS = 30  # to measure a scale
_FAR = 100  # standard deviations of the first rows
_LEAST_COVERAGE, _CHANCE = 0.75, 1e-4  # of 90% intervals, and of missing so many at that rate


class PBPRegressor(PublishedRegressor):
    """A Bayesian ReLU network that learns one row at a time, with nothing to tune.

    This is probabilistic backpropagation (Hernández-Lobato & Adams, 2015). Choose it for a stream,
    or for a table too large to hold.

    Parameters
    ----------
    depth : int
        The number of hidden layers.
    width : int
        The number of units in each.
    passes : int
        How often `fit` goes through the rows. `partial_fit` goes through them once.
    calibrate : bool, default True
        Set the intervals, and where an untuned training stops, on held-out rows. False gives the
        method exactly as published.
    bounds : (low, high), optional
        Limits that the target cannot pass, such as `(0, None)`.
    roles : dict, optional
        How to use the named columns, in place of the guess: "number", "category", "date" or
        "ignored".
    random_state : int, optional
        The seed. None picks one, which `save` stores.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import PBPRegressor
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> print(PBPRegressor(random_state=0).fit(X, y).predict([[0.5]]).round())
    [1.]
    """

    revision = 2
    _name = "pbp"
    _holds_only_weights = True
    _state_type = pbp.Posterior
    state_: pbp.Posterior

    def __init__(
        self,
        *,
        depth: int = 1,
        width: int = 50,
        passes: int = 40,
        calibrate: bool = True,
        bounds: Bounds = None,
        roles: Mapping[str, str] | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.depth = depth
        self.width = width
        self.passes = passes
        self.calibrate = calibrate
        self.bounds = bounds
        self.roles = roles
        self.random_state = random_state

    def partial_fit(self, X: Any, y: Any, **qualifiers: Any) -> Self:
        """Learn from the next rows of a stream, once each, and keep none of them.

        With `calibrate`, the rows of a call are shuffled, and the widths follow how well each row
        was predicted before it was learnt. Rows plainly unlike the earlier ones are refused.

        The first call, or an earlier `fit`, fixes how the columns are read and scaled, so it should
        see a fair sample. After that it makes no difference where the stream is cut.

        Parameters
        ----------
        X : array, data frame or Table
            The inputs, a row for each case. A frame may hold text, dates and blanks. Columns are
            matched by name if both sides have names, and otherwise by position.
        y : array or str
            The target's values, or the name of its column in `X`. Rows where it is blank are left
            out.
        **qualifiers
            `sample_weight`, `y_sd` and `censoring`, as in `fit`.

        Returns
        -------
        self
            The fitted model.

        Examples
        --------
        >>> import numpy as np
        >>> from errband import PBPRegressor
        >>> rng, model = np.random.default_rng(0), PBPRegressor(random_state=0)
        >>> for X in rng.uniform(-1, 1, (5, 200, 1)):
        ...     model = model.partial_fit(X, 2 * X[:, 0] + rng.normal(0, 0.1, 200))
        >>> print(model.predict([[0.5]]).round())
        [1.]
        """
        check_flag("calibrate", self.calibrate)
        rows = gather_rows(X, y, None, Qualifiers(**qualifiers))
        if self.__sklearn_is_fitted__():
            named = isinstance(y, str) or rows.qualifier_names
            rows = replace(rows, table=self._table(rows.table if named else X))
            rows = self.setup_.later_rows(rows, None, self.roles)
            if np.isnan(rows.y).all():
                notice(f"Learnt nothing from {len(rows.y):,} rows, which have no target.")
                return self
            rows = measured_rows(rows)
            self._check_honoured(rows.observed)
            inputs, targets = _standardise(self.setup_, rows)
            setup, belief = replace(self.setup_, rows=self.setup_.rows + len(targets)), self.state_
        else:
            _, setup, data = self._prepare(screened(rows, self.roles), has_names(X))
            inputs, targets, belief = data.x, data.y, self._start(data)
            if len(targets) < _ENOUGH_ROWS:
                notice(
                    f"The scaling of this stream is now fixed from only {len(targets)} rows. "
                    "Start it with a few hundred if you can."
                )
        if self.calibrate:
            belief = self._extend_shuffled(belief, inputs, targets, setup)
        else:
            belief = _reported(*pbp.extend(belief, inputs, targets))
        self._end_guarantee()
        if belief.record and (rescaling := belief.record.rescaling(belief.noise_variance)):
            self.rescaling_, self.probability_map_ = rescaling, None
        self.setup_, self.state_, self.training_rows_ = setup, belief, None
        return self

    def _extend_shuffled(
        self, belief: pbp.Posterior, x: Floats, y: Floats, setup: Setup
    ) -> pbp.Posterior:
        """Shuffling mends the order within a call. Nothing can mend the order of the calls."""
        record = (belief.record or StreamRecord()).arrived(y)
        if record.has_moved(len(y)) or (self.rescaling_ and self._misses_many(x, y)):
            raise ErrbandError(
                "These rows are plainly unlike the earlier ones, as in a sorted file or a drifting "
                "process. A stream cannot unlearn, so its intervals would be sure and wrong. "
                "Shuffle the whole file, or use fit, or the default model with time=."
            )
        order = stream(setup.seed, "stream", belief.rows).permutation(len(y))
        return _reported(*pbp.extend_testing(replace(belief, record=record), x[order], y[order]))

    def _misses_many(self, x: Floats, y: Floats) -> bool:
        inside = self._predict_rescaled(x).covers(y)
        return bool(bdtr(inside.sum(), len(y), _LEAST_COVERAGE) < _CHANCE)

    def _start(self, data: TrainingData) -> pbp.Posterior:
        return pbp.start(checked_sizes(data.x.shape[1], self.width, self.depth), data.seed)

    def _training(self, data: TrainingData) -> Training:
        check_count("passes", self.passes, 100_000)

        def train(rows: TrainingData, passes: int | None) -> pbp.Posterior:
            belief = self._start(rows)
            return _reported(*pbp.fit(belief, rows.x, rows.y, passes or self.passes, rows.seed))

        return Training(train, self.passes)

    def _predict(self, x: Floats) -> Predictive:
        return pbp.predict(self.state_, x)

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        return pbp.draw(self.state_, x, count, rng)

    def _update(self, x: Floats, observed: Observations) -> pbp.Posterior:
        belief = _reported(*pbp.extend(self.state_, x, observed.values))
        return replace(belief, record=self.state_.record)


def _standardise(setup: Setup, rows: Rows) -> tuple[Floats, Floats]:
    """Read later rows as the first were read, and say where that fits them badly."""
    matrix, unknown = setup.encode(rows.table)
    for column in np.flatnonzero(unknown.any(axis=0)):
        notice(
            f"Column {setup.schema.names[column]!r} has values or blanks of a kind that the "
            "stream's first rows lacked, so their effect cannot be learnt. Start from a fairer "
            "sample."
        )
    x = setup.standardise(matrix)
    if max(x.max(), -x.min()) > _FAR:
        notice(
            f"Some inputs lie over {_FAR} standard deviations from the stream's first rows, which "
            "fixed the scaling. Check their units, or start again from a fairer sample."
        )
    return x, setup.target.standardise(rows.y)


def _reported(belief: pbp.Posterior, surprises: int) -> pbp.Posterior:
    if surprises:
        notice(
            f"{surprises:,} of the targets lay over {LARGEST_SURPRISE:g} standard deviations from "
            "their predictions, and were counted as lying that far. Check them for mistakes."
        )
    return belief
