"""Numbers without a sign in a column of percentages: 0.8 may be 80%, or 0.8%."""

import numpy as np

from errband.core.arrays import Floats
from errband.core.options import reading_option
from errband.tables.options import FRACTION, POINTS

# A value counts as unlikely from twice the known range's top, or from a fifth of its bottom.
_ABOVE, _BELOW = 2.0, 5.0


def likelier_reading(as_fraction: Floats, as_points: Floats, low: float, high: float) -> str | None:
    """Say which reading of some cells suits the known range, or None if both or neither do."""
    telling = np.isfinite(as_fraction) & np.isfinite(as_points) & (as_fraction != 0)
    if not telling.any() or not max(abs(low), abs(high)) > 0:
        return FRACTION
    distinct = np.flatnonzero(telling)[np.unique(as_fraction[telling], return_index=True)[1]]
    lead = _misfit(as_points[distinct], low, high) - _misfit(as_fraction[distinct], low, high)
    if abs(lead.sum()) <= 1 or (lead.max() > 1 and lead.min() < -1):
        return None
    return FRACTION if lead.sum() > 0 else POINTS


def how_to_settle() -> str:
    """Name the option that chooses a reading."""
    return f"give {' or '.join(reading_option('percent', each) for each in (FRACTION, POINTS))}."


@np.errstate(all="ignore")
def _misfit(values: Floats, low: float, high: float) -> Floats:
    """Return how far each size lies outside the range, on a scale where 1 is unlikely."""
    sizes, largest = np.log(np.abs(values)), np.log(max(abs(low), abs(high)))
    above = np.maximum(sizes - largest, 0) / np.log(_ABOVE)
    smallest = np.log(max(low, -high, 0))
    # One tiny value suits a range that reaches zero, but a column of them does not.
    tiny = 0.4 * (sizes < largest - np.log(100))
    return np.minimum(above + np.maximum((smallest - sizes) / np.log(_BELOW), tiny), 1e3)
