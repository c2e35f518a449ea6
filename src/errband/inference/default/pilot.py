"""What quick fits of the pilot expert say: which scales to use, and which targets are extreme."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import skew

from errband.core.arrays import Bools, Floats, Ints
from errband.core.outliers import bulk_range
from errband.core.parallel import thread_map
from errband.distributions.warp import Warp
from errband.inference.default.input_range import InputRange
from errband.inference.default.limits import censored_moments, log_warp
from errband.inference.default.pooling import pool_values
from errband.inference.default.prediction import Prediction, join, mostly_tied
from errband.inference.default.rehearsal import fit_pilot, needs_rehearsal, rehearse
from errband.inference.default.settings import Settings
from errband.inference.default.stretch import Stretch
from errband.inference.default.task import Task, thinned
from errband.inference.default.weighting import clear_rows, drawn_by_weight
from errband.inference.likelihood import log_likelihood
from errband.inference.observations import Observations
from errband.inference.training_data import TrainingData

_SKEWED = 0.5
_AMPLE_ROWS, _SKEWED_IF_AMPLE = 4000, 1.0
_SHIFTS = (1.0, 0.15)  # of the distance from the short tail's end to the mean
_CROWDED = 0.1
_MANY_CENSORED, _ODDS_FOR_LOG = 0.1, 1.5  # a share of the rows, and nats
_WIDE_LOGS = 0.4  # their sd
_CLEARANCE, _MOST_CLEAR = 2.5, 0.95  # a log's pole is so many known sds from that share of the rows
_PILOT_ROWS, _PILOT_ROWS_WITH_LIMITS = 160, 320
_MOST_TRIALS = 8
_FEWEST_JUDGES, _CLEAR = 12, 0.15  # a record clears the next value by this share of the range
_SURPRISING, _TIMES_WORST = 5.0, 2.0
_OWN_ERROR = 4.0  # known sds


def choose_warp(task: Task, zero: float, n_jobs: int | None) -> Warp:
    """Take the warp that gains most over the first one, after a standard error is taken off."""
    weights = task.observed.weights
    usual = task.observed.take(drawn_by_weight(np.arange(len(task.y)), weights))
    usual = usual if np.ptp(usual.values) else task.observed
    usual = usual if task.pools is None else replace(usual, values=pool_values(usual.values))
    positive = task.settings.skew_transform and task.y.min() > zero > -np.inf
    warps = _warps_for(usual, task.limits, zero if positive else None)
    rows = drawn_by_weight(np.flatnonzero(task.folds >= 0), weights)
    rows = thinned(rows, _PILOT_ROWS_WITH_LIMITS if task.limits else _PILOT_ROWS)
    folds = np.unique(task.folds[rows], return_inverse=True)[1]
    plain = not task.settings.skew_transform or mostly_tied(task.y, task.observed.side)
    # Ample rows show the noise's shape on any scale, and a bent one costs the mean some accuracy.
    ample = len(usual) >= _AMPLE_ROWS and not task.limits
    plain |= ample and abs(skew(_standardised(task.y))) < _SKEWED_IF_AMPLE
    if plain or len(warps) == 1 or folds.max() < 1:
        return warps[0]
    observed, alone = replace(task.observed.take(rows), weights=None), task.alone[rows]
    pilot = replace(task, x=task.x[rows], observed=observed, folds=folds, alone=alone, pools=None)
    scores = np.array(thread_map(partial(_log_densities, pilot), warps, n_jobs))
    gains = _sure_gains(scores - scores[0])
    gains[0] += _ODDS_FOR_LOG / len(rows) * (warps[0].bend >= _WIDE_LOGS)
    return warps[np.argmax(gains)]


def choose_stretch(data: TrainingData, settings: Settings, n_jobs: int | None) -> Stretch:
    """Log the inputs that span decades, but for any that is plainly better as it is."""
    stretch = Stretch.of_decades(data, settings.pooled) if settings.log_inputs else Stretch()
    rows = thinned(drawn_by_weight(np.arange(len(data.y)), data.observed.weights), _PILOT_ROWS)
    if not 0 < len(stretch.columns) <= _MOST_TRIALS or np.ptp(data.y[rows]) == 0:
        return stretch
    sample, zero = data.take(rows), data.zero if data.y.min() > data.zero > -np.inf else None
    warps = _warps_for(sample.observed, bool(sample.limited.any()), zero)

    def score(trial: Stretch) -> Floats:
        task = _small_task(trial.applied(sample), np.arange(len(rows)), settings)
        return max((_log_densities(task, warp) for warp in {warps[0], warps[-1]}), key=np.sum)

    trials = [stretch, *(stretch.without([column]) for column in stretch.columns)]
    logged, *others = thread_map(score, trials, n_jobs)
    return stretch.without(np.array(stretch.columns)[_sure_gains(np.array(others) - logged) > 0])


def _sure_gains(gains: Floats) -> Floats:
    """Take a standard error off the mean of each of (choices, rows)."""
    return gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(gains.shape[1])


def _small_task(data: TrainingData, rows: Ints, settings: Settings) -> Task:
    clipped, observed = np.clip(data.x[rows], *data.familiar), data.observed.take(rows)
    x = InputRange.fit(clipped, data.continuous).apply_to_many(clipped)
    folds, alone = np.arange(len(rows)) % 5, np.ones(len(rows), bool)
    observed, limits = replace(observed, weights=None), bool(observed.limited(data.bounds).any())
    return Task(
        x, observed, folds, alone, data.continuous, data.sources, 0, settings, limits=limits
    )


def _warps_for(observed: Observations, limits: bool, zero: float | None) -> list[Warp]:
    """Return the scales to try, the favourite first. `zero` is given if all targets are above it.

    The scale decides what lies beyond a limit, where the rows cannot judge a shift of the log. So
    with many limits the favourite is the pure log, which is usual for amounts and for lifetimes.
    For a target that varies too little to suggest that, it is a scale whose error would be on
    the wide side: the plain one below a limit, and above a limit one half way to the log.
    """
    y, side, margins = observed.values, observed.side, _CLEARANCE * np.sqrt(observed.known_variance)
    warps = candidate_warps(y, margins)
    if not limits or np.mean(side != 0) < _MANY_CENSORED:
        return warps
    plain, mildest = Warp(*censored_moments(y, side)), warps[1:][-1:]
    if zero is None or np.mean(y - zero > margins) < _MOST_CLEAR:
        return [plain, *mildest]
    log, mirrored = log_warp(y, side, zero), [warp for warp in mildest if warp.bend < 0]
    if log.bend >= _WIDE_LOGS:
        return [log, *mirrored, plain]
    halfway = log_warp(y, side, 2 * zero - log.centre)
    return [plain, *mirrored, halfway, log] if side.sum() < 0 else [halfway, log, *mirrored, plain]


def candidate_warps(y: Floats, margins: Floats | float = 0.0) -> list[Warp]:
    """Return plain standardising and, for a skewed target, shifted logarithms.

    Their pole keeps clear of the rows' `margins`, within which a known sd would not be symmetric.
    """
    warps = [Warp(float(y.mean()), float(y.std()))]
    skewness = skew(_standardised(y))
    if abs(skewness) > _SKEWED and len(y) >= 10:
        sign = np.sign(skewness)
        end = (sign * y).min()
        excess = sign * y - end
        # A shift below the spacing of the values would only heap density on the smallest.
        shifts = np.multiply(_SHIFTS, excess.mean())
        if 0 < (crowded := np.quantile(excess, _CROWDED)) < shifts[-1] / 4:  # over many decades
            shifts = np.r_[shifts, crowded]
        least = max(_spacing(y), float(np.quantile(margins - excess, _MOST_CLEAR)))
        for shift in np.unique(np.maximum(shifts, least)):
            logs = np.log(excess + shift)
            middle, sd = np.exp(logs.mean()), logs.std()
            t = sign * _standardised(logs)
            shape = (sign * (end - shift + middle), sd * middle, sign * sd, t.min(), t.max())
            warps.append(Warp(*map(float, shape)))
    return warps


def find_extremes(data: TrainingData, rows: Ints, settings: Settings) -> Bools:
    """Mark the targets far beyond all others, and a nearer record that its inputs don't explain."""
    observed = data.observed.take(rows)
    y, clear, limited = observed.values, clear_rows(observed), data.limited[rows]
    # Each limit counts once, since a heap of them would make any exact value look far out.
    repeats = np.delete(np.flatnonzero(limited), np.unique(y[limited], return_index=True)[1])
    judges = np.setdiff1d(clear, repeats)
    low, high = bulk_range(np.sort(y[judges]))
    extreme = np.isin(np.arange(len(y)), clear) & ((y < low) | (y > high))
    bulk = judges[~extreme[judges]]
    for record in bulk[_clear_records(y[bulk])]:
        others = thinned(bulk[bulk != record], _PILOT_ROWS)
        extreme[record] = _is_unexplained(data, rows[np.r_[others, record]], settings)
    if not extreme.any():
        return extreme
    # A rough measurement, or a limit such as <1000, may be far out while the truth is not.
    beyond = y - np.clip(y, y[~extreme].min(), y[~extreme].max())
    rough = beyond**2 < _OWN_ERROR**2 * observed.known_variance
    return extreme & ~rough & (observed.side * beyond >= 0)


