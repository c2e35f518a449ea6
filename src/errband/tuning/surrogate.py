"""The next point of a search: the maximum of the expected improvement under a Gaussian process.

The process's settings are fitted by marginal likelihood, 20 slice samples are drawn from there, and
the improvement is averaged over them (Snoek et al. 2012). Points lie in the unit cube.
"""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.optimize import minimize

from errband.core.arrays import Floats
from errband.sampling.slice import slice_sample

_SAMPLES = 20
# The prior on each setting is uniform in its logarithm: (lowest, first guess, highest).
_LENGTH, _AMPLITUDE, _NOISE = (0.05, 0.5, 5.0), (0.1, 1.0, 100.0), (1e-8, 1e-2, 1.0)
_WIDE_CANDIDATES, _NEAR_CANDIDATES, _LEADERS = 256, 64, 4
_RADII = (0.1, 0.05, 0.02, 0.005)
_WORST = -3.0


def normalise_scores(scores: Floats) -> Floats:
    """Standardise scores, where higher is better and NaN is a failure, and tame the bad ones.

    The median goes to 0 and the best to 1. Below the median the scale turns logarithmic and then
    flat, so that a score of -1e12 cannot make all the others look alike. A failure counts as worse
    than any score.
    """
    failed = np.isnan(scores)
    good = scores[~failed] / (np.abs(scores[~failed]).max() or 1.0)
    gains = good - np.median(good)
    with np.errstate(over="ignore"):
        gains /= gains.max() or -gains.min() or 1.0
    warped = np.empty(len(scores))
    warped[~failed] = np.where(gains > 0, gains, np.maximum(-np.log1p(np.abs(gains)), _WORST))
    warped[failed] = min(warped[~failed].min(), -1.0)
    return (warped - warped.mean()) / (warped.std() or 1.0)


class Surrogate:
    """Proposes points, and keeps its last fitted settings as the start of the next fit."""

    def __init__(self, dimensions: int) -> None:
        table = np.log([*[_LENGTH] * dimensions, _AMPLITUDE, _NOISE])
        self._bounds = table[:, ::2]
        self._guesses = [table[:, 1].copy()]

    def propose(
        self,
        points: Floats,
        y: Floats,
        snap: Callable[[Floats], Floats],
        rng: np.random.Generator,
    ) -> Floats:
        """Choose from `points` (n, d) and their normalised scores. `snap` makes points valid."""
        from errband.kernels.matern import add_improvement, log_evidence

        x = np.ascontiguousarray(points.T)
        first, second = np.tril_indices(len(y), -1)
        gaps = np.ascontiguousarray((x[:, first] - x[:, second]) ** 2)
        evidence = partial(log_evidence, gaps, y)
        fitted = _maximise(evidence, max(self._guesses, key=evidence), self._bounds)
        samples = slice_sample(evidence, fitted, self._bounds, _SAMPLES, rng, width=3.0)
        self._guesses = [self._guesses[0], fitted, *samples]

        def improvement(candidates: Floats) -> Floats:
            columns, total = np.ascontiguousarray(candidates.T), np.zeros(len(candidates))
            for settings in samples:
                add_improvement(x, gaps, y, settings, columns, total)
            tried = (candidates[:, None] == points).all(axis=2).any(axis=1)
            return np.where(tried, -1.0, total)

        return _search(improvement, points[np.argsort(-y)[:_LEADERS]], snap, rng)


def _maximise(function: Callable[[Floats], float], start: Floats, bounds: Floats) -> Floats:
    """Climb by L-BFGS. Differences cost less here than the inverse that a gradient would need."""
    step = 1e-5
    steps = step * np.eye(len(start))

    def loss(point: Floats) -> tuple[float, Floats]:
        value = function(point)
        return -value, np.array([value - function(moved) for moved in point + steps]) / step

    result = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-4)
    return result.x if math.isfinite(function(result.x)) else start


def _search(
    value_of: Callable[[Floats], Floats],
    best_points: Floats,
    snap: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> Floats:
    """Look all over the cube and about the best points, then ever closer to what looks best."""

    def near(centres: Floats, radius: float) -> Floats:
        chosen = centres[np.arange(_NEAR_CANDIDATES) % len(centres)]
        return chosen + radius * rng.standard_normal(chosen.shape)

    wide = rng.random((_WIDE_CANDIDATES, best_points.shape[1]))
    candidates = snap(np.vstack([wide, near(best_points, _RADII[0])]))
    values = value_of(candidates)
    for radius in _RADII:
        more = snap(near(candidates[np.argsort(-values)[:_LEADERS]], radius))
        candidates, values = np.vstack([candidates, more]), np.append(values, value_of(more))
    return candidates[np.argsort(-values)[0]]
