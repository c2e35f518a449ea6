"""Whether held-out errors plainly trend along a counter or a date.

The rows are cut into up to 20 runs. A trend must explain a good share of the errors' variance,
beyond chance, and go on from one run to the next, which batches that merely differ do not.
"""

import numpy as np
from scipy.special import fdtrc, ndtri

from errband.core.arrays import Floats, Ints

_FEWEST_ROWS, _MOST_RUNS, _SHORTEST_RUN = 30, 20, 3
_LEAST_SHARE, _CHANCE, _LEAST_CORRELATION = 0.1, 1e-4, 0.55
_SORTED = 0.85  # of the steps from one target to the next go the same way


def errors_trend(times: Floats, pit: Floats) -> bool:
    """Say whether the errors, or their sizes, trend along `times`, which may have NaNs."""
    order = _in_order(times)
    if len(order) < _FEWEST_ROWS or len(np.unique(times[order])) < 10:
        return False
    errors = ndtri(np.clip(pit[order], 1e-3, 1 - 1e-3))
    return _trends(errors) or _trends(np.abs(errors))


def sorted_by_target(times: Floats, y: Floats) -> bool:
    """Say whether `times` merely number rows that were sorted by `y`, or by `y` within groups.

    Errors trend along such a counter too, but it will be unknown for a new row.
    """
    steps = np.diff(y[_in_order(times)])
    return bool(max(np.sum(steps > 0), np.sum(steps < 0)) >= _SORTED * np.count_nonzero(steps))


def _in_order(times: Floats) -> Ints:
    return np.argsort(times, kind="stable")[: np.count_nonzero(~np.isnan(times))]


def _trends(values: Floats) -> bool:
    values, rows = values - values.mean(), len(values)
    runs = np.array_split(values, count := min(_MOST_RUNS, rows // _SHORTEST_RUN))
    means = np.array([run.mean() for run in runs])
    between = means**2 @ list(map(len, runs))
    within = values @ values - between + 1e-12
    ratio = between / (count - 1) / (within / (rows - count))
    share = (between - (count - 1) * within / (rows - count)) / (between + within)
    plain = share >= _LEAST_SHARE and fdtrc(count - 1, rows - count, ratio) < _CHANCE
    return bool(plain and means[1:] @ means[:-1] > _LEAST_CORRELATION * (means @ means))
