"""Fitting the default model, from the standardised rows to the calibrated result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import (
    option,
)
from errband.core.outliers import bulk_range
from errband.core.parallel import thread_map
from errband.core.random import stream
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default import target
from errband.inference.default.calibration import Calibration, sides
from errband.inference.default.copies import without_copies
from errband.inference.default.expert import Opinion, Task, is_piled, thinned
from errband.inference.default.experts import Experts, paired_locations, train_experts
from errband.inference.default.extremes import Extremes
from errband.inference.default.folds import assign_folds
from errband.inference.default.gaps import Gaps
from errband.inference.default.input_range import InputRange, Ramps
from errband.inference.default.model import DefaultModel, Diagnostics
from errband.inference.default.pooling import POOL, pool_columns, pool_rows, pool_values
from errband.inference.training_data import TrainingData

_CALIBRATION_ROWS = 12_000
_FEWEST_INSIDE = 10
_SUSPECT = 10.0  # half-widths of the 68% interval
_MOST_RAMP_ROWS = 50_000
_FEWEST_POOLED = 3 * POOL


def fit_default(
    data: TrainingData, n_jobs: int | None, allow_repeats: bool = False, pooled: bool = False
) -> DefaultModel:
    """Fit the experts to the ordinary rows, and give any extreme ones their own component.

    With `pooled`, the model holds only summaries of five rows or more, and so no extremes.
    """
    if np.ptp(data.y) < 1e-3:
        raise ErrbandError(
            "The target has the same value in every row, so there is nothing to learn from, and "
            "no way to size an interval."
        )
    rows = np.arange(len(data.y))
    if not allow_repeats:
        rows = without_copies(data.x, data.y, stream(data.seed, "copies"))
    if len(rows) < min(len(data.y), 3):
        raise ErrbandError(
            f"The rows are copies of only {len(rows)}, too few to fit. If each is a measurement of "
            f"its own, give {option('allow_repeats', True)}."
        )
    y = data.y[rows]
    extreme = np.zeros(len(y), bool) if pooled else _find_extremes(data, rows)
    model = _fit_ordinary(data, rows[~extreme], n_jobs, pooled)
    if not pooled:  # on a large table, the experts notice a record that the pilot could not
        ends = (y == y[~extreme].min()) | (y == y[~extreme].max())
        extreme |= ends & np.isin(rows, model.diagnostics.suspect)
    suspect = np.setdiff1d(model.diagnostics.suspect, rows[extreme], assume_unique=True)
    found = replace(
        model.diagnostics,
        wild=rows[extreme],
        suspect=suspect[:0] if pooled else suspect,
        copies=len(data.y) - len(rows),
    )
    model = replace(model, diagnostics=found)
    return _with_extremes(model, data, rows, extreme) if extreme.any() else model


def _find_extremes(data: TrainingData, rows: Ints) -> Bools:
    """Mark the targets far beyond all others, and a nearer record that its inputs don't explain."""
    y = data.y[rows]
    low, high = bulk_range(np.sort(y))
    extreme = (y < low) | (y > high)
    bulk = np.flatnonzero(~extreme)
    for record in bulk[target.lone_records(y[bulk])]:
        some = np.r_[thinned(bulk[bulk != record], target.PILOT_ROWS), record]
        x = np.clip(data.x[rows[some]], *data.familiar)
        shown = InputRange.fit(x, data.continuous).apply_to_many(x)
        extreme[record] = target.is_unexplained(shown, y[some], data.sources)
    return extreme


def _with_extremes(
    model: DefaultModel, data: TrainingData, rows: Ints, extreme: Bools
) -> DefaultModel:
    x, y = _select(data, rows)
    expected = model.predict_ordinary(x[extreme])
    offsets = model.warp.to_latent(y[extreme]) - replace(expected, warp=Warp()).mean()
    leverage = model.diagnostics.rmse / np.abs(y[extreme] - expected.ppf(0.5))
    rng = stream(data.seed, "extremes")
    found = Extremes.fit(x, np.flatnonzero(extreme), offsets, leverage, data.continuous, rng)
    return replace(model, extremes=found)


def _select(data: TrainingData, rows: Ints) -> tuple[Floats, Floats]:
    return (data.x, data.y) if len(rows) == len(data.y) else (data.x[rows], data.y[rows])


