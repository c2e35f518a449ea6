"""Finding the few values that lie far beyond all the others, in a target or an input.

Measured from the other end of the values, the nearest outlier must be f times as far out as the
farthest of the rest, with

    f = clip(exp(6 h), 2.5, 21)

h is Hill's estimate of the tail's weight: the mean log ratio of the rest's top quarter to the value
below them. So a long tail may reach much farther than a short one before it is doubted.
"""

import numpy as np

from errband.core.arrays import Floats

_LEAST_FACTOR, _MOST_FACTOR, _TAIL_WIDTHS = 2.5, 21.0, 6.0
_FEWEST_OTHERS, _MOST_OUTLIERS, _MOST_GROSS = 8, 10, 3


@np.errstate(all="ignore")  # a span that overflows has no outliers
def bulk_range(ordered: Floats) -> tuple[float, float]:
    """Return the ends of sorted values, less the outliers on each side."""
    low, high = _count_high(-ordered[::-1]), _count_high(ordered)
    return float(ordered[low]), float(ordered[-1 - high])


def _count_high(ordered: Floats) -> int:
    """More than one value in a hundred is a part of the distribution, unless it is grossly out."""
    rare = min(1 + len(ordered) // 100, _MOST_OUTLIERS)
    for count in range(min(max(rare, _MOST_GROSS), len(ordered) - _FEWEST_OTHERS), 0, -1):
        # From the second lowest, so that an outlier on the other side hides none on this one.
        base, top = ordered[1], ordered[-count - 1]
        factor = (ordered[-count] - base) / (top - base)
        if not factor > _LEAST_FACTOR or len(np.unique(ordered[:-count])) < 3:
            continue
        tail = np.log(ordered[3 * (len(ordered) - count) // 4 - 1 : -count] - base)
        hill = np.mean(tail[1:] - tail[0])
        if factor > _MOST_FACTOR or (count <= rare and np.log(factor) > _TAIL_WIDTHS * hill):
            return count
    return 0
