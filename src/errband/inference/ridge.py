"""Bayesian ridge regression: the last layer with Bayesian noise, on the inputs themselves.

All inputs share one prior variance, which is the one of greatest evidence.
"""

import numpy as np
from scipy.optimize import minimize_scalar

from errband.core.arrays import Floats
from errband.inference.last_layer import Posterior, RowSummary, bayesian_noise_posterior

_LOG_VARIANCES = np.arange(-14.0, 15.0, 2.0)
# Vague for a standardised target, with a shape that keeps the predictive variance finite.
_BIAS_VARIANCE, _NOISE_SHAPE, _NOISE_RATE = 1e2, 1.0, 1e-2


def fit_ridge(x: Floats, y: Floats) -> Posterior:
    """The posterior for standardised `x` (rows, d) and `y` (rows,)."""
    summary = RowSummary.of(x, y)

    def posterior(log_variance: float) -> Posterior:
        variance = float(np.exp(log_variance))
        return bayesian_noise_posterior(
            summary, variance, _BIAS_VARIANCE, _NOISE_SHAPE, _NOISE_RATE
        )

    def loss(log_variance: float) -> float:
        return -posterior(log_variance).log_evidence

    # The evidence can have two peaks, so a grid finds the higher before it is refined.
    best = min(_LOG_VARIANCES, key=loss)
    found = minimize_scalar(loss, bounds=(best - 2, best + 2), options={"xatol": 1e-3})
    return posterior(found.x)
