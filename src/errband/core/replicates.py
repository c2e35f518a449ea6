"""Keeping replicates together when rows are held out, for calibration and for `check` alike."""

import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.metrics.pairwise import euclidean_distances

from errband.core.arrays import Array, Floats, Ints
from errband.core.scaling import Scaling

FEWEST_SETTINGS = 15  # with fewer, holding one out would test only extrapolation
_NEIGHBOUR = 8  # the one whose distance stands for the design's spacing
_MOST_POINTS = 2000
_SHARE, _CLOSE, _RADIUS = 0.4, 0.04, 0.1


def number_settings(x: Array, rng: np.random.Generator) -> Ints:
    """Give equal rows one number, from 0. A random projection of a row stands for it."""
    return np.unique(np.einsum("ij,j->i", x, rng.normal(size=x.shape[1])), return_inverse=True)[1]


def occurrence(numbers: Ints) -> Ints:
    """Count, for each entry, the equal ones before it."""
    order = np.argsort(numbers, kind="stable")
    earlier = np.empty_like(numbers)
    earlier[order] = np.arange(len(numbers)) - np.searchsorted(numbers[order], numbers[order])
    return earlier


def merge_near_replicates(x: Floats, points: Ints) -> Ints:
    """Renumber `points`, which marks the equal rows of `x`, so that near replicates share a number.

    Inputs that were recorded as measured differ a little between replicates. Chance puts some rows
    close together too, so nothing is merged unless two points in five have a neighbour 25 times
    nearer than the usual spacing.
    """
    if not _NEIGHBOUR < points.max() < _MOST_POINTS:
        return points
    z = x[np.unique(points, return_index=True)[1]]
    distances = euclidean_distances(Scaling.fit(z).apply(z))
    nearest = np.partition(distances, [1, _NEIGHBOUR], axis=1)
    spacing = np.median(nearest[:, _NEIGHBOUR])
    if np.quantile(nearest[:, 1], _SHARE) >= _CLOSE * spacing:
        return points
    return connected_components(distances < _RADIUS * spacing)[1].astype(np.int64)[points]


def deal_folds(labels: Ints, count: int, rng: np.random.Generator) -> Ints:
    """Return each row's fold. Labels stay whole, and go largest first so that folds are even."""
    sizes = np.bincount(labels)
    shuffled = rng.permutation(len(sizes))
    turn = np.argsort(shuffled[np.argsort(-sizes[shuffled], kind="stable")])
    return turn[labels] % count
