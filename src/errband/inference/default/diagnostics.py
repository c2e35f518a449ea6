"""What the out-of-fold predictions showed, for the summary and the notices of a fit."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.distributions.predictive import Predictive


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
    def of(cls, dist: Predictive, y: Floats, extreme: Ints, suspect: Ints, copies: int) -> Self:
        """Score the out-of-fold predictions of `y`."""
        lower, upper = dist.interval(0.9)
        return cls(
            rows=len(y),
            rmse=float(np.sqrt(np.mean((y - dist.mean()) ** 2))),
            baseline_rmse=float(y.std() * len(y) / (len(y) - 1)),
            coverage=float(dist.covers(y).mean()),
            half_width=float(np.median(upper - lower) / 2),
            low_end=float(np.quantile(lower, 0.05)),
            extreme=extreme,
            suspect=suspect,
            copies=copies,
            interval_score=float(
                np.mean(upper - lower + 20 * np.abs(y - np.clip(y, lower, upper)))
            ),
        )
