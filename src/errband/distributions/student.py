"""The standard Student-t with `df` degrees of freedom, which is the Normal when `df` is infinite.

`df` has shape (components,), and broadcasts against the last axis of the other argument.
"""

import numpy as np
from scipy import special

from errband.core.arrays import Floats

_LARGE_DF = 60.0  # from here `cdf`'s series is good to 1e-10, and ten times quicker than SciPy
_NORMAL_DF = 1e15  # stands for infinity, in a mixture that holds both kinds


def logpdf(t: Floats, df: Floats) -> Floats:
    """Return the log density."""
    if np.isinf(df).all():
        return -0.5 * (t * t + np.log(2 * np.pi))
    df = np.minimum(df, _NORMAL_DF)
    constant = -special.betaln(0.5, df / 2) - 0.5 * np.log(df)
    return constant - (df + 1) / 2 * np.log1p(t * t / df)


def cdf(t: Floats, df: Floats) -> Floats:
    """Return P(T <= t). Large `df` uses Hill's (1970) asymptotic map to a Normal deviate."""
    if np.isinf(df).all():
        return special.ndtr(t)
    df = np.minimum(df, _NORMAL_DF)
    if df.min() < _LARGE_DF:
        return special.stdtr(df, t)
    a = df - 0.5
    b = 48 * a * a
    y = a * np.log1p(np.minimum(np.abs(t), 1e3) ** 2 / df)
    correction = (((0.4 * y + 3.3) * y + 24) * y + 85.5) / (0.8 * y * y + 100 + b)
    return special.ndtr(np.copysign(np.sqrt(y) * (1 + (y + 3 - correction) / b), t))


def ppf(probability: Floats, df: Floats) -> Floats:
    """Return the quantile, for probabilities strictly between 0 and 1."""
    if np.isinf(df).all():
        return special.ndtri(probability) * np.ones_like(df)
    return special.stdtrit(np.minimum(df, _NORMAL_DF), probability)


def variance(df: Floats) -> Floats:
    """Return df / (df - 2)."""
    return 1 / (1 - 2 / df)


def draw(df: Floats, rng: np.random.Generator) -> Floats:
    """Draw one value for each entry of `df`."""
    return rng.standard_t(np.minimum(df, _NORMAL_DF))
