"""The default model as a scikit-learn estimator."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError
from errband.core.options import check_flag, option, spelled
from errband.core.parallel import count_workers
from errband.core.progress import Muted, notice, reporting
from errband.core.random import RandomState
from errband.distributions.predictive import Predictive
from errband.estimators.base import BaseRegressor
from errband.estimators.incumbent import (
    incumbent_name,
    kept_predictions,
    locate_incumbent,
    refuse_new_leak,
    with_incumbent,
)
from errband.estimators.inputs import Bounds
from errband.estimators.retention import without_rare_levels
from errband.estimators.rows import Rows
from errband.estimators.setup import Setup
from errband.estimators.updating import Addition
from errband.inference.default.around import AroundModel
from errband.inference.default.around_fitting import fit_around
from errband.inference.default.fitting import fit_default
from errband.inference.default.known_noise import KnownNoise
from errband.inference.default.model import DefaultModel
from errband.inference.default.settings import EFFORTS, Settings
from errband.inference.observations import Observations
from errband.inference.training_data import Fitted, TrainingData
from errband.storage.codec import decode
from errband.tables.table import Table

_FEW_ROWS, _FEW_GROUPS = 15, 8


class ErrbandRegressor(BaseRegressor):
    """Regression on tables, with calibrated intervals and nothing to tune.

    It blends kriging on a row's neighbours, neural networks, a forest, a Gaussian process and a
    line. Every weight and width is set on rows that they were blind to, so that 90% intervals hold
    90% of new rows like the training rows. The intervals widen where there is no data.
    `errband.check` tests them on your table.

    Parameters
    ----------
    bounds : (low, high) or dict, optional
        Limits that the target cannot pass, such as `(0, None)`, or a dict of them by target.
    roles : dict, optional
        How to use the named columns, in place of the guess: "number", "category", "date" or
        "ignored".
    effort : {"quick", "normal", "thorough"}, default "normal"
        How long to work for accuracy. The intervals are calibrated at every effort.
    around : str, optional
        A column of another model's out-of-sample predictions. `predict` returns them as they are,
        and `predict_dist` gives the distribution round them, whose mean carries any correction.
    allow_repeats : bool, default False
        Count every row, even those that look like copies of others.
    n_jobs : int, optional
        Threads to use. None and -1 mean every core. The result does not depend on it.
    random_state : int, optional
        The seed. None picks one, which `save` stores.

    Attributes
    ----------
    schema_ : Schema
        How each column is read.
    target_names_ : tuple of str
        The names of the targets.
    n_features_in_ : int
        The number of input columns.
    feature_names_in_ : array of str
        Their names, if they had any.

    Examples
    --------
    >>> import numpy as np
    >>> from errband import ErrbandRegressor
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> y = 2 * X[:, 0] + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> model = ErrbandRegressor(random_state=0).fit(X, y)
    >>> dist = model.predict_dist([[0.5], [5.0]])
    >>> print(dist.mean()[0].round())
    1.0
    >>> near, far = dist.model_std()
    >>> print(far > 10 * near)
    True
    """

    revision = 6
    _efforts: ClassVar[Mapping[str, Settings]] = EFFORTS
    _name = "default"
    _state_type = DefaultModel
    _uses_groups = True
    _uses_time = True
    _takes_several = True
    _uses_qualifiers = True
    _scales_robustly = True
    state_: DefaultModel | AroundModel

    def __init__(
        self,
        *,
        bounds: Bounds = None,
        roles: Mapping[str, str] | None = None,
        effort: str = "normal",
        around: str | None = None,
        allow_repeats: bool = False,
        n_jobs: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.bounds = bounds
        self.roles = roles
        self.effort = effort
        self.around = around
        self.allow_repeats = allow_repeats
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, data: TrainingData, pooled: bool = False) -> Fitted:
        check_flag("allow_repeats", self.allow_repeats)
        if not isinstance(self.effort, str) or self.effort not in self._efforts:
            raise ErrbandError(
                f"{option('effort')} must be quick, normal or thorough, not {self.effort!r}."
            )
        settings = replace(
            self._efforts[self.effort], allow_repeats=self.allow_repeats, pooled=pooled
        )
        if data.incumbent:
            return fit_around(data, data.incumbent, settings, count_workers(self.n_jobs))
        return fit_default(data, settings, count_workers(self.n_jobs))

    def _check_takes_several(self) -> None:
        if self.around is not None:
            raise ErrbandError("Another model's predictions are of one target. Fit each apart.")

    def _fit_rows(self, rows: Rows, *arguments: Any, **options: Any) -> Fitted:
        rows = rows if self.around is None else with_incumbent(rows, self.around, self.roles)
        return super()._fit_rows(rows, *arguments, **options)

    def _prepare(self, rows: Rows, by_name: bool) -> tuple[Rows, Setup, TrainingData]:
        rows, setup, data = super()._prepare(rows, by_name)
        incumbent = locate_incumbent(setup, rows.around) if rows.around else None
        return rows, setup, replace(data, incumbent=incumbent)

    def _find_addition(self, rows: Rows, allow_repeats: bool) -> Addition:
        addition = super()._find_addition(rows, allow_repeats)
        if isinstance(self.state_, AroundModel):
            refuse_new_leak(incumbent_name(self.setup_, self.state_.incumbent), addition.rows)
        return addition

    def _point_predictions(self, table: Table, means: Floats) -> Floats:
        if not isinstance(self.state_, AroundModel):
            return means
        return kept_predictions(self.setup_, self.state_.incumbent, table, means)

    def _decoded(self, state: Any) -> Any:
        return decode(state, DefaultModel if self.around is None else AroundModel)

    def _predict(self, x: Floats) -> Predictive:
        return self.state_.predict(x)

    def _measured(self, latent: Predictive, sds: Floats | None) -> Predictive:
        known, target = self.state_.known_noise, self.setup_.target
        if known is None and sds is None:
            return latent
        sds = None if sds is None else sds / target.scale
        return (known or KnownNoise()).added_to(latent, sds, target.skew)

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self.state_.draw(x, count, rng)

    def _update(self, x: Floats, observed: Observations) -> DefaultModel | AroundModel:
        return self.state_.updated(x, observed)

    def _fit_bytes(self, rows: int, inputs: int) -> float:
        return (16.0 * rows + 24 * min(rows, 20_000) + 70_000) * inputs

    def _anonymous(self) -> Self:
        """Fit afresh from summaries, since the process's centres and the trees' leaves are rows."""
        if (rows := self.training_rows_) is None:
            raise ErrbandError(
                "Parts of this model are training rows, and it lacks the table from which they "
                "could be summarised. Fit it afresh."
            )
        if self.probability_map_:
            notice("The saved model is not recalibrated. Load it, and recalibrate it again.")
        extreme, model = self.state_.diagnostics.extreme, copy(self)
        rows = without_rare_levels(rows.take(np.delete(np.arange(len(rows.y)), extreme)))
        with reporting(Muted()):
            model.set_params(random_state=self.setup_.seed)
            model._fit_rows(rows, self.setup_.by_name, partial(self._fit, pooled=True))
        now, was = (m.state_.diagnostics.rmse * m.setup_.target.scale for m in (model, self))
        extremes = f" It knows nothing of {len(extreme)} extreme rows." * bool(len(extreme))
        notice(
            "The saved model is fitted afresh, and keeps only summaries of five rows or more. Its "
            f"out-of-fold error is {now:.3g}, against {was:.3g} with the rows.{extremes}"
        )
        return model

    def _comment(self, rows: Rows) -> None:
        found, groups = self.state_.diagnostics, rows.group_codes()
        low_end = self.setup_.target.centre + self.setup_.target.scale * found.low_end
        exact = int(np.sum(rows.observed.side == 0))
        count, kind = min(len(rows.y) - found.copies, exact), "exact " * (exact < len(rows.y))
        if found.copies:
            notice(
                f"{found.copies:,} of the {len(rows.y):,} rows repeat the inputs and the target of "
                "another too exactly for chance, so they add no evidence. If each is a measurement "
                f"of its own, give {option('allow_repeats', True)}."
            )
        if count < _FEW_ROWS:
            notice(
                f"There are only {count} {kind}rows to learn from. The intervals are wide, and "
                "even their width is a rough guess."
            )
        elif groups is not None and groups.max() + 1 < _FEW_GROUPS:
            notice(f"With only {groups.max() + 1} groups, the intervals for a new one are rough.")
        if rows.y.min() >= 0 and np.isinf(self.setup_.target.bounds[0]) and low_end < 0:
            notice(
                "No target is negative, but some intervals are. If the target cannot go below 0, "
                f"say so with {spelled('--bounds 0:', 'bounds=(0, None)')}."
            )
        if len(found.extreme):
            notice(
                f"Far beyond all other targets: {rows.cite(found.extreme)}. Such a row is kept, "
                "but moves only the predictions near it. Check for a slip in the units."
            )
        for field, column in zip(self.schema_.fields, rows.table.columns, strict=True):
            if field.outliers:
                at = int(np.argmax(field.outside(column.numbers)))
                notice(
                    f"{field.name!r} is {column.cell(at)} in row {rows.table.origin.row(at)}, far "
                    "beyond its other values. Check for a slip."
                )
        if len(found.suspect):
            notice(
                f"Far from what the other rows predict: {rows.cite(found.suspect)}. "
                "Kept in the fit, but worth checking."
            )
