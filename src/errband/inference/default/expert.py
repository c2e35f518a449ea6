"""What the four experts have in common: the task that they get, and the answer that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, cho_solve

from errband.core.arrays import Array, Bools, Floats, Ints, Singles
from errband.core.numerics import call_lapack
from errband.distributions import student
from errband.inference.default.pooling import POOL, pool_means
from errband.inference.last_layer import Posterior

_BORROW_FROM, _BORROWED = 250, 6  # beyond 250 lone rows, one row in six


@dataclass(frozen=True)
class Task:
    """Inputs (rows, d) and latent targets. `side` is -1 or 1 for a target at a bound, else 0.

    `alone` marks the rows that have no replicate and no other row in their group. If the model
    must hold no row, `pools` numbers the sets of rows whose means stand for them, or is -1.
    """

    x: Singles
    y: Floats
    side: Floats
    folds: Ints
    alone: Bools
    seed: int
    pools: Ints | None = None

    @property
    def fold_count(self) -> int:
        """The number of members that each expert has."""
        return int(self.folds.max()) + 1

    def summarised(self, rows: Ints, *arrays: Array) -> tuple[list[Array], Ints]:
        """Return `arrays`, which describe `rows`, as their pools' means, and the pools' sizes.

        Without pools, each row stands for itself.
        """
        if self.pools is None:
            return list(arrays), np.ones(len(rows), np.int64)
        means, sizes = zip(*(pool_means(array, self.pools[rows]) for array in arrays), strict=True)
        return list(means), sizes[0]

    def sample(self, rows: Ints, most: int) -> Ints:
        """Thin `rows` to at most `most`, or to about that many in whole pools."""
        if self.pools is None:
            return thinned(rows, most)
        pools = np.unique(self.pools[rows])
        return rows[np.isin(self.pools[rows], thinned(pools[pools >= 0], most // POOL))]

    def held_out(self, fold: int) -> Ints:
        """Return the rows that one member is blind to."""
        return np.flatnonzero(self.folds == fold)

    def training(self, fold: int) -> Ints:
        """Return the rows that one member learns from."""
        learnt = self.folds != fold
        learnt[self.borrowed(fold)] = False
        return np.flatnonzero(learnt)

    def borrowed(self, fold: int) -> Ints:
        """Return the few rows of the next fold that this member is blind to as well.

        Two blind opinions of a row show how much is gained by averaging members. A member
        that has learnt the row's twin is not blind to it, so only lone rows are borrowed.
        """
        rows = self.held_out((fold + 1) % self.fold_count)
        rows = rows[self.alone[rows]]
        return thinned(rows, len(rows) // _BORROWED if self.alone.sum() > _BORROW_FROM else 0)


class Opinion(NamedTuple):
    """A prediction for some rows: the function, its variance, and the log of the noise's scale."""

    location: Floats
    variance: Floats
    log_noise: Floats


def join(opinions: Sequence[Opinion]) -> Opinion:
    """Put the rows of several opinions one after another."""
    return Opinion(*np.concatenate(opinions, axis=1))


def thinned(rows: Ints, most: int) -> Ints:
    """Keep at most `most` of the rows, in order. Not every nth: tables have regular patterns."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(len(rows)).choice(len(rows), most, replace=False))]


def pile(y: Floats, side: Floats) -> float:
    """Return the share of the targets that repeat the commonest value that is not a bound.

    A likelihood would shrink onto a large pile.
    """
    return float(np.unique(y[side == 0], return_counts=True)[1].max(initial=1) - 1) / len(y)


def is_piled(y: Floats, side: Floats) -> bool:
    """Say whether most targets are one value, not a bound."""
    return pile(y, side) >= 0.5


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


def conditioned(
    posterior: Posterior, features: Floats, y: Floats, noise_variance: Floats, sign: float = 1.0
) -> Posterior:
    """Add rows to a last layer exactly, or with `sign` -1 take out rows that it has learnt."""
    sd = np.sqrt(noise_variance)
    loadings = posterior.loadings(features) / sd[:, None]
    precision = sign * (loadings.T @ loadings)
    # The jitter follows the size of the rounding errors.
    precision += (1 + 1e-10 + 1e-14 * np.abs(precision).max()) * np.eye(len(precision))
    factor = call_lapack("dpotrf", precision)
    shift = cho_solve((factor, False), loadings.T @ ((y - posterior.location(features)) / sd))
    root = np.ascontiguousarray(blas.dtrsm(1.0, factor, posterior.root, side=1))
    return replace(posterior, mean=posterior.mean + sign * posterior.root @ shift, root=root)