def _log_densities(task: Task, warp: Warp) -> Floats:
    """Return each row's out-of-fold log density on this scale, at the best of a few widths."""
    task = replace(task, observed=task.observed.on_latent_scale(warp))
    if needs_rehearsal(task):
        task, location, own = rehearse(task)
        observed, sd = task.observed, np.sqrt(own)
    else:
        predicted = fit_pilot(task).out_of_fold
        observed = task.observed.take(np.argsort(task.folds, kind="stable"))
        location, sd = predicted.location, _sd(predicted)
    t, side = observed.values, observed.side
    scales = np.hypot(np.geomspace(0.3, 1.5, 12)[:, None] * sd, np.sqrt(observed.known_variance))
    scores = log_likelihood(t - location, scales, np.array([6.0]), side)
    return scores[scores.sum(axis=1).argmax()] - np.where(side == 0, warp.log_slope(t), 0)


def _clear_records(y: Floats) -> Ints:
    """Return the positions of the lowest and the highest value, where they stand clear."""
    order = np.argsort(y)
    if len(y) <= _FEWEST_JUDGES or (span := y[order[-2]] - y[order[1]]) == 0:
        return order[:0]
    ends = order[[0, -1]]
    return ends[np.abs(y[ends] - y[order[[1, -2]]]) > _CLEAR * span]


def _is_unexplained(data: TrainingData, rows: Ints, settings: Settings) -> bool:
    """Say whether the other rows predict the last far worse than they predict any of their own."""
    y, others = data.y[rows], len(rows) - 1
    if np.ptp(y[:-1]) == 0:
        return False
    t = candidate_warps(y[:-1])[-1].to_latent(y)
    task = _small_task(data, rows, settings)
    x, folds = task.x, task.folds[:-1]
    observed = Observations(t[:-1])
    fitted = fit_pilot(
        replace(task, x=x[:-1], observed=observed, folds=folds, alone=task.alone[:-1])
    )
    predicted = join([fitted.out_of_fold, fitted.members[0].predict(x[-1:])])
    residual = t[np.r_[np.argsort(folds, kind="stable"), others]] - predicted.location
    z = np.abs(residual) / _sd(predicted)
    return bool(z[-1] > max(_SURPRISING * (1 + 10 / others), _TIMES_WORST * z[:-1].max()))


def _sd(predicted: Prediction) -> Floats:
    return np.sqrt(predicted.variance + np.exp(2 * predicted.log_noise))


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()


def _spacing(y: Floats) -> float:
    return float(np.median(np.diff(np.unique(y))))
