"""Fitting the blended model: train the experts blind to one fold each, then calibrate them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.errors import ErrbandError
from errband.core.parallel import thread_map
from errband.core.random import stream
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.default.blend import Blend, fit_blend
from errband.inference.default.blended_model import BlendedModel
from errband.inference.default.blind_rows import BlindRows
from errband.inference.default.calibration import Calibration
from errband.inference.default.ensemble import Expert, Role
from errband.inference.default.experts import EXPERTS
from errband.inference.default.gaps import Gaps
from errband.inference.default.input_range import InputRange
from errband.inference.default.known_noise import KnownNoise, fit_sizes
from errband.inference.default.limits import Depth
from errband.inference.default.modes import fit_shape
from errband.inference.default.pilot import choose_stretch, choose_warp
from errband.inference.default.pooling import POOL, pool_columns, pool_rows, pool_values
from errband.inference.default.prediction import mostly_tied
from errband.inference.default.rehearsal import needs_rehearsal, rehearse
from errband.inference.default.settings import Settings
from errband.inference.default.task import Task, thinned
from errband.inference.default.tilt import Tilt
from errband.inference.default.training import stored, train_experts
from errband.inference.default.weighting import clear_rows, full_weight, quantile
from errband.inference.folds import assign_folds
from errband.inference.observations import Observations
from errband.inference.training_data import TrainingData

_CALIBRATION_ROWS, _MARGIN_ROWS = 12_000, 50_000
_SHARP = 2.5
_MOST_STEADIED = 1.0  # beyond the data a warp turns straight, and the mean is carried no further
_LEAST_UNTESTED = 0.05
_FEWEST_INSIDE, FEWEST_POOLED = 10, 3 * POOL


class BlendedFit(NamedTuple):
    """A model, the way from its scale to the targets', and its blind predictions of some `rows`."""

    model: BlendedModel
    warp: Warp
    rows: Ints
    out_of_fold: Predictive


def fit_blended(
    data: TrainingData, settings: Settings, n_jobs: int | None, warp: Warp | None = None
) -> BlendedFit:
    """Fit on the scale `warp`, or else on one that the pilot chooses."""
    few_inside = np.sum(data.observed.side == 0) < min(_FEWEST_INSIDE, len(data.y) / 4)
    if few_inside and not data.limited.any():
        # So few rows cannot say how far beyond a bound the function goes. Predictions are clipped.
        exact = replace(data.observed, censoring=None)
        data = replace(data, observed=exact, bounds=(-np.inf, np.inf))
    stretch = choose_stretch(data, settings, n_jobs)
    data = stretch.applied(data)
    # Ends, gaps and quantiles are taken from `margins`, which hold no slip and, if pooled, no row.
    margins = np.clip(data.x, *data.familiar) if np.isfinite(data.familiar).any() else data.x
    margins = margins if data.observed.weights is None else margins[clear_rows(data.observed)]
    if settings.pooled and data.observed.effective_count < FEWEST_POOLED:
        raise _only_rows()
    margins = pool_columns(margins, data.continuous) if settings.pooled else margins
    input_range = InputRange.fit(margins, data.continuous)
    task = _make_task(data, input_range, margins, settings)
    warp = warp or choose_warp(task, data.zero, n_jobs)
    task = replace(task, observed=(stated := task.observed.on_latent_scale(warp)))
    task = rehearse(task).task if needs_rehearsal(task) else task
    fitted = train_experts(task, n_jobs)
    experts = {name: stored(name, each) for name, each in fitted.items()}

    blind = BlindRows.of(task, fitted)
    some, known = thinned(np.arange(len(blind.rows)), _CALIBRATION_ROWS), None
    if stated.known_sd is not None:
        first = _blend(blind.take(some), experts, settings)
        known, blind = _resettled(blind, some, first, stated.take(blind.rows))
    blend = _blend(sample := blind.take(some), experts, settings)
    # With more inputs than rows, nearly every new row is new ground, and held-out rows were too.
    spanned = _weight_of(Role.SPAN, experts, blend) * (data.x.shape[1] > len(data.y))
    blend = blend.trusting(1.0, untested := max(1 - spanned, _LEAST_UNTESTED) ** 2)
    last_jobs: list[Callable[[], Any]] = [
        partial(_fit_widths, blend, sample, data, warp, settings),
        partial(_find_gaps, data, margins, input_range, experts, blend, settings),
    ]
    (blend, tilt, calibration), gaps = thread_map(lambda job: job(), last_jobs, n_jobs)
    out_of_fold = calibration.measured(blind.blended(blend, tilt), blind.observed)
    if settings.narrow_for_average:
        paired, second = blind.paired(task, fitted)
        calibration = calibration.for_average(
            paired.blended(blend, tilt),
            blend.weights @ second,
            paired.observed,
            len(task.fold_numbers),
        )
    # With modes, the blend's terms can be a small part of the variance that the spread is held to.
    times = calibration.times_blended(blended := sample.blended(blend, tilt))
    limited = data.limited[sample.rows]
    spread = (settings.spread, settings.usual_spread * times)
    model = BlendedModel(
        input_range,
        experts,
        blend,
        *spread,
        replace(gaps, slopes=gaps.slopes * untested),
        calibration,
        tilt,
        by_median=times > _SHARP,
        stretch=stretch,
        known_noise=known and known.calibrated(calibration.overall, calibration.df),
        depth=Depth.fit(sample.observed, limited, blended.location) if task.limits else None,
    )
    return BlendedFit(model, warp, blind.rows, out_of_fold)


