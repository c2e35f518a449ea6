"""Fitting the default model, from the standardised rows to the calibrated result."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.core.parallel import thread_map
from errband.core.random import stream
from errband.distributions.operations import distances, on_scale
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default.blend import Blend, fit_blend
from errband.inference.default.calibration import Calibration
from errband.inference.default.copies import without_copies
from errband.inference.default.ensemble import Expert, Role
from errband.inference.default.experts import EXPERTS
from errband.inference.default.extremes import Extremes
from errband.inference.default.folds import assign_folds
from errband.inference.default.gaps import Gaps
from errband.inference.default.input_range import InputRange
from errband.inference.default.model import DefaultModel, Diagnostics
from errband.inference.default.pilot import choose_warp, find_extremes
from errband.inference.default.pooling import POOL, pool_columns, pool_rows
from errband.inference.default.prediction import stack
from errband.inference.default.settings import Settings
from errband.inference.default.task import FittedExpert, Task, thinned
from errband.inference.default.training import stored, train_experts
from errband.inference.training_data import TrainingData, Transformed

_CALIBRATION_ROWS, _MARGIN_ROWS = 12_000, 50_000
_FEWEST_INSIDE, _FEWEST_POOLED = 10, 3 * POOL
_SUSPECT = 10.0  # half-widths of the 68% interval


def fit_default(data: TrainingData, settings: Settings, n_jobs: int | None) -> Transformed:
    """Fit the experts to the ordinary rows, and give any extreme ones their own component."""
    rows = _evidence(data, settings)
    y, seeks_extremes = data.y[rows], not settings.pooled
    extreme = find_extremes(data, rows, settings) if seeks_extremes else np.zeros(len(y), bool)
    model, warp = _fit_ordinary(_subset(data, rows[~extreme]), settings, n_jobs)
    suspect = rows[~extreme][model.diagnostics.suspect] if seeks_extremes else rows[:0]
    # On a large table, the experts notice a record that the pilot could not.
    extreme |= np.isin(rows, suspect) & np.isin(y, [y[~extreme].min(), y[~extreme].max()])
    suspect = np.setdiff1d(suspect, rows[extreme], assume_unique=True)
    copies = len(data.y) - len(rows)
    found = replace(model.diagnostics, extreme=rows[extreme], suspect=suspect, copies=copies)
    extremes = (
        _place(model, warp, _subset(data, rows), extreme, settings) if extreme.any() else None
    )
    return Transformed(replace(model, diagnostics=found, extremes=extremes), warp)


def _evidence(data: TrainingData, settings: Settings) -> Ints:
    """Return the rows that count, if there is anything to learn from them."""
    if np.ptp(data.y) < 1e-3:
        raise ErrbandError(
            "The target has the same value in every row, so there is nothing to learn from, and "
            "no way to size an interval."
        )
    if settings.allow_repeats:
        return np.arange(len(data.y))
    rows = without_copies(data.x, data.y, stream(data.seed, "copies"))
    if len(rows) < 3:
        raise ErrbandError(
            f"The rows are copies of only {len(rows)}, too few to fit. If each is a measurement of "
            f"its own, give {option('allow_repeats', True)}."
        )
    return rows


def _subset(data: TrainingData, rows: Ints) -> TrainingData:
    if len(rows) == len(data.y):
        return data
    groups = None if data.groups is None else np.unique(data.groups[rows], return_inverse=True)[1]
    return replace(data, x=data.x[rows], observed=data.observed.take(rows), groups=groups)


def _fit_ordinary(
    data: TrainingData, settings: Settings, n_jobs: int | None
) -> tuple[DefaultModel, Warp]:
    """Train the experts blind to one fold each, then calibrate them on those folds."""
    if np.sum(data.observed.side == 0) < min(_FEWEST_INSIDE, len(data.y) / 4):
        # So few rows cannot say how far beyond a bound the function goes. Predictions are clipped.
        exact = replace(data.observed, censoring=None)
        data = replace(data, observed=exact, bounds=(-np.inf, np.inf))
    # Ends, gaps and quantiles are taken from `margins`, which hold no slip and, if pooled, no row.
    margins = np.clip(data.x, *data.familiar) if np.isfinite(data.familiar).any() else data.x
    if settings.pooled and len(data.y) < _FEWEST_POOLED:
        raise _only_rows()
    margins = pool_columns(margins, data.continuous) if settings.pooled else margins
    input_range = InputRange.fit(margins, data.continuous)
    task = _make_task(data, input_range, margins, settings)
    warp = choose_warp(task, n_jobs)
    task = replace(task, observed=replace(task.observed, values=warp.to_latent(task.y)))
    fitted = train_experts(task, n_jobs)
    experts = {name: stored(name, each) for name, each in fitted.items()}

    held_out = np.concatenate([task.held_out(fold) for fold in task.fold_numbers])
    out_of_fold = stack([each.out_of_fold for each in fitted.values()])
    some = thinned(np.arange(len(held_out)), _CALIBRATION_ROWS)
    predictions, observed = out_of_fold.take(some), task.observed.take(held_out[some])
    roles = {name: expert.roles for name, expert in experts.items()}
    blend = fit_blend(
        predictions, observed, roles, np.array([EXPERTS[k].prior for k in roles]), settings
    )
    low, high = warp.to_latent(np.array(data.bounds)).tolist()
    independent = len(some) if data.groups is None else min(len(some), int(data.groups.max()) + 1)
    calibration = Calibration.fit(
        blend.apply(predictions), blend.df, observed, (low, high), independent, settings
    )

    dist = calibration.predictive(blend.apply(out_of_fold))
    last_jobs: list[Callable[[], Any]] = [
        partial(_diagnose, dist, warp, data, held_out, some),
        partial(_for_average, calibration, blend, fitted, task, held_out),
        partial(_find_gaps, data, margins, input_range, experts, blend, settings),
    ]
    found, calibration, gaps = thread_map(lambda job: job(), last_jobs, n_jobs)
    spread, usual = settings.spread, settings.usual_spread
    return DefaultModel(input_range, experts, blend, spread, usual, gaps, calibration, found), warp


def _make_task(
    data: TrainingData, input_range: InputRange, margins: Floats, settings: Settings
) -> Task:
    if data.groups is not None and data.groups.max() < 2:
        raise ErrbandError(
            f"Calibrating for new groups needs 3 groups, not {data.groups.max() + 1}."
        )
    count = min(settings.folds, len(data.y) // (POOL if settings.pooled else 1))
    folds, alone = assign_folds(data.x, data.groups, count, stream(data.seed, "folds"))
    task = Task(
        x=input_range.apply_to_many(data.x),
        observed=data.observed,
        folds=folds,
        alone=alone,
        continuous=data.continuous,
        sources=data.sources,
        seed=data.seed,
        settings=settings,
        margins=input_range.apply_to_many(margins[thinned(np.arange(len(data.y)), _MARGIN_ROWS)]),
    )
    return replace(task, pools=_pools(task)) if settings.pooled else task


def _pools(task: Task) -> Ints:
    """Pool only rows that the same members learn from, so that no member sees part of a pool."""
    learners = np.zeros(len(task.y), np.int64)
    for fold in task.fold_numbers:
        learners[task.training(fold)] += 1 << fold
    pools = np.full(len(task.y), -1)
    sets = [pool_rows(task.x, np.flatnonzero(learners == each)) for each in np.unique(learners)]
    for number, rows in enumerate(chain(*sets)):
        pools[rows] = number
    if any(pools[task.training(fold)].max() < 0 for fold in task.fold_numbers):
        raise _only_rows()
    return pools


def _only_rows() -> ErrbandError:
    return ErrbandError(
        "A model of so few rows is nothing but those rows, so it cannot be saved without them. "
        f"That takes at least {_FEWEST_POOLED} different rows."
    )


def _for_average(
    calibration: Calibration,
    blend: Blend,
    fitted: dict[str, FittedExpert],
    task: Task,
    held_out: Ints,
) -> Calibration:
    """Match the paired rows' second predictions with their first, which follow `held_out`."""
    if not task.settings.narrow_for_average:
        return calibration
    pairs = np.concatenate([task.paired(fold) for fold in task.fold_numbers])
    exact = task.observed.side[pairs] == 0  # at a bound, the error is not known
    order = np.argsort(held_out)
    places = order[np.searchsorted(held_out, pairs[exact], sorter=order)]
    first = stack([each.out_of_fold.take(places) for each in fitted.values()])
    second = [
        own if each.second_locations is None else each.second_locations[exact]
        for each, own in zip(fitted.values(), first.location, strict=True)
    ]
    t, members = task.y[pairs[exact]], len(task.fold_numbers)
    return calibration.for_average(blend.apply(first), blend.weights @ second, t, members)


