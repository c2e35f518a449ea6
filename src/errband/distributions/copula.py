"""The Gaussian copula that ties the errors of several targets together."""

from functools import cache

import numpy as np
from scipy.special import ndtr, ndtri

from errband.core.arrays import Floats

_POINTS, _ROWS_AT_ONCE = 256, 512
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


def draw_probabilities(
    correlation: Floats, size: tuple[int, ...], rng: np.random.Generator
) -> Floats:
    """Return uniform numbers of shape (*size, targets), tied along the last axis."""
    normals = rng.standard_normal((*size, len(correlation))) @ np.linalg.cholesky(correlation).T
    return ndtr(normals).clip(_LEAST, 1 - _LEAST)


def box_chance(correlation: Floats, start: Floats, stop: Floats) -> Floats:
    """Return each row's chance of lying between its probabilities, which are (targets, rows).

    This is Genz's method: each Normal is drawn inside its limits given those before it, and the
    chances of those limits are multiplied. SciPy's takes one row at a time.
    """
    if len(correlation) == 1:
        return np.maximum(stop[0] - start[0], 0)
    root, points = np.linalg.cholesky(correlation), _points(len(correlation))
    low, high, chances = ndtri(start), ndtri(stop), np.empty(start.shape[1])
    for first in range(0, len(chances), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        drawn = np.zeros((len(root), len(chances[rows]), _POINTS))
        product = np.ones(drawn.shape[1:])
        for at, weights in enumerate(root):
            mean = np.tensordot(weights[:at], drawn[:at], 1) if at else 0.0
            below, upto = (ndtr((end[at, rows, None] - mean) / weights[at]) for end in (low, high))
            product *= np.maximum(upto - below, 0)
            if at < len(root) - 1:
                inside = below + points[:, at] * (upto - below)
                drawn[at] = ndtri(inside.clip(_LEAST, 1 - _LEAST))
        chances[rows] = product.mean(axis=1)
    # Bounds that hold under any dependence, and that the sum may miss by its error.
    each = np.maximum(stop - start, 0)
    return np.clip(chances, np.maximum(1 - (1 - each).sum(axis=0), 0), each.min(axis=0))


@cache
def _points(targets: int) -> Floats:
    from scipy.stats import qmc

    return qmc.Sobol(targets - 1, scramble=False).random(_POINTS) + 0.5 / _POINTS
