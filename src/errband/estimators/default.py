"""The default model as a scikit-learn estimator."""

import os
from collections.abc import Mapping

import numpy as np

from errband.core.arrays import Floats
from errband.core.parallel import count_workers
from errband.core.progress import notice
from errband.core.random import RandomState
from errband.distributions.predictive import Predictive
from errband.estimators.base import BaseRegressor
from errband.estimators.inputs import Bounds, Rows
from errband.inference.default.fitting import fit_default
from errband.inference.default.model import DefaultModel
from errband.inference.default.process import CENTRES
from errband.inference.default.target import find_wild
from errband.inference.training_data import TrainingData
from errband.tables.column import NUMBER

_FEW_ROWS, _FEW_GROUPS = 15, 8
_MOST_SCREENED = 100_000  # rows


class ErrbandRegressor(BaseRegressor):
    """Regression with calibrated intervals and nothing to tune.

    Parameters
    ----------
    bounds : (low, high), optional
        Limits that the target cannot pass; either may be None. Values can pile up at a bound.
    roles : dict, optional
        Overrides how a column is used: "number", "category", "date" or "ignored".
    n_jobs : int, optional
        Threads to use. None and -1 mean every core. The result does not depend on it.
    random_state : int, optional
        The seed.
    """

    revision = 3
    _state_type = DefaultModel
    _uses_groups = True
    state_: DefaultModel

    def __init__(
        self,
        *,
        bounds: Bounds = None,
        roles: Mapping[str, str] | None = None,
        n_jobs: int | None = None,
        random_state: RandomState = None,
    ) -> None:
        self.bounds = bounds
        self.roles = roles
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _fit(self, data: TrainingData) -> DefaultModel:
        return fit_default(data, count_workers(self.n_jobs))

    def _predict(self, x: Floats) -> Predictive:
        return self.state_.predict(x)

    def _draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        return self.state_.draw(x, count, rng)

    def _update(self, x: Floats, y: Floats) -> DefaultModel:
        return self.state_.updated(x, y, self.setup_.standard_bounds)

    def save(self, path: str | os.PathLike[str], include_data: bool = True) -> None:
        """Write the model file. Even without the table of rows, it is not anonymous."""
        super().save(path, include_data)
        if not include_data:
            notice(
                "The table of training rows is left out, but the file is not anonymous: the inputs "
                f"of up to {CENTRES} rows, and many targets, can be worked out from it."
            )

    def _comment(self, rows: Rows) -> None:
        found, groups = self.state_.diagnostics, rows.group_codes()
        low_end = self.setup_.target.invert(np.array([found.low_end]))[0]
        used = {self.schema_.names[source] for source in self.schema_.sources}
        if len(rows.y) < _FEW_ROWS:
            notice(
                f"There are only {len(rows.y)} rows to learn from. The intervals are wide, and "
                "even their width is a rough guess."
            )
        elif groups is not None and groups.max() + 1 < _FEW_GROUPS:
            notice(f"With only {groups.max() + 1} groups, the intervals for a new one are rough.")
        if rows.y.min() >= 0 and np.isinf(self.setup_.bounds[0]) and low_end < 0:
            notice(
                "No target is negative, but some intervals are. If the target cannot go below 0, "
                "say so with --bounds 0: or, in Python, bounds=(0, None)."
            )
        if len(found.wild):
            notice(
                f"Left out, as far beyond all other targets: {rows.cite(found.wild)}. "
                "Check for a slip in the units or the decimal point."
            )
        for column in rows.table.columns if len(rows.y) <= _MOST_SCREENED else ():
            if column.kind == NUMBER and column.name in used:
                filled = np.flatnonzero(~column.blank)
                wild = filled[find_wild(column.numbers[filled], only_gross=True)]
                if len(wild):
                    notice(
                        f"{column.name!r} is {column.numbers[wild[0]]:g} in row "
                        f"{rows.table.origin.row(wild[0])}, far beyond its other values. If that "
                        "is a slip, correct it: new values up to it will pass for familiar."
                    )
        if len(found.suspect):
            notice(
                f"Far from what the other rows predict: {rows.cite(found.suspect)}. "
                "Kept in the fit, but worth checking."
            )
