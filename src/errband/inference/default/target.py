"""Preparing the target: leaving out wild values, and choosing the scale to model it on."""

from dataclasses import replace

import numpy as np
from scipy.stats import skew

from errband.core.arrays import Bools, Floats, Ints
from errband.distributions.warp import Warp
from errband.inference.default.expert import Task, join, log_likelihood
from errband.inference.default.process import fit_process

_SKEWED = 0.5
_SHIFTS = (1.0, 0.15)  # of the distance from the short tail's end to the mean
PILOT_ROWS = 160


def find_wild(
    y: Floats, bounds: tuple[float, float] = (-np.inf, np.inf), only_gross: bool = False
) -> Bools:
    """Mark the few values that lie far beyond all the others, on a side with no declared bound.

    Far is 20 times the others' range, or unless `only_gross` 1.5 times if 30 others show no tail.
    """
    wild = np.zeros(len(y), bool)
    for sign, bound in zip((-1, 1), bounds, strict=True):
        values = np.sort(sign * y)
        for count in range(min(1 + len(y) // 100, 5), 0, -1) if np.isinf(bound) else ():
            others = values[:-count]
            if len(np.unique(others)) >= 8:
                tailless = not only_gross and len(others) >= 30
                far = 1.5 if tailless and skew(_standardised(others)) < _SKEWED else 20
                if values[-count] - others[-1] > far * np.ptp(others):
                    wild |= sign * y >= values[-count]
                    break
    return wild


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


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / values.std()


def _spacing(y: Floats) -> float:
    return float(np.median(np.diff(np.unique(y))))
