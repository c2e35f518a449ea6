"""Per-row mixtures of Student-t components, on the latent scale: p(t) = Σ w t_df((t - m)/s)/s."""

from functools import cache, lru_cache
from typing import NamedTuple, Self

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.distributions import student
from errband.distributions.warp import Warp
from errband.kernels.mixtures import fill_clipped_moments, fill_quantiles

LEAST_TAIL = 1e-100  # a smaller chance has the same score


class Mixture(NamedTuple):
    """`location`, `scale` and `weights` are (rows, components), and `df` is (components,)."""

    location: Floats
    scale: Floats
    weights: Floats
    df: Floats

    def _standardise(self, t: Floats) -> Floats:
        return (t[..., None] - self.location) / self.scale

    def _average(self, values: Floats) -> Floats:
        return np.einsum("...rk,rk->...r", values, self.weights)

    def mirrored(self) -> Self:
        """Return the distribution of -t, whose lower tail keeps digits that 1 - cdf loses."""
        return type(self)(-self.location, self.scale, self.weights, self.df)

    def logpdf(self, t: Floats) -> Floats:
        """Return the log density at `t`, of shape (..., rows)."""
        with np.errstate(divide="ignore", over="ignore"):
            terms = student.logpdf(self._standardise(t), self.df)
            terms += np.log(self.weights / self.scale)
            peak = np.maximum(terms.max(axis=-1), -np.finfo(float).max)
            return peak + np.log(np.exp(terms - peak[..., None]).sum(axis=-1))

    def cdf(self, t: Floats) -> Floats:
        """Return P(T <= t), for `t` of shape (..., rows)."""
        return np.minimum(self._average(student.cdf(self._standardise(t), self.df)), 1)

    def ppf(self, probability: Floats) -> Floats:
        """Return the quantiles, (levels, rows), of probabilities in (0, 1), (levels, rows or 1)."""
        small = probability.size <= 2  # such as the ends of an interval, which come up again
        fold = _folded if small else _folded.__wrapped__
        return self._in_tail(*fold(probability.tobytes(), len(probability), self.df.tobytes()))

    def scores(self, t: Floats, df: Floats) -> Floats:
        """Return the quantile of a standard Student-t that has the same cdf as `t`."""
        if np.array_equal(self.df, df):
            return self._standardise(t)[..., 0]
        below, above = self.cdf(t), self.mirrored().cdf(-t)
        lower = student.ppf(np.maximum(np.minimum(below, above), LEAST_TAIL), df)
        return np.where(below > above, -lower, lower)

    def at_scores(self, scores: Floats, df: Floats) -> Floats:
        """Undo `scores`. The last axis has one for each row, or one for all."""
        shared = student.tails(self.df).df
        if (alike := shared.tolist() == df.tolist()) and len(self.df) == 1:
            return self.location[:, 0] + self.scale[:, 0] * scores
        flat = np.ascontiguousarray(scores).reshape(-1, scores.shape[-1])
        lower = np.maximum(-np.abs(flat), student.ppf(np.array([LEAST_TAIL]), df))
        chances = student.cdf(lower, df)
        own = lower[..., None] if alike else student.ppf(chances[..., None], shared)
        return self._in_tail(flat > 0, chances, own).reshape(*scores.shape[:-1], len(self.location))

    def _in_tail(self, upper: Bools, chances: Floats, own: Floats) -> Floats:
        """Return the values with these `chances` beyond them. See `fill_quantiles` for the rest."""
        if len(self.df) == 1:
            scores = np.where(upper, -own[..., 0], own[..., 0])
            return self.location[:, 0] + self.scale[:, 0] * scores
        out = np.empty((len(chances), len(self.location)))
        fill_quantiles(*self._packed(), upper, chances, own, out)
        return out

    def _packed(self) -> tuple[Floats, Floats]:
        return np.array((self.location, self.scale, self.weights)), student.tails(self.df).constants

    def moments(self) -> tuple[Floats, Floats, Floats]:
        """Return the mean, the components' mean variance, and the variance of their locations."""
        mean = self._average(self.location)
        within = self._average(self.scale**2 * student.variance(self.df))
        return mean, within, self._average((self.location - mean[:, None]) ** 2)

    def clipped_moments(self, warp: Warp, low: float, high: float) -> Floats:
        """Return the mean and variance of `warp.shape(clip(t, low, high))`, by quadrature."""
        out = np.empty((2, len(self.location)))
        shape = float(warp.bend), float(warp.low), float(warp.high)
        fill_clipped_moments(*self._packed(), _legendre(64), low, high, *shape, out)
        return out

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Return independent draws, of shape (count, rows)."""
        uniform = rng.random((count, len(self.location)))
        component = np.zeros(uniform.shape, np.intp)
        for threshold in np.cumsum(self.weights, axis=1).T[:-1]:
            component += uniform >= threshold
        rows = np.arange(len(self.location))
        noise = student.draw(self.df[component], rng)
        return self.location[rows, component] + self.scale[rows, component] * noise


@lru_cache(256)
def _folded(probabilities: bytes, levels: int, df: bytes) -> tuple[Bools, Floats, Floats]:
    """Return the arguments of `Mixture._in_tail`. Arrays come as bytes, to be a cache's key."""
    probability = np.frombuffer(probabilities).reshape(levels, -1)
    chances, shared = np.minimum(probability, 1 - probability), student.tails(np.frombuffer(df)).df
    return probability > 0.5, chances, student.ppf(chances[..., None], shared)


@cache
def _legendre(count: int) -> Floats:
    return np.array(np.polynomial.legendre.leggauss(count))


def sinh_rule(start: Floats, stop: Floats, count: int) -> tuple[Floats, Floats]:
    """Return nodes and weights, along a new first axis, for integrals from `start` to `stop`.

    This is Gauss-Legendre in arsinh z, so the nodes are dense near zero and reach far into a tail.
    """
    nodes, weights = (part.reshape(-1, *[1] * start.ndim) for part in _legendre(count))
    start, stop = np.arcsinh(start), np.arcsinh(stop)
    half = (stop - start) / 2
    u = start + half * (nodes + 1)
    return np.sinh(u), half * weights * np.cosh(u)
