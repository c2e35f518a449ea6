"""The standard Student-t with `df` degrees of freedom, which is the Normal when `df` is infinite.

`df` has shape (components,), and broadcasts against the last axis of the other argument.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import special

from errband.core.arrays import Floats
from errband.kernels.mixtures import LARGE_DF

_NORMAL_DF = 1e15  # stands for infinity, in a mixture that holds both kinds


class Tails(NamedTuple):
    """`constants` are as `kernels/mixtures.py` takes them. `df` has one entry if all are equal."""

    df: Floats
    constants: Floats


def tails(df: Floats) -> Tails:
    """Return what follows from the degrees of freedom alone, which a model's rows all share."""
    return _tails(df.tobytes())


@lru_cache(256)
def _tails(key: bytes) -> Tails:
    df = np.frombuffer(key)
    shared = df[:1] if (df == df[0]).all() else df
    reach = np.minimum(-ppf(np.array([1e-15]), shared), 1e5)  # a far bound's square would overflow
    parts = np.minimum(df, _NORMAL_DF), logpdf(np.zeros(len(df)), df), reach * np.ones(len(df))
    return Tails(shared, np.array(parts))


def logpdf(t: Floats, df: Floats) -> Floats:
    """Return the log density."""
    if np.isinf(df).all():
        return -0.5 * (t * t + np.log(2 * np.pi))
    df = np.minimum(df, _NORMAL_DF)
    constant = -special.betaln(0.5, df / 2) - 0.5 * np.log(df)
    return constant - (df + 1) / 2 * np.log1p(t * t / df)


def cdf(t: Floats, df: Floats) -> Floats:
    """Return P(T <= t). Large `df` uses Hill's (1970) series, ten times quicker than SciPy."""
    if np.isinf(df).all():
        return special.ndtr(t)
    df = np.minimum(df, _NORMAL_DF)
    if df.min() < LARGE_DF:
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
