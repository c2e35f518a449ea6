"""How sure the held-out figures are, when the rows come in clusters that err together.

A ratio of sums R = Σa/Σb over G clusters has the variance G/(G - 1) Σ_g (a_g - R b_g)² / (Σb)².
Coverage is such a ratio. It gets Wilson's interval, for the number of independent rows that would
give the same variance. The gain over a baseline is another, and is tested on the log scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtrit

from errband.core.arrays import Bools, Floats, Ints

_QUANTILE = 0.975


@dataclass(frozen=True)
class Coverage:
    """The share of `count` predictions inside their intervals, with its 95% confidence interval."""

    count: int
    share: float
    low: float
    high: float


def estimate_coverage(inside: Bools, clusters: Ints, weight: Floats | None = None) -> Coverage:
    """Estimate the coverage from at least one prediction."""
    weight = np.ones(len(inside)) if weight is None else weight / weight.max()
    share, variance, sizes = _ratio(inside * weight, weight, clusters)
    z, count = float(ndtri(_QUANTILE)), float(len(inside))
    if len(sizes) < count or np.ptp(weight):
        if len(sizes) == 1 or share in (0, 1):
            # Nothing shows how alike a cluster's rows are, so they are taken to be wholly alike.
            count = float(sizes.sum() ** 2 / (sizes @ sizes))
        else:
            count = min(count, share * (1 - share) / max(variance, 1e-300))
            count *= (z / stdtrit(len(sizes) - 1, _QUANTILE)) ** 2
    centre = (share + z**2 / (2 * count)) / (1 + z**2 / count)
    half = z * np.sqrt(share * (1 - share) / count + z**2 / (4 * count**2)) / (1 + z**2 / count)
    low, high = np.clip([centre - half, centre + half], [0, share], [share, 1]).tolist()
    return Coverage(len(inside), share, low, high)


def clearly_smaller(losses: Floats, baseline: Floats, clusters: Ints) -> bool:
    """Say whether the 95% confidence interval of Σ losses / Σ baseline lies below 1."""
    if not losses.sum() < baseline.sum():
        return False
    ratio, variance, sizes = _ratio(losses, baseline, clusters)
    if len(sizes) == 1 or ratio == 0:
        return len(sizes) > 1
    return bool(np.log(ratio) + stdtrit(len(sizes) - 1, _QUANTILE) * np.sqrt(variance) / ratio < 0)


def _ratio(top: Floats, bottom: Floats, clusters: Ints) -> tuple[float, float, Floats]:
    """Return Σ top / Σ bottom, its variance, and each cluster's Σ bottom."""
    which = np.unique(clusters, return_inverse=True)[1]
    sizes = np.bincount(which, bottom).astype(np.float64)
    ratio = top.sum() / bottom.sum()
    excess = np.bincount(which, top - ratio * bottom) / bottom.sum()
    return float(ratio), float(excess @ excess * len(sizes) / max(len(sizes) - 1, 1)), sizes
