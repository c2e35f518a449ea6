"""The Gaussian copula that ties the errors of several targets together.

A known error of measurement is a target's own. If the rest is the share s of a row's variance, two
targets whose other errors have the correlation r have r √(s₁ s₂) in that row.
"""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from errband.core.arrays import Floats

_POINTS, _AT_ONCE = 256, 1024
_LEAST = 1e-15
_PRIOR_VARIANCE = 0.5  # of a correlation's Fisher transform
_LEAST_EIGENVALUE = 1e-3


def normal_scores(start: Floats, stop: Floats) -> tuple[Floats, Floats]:
    """Return a standard Normal's mean between two of its probabilities, and its variance's loss.

    For an exact value the two are equal, and the loss is 1. For a censored one it is what knowing
    the span takes off the variance.
    """
    low, high = (ndtri(np.clip(end, _LEAST, 1 - _LEAST)) for end in (start, stop))
    mass, wide = np.maximum(stop - start, _LEAST), stop - start > 1e-9
    at_low, at_high = (np.exp(-(end**2) / 2) / np.sqrt(2 * np.pi) for end in (low, high))
    mean = np.where(wide, (at_low - at_high) / mass, (low + high) / 2)
    return mean, np.where(wide, mean**2 - (low * at_low - high * at_high) / mass, 1.0)


def pair_correlation(scores: Floats, known: Floats) -> float:
    """Estimate the correlation of two targets from `normal_scores`, each (2, rows).

    Censoring weakens the product of two scores by the product of what is `known` of them. The
    estimate is shrunk towards 0 as far as the number of rows calls for.
    """
    rows, sizes = float(known.prod(axis=0).sum()), (scores**2).sum(axis=1)
    if rows <= 3 or not sizes.all():
        return 0.0
    unit = np.sqrt(np.prod(sizes / known.sum(axis=1)))
    estimate = np.clip(scores.prod(axis=0).sum() / (rows * unit), -0.999, 0.999)
    trust = _PRIOR_VARIANCE / (_PRIOR_VARIANCE + 1 / (rows - 3))
    return float(np.tanh(trust * np.arctanh(estimate)))


def consistent(pairwise: Floats) -> Floats:
    """Turn correlations from different rows into a matrix that some distribution has."""
    values, vectors = np.linalg.eigh(pairwise)
    matrix = (vectors * np.maximum(values, _LEAST_EIGENVALUE)) @ vectors.T
    return matrix / np.sqrt(np.outer(np.diag(matrix), np.diag(matrix)))


def draw_probabilities(correlation: Floats, shares: Floats, rng: np.random.Generator) -> Floats:
    """Return uniform numbers, tied along the last axis. Like `shares`, they are (rows, targets)."""
    tied, own = rng.standard_normal((2, *shares.shape))
    tied = tied @ np.linalg.cholesky(correlation).T
    return ndtr(np.sqrt(shares) * tied + np.sqrt(1 - shares) * own).clip(_LEAST, 1 - _LEAST)


def box_chance(correlation: Floats, shares: Floats, start: Floats, stop: Floats) -> Floats:
    """Return each row's chance of lying between its probabilities. The three are (targets, rows).

    This is Genz's method: each Normal is drawn inside its limits given those before it, and the
    chances of those limits are multiplied. SciPy's takes one row at a time.
    """
    if (count := len(correlation)) == 1:
        return np.maximum(stop[0] - start[0], 0)
    low, high, chances = ndtri(start), ndtri(stop), np.empty(start.shape[1])
    size = max(1, _AT_ONCE // count)
    for first in range(0, len(chances), size):
        rows = slice(first, first + size)
        parts = np.sqrt(shares[:, rows].T)
        ties = (correlation - np.eye(count)) * parts[:, :, None] * parts[:, None]
        roots = np.linalg.cholesky(ties + np.eye(count))
        drawn, product = np.zeros((len(roots), count, _POINTS)), np.ones((len(roots), _POINTS))
        for at in range(count):
            mean, sd = (roots[:, at, None, :at] @ drawn[:, :at])[:, 0], roots[:, at, at, None]
            below, upto = (ndtr((end[at, rows, None] - mean) / sd) for end in (low, high))
            product *= np.maximum(upto - below, 0)
            if at < count - 1:
                inside = below + _points(count)[:, at] * (upto - below)
                drawn[:, at] = ndtri(inside.clip(_LEAST, 1 - _LEAST))
        chances[rows] = product.mean(axis=1)
    # Bounds that hold under any dependence, and that the sum may miss by its error.
    each = np.maximum(stop - start, 0)
    return np.clip(chances, np.maximum(1 - (1 - each).sum(axis=0), 0), each.min(axis=0))


@cache
def _points(targets: int) -> Floats:
    from scipy.stats import qmc

    return qmc.Sobol(targets - 1, scramble=False).random(_POINTS) + 0.5 / _POINTS
