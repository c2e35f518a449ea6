"""Training the experts of the table side by side."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import erfcx

from errband.core import progress
from errband.core.parallel import share_threads
from errband.inference.default.ensemble import Expert, Role
from errband.inference.default.experts import EXPERTS
from errband.inference.default.task import FittedExpert, Task

_FARTHEST_PAST = 1.5  # sds of the target: far beyond a bound, a network's location means little


def train_experts(task: Task, n_jobs: int | None) -> dict[str, FittedExpert]:
    """Fit every expert that the settings do not leave out, in the table's order."""
    names = [
        name
        for name, entry in EXPERTS.items()
        if name not in task.settings.without and entry.suits(_as_seen_by(name, task))
    ]
    guides = [name for name in names if Role.BOUNDS in EXPERTS[name].roles]
    first = guides if guides and task.observed.side.any() and not task.limits else names

    def fit(task: Task, name: str, on_threads: Callable[..., list[Any]]) -> FittedExpert:
        return EXPERTS[name].fit(replace(_as_seen_by(name, task), map=on_threads))

    def fit_all(task: Task, names: list[str]) -> dict[str, FittedExpert]:
        results = share_threads([partial(fit, task, name) for name in names], n_jobs)
        return dict(zip(names, results, strict=True))

    with progress.task("Training", len(names)) as advance:
        task = replace(task, advance=advance)
        fitted = fit_all(task, first)
        if waiting := [name for name in names if name not in first]:
            fitted |= fit_all(_past_the_bounds(task, stored(first[0], fitted[first[0]])), waiting)
    return {name: fitted[name] for name in names}


def stored(name: str, fitted: FittedExpert) -> Expert:
    """Keep what prediction needs of an expert."""
    return Expert(EXPERTS[name].roles, fitted.members, fitted.ramps)


def _as_seen_by(name: str, task: Task) -> Task:
    if task.stand_ins is None or Role.BOUNDS in EXPERTS[name].roles:
        return task
    return replace(task, observed=task.stand_ins)


def _past_the_bounds(task: Task, guide: Expert) -> Task:
    """Move each target at a bound to where `guide` expects that it would have been.

    An expert that knows nothing of bounds would otherwise give them too little mass.
    """
    edge = np.flatnonzero(task.observed.side)
    expected = guide.predict(task.x[edge])[0]
    sd, side, y = np.exp(expected.log_noise), task.observed.side[edge], task.y.copy()
    z = side * (expected.location - y[edge]) / sd
    overshoot = sd * (z + np.sqrt(2 / np.pi) / erfcx(-z / np.sqrt(2)))  # of a truncated Normal
    y[edge] += side * np.minimum(overshoot, _FARTHEST_PAST)
    return replace(task, observed=replace(task.observed, values=y))
