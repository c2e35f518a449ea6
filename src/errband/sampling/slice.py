"""Slice sampling by stepping out and shrinkage, one coordinate at a time (Neal 2003, figures 3, 5).

For each coordinate: draw a level under the density, widen an interval about the point until both
ends are below that level, then draw from the interval, cutting it back at each rejected draw.
"""

import math
from collections.abc import Callable

import numpy as np

from errband.core.arrays import Floats
from errband.core.errors import ErrbandError

_MAX_STEPS = 64


def slice_sample(
    log_density: Callable[[Floats], float],
    start: Floats,
    bounds: Floats,
    samples: int,
    rng: np.random.Generator,
    width: float = 1.0,
) -> Floats:
    """Return the chain, (samples, coordinates), with one row for each sweep of the coordinates.

    The density need not be normalised. It is zero outside `bounds`, (coordinates, 2), where it is
    never evaluated, and wherever it is NaN. It must not keep the array it is given. `width` is the
    size of a step, which affects the cost and not the distribution.
    """
    point = np.array(start, dtype=float)
    inside = bool(np.all((bounds[:, 0] <= point) & (point <= bounds[:, 1])))
    height = log_density(point) if inside else -math.inf
    if not math.isfinite(height):
        raise ErrbandError(f"Slice sampling cannot start from {point}: it has no density there.")
    limits = bounds.tolist()
    chain = np.empty((samples, len(point)))
    for sample in chain:
        for axis, (lowest, highest) in enumerate(limits):
            level = height - rng.standard_exponential()
            height = _move(log_density, point, axis, level, lowest, highest, width, rng.random)
        sample[:] = point
    return chain


def _move(
    log_density: Callable[[Floats], float],
    point: Floats,
    axis: int,
    level: float,
    lowest: float,
    highest: float,
    width: float,
    uniform: Callable[[], float],
) -> float:
    """Move `point[axis]` within the slice above `level`, and return the log density there."""

    def height_at(value: float) -> float:
        point[axis] = value
        return log_density(point)

    origin = float(point[axis])
    left = origin - width * uniform()
    right = left + width
    # A limit on the steps keeps the chain reversible only if it is shared out at random.
    left_steps = int(_MAX_STEPS * uniform())
    right_steps = _MAX_STEPS - 1 - left_steps
    while left_steps and left > lowest and height_at(left) >= level:
        left, left_steps = left - width, left_steps - 1
    while right_steps and right < highest and height_at(right) >= level:
        right, right_steps = right + width, right_steps - 1
    left, right = max(left, lowest), min(right, highest)

    while True:
        value = left + (right - left) * uniform()
        height = height_at(value)
        if height >= level or value == origin:
            return height
        left, right = (value, right) if value < origin else (left, value)
