"""A calibration: a monotone map G of a distribution's probabilities, so that its cdf is G(F).

A probability p is handled as its score, the p-quantile of a standard Student-t. For a single
component with the same tails, that is the standardised error. So a straight line between scores
moves and stretches a distribution, however far, and leaves the weight of its tails as it was.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from errband.core.arrays import Floats, check_shapes, clipped
from errband.core.errors import ErrbandError
from errband.distributions import student
from errband.distributions.mixture import Mixture, sinh_rule
from errband.distributions.warp import Warp

_NODES, _LEAST_TAIL = 128, 1e-12  # for the moments


@dataclass(frozen=True)
class ProbabilityMap:
    """Scores are mapped along lines between the knots (`before`, `after`), with `df` tails.

    Beyond the knots the line has their overall slope. A conformal map also holds the `ranked`
    scores of its rows, from which its intervals are taken. A recalibration with no such guarantee
    says how many rows it was `estimated_on`.
    """

    before: Floats
    after: Floats
    df: float
    ranked: Floats | None = None
    estimated_on: int = 0

    def __post_init__(self) -> None:
        check_shapes(before=(self.before, ("knots",)), after=(self.after, ("knots",)))
        for scores in (self.before, self.after, self.ranked):
            if scores is not None:
                count = check_shapes(scores=(scores, ("count",)))["count"]
                rising = count > 1 and (np.abs(scores) < 1e50).all() and np.diff(scores).min() > 0
                if not (rising and self.df > 2):
                    raise ErrbandError("A map of probabilities must rise.")

    def forward(self, scores: Floats) -> Floats:
        """Map a model's scores to calibrated ones."""
        return _along(scores, self.before, self.after)

    def backward(self, scores: Floats) -> Floats:
        """Undo `forward`."""
        return _along(scores, self.after, self.before)

    def slope(self, scores: Floats) -> Floats:
        """Return the derivative of `forward`."""
        overall = np.ptp(self.after) / np.ptp(self.before)
        slopes = np.r_[overall, np.diff(self.after) / np.diff(self.before), overall]
        return slopes[np.searchsorted(self.before, scores)]

    def quadrature(self) -> tuple[Floats, Floats]:
        """Return calibrated scores and their masses, each (nodes, 1), to take averages over."""
        return _quadrature(self.df)

    def conformal_ends(self, level: float) -> Floats | None:
        """Return the probabilities at which a conformal interval ends, if the map is conformal."""
        if self.ranked is None:
            return None
        rank = conformal_rank(len(self.ranked), (1 - level) / 2)
        if rank < 1:
            needed = np.ceil(2 / (1 - level) - 1 - 1e-6)
            raise ErrbandError(
                f"A {100 * level:g}% interval needs at least {needed:,.0f} rows to recalibrate on, "
                f"and this model had {len(self.ranked):,}. Ask for a lower level, or recalibrate "
                "on more rows."
            )
        ends = self.forward(self.ranked[[rank - 1, -rank]])
        return student.cdf(ends, np.array([self.df]))


def count_recalibrated(knots: ProbabilityMap | None) -> int:
    """Count the rows of a recalibration that is still in force, or else return 0."""
    if knots is None:
        return 0
    return knots.estimated_on if knots.ranked is None else len(knots.ranked)


def conformal_rank(rows: int, tail: float) -> int:
    """Return the highest rank among `rows` that a new row falls below with a chance <= `tail`."""
    return int((rows + 1) * tail + 1e-9)


@lru_cache(256)
def _quadrature(df: float) -> tuple[Floats, Floats]:
    tails = np.array([df])
    reach = student.ppf(np.array([_LEAST_TAIL]), tails)
    scores, mass = sinh_rule(reach, -reach, _NODES)
    mass *= np.exp(student.logpdf(scores, tails))
    return scores, mass / mass.sum()


def _along(x: Floats, xs: Floats, ys: Floats) -> Floats:
    inside = clipped(x, xs[0], xs[-1])
    return np.interp(inside, xs, ys) + (x - inside) * ((ys[-1] - ys[0]) / (xs[-1] - xs[0]))


@dataclass(frozen=True)
class MappedMixture:
    """A mixture under a map, with those of a `Mixture`'s methods that the map changes."""

    base: Mixture
    knots: ProbabilityMap

    @property
    def _df(self) -> Floats:
        return np.array([self.knots.df])

    def mirrored(self) -> "MappedMixture":
        """Return the distribution of -t."""
        knots = ProbabilityMap(-self.knots.before[::-1], -self.knots.after[::-1], self.knots.df)
        return MappedMixture(self.base.mirrored(), knots)

    def cdf(self, t: Floats) -> Floats:
        """Return G(F(t))."""
        mapped = student.cdf(self.knots.forward(self.base.scores(t, self._df)), self._df)
        return np.where(np.isinf(t), t > 0, mapped)

    def logpdf(self, t: Floats) -> Floats:
        """Return log G'(F(t)) + log f(t)."""
        scores = np.clip(self.base.scores(t, self._df), -1e50, 1e50)
        before, after = (student.logpdf(s, self._df) for s in (scores, self.knots.forward(scores)))
        return self.base.logpdf(t) - before + after + np.log(self.knots.slope(scores))

    def ppf(self, probability: Floats) -> Floats:
        """Return F⁻¹(G⁻¹(probability))."""
        return self._at(student.ppf(probability, self._df))

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Return independent draws, of shape (count, rows)."""
        return self._at(student.draw(np.full((count, len(self.base.location)), self._df), rng))

    def clipped_moments(self, warp: Warp, low: float, high: float) -> tuple[Floats, Floats]:
        """Return the mean and variance of `warp.shape(clip(t, low, high))`, from its quantiles."""
        scores, mass = self.knots.quadrature()
        values = warp.shape(clipped(self._at(scores), low, high))
        mean = (mass * values).sum(axis=0)
        return mean, (mass * (values - mean) ** 2).sum(axis=0)

    def _at(self, scores: Floats) -> Floats:
        return self.base.at_scores(self.knots.backward(scores), self._df)
