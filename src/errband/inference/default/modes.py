"""The shape of the noise, for tables whose errors are lopsided or fall into clusters.

The blend's one Student-t, of location m and noise scale σ, is split into three:

    location_k = m + σ δ_k        noise scale_k = σ (narrowest + e^h_k)        weights = softmax(g)

δ, h and g are polynomials in m and log σ. They are fitted to out-of-fold rows, under a prior
that holds them near one plain component, the more tightly the fewer the rows. They are kept only if
they beat that component by more than their freedom explains. The model term is fitted again with
them, since it may have stood in for the missing shape.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats, check_shapes, for_kernel
from errband.core.errors import ErrbandError
from errband.core.numerics import minimise
from errband.core.parallel import stop_if_abandoned
from errband.inference.default.weighting import quantile
from errband.inference.likelihood import likelihood_slopes, log_likelihood
from errband.inference.observations import Observations
from errband.kernels.components import polynomials, split_modes

MODES, DF = 3, 8.0
_TERMS = 8
_FEWEST_ROWS, _AMPLE_ROWS = 20, 3000
_CHANCE_GAIN, _LEAST_GAIN = 8.0, 0.02  # nats, and nats a row
_FAR, _MOST_SLIPS = 6.0, 2
_PLAIN_TAIL = 2.5  # noise scales
_PRIOR_SD = np.array([2.0, 1.0, 1.5])  # of the constant terms of δ, h and g


class Shape(NamedTuple):
    """Modes, and the factor on the blend's model term that goes with them."""

    modes: "Modes"
    trust: float


@dataclass(frozen=True)
class Modes:
    """`coefficients` is (δ h g, modes, terms). `ranges` holds the ends of m and of log σ."""

    coefficients: Floats
    ranges: Floats
    narrowest: float

    def __post_init__(self) -> None:
        check_shapes(
            coefficients=(self.coefficients, (3, "modes", 8)), ranges=(self.ranges, (2, 2))
        )
        if not self.coefficients.size:
            raise ErrbandError("The noise has no modes.")

    def apply(self, location: Floats, noise: Floats) -> Floats:
        """Return the components' locations, noise terms and weights: (3, modes, rows)."""
        location, noise = np.ascontiguousarray(location), np.ascontiguousarray(noise)
        modes = np.empty((3, self.coefficients.shape[1], len(noise)))
        split_modes(location, noise, modes, *self._constants)
        return modes

    def score(self, parts: Floats, observed: Observations) -> tuple[float, Floats]:
        """Return the total log likelihood, and its gradient by the coefficients and log(model)."""
        location, noise, model = np.ascontiguousarray(parts)
        centres, noises, weights = self.apply(location, noise)
        y, side, weight = observed.values, observed.side, observed.weight
        scale, df = np.sqrt(noises + model + observed.known_variance), np.array([DF])
        each = log_likelihood(y - centres, scale, df, side)
        pull, widen = likelihood_slopes(y - centres, scale, df, side, each)
        by_model = widen * model / (2 * scale**2)
        widen *= (noises - self.narrowest * np.sqrt(noises * noise)) / scale**2
        joint = weights * np.exp(each - (peak := each.max(axis=0))) + 1e-300
        share = joint / joint.sum(axis=0)
        slopes = np.array([share * pull * np.sqrt(noise), share * widen, share - weights])
        total = (weight * (peak + np.log(joint.sum(axis=0)))).sum()
        gradient = (weight * slopes) @ self._terms(location, noise).T
        return float(total), np.r_[gradient.ravel(), np.vdot(share, weight * by_model)]

    @cached_property
    def _constants(self) -> tuple[Floats, Floats, float]:
        return for_kernel(self.coefficients), for_kernel(self.ranges), float(self.narrowest)

    def _terms(self, location: Floats, noise: Floats) -> Floats:
        return polynomials(location, noise, self._constants[1])


def fit_shape(parts: Floats, df: float, observed: Observations, narrowest: float) -> Shape | None:
    """Fit to the blend's location, noise and model terms, the rows of `parts`, if it pays."""
    variance = parts[1] + parts[2] + observed.known_variance
    far = np.abs(observed.values - parts[0]) > _FAR * np.sqrt(variance)
    if far.sum() <= _MOST_SLIPS:  # they would win a mode of their own
        parts, observed = parts[:, ~far], observed.take(np.flatnonzero(~far))
    location, noise, model = parts
    y, side, known = observed.values, observed.side, observed.known_variance
    count = float(observed.weight.sum())
    if count < _FEWEST_ROWS or _is_coarse(y[side == 0], narrowest * np.sqrt(noise[side == 0])):
        return None
    ranges = np.quantile([location, np.log(noise) / 2], [0.002, 0.998], axis=1).T.copy()
    errors, shape = (y - location) / np.sqrt(noise + known), (3, MODES, _TERMS)
    sd, start = np.full(shape, min(count / _AMPLE_ROWS, 1) ** 0.5), np.zeros(shape)
    sd[..., 0] = _PRIOR_SD[:, None]
    # Each outer mode starts at its own tail, and is the freer the further out that lies.
    low, middle, high = quantile(errors, np.array([0.04, 0.5, 0.96]), observed.weights)
    reach = np.maximum(np.abs([low, 0, high]) / _PLAIN_TAIL, 1)
    sd[0] *= reach[:, None]
    start[..., 0] = [0.6 * low, middle, 0.6 * high], np.log(0.7 * reach), -np.log(reach)
    plain = Modes(0 * sd, ranges, narrowest)

    def at(z: Floats) -> Shape:
        return Shape(replace(plain, coefficients=sd * z[:-1].reshape(sd.shape)), np.exp(z[-1]))

    def loss(z: Floats) -> tuple[float, Floats]:
        stop_if_abandoned()
        modes, trust = at(z)
        total, gradient = modes.score(parts * [[1], [1], [trust]], observed)
        return float(z @ z / 2 - total) / count, (z - np.r_[sd.ravel(), 1] * gradient) / count

    best = minimise(loss, np.r_[(start / sd).ravel(), 0], maxfun=100, ftol=1e-5)
    single = log_likelihood(y - location, np.sqrt(noise + model + known), np.array([df]), side)
    gain = -loss(best)[0] - np.average(single, weights=observed.weights)
    return at(best) if gain > _LEAST_GAIN + _CHANCE_GAIN / count else None


def _is_coarse(y: Floats, narrowest: Floats) -> bool:
    """Say whether narrow modes could win by sitting on repeated values, as on a rating's."""
    values, which, counts = np.unique(y, return_inverse=True, return_counts=True)
    if len(values) < 2:
        return True
    lone = (np.gradient(values)[which] > 2 * narrowest) & (counts[which] > 2)
    return bool(lone.mean() > 0.15)
