"""Per-row mixtures of Student-t components, on the latent scale: p(t) = Σ w t_df((t - m)/s)/s."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats
from errband.distributions import student

_JUMP = 1e-9
LEAST_TAIL = 1e-100  # a smaller chance has the same score


@dataclass(frozen=True)
class Mixture:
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
        """Return the quantiles for probabilities in (0, 1), of shape (rows,) or (1,)."""
        return self._in_tail(probability > 0.5, np.minimum(probability, 1 - probability))

    def scores(self, t: Floats, df: Floats) -> Floats:
        """Return the quantile of a standard Student-t that has the same cdf as `t`."""
        if np.array_equal(self.df, df):
            return self._standardise(t)[..., 0]
        below, above = self.cdf(t), self.mirrored().cdf(-t)
        lower = student.ppf(np.maximum(np.minimum(below, above), LEAST_TAIL), df)
        return np.where(below > above, -lower, lower)

    def at_scores(self, scores: Floats, df: Floats) -> Floats:
        """Undo `scores`. The last axis has one for each row, or one for all."""
        if np.array_equal(self.df, df):
            return self.location[:, 0] + self.scale[:, 0] * scores
        flat = scores.reshape(-1, scores.shape[-1])
        tails = np.maximum(student.cdf(-np.abs(flat), df), LEAST_TAIL)
        values = [self._in_tail(upper, tail) for upper, tail in zip(flat > 0, tails, strict=True)]
        return np.reshape(values, (*scores.shape[:-1], len(self.location)))

    def _in_tail(self, upper: Bools, tail: Floats) -> Floats:
        """Solve each row in its own lower tail, where the cdf has all its digits."""
        sign = np.where(upper, -1.0, 1.0)
        folded = Mixture(self.location * sign[:, None], self.scale, self.weights, self.df)
        return sign * folded._lower_quantile(tail)

    def _lower_quantile(self, probability: Floats) -> Floats:
        """Newton's method, falling back on bisection between the components' own quantiles."""
        each = self.location + self.scale * student.ppf(probability[:, None], self.df)
        low, high, result = each.min(axis=1), each.max(axis=1), self._average(each)
        probability = np.broadcast_to(probability, result.shape)
        if (jumps := self.scale[:, -1] < _JUMP).any():  # Newton's method cannot cross an atom
            place, reach = self.location[:, -1], 100 * self.scale[:, -1]
            before, after = (self.cdf(place + side * reach) for side in (-1, 1))
            low = np.where(jumps & (probability > after), np.maximum(low, place + reach), low)
            high = np.where(jumps & (probability < before), np.minimum(high, place - reach), high)
            within = jumps & (probability >= before) & (probability <= after)
            low, high = np.where(within, place, [low, high])
            result = np.clip(result, low, high)
        rows = np.flatnonzero(high > low)
        for attempt in range(200):
            if len(rows) == 0:
                break
            part = Mixture(self.location[rows], self.scale[rows], self.weights[rows], self.df)
            t, wanted = result[rows], probability[rows]
            excess = part.cdf(t) - wanted
            low[rows] = np.where(excess < 0, t, low[rows])
            high[rows] = np.where(excess > 0, t, high[rows])
            with np.errstate(over="ignore", invalid="ignore"):
                step = t - excess * np.exp(-part.logpdf(t))
            newton = (step >= low[rows]) & (step <= high[rows]) & (attempt < 12)
            close = np.abs(excess) <= 1e-6 * wanted  # one more Newton step squares this error
            fallback = np.where(close, t, (low[rows] + high[rows]) / 2)
            result[rows] = np.where(newton, step, fallback)
            rows = rows[~close & (result[rows] != t)]
        return result

    def moments(self) -> tuple[Floats, Floats, Floats]:
        """Return the mean, the components' mean variance, and the variance of their locations."""
        mean = self._average(self.location)
        within = self._average(self.scale**2 * student.variance(self.df))
        return mean, within, self._average((self.location - mean[:, None]) ** 2)

    def clipped_moments(
        self, function: Callable[[Floats], Floats], low: float, high: float
    ) -> tuple[Floats, Floats]:
        """Return the mean and variance of `function(clip(t, low, high))`, by quadrature."""
        start, stop = (low - self.location) / self.scale, (high - self.location) / self.scale
        reach = np.minimum(-student.ppf(np.array([1e-15]), self.df), 1e5)
        ends = np.clip([start, stop], -reach, reach)  # a far bound's square would overflow
        z, mass = sinh_rule(ends[0], ends[1], 64)
        mass *= np.exp(student.logpdf(z, self.df))
        z = np.concatenate([z, ends])
        mass = np.concatenate([mass, [student.cdf(start, self.df), student.cdf(-stop, self.df)]])
        mass /= mass.sum(axis=0)
        values = function(np.clip(self.location + self.scale * z, low, high))
        mean = self._average((mass * values).sum(axis=0))
        return mean, self._average(((np.sqrt(mass) * (values - mean[:, None])) ** 2).sum(axis=0))

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Return independent draws, of shape (count, rows)."""
        uniform = rng.random((count, len(self.location)))
        component = np.zeros(uniform.shape, np.intp)
        for threshold in np.cumsum(self.weights, axis=1).T[:-1]:
            component += uniform >= threshold
        rows = np.arange(len(self.location))
        noise = student.draw(self.df[component], rng)
        return self.location[rows, component] + self.scale[rows, component] * noise


_legendre = cache(np.polynomial.legendre.leggauss)


def sinh_rule(start: Floats, stop: Floats, count: int) -> tuple[Floats, Floats]:
    """Return nodes and weights, along a new first axis, for integrals from `start` to `stop`.

    This is Gauss-Legendre in arsinh z, so the nodes are dense near zero and reach far into a tail.
    """
    nodes, weights = (part.reshape(-1, *[1] * start.ndim) for part in _legendre(count))
    start, stop = np.arcsinh(start), np.arcsinh(stop)
    half = (stop - start) / 2
    u = start + half * (nodes + 1)
    return np.sinh(u), half * weights * np.cosh(u)
