"""A calibration: a monotone map G of a distribution's probabilities, so that its cdf is G(F)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Floats, check_shapes
from errband.core.errors import ErrbandError
from errband.distributions.mixture import Mixture

_CELLS, _REACH = 256, 1e3  # for the moments, out to this many standard deviations


@dataclass(frozen=True)
class ProbabilityMap:
    """G is linear between the knots (`before`, `after`), which both rise from 0 to 1."""

    before: Floats
    after: Floats

    def __post_init__(self) -> None:
        check_shapes(before=(self.before, ("knots",)), after=(self.after, ("knots",)))
        knots = np.array([self.before, self.after])
        if not ((np.diff(knots) > 0).all() and knots[:, [0, -1]].tolist() == [[0, 1]] * 2):
            raise ErrbandError("A map of probabilities must rise from 0 to 1.")


@dataclass(frozen=True)
class MappedMixture:
    """A mixture under a map, with those of a `Mixture`'s methods that the map changes."""

    base: Mixture
    knots: ProbabilityMap

    def mirrored(self) -> "MappedMixture":
        """Return the distribution of -t."""
        knots = ProbabilityMap(1 - self.knots.before[::-1], 1 - self.knots.after[::-1])
        return MappedMixture(self.base.mirrored(), knots)

    def cdf(self, t: Floats) -> Floats:
        """Return G(F(t))."""
        return np.interp(self.base.cdf(t), self.knots.before, self.knots.after)

    def logpdf(self, t: Floats) -> Floats:
        """Return log G'(F(t)) + log f(t)."""
        slopes = np.diff(self.knots.after) / np.diff(self.knots.before)
        piece = np.searchsorted(self.knots.before[1:-1], self.base.cdf(t))
        return self.base.logpdf(t) + np.log(slopes)[piece]

    def ppf(self, probability: Floats) -> Floats:
        """Return F⁻¹(G⁻¹(probability))."""
        return self.base.ppf(np.interp(probability, self.knots.after, self.knots.before))

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Return independent draws, of shape (count, rows)."""
        uniform = rng.uniform(1e-15, 1 - 1e-15, (count, len(self.base.location)))
        return np.array([self.ppf(row) for row in uniform]).reshape(uniform.shape)

    def clipped_moments(
        self, function: Callable[[Floats], Floats], low: float, high: float
    ) -> tuple[Floats, Floats]:
        """Return the mean and variance of `function(clip(t, low, high))`, from cells' masses."""
        centre, within, between = self.base.moments()
        sd = np.sqrt(within + between)
        start, stop = np.arcsinh(np.clip((np.c_[[low, high]] - centre) / sd, -_REACH, _REACH))
        grid = centre + sd * np.sinh(np.linspace(start, stop, 2 * _CELLS + 1))
        mass = np.diff(self.cdf(grid[::2]), axis=0, prepend=0, append=1)
        values = function(np.clip(np.vstack([grid[0], grid[1::2], grid[-1]]), low, high))
        mean = (mass * values).sum(axis=0)
        return mean, (mass * (values - mean) ** 2).sum(axis=0)
