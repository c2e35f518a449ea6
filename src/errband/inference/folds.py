"""Which rows each member is blind to."""

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.core.progress import notice
from errband.core.replicates import (
    FEWEST_SETTINGS,
    deal_folds,
    merge_near_replicates,
    number_settings,
)

_LARGE, _LARGE_SHARE = 4000, 0.6  # of the folds, on a large table
_MOST_HELD_OUT = 10_000


def assign_folds(
    x: Floats, groups: Ints | None, count: int, rng: np.random.Generator
) -> tuple[Ints, Bools]:
    """Return each row's fold (-1 if every member trains on it), and whether it was dealt alone.

    Groups stay whole. So do replicates, which would flatter the calibration,
    unless the design has so few points that holding one out would test only extrapolation.
    """
    rows = len(x)
    if groups is not None:
        return _deal(groups, min(count, groups.max() + 1), rng)
    points = merge_near_replicates(x, number_settings(x, rng))
    if points.max() + 1 < FEWEST_SETTINGS or np.bincount(points).max() > rows / 2:
        if points.max() + 1 < 0.8 * rows:
            notice(
                f"The rows repeat {points.max() + 1:,} settings, so the error and the intervals "
                "are tested at those settings only. Elsewhere, expect larger errors."
            )
        points = np.arange(rows)
    if rows < _LARGE or points.max() < _LARGE // 4:
        return _deal(points, count, rng)
    # Here a few small folds are ample to calibrate on, and each member sees more rows.
    folds, alone = _deal(points, max(10, rows // _MOST_HELD_OUT), rng)
    return np.where(folds < round(_LARGE_SHARE * count), folds, -1), alone


def _deal(labels: Ints, count: int, rng: np.random.Generator) -> tuple[Ints, Bools]:
    return deal_folds(labels, count, rng), np.bincount(labels)[labels] == 1
