"""How well predictive distributions match the values that were measured."""

import numpy as np
from numpy.typing import ArrayLike

from errband.core.arrays import Floats
from errband.distributions.predictive import Predictive


def score_predictions(dist: Predictive, y: ArrayLike) -> dict[str, float]:
    """Return the mean log likelihood, RMSE, mean CRPS and coverage of the 90% intervals."""
    y = np.asarray(y, np.float64).ravel()
    return {
        "log_likelihood": float(dist.logpdf(y).mean()),
        "rmse": root_mean_square(y - dist.mean()),
        "crps": float(dist.crps(y).mean()),
        "coverage": float(dist.covers(y).mean()),
    }


def root_mean_square(errors: Floats) -> float:
    """Return √mean(errors²) without forming the squares, which could overflow."""
    return float(np.hypot.reduce(errors, initial=0) / np.sqrt(len(errors)))
