"""Fitting the default model, from the standardised rows to the calibrated result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.parallel import thread_map
from errband.core.random import stream
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default import target
from errband.inference.default.calibration import Calibration, sides
from errband.inference.default.expert import Opinion, Task, is_piled, thinned
from errband.inference.default.experts import Experts, paired_locations, train_experts
from errband.inference.default.folds import assign_folds
from errband.inference.default.gaps import Gaps
from errband.inference.default.inputs import InputRange
from errband.inference.default.model import DefaultModel, Diagnostics
from errband.inference.training_data import TrainingData

_CALIBRATION_ROWS = 12_000
_FEWEST_INSIDE = 10
_SUSPECT = 10.0  # half-widths of the 68% interval


def fit_default(data: TrainingData, n_jobs: int | None) -> DefaultModel:
    """Train the experts blind to one fold each, then calibrate them on those folds."""
    if np.ptp(data.y) < 1e-3:
        raise ErrbandError(
            "The target has the same value in every row, so there is nothing to learn from, and "
            "no way to size an interval."
        )
    wild = target.find_wild(data.y, data.bounds)
    kept = np.flatnonzero(~wild)
    x, y = (data.x[kept], data.y[kept]) if wild.any() else (data.x, data.y)
    groups = None if data.groups is None else np.unique(data.groups[kept], return_inverse=True)[1]
    if groups is not None and groups.max() < 2:
        raise ErrbandError(f"Calibrating for new groups needs 3 groups, not {groups.max() + 1}.")

    inside = np.sum(sides(y, data.bounds) == 0)
    if inside < min(_FEWEST_INSIDE, len(y) / 4):
        # So few rows cannot say how far beyond a bound the function goes. Predictions are clipped.
        data = replace(data, bounds=(-np.inf, np.inf))

    known = InputRange.fit(x, data.continuous)
    folds, alone = assign_folds(x, groups, stream(data.seed, "folds"))
    shown = np.multiply(x, known.gain, out=np.empty(x.shape, np.float32), casting="same_kind")
    task = Task(shown, y, sides(y, data.bounds), folds, alone, data.seed)
    warp = _choose_warp(task, data.sources, n_jobs)
    task = replace(task, y=warp.to_latent(y))
    experts, opinions = train_experts(task, data.continuous, data.sources, n_jobs)

    held_out = np.concatenate([task.held_out(fold) for fold in range(task.fold_count)])
    some = thinned(np.arange(len(held_out)), _CALIBRATION_ROWS)
    low, high = warp.to_latent(np.array(data.bounds)).tolist()
    calibration = Calibration.fit(
        Opinion(*(part[:, some] for part in opinions)),
        task.y[held_out[some]],
        (low, high),
        independent=len(some) if groups is None else min(len(some), int(groups.max()) + 1),
    )

    def function(rows: Floats) -> Floats:
        return calibration.blend.apply(experts.ask(known.apply(rows))[0])[0]

    roughness, rng = calibration.blend.roughness, stream(data.seed, "slopes")
    dist = calibration.predictive(*calibration.blend.apply(opinions), warp)
    dist = replace(dist, bounds=data.bounds)
    last_jobs: list[Callable[[], Any]] = [
        partial(_diagnose, dist, data.y, kept[held_out], some, np.flatnonzero(wild)),
        partial(_for_average, calibration, experts, task, opinions, held_out),
        partial(Gaps.fit, x, data.continuous, function, roughness, rng),
    ]
    found, narrowed, gaps = thread_map(lambda job: job(), last_jobs, n_jobs)
    return DefaultModel(known, warp, experts, narrowed, gaps, found)


def _for_average(
    calibration: Calibration, experts: Experts, task: Task, opinions: Opinion, held_out: Ints
) -> Calibration:
    """Pair the borrowed rows' second opinions with their first, which follow `held_out`."""
    pairs, second = paired_locations(experts, task)
    inner = task.side[pairs] == 0  # at a bound, the error is not known
    order = np.argsort(held_out)
    places = order[np.searchsorted(held_out, pairs[inner], sorter=order)]
    own = Opinion(*(part[:, places] for part in opinions))
    return calibration.for_average(own, second[:, inner], task.y[pairs[inner]], task.fold_count)


def _choose_warp(task: Task, sources: Ints, n_jobs: int | None) -> Warp:
    warps = target.candidate_warps(task.y)
    if len(warps) == 1 or is_piled(task.y, task.side):
        return warps[0]
    rows = thinned(np.flatnonzero(task.folds >= 0), target.PILOT_ROWS)
    folds = np.unique(task.folds[rows], return_inverse=True)[1]
    pilot = Task(task.x[rows], task.y[rows], task.side[rows], folds, task.alone[rows], task.seed)
    if pilot.fold_count < 2:
        return warps[0]
    scores = thread_map(partial(target.pilot_scores, pilot, sources), warps, n_jobs)
    return target.best_warp(warps, scores)


def _diagnose(dist: Predictive, targets: Floats, rows: Ints, some: Ints, wild: Ints) -> Diagnostics:
    """Score `dist`, the out-of-fold predictions of `rows`, of which `some` suffice for averages."""
    t = dist.warp.to_latent(targets[rows])
    scale = np.sqrt(dist.noise_variance + dist.model_variance)
    surprise = (np.abs(t[:, None] - dist.location) / scale).min(axis=1)
    surprise[sides(targets[rows], dist.bounds) != 0] = 0
    worst = np.argsort(-surprise)[:5]
    dist, y = dist[some], targets[rows[some]]
    lower, upper = dist.interval(0.9)
    return Diagnostics(
        rows=len(y),
        rmse=float(np.sqrt(np.mean((y - dist.mean()) ** 2))),
        baseline_rmse=float(y.std() * len(y) / (len(y) - 1)),
        coverage=float(dist.covers(y).mean()),
        half_width=float(np.median(upper - lower) / 2),
        low_end=float(np.quantile(lower, 0.05)),
        wild=wild,
        suspect=rows[worst[surprise[worst] > _SUSPECT]],
    )
