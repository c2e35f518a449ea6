"""Rounds of the pilot expert, which settle how much each rough or censored row should count.

That depends on the function and its noise, which in turn depend on those rows. So each round
predicts every row blind, fits the sizes of the noise, and renews the censored rows' stand-ins.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats
from errband.inference.default.ensemble import Role
from errband.inference.default.experts import EXPERTS
from errband.inference.default.known_noise import DF, fit_sizes, scale_share
from errband.inference.default.limits import censored_moments, stand_ins
from errband.inference.default.prediction import Prediction, join
from errband.inference.default.task import FittedExpert, Task, thinned
from errband.inference.observations import Observations

_ROUNDS, _ROUNDS_WITH_LIMITS = 2, 4
_SIZING_ROWS = 6000


class Rehearsal(NamedTuple):
    """The `task` with its sds settled, and the last blind predictions of its rows, in order.

    `own` is the squared scale of their errors, less what the measurements add.
    """

    task: Task
    location: Floats
    own: Floats


def fit_pilot(task: Task) -> FittedExpert:
    """Make a quick fit of the pilot expert."""
    pilot = next(entry for entry in EXPERTS.values() if Role.PILOT in entry.roles)
    return pilot.fit(replace(task, quick=True))


def needs_rehearsal(task: Task) -> bool:
    """Say whether a task has known sds or limits."""
    return task.limits or task.observed.known_sd is not None


def rehearse(task: Task) -> Rehearsal:
    """Settle the rows' sds, and find stand-ins for any beyond a limit."""
    stated = observed = task.observed
    some = thinned(np.arange(len(task.y)), _SIZING_ROWS)
    exact = _first_stand_ins(observed) if task.limits else observed
    for _ in range(_ROUNDS_WITH_LIMITS if task.limits else _ROUNDS):
        location, variance, log_noise = _predict_blind(replace(task, observed=exact))
        own = scale_share(DF) * (variance + np.exp(2 * log_noise))
        known, size = fit_sizes(stated.take(some), location[some], own[some])
        observed = stated if stated.known_sd is None else known.settled(stated, location)
        total = (size * own + observed.known_variance) / scale_share(DF)
        exact = stand_ins(observed, location, total) if task.limits else observed
    settled = replace(
        task,
        observed=observed,
        stand_ins=exact if task.limits else None,
        own_variance=float(np.median(size * own)),
    )
    return Rehearsal(settled, location, size * own)


def _first_stand_ins(observed: Observations) -> Observations:
    mean, sd = censored_moments(observed.values, observed.side)
    return stand_ins(observed, np.full(len(observed), mean), np.full(len(observed), sd**2))


def _predict_blind(task: Task) -> Prediction:
    """On a table so large that some rows have no fold, one row's own pull is slight."""
    fitted, order = fit_pilot(task), np.argsort(task.folds, kind="stable")
    rest = np.array_split(np.flatnonzero(task.folds < 0), 1 + len(task.y) // _SIZING_ROWS)
    parts = [fitted.members[0].predict(task.x[rows]) for rows in rest if len(rows)]
    return join([*parts, fitted.out_of_fold]).take(np.argsort(order))