def _find_gaps(
    data: TrainingData,
    margins: Floats,
    input_range: InputRange,
    experts: dict[str, Expert],
    blend: Blend,
    settings: Settings,
) -> Gaps:
    def function(x: Floats) -> Floats:
        shown = input_range.apply(x)
        return blend.weights @ [expert.predict(shown)[0].location for expert in experts.values()]

    roughness = blend.weights[[Role.JUMPS in expert.roles for expert in experts.values()]].sum()
    rng = stream(data.seed, "slopes")
    gaps = Gaps.fit(margins, data.continuous, function, float(roughness), rng, settings)
    return replace(gaps, long_tailed=tuple(np.flatnonzero(np.isfinite(data.familiar[0])).tolist()))


def _diagnose(
    latent: Predictive, warp: Warp, data: TrainingData, rows: Ints, some: Ints
) -> Diagnostics:
    """Score the out-of-fold predictions of `rows`, of which `some` suffice for averages."""
    surprise = distances(latent, warp.to_latent(data.y[rows])) * (data.observed.side[rows] == 0)
    worst = np.argsort(-surprise)[:5]
    dist, y = on_scale(latent[some], warp, data.bounds), data.y[rows[some]]
    lower, upper = dist.interval(0.9)
    return Diagnostics(
        rows=len(y),
        rmse=float(np.sqrt(np.mean((y - dist.mean()) ** 2))),
        baseline_rmse=float(y.std() * len(y) / (len(y) - 1)),
        coverage=float(dist.covers(y).mean()),
        half_width=float(np.median(upper - lower) / 2),
        low_end=float(np.quantile(lower, 0.05)),
        extreme=rows[:0],
        suspect=rows[worst[surprise[worst] > _SUSPECT]],
    )


def _place(
    model: DefaultModel, warp: Warp, data: TrainingData, extreme: Bools, settings: Settings
) -> Extremes:
    y, expected = data.y[extreme], model.predict_ordinary(data.x[extreme])
    offsets = warp.to_latent(y) - expected.mean()
    leverage = model.diagnostics.rmse / np.abs(y - warp.to_target(expected.ppf(0.5)))
    return Extremes.fit(data, np.flatnonzero(extreme), offsets, leverage, settings.extreme_radius)
