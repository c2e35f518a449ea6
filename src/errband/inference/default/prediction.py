"""What a predictor says of some rows, and how well that fits their targets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.distributions import student


class Prediction(NamedTuple):
    """The function, its variance, and the log of the noise's scale.

    Each is (rows,) for one expert, and (experts, rows) for several.
    """

    location: Floats
    variance: Floats
    log_noise: Floats

    def take(self, rows: Ints) -> "Prediction":
        """Select rows by position."""
        return Prediction._make(part[..., rows] for part in self)


def join(predictions: Sequence[Prediction]) -> Prediction:
    """Put the rows of several predictions one after another."""
    return Prediction._make(np.concatenate(predictions, axis=1))


def stack(predictions: Sequence[Prediction]) -> Prediction:
    """Put several experts' predictions of the same rows side by side."""
    return Prediction._make(np.stack(predictions, axis=1))


def tied_share(y: Floats, side: Floats) -> float:
    """Return the share of the targets that repeat the commonest value that is not a bound.

    A likelihood would shrink onto a value that many have.
    """
    return float(np.unique(y[side == 0], return_counts=True)[1].max(initial=1) - 1) / len(y)


def mostly_tied(y: Floats, side: Floats) -> bool:
    """Say whether most targets are one value, not a bound."""
    return tied_share(y, side) >= 0.5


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
