"""Bayesian ridge regression: the last layer with Bayesian noise, on the inputs themselves.

All inputs share one prior variance, which is the one of greatest evidence.
"""

import numpy as np
from scipy.linalg import solve_triangular
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from errband.core.arrays import Floats
from errband.core.numerics import call_lapack
from errband.inference.last_layer import Posterior, RowSummary, bayesian_noise_posterior

_LOG_VARIANCES = np.arange(-14.0, 15.0, 2.0)
# Vague for a standardised target, with a shape that keeps the predictive variance finite.
_BIAS_VARIANCE, _NOISE_SHAPE, _NOISE_RATE = 1e2, 1.0, 1e-2


def fit_ridge(x: Floats, y: Floats) -> Posterior:
    """The posterior for standardised `x` (rows, d) and `y` (rows,)."""
    whole = RowSummary.of(x, y)
    # The evidence sees only the span of the rows, which in a wide table is far the smaller.
    wide = x.shape[1] > len(x)
    spanned = RowSummary.of(np.transpose(np.linalg.qr(x.T, "r")), y) if wide else whole

    def posterior(summary: RowSummary, log_variance: float) -> Posterior:
        variance = float(np.exp(log_variance))
        return bayesian_noise_posterior(
            summary, variance, _BIAS_VARIANCE, _NOISE_SHAPE, _NOISE_RATE
        )

    def loss(log_variance: float) -> float:
        return -posterior(spanned, log_variance).log_evidence

    # The evidence can have two peaks, so a grid finds the higher before it is refined.
    best = min(_LOG_VARIANCES, key=loss)
    found = minimize_scalar(loss, bounds=(best - 2, best + 2), options={"xatol": 1e-3})
    return posterior(whole, found.x if found.success and found.fun <= loss(best) else best)


def extend_ridge(old: Posterior, x: Floats, y: Floats) -> Posterior:
    """The exact posterior after more rows, under the same prior."""
    sd, df = np.sqrt(old.noise_variance), old.df + len(y)
    loadings, residual = old.loadings(x) / sd, (y - old.location(x)) / sd
    upper = call_lapack("dpotrf", np.eye(len(old.mean)) + loadings.T @ loadings)
    shrink = solve_triangular(upper, np.eye(len(upper)))
    step = shrink @ (shrink.T @ (loadings.T @ residual))
    misfit = np.sum((residual - loadings @ step) ** 2) + step @ step
    growth = (old.df + misfit) / df
    evidence = gammaln(df / 2) - gammaln(old.df / 2) - np.log(np.diag(upper)).sum()
    evidence -= len(y) * np.log(sd * np.sqrt(np.pi * old.df)) + df / 2 * np.log1p(misfit / old.df)
    mean, root = old.mean + old.root @ step, old.root @ shrink * np.sqrt(growth)
    noise_variance = float(old.noise_variance * growth)
    return Posterior(mean, root, noise_variance, df, old.log_evidence + float(evidence))
