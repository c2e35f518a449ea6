"""What quick fits of the pilot expert say: which scales to use, and which targets are extreme."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.stats import skew

from errband.core.arrays import Bools, Floats, Ints
from errband.core.outliers import bulk_range
from errband.core.parallel import thread_map
from errband.distributions.warp import Warp
from errband.inference.default.ensemble import Role
from errband.inference.default.experts import EXPERTS
from errband.inference.default.input_range import InputRange
from errband.inference.default.pooling import pool_values
from errband.inference.default.prediction import Prediction, join, mostly_tied
from errband.inference.default.settings import Settings
from errband.inference.default.stretch import Stretch
from errband.inference.default.task import FittedExpert, Task, thinned
from errband.inference.likelihood import log_likelihood
from errband.inference.observations import Observations
from errband.inference.training_data import TrainingData

_SKEWED = 0.5
_AMPLE_ROWS, _SKEWED_IF_AMPLE = 4000, 1.0
_SHIFTS = (1.0, 0.15)  # of the distance from the short tail's end to the mean
_CROWDED = 0.1
_PILOT_ROWS = 160
_MOST_TRIALS = 8
_FEWEST_JUDGES, _CLEAR = 12, 0.15  # a record clears the next value by this share of the range
_SURPRISING, _TIMES_WORST = 5.0, 2.0


def choose_warp(task: Task, n_jobs: int | None) -> Warp:
    """Take the warp that gains most over the plain one, after a standard error is taken off."""
    warps = candidate_warps(task.y if task.pools is None else pool_values(task.y))
    rows = thinned(np.flatnonzero(task.folds >= 0), _PILOT_ROWS)
    folds = np.unique(task.folds[rows], return_inverse=True)[1]
    plain = not task.settings.skew_transform or mostly_tied(task.y, task.observed.side)
    # Ample rows show the noise's shape on any scale, and a bent one costs the mean some accuracy.
    plain |= len(task.y) >= _AMPLE_ROWS and abs(skew(_standardised(task.y))) < _SKEWED_IF_AMPLE
    if plain or len(warps) == 1 or folds.max() < 1:
        return warps[0]
    observed, alone = task.observed.take(rows), task.alone[rows]
    pilot = replace(task, x=task.x[rows], observed=observed, folds=folds, alone=alone, pools=None)
    scores = np.array(thread_map(partial(_log_densities, pilot), warps, n_jobs))
    return warps[np.argmax(_sure_gains(scores - scores[0]))]


def choose_stretch(data: TrainingData, settings: Settings, n_jobs: int | None) -> Stretch:
    """Log the inputs that span decades, but for any that is plainly better as it is."""
    stretch = Stretch.of_decades(data, settings.pooled) if settings.log_inputs else Stretch()
    rows = thinned(np.arange(len(data.y)), _PILOT_ROWS)
    if not 0 < len(stretch.columns) <= _MOST_TRIALS or np.ptp(data.y[rows]) == 0:
        return stretch
    sample, warps = data.take(rows), candidate_warps(data.y[rows])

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
    return Task(x, observed, folds, alone, data.continuous, data.sources, 0, settings)


def candidate_warps(y: Floats) -> list[Warp]:
    """Return plain standardising and, for a skewed target, shifted logarithms."""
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
        for shift in np.unique(np.maximum(shifts, _spacing(y))):
            logs = np.log(excess + shift)
            middle, sd = np.exp(logs.mean()), logs.std()
            t = sign * _standardised(logs)
            shape = (sign * (end - shift + middle), sd * middle, sign * sd, t.min(), t.max())
            warps.append(Warp(*map(float, shape)))
    return warps


def find_extremes(data: TrainingData, rows: Ints, settings: Settings) -> Bools:
    """Mark the targets far beyond all others, and a nearer record that its inputs don't explain."""
    y = data.y[rows]
    low, high = bulk_range(np.sort(y))
    extreme = (y < low) | (y > high)
    bulk = np.flatnonzero(~extreme)
    for record in bulk[_clear_records(y[bulk])]:
        others = thinned(bulk[bulk != record], _PILOT_ROWS)
        extreme[record] = _is_unexplained(data, rows[np.r_[others, record]], settings)
    return extreme


def _log_densities(task: Task, warp: Warp) -> Floats:
    """Return each row's out-of-fold log density on this scale, at the best of a few widths."""
    t, rows = warp.to_latent(task.y), np.argsort(task.folds, kind="stable")
    predicted = _fit(replace(task, observed=replace(task.observed, values=t))).out_of_fold
    scales, side = np.geomspace(0.3, 1.5, 12)[:, None] * _sd(predicted), task.observed.side[rows]
    scores = log_likelihood(t[rows] - predicted.location, scales, np.array([6.0]), side)
    return scores[scores.sum(axis=1).argmax()] - np.where(side == 0, warp.log_slope(t[rows]), 0)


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
    fitted = _fit(replace(task, x=x[:-1], observed=observed, folds=folds, alone=task.alone[:-1]))
    predicted = join([fitted.out_of_fold, fitted.members[0].predict(x[-1:])])
    residual = t[np.r_[np.argsort(folds, kind="stable"), others]] - predicted.location
    z = np.abs(residual) / _sd(predicted)
    return bool(z[-1] > max(_SURPRISING * (1 + 10 / others), _TIMES_WORST * z[:-1].max()))


def _fit(task: Task) -> FittedExpert:
    pilot = next(entry for entry in EXPERTS.values() if Role.PILOT in entry.roles)
    return pilot.fit(replace(task, quick=True))


def _sd(predicted: Prediction) -> Floats:
    return np.sqrt(predicted.variance + np.exp(2 * predicted.log_noise))


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()


def _spacing(y: Floats) -> float:
    return float(np.median(np.diff(np.unique(y))))
