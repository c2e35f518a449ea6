"""What the out-of-fold predictions showed, for the summary and the notices of a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Ints
from errband.distributions.predictive import Predictive
from errband.inference.likelihood import misses
from errband.inference.observations import Observations
from errband.inference.scoring import coverage


@dataclass(frozen=True)
class Diagnostics:
    """Errors are in standardised units of the target.

    `extreme` and `suspect` are positions of rows: those far beyond all other targets, and those far
    from their prediction. `copies` counts the rows that were no evidence.
    """

    rows: int
    rmse: float
    baseline_rmse: float
    coverage: float
    half_width: float
    low_end: float  # one interval in twenty reaches below this
    extreme: Ints
    suspect: Ints
    copies: int = 0
    interval_score: float = np.inf  # the width, plus 20 times the distance of a miss

    @classmethod
    def of(
        cls, dist: Predictive, observed: Observations, extreme: Ints, suspect: Ints, copies: int
    ) -> Self:
        """Score the out-of-fold predictions. The two errors are those of the exact rows."""
        (lower, upper), y = dist.interval(0.9), observed.values
        weights = observed.weight * np.where(observed.limited(dist.bounds), 1e-12, 1)
        spread = np.sqrt(np.cov(y, aweights=weights, ddof=0))
        missed = np.abs(misses(y, np.clip(y, lower, upper), observed.side))
        return cls(
            rows=len(y),
            rmse=float(np.sqrt(np.average((y - dist.mean()) ** 2, weights=weights))),
            baseline_rmse=float(spread * len(y) / (len(y) - 1)),
            coverage=float(np.average(coverage(dist, observed), weights=observed.weights)),
            half_width=float(np.median(upper - lower) / 2),
            low_end=float(np.quantile(lower, 0.05)),
            extreme=extreme,
            suspect=suspect,
            copies=copies,
            interval_score=float(np.average(upper - lower + 20 * missed, weights=observed.weights)),
        )
