"""How well predictive distributions match the values that were measured."""

import numpy as np
from numpy.typing import ArrayLike

from errband.core.arrays import Bools
from errband.distributions.predictive import Predictive


def covered(dist: Predictive, y: ArrayLike, level: float = 0.9) -> Bools:
    """Say which values lie in their central interval.

    A value at a bound counts only for its share of the mass there, which would otherwise inflate
    the coverage.
    """
    return np.abs(dist.pit(y) - 0.5) <= level / 2


def score_predictions(dist: Predictive, y: ArrayLike) -> dict[str, float]:
    """Return the mean log likelihood, RMSE, mean CRPS and coverage of the 90% intervals."""
    y = np.asarray(y, np.float64).ravel()
    return {
        "log_likelihood": float(dist.logpdf(y).mean()),
        "rmse": float(np.hypot.reduce(y - dist.mean(), initial=0) / np.sqrt(len(y))),
        "crps": float(dist.crps(y).mean()),
        "coverage": float(covered(dist, y).mean()),
    }
