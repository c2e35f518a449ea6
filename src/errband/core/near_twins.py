"""Finding replicates whose inputs were recorded as measured, and so differ a little."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from errband.core.arrays import Floats, Ints
from errband.core.scaling import Scaling

_NEIGHBOUR = 8  # the one whose distance stands for the design's spacing
_MOST_POINTS = 2000
_SHARE, _CLOSE, _RADIUS = 0.4, 0.04, 0.1


def merge_near_twins(x: Floats, points: Ints) -> Ints:
    """Renumber `points`, which marks the equal rows of `x`, so that near twins share a number.

    Chance puts some rows close together. So nothing is merged unless two points in five have a
    neighbour 25 times nearer than the usual spacing.
    """
    if not _NEIGHBOUR < points.max() < _MOST_POINTS:
        return points
    z = x[np.unique(points, return_index=True)[1]]
    z = Scaling.fit(z).apply(z)
    squares = (z * z).sum(axis=1)
    distances = np.sqrt(np.maximum(squares[:, None] + squares - 2 * z @ z.T, 0))
    nearest = np.partition(distances, [1, _NEIGHBOUR], axis=1)
    spacing = np.median(nearest[:, _NEIGHBOUR])
    if np.quantile(nearest[:, 1], _SHARE) >= _CLOSE * spacing:
        return points
    return connected_components(distances < _RADIUS * spacing)[1].astype(np.int64)[points]
