"""What a quick Gaussian process says of the target: the scale to model it on, and its records."""

from dataclasses import replace

import numpy as np
from scipy.stats import skew

from errband.core.arrays import Floats, Ints, Singles
from errband.distributions.warp import Warp
from errband.inference.default.expert import Task, join, log_likelihood
from errband.inference.default.process import fit_process

_SKEWED = 0.5
_SHIFTS = (1.0, 0.15)  # of the distance from the short tail's end to the mean
PILOT_ROWS = 160
_FEWEST_JUDGES, _CLEAR = 12, 0.15  # a record clears the next value by this share of the range
_SURPRISING, _TIMES_WORST = 5.0, 2.0


def candidate_warps(y: Floats) -> list[Warp]:
    """Return plain standardising and, for a skewed target, shifted logarithms."""
    warps = [Warp(float(y.mean()), float(y.std()))]
    skewness = skew(_standardised(y))
    if abs(skewness) > _SKEWED and len(y) >= 10:
        sign = np.sign(skewness)
        end = (sign * y).min()
        excess = sign * y - end
        # A shift below the spacing of the values would only pile density on the smallest.
        for shift in np.unique(np.maximum(np.multiply(_SHIFTS, excess.mean()), _spacing(y))):
            logs = np.log(excess + shift)
            middle, sd = np.exp(logs.mean()), logs.std()
            t = sign * _standardised(logs)
            shape = (sign * (end - shift + middle), sd * middle, sign * sd, t.min(), t.max())
            warps.append(Warp(*map(float, shape)))
    return warps


def pilot_scores(task: Task, sources: Ints, warp: Warp) -> Floats:
    """Return each row's out-of-fold log density under a quick Gaussian process on this scale."""
    t = warp.to_latent(task.y)
    folds = range(task.fold_count)
    opinion = join(fit_process(replace(task, y=t), sources, folds)[1])
    rows = np.concatenate([task.held_out(fold) for fold in folds])
    residual, side = t[rows] - opinion.location, task.side[rows]
    scale = np.sqrt(opinion.variance + np.exp(2 * opinion.log_noise))
    scales = np.geomspace(0.3, 1.5, 12)[:, None] * scale
    scores = log_likelihood(residual, scales, np.array([6.0]), side)
    return scores[scores.sum(axis=1).argmax()] - np.where(side == 0, warp.log_slope(t[rows]), 0)


def best_warp(warps: list[Warp], scores: list[Floats]) -> Warp:
    """Take the warp that gains most over the first, after a standard error is taken off."""
    gains = np.array(scores) - scores[0]
    return warps[np.argmax(gains.mean(axis=1) - gains.std(axis=1) / np.sqrt(gains.shape[1]))]


def lone_records(y: Floats) -> Ints:
    """Return the positions of the lowest and the highest value, where they stand clear."""
    order = np.argsort(y)
    if len(y) <= _FEWEST_JUDGES or (span := y[order[-2]] - y[order[1]]) == 0:
        return order[:0]
    ends = order[[0, -1]]
    return ends[np.abs(y[ends] - y[order[[1, -2]]]) > _CLEAR * span]


def is_unexplained(x: Singles, y: Floats, sources: Ints) -> bool:
    """Say whether the others predict the last row far worse than they predict any of their own."""
    others = len(y) - 1
    if np.ptp(y[:-1]) == 0:
        return False
    t, folds = candidate_warps(y[:-1])[-1].to_latent(y), np.arange(others) % 5
    task = Task(x[:-1], t[:-1], np.zeros(others), folds, np.ones(others, bool), 0)
    member, opinions = fit_process(task, sources, range(5))
    opinion = join([*opinions, member.opinion(x[-1:])])
    residual = t[np.r_[np.argsort(folds, kind="stable"), others]] - opinion.location
    z = np.abs(residual) / np.sqrt(opinion.variance + np.exp(2 * opinion.log_noise))
    return bool(z[-1] > max(_SURPRISING * (1 + 10 / others), _TIMES_WORST * z[:-1].max()))


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()


def _spacing(y: Floats) -> float:
    return float(np.median(np.diff(np.unique(y))))