def _blend(blind: BlindRows, experts: dict[str, Expert], settings: Settings) -> Blend:
    roles = {name: expert.roles for name, expert in experts.items()}
    priors = np.array([EXPERTS[name].prior for name in roles])
    return fit_blend(blind.predictions, blind.observed, roles, priors, settings)


def _resettled(
    blind: BlindRows, some: Ints, blend: Blend, stated: Observations
) -> tuple[KnownNoise, BlindRows]:
    """Size the known noise again on `some` rows, since the blend errs less than the pilot did."""
    location, noise, model = blind.blended(blend, None)[:3]
    own = (noise + model)[some]
    known, size = fit_sizes(stated.take(some), location[some], own)
    known.report()
    settled = known.settled(stated, location)
    known = known.with_typical(stated.take(some), location[some], size * own)
    return known, replace(blind, observed=settled)


def _count_independent(blind: BlindRows, data: TrainingData) -> float:
    """Count the rows, or the groups, whose errors are known. Uneven weights make them fewer."""
    weights = blind.observed.weight * ~data.limited[blind.rows]
    count = weights.sum() / full_weight(weights) if weights.any() else 1.0
    if data.groups is None:
        return count
    groups = np.bincount(data.groups, data.observed.weight) / np.bincount(data.groups).clip(1)
    return min(count, groups.sum() / full_weight(groups))


def _fit_widths(
    blend: Blend, blind: BlindRows, data: TrainingData, warp: Warp, settings: Settings
) -> tuple[Blend, Tilt | None, Calibration]:
    """Learn how the errors' size varies, then their shape, their coverage and their total."""
    observed, t, tilt, shape = blind.observed, blind.observed.values, None, None
    if settings.varying_noise and settings.tilt and not mostly_tied(t, observed.side):
        tilt = Tilt.fit(blind.blended(blend, None), blind.x, observed, blend.df)
    if settings.noise_modes:
        parts = np.array(blind.blended(blend, tilt)[:3])
        shape = fit_shape(parts, blend.df, observed, settings.narrowest_mode)
    blend, modes = (
        (blend.trusting(shape.trust, settings.novelty_with_modes), shape.modes)
        if shape
        else (blend, None)
    )
    blended, (low, high) = blind.blended(blend, tilt), warp.to_latent(np.array(data.bounds))
    independent = _count_independent(blind, data)
    calibration = Calibration.fit(
        blended, modes, blend.df, observed, (low, high), independent, settings
    )
    if warp.bend or np.isfinite(data.bounds).sum() == 1:
        ends = warp.to_latent(pool_values(data.y) if settings.pooled else data.y)
        calibration = replace(calibration, span=(float(ends.min()), float(ends.max())))
    usual = float(quantile(blended.model, 0.95, observed.weights))
    calibration = replace(calibration, bend=warp.bend, steadied=(usual, usual + _MOST_STEADIED))
    if warp.bend > 0 and data.y.min() >= data.zero > data.bounds[0]:
        # The warp is convex, so a latent mean above this leaves the target's mean positive.
        calibration = replace(calibration, floor=float(warp.to_latent(np.array(data.zero))))
    if settings.unbiased:
        calibration = calibration.unbiased(blended, observed, warp, data.bounds)
    return blend, tilt, calibration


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
        margins=input_range.apply_to_many(margins[thinned(np.arange(len(margins)), _MARGIN_ROWS)]),
        limits=bool(data.limited.any()),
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
        f"That takes at least {FEWEST_POOLED} different rows."
    )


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

    roughness = _weight_of(Role.JUMPS, experts, blend)
    rng = stream(data.seed, "slopes")
    gaps = Gaps.fit(margins, data.continuous, function, roughness, rng, settings)
    return replace(gaps, long_tailed=tuple(np.flatnonzero(np.isfinite(data.familiar[0])).tolist()))


def _weight_of(role: Role, experts: dict[str, Expert], blend: Blend) -> float:
    return float(blend.weights[[role in expert.roles for expert in experts.values()]].sum())