def _fit_ordinary(data: TrainingData, kept: Ints, n_jobs: int | None, pooled: bool) -> DefaultModel:
    """Train the experts blind to one fold of the rows `kept` each, and calibrate on those folds."""
    x, y = _select(data, kept)
    groups = None if data.groups is None else np.unique(data.groups[kept], return_inverse=True)[1]
    if groups is not None and groups.max() < 2:
        raise ErrbandError(f"Calibrating for new groups needs 3 groups, not {groups.max() + 1}.")
    if pooled and len(y) < _FEWEST_POOLED:
        raise _only_rows()

    inside = np.sum(sides(y, data.bounds) == 0)
    if inside < min(_FEWEST_INSIDE, len(y) / 4):
        # So few rows cannot say how far beyond a bound the function goes. Predictions are clipped.
        data = replace(data, bounds=(-np.inf, np.inf))

    # Ends, gaps and quantiles are taken from `margins`, which hold no slip and, if pooled, no row.
    margins = np.clip(x, *data.familiar) if np.isfinite(data.familiar).any() else x
    margins = pool_columns(margins, data.continuous) if pooled else margins
    known = InputRange.fit(margins, data.continuous)
    folds, alone = assign_folds(x, groups, stream(data.seed, "folds"), POOL if pooled else 1)
    task = Task(known.apply_to_many(x), y, sides(y, data.bounds), folds, alone, data.seed)
    task = _with_pools(task) if pooled else task
    warp = _choose_warp(task, data.sources, n_jobs)
    task = replace(task, y=warp.to_latent(y))
    some = thinned(np.arange(len(y)), _MOST_RAMP_ROWS)
    ramps = Ramps.stepped(known.apply_to_many(margins[some]), data.continuous)
    experts, opinions = train_experts(task, ramps, data.sources, n_jobs)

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
    lone = 2 * POOL - 1 if pooled else 1
    last_jobs: list[Callable[[], Any]] = [
        partial(_diagnose, dist, data.y, kept[held_out], some),
        partial(_for_average, calibration, experts, task, opinions, held_out),
        partial(Gaps.fit, margins, data.continuous, function, roughness, rng, lone),
    ]
    found, narrowed, gaps = thread_map(lambda job: job(), last_jobs, n_jobs)
    tailed = np.flatnonzero(np.isfinite(data.familiar[0]))
    gaps = replace(gaps, long_tailed=tuple(tailed.tolist()))
    return DefaultModel(known, warp, experts, narrowed, gaps, found)


def _with_pools(task: Task) -> Task:
    """Pool only rows that the same members learn from, so that no member sees part of a pool."""
    learners = np.zeros(len(task.y), np.int64)
    for fold in range(task.fold_count):
        learners[task.training(fold)] += 1 << fold
    pools = np.full(len(task.y), -1)
    sets = [pool_rows(task.x, np.flatnonzero(learners == each)) for each in np.unique(learners)]
    for number, rows in enumerate(chain(*sets)):
        pools[rows] = number
    if any(pools[task.training(fold)].max() < 0 for fold in range(task.fold_count)):
        raise _only_rows()
    return replace(task, pools=pools)


def _only_rows() -> ErrbandError:
    return ErrbandError(
        "A model of so few rows is nothing but those rows, so it cannot be saved without them. "
        f"That takes at least {_FEWEST_POOLED} different rows."
    )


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
    warps = target.candidate_warps(task.y if task.pools is None else pool_values(task.y))
    if len(warps) == 1 or is_piled(task.y, task.side):
        return warps[0]
    rows = thinned(np.flatnonzero(task.folds >= 0), target.PILOT_ROWS)
    folds = np.unique(task.folds[rows], return_inverse=True)[1]
    pilot = Task(task.x[rows], task.y[rows], task.side[rows], folds, task.alone[rows], task.seed)
    if pilot.fold_count < 2:
        return warps[0]
    scores = thread_map(partial(target.pilot_scores, pilot, sources), warps, n_jobs)
    return target.best_warp(warps, scores)


def _diagnose(dist: Predictive, targets: Floats, rows: Ints, some: Ints) -> Diagnostics:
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
        wild=rows[:0],
        suspect=rows[worst[surprise[worst] > _SUSPECT]],
    )
