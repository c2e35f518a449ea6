"""The Student-t likelihood of targets that may lie at a bound, and its allowance for few rows."""

import numpy as np

from errband.core.arrays import Floats
from errband.distributions import student


def misses(y: Floats, location: Floats, side: Floats) -> Floats:
    """Return y - location, but 0 for a target at a bound whose location is beyond it."""
    residual = y - location
    return np.where(residual * side < 0, 0, residual)


def log_likelihood(residual: Floats, scale: Floats, df: Floats, side: Floats) -> Floats:
    """Return each row's Student-t log density, or at a bound the log of the mass beyond it."""
    z = residual / scale
    result = student.logpdf(z, df) - np.log(scale)
    if (edge := side != 0).any():
        result[..., edge] = np.log(student.cdf(-side[edge] * z[..., edge], df) + 1e-300)
    return result


def likelihood_slopes(
    residual: Floats, scale: Floats, df: Floats, side: Floats, scores: Floats
) -> tuple[Floats, Floats]:
    """Return the derivatives of `log_likelihood`'s `scores` by the location and the log scale."""
    z = residual / scale
    pull = (df + 1) * z / (df + z * z)
    if (edge := side != 0).any():
        pull[..., edge] = side[edge] * np.exp(student.logpdf(z[..., edge], df) - scores[..., edge])
    return pull / scale, pull * z - (side == 0)


def for_few_rows(count: float, df: float) -> tuple[float, float]:
    """Return a factor on the squared scale, and heavier tails, for a scale from `count` errors."""
    return (count + 1) / max(count - 3, 1.5), max(1 / (1 / df + 1 / count), 3.0)
