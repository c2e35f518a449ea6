"""The shape of the noise, for large tables whose errors are lopsided or fall into clusters.

The blend's one Student-t, of location m and noise scale σ, is split into three:

    location_k = m + σ δ_k        noise scale_k = σ (narrowest + e^h_k)        weights = softmax(g)

δ, h and g are polynomials in m and log σ. They are fitted to out-of-fold rows, and kept only if
they beat the single component on rows that they were not fitted to.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Floats, check_shapes
from errband.core.numerics import minimise
from errband.core.parallel import stop_if_abandoned
from errband.inference.default.prediction import likelihood_slopes, log_likelihood

MODES, DF = 3, 8.0
_TERMS = 8
_FEWEST_ROWS = 1500
_LEAST_GAIN = 0.02  # nats a row
_START = np.array([[-0.8, 0, 0.8], [-0.5, -0.5, -0.2], [0, 0, 0]])  # δ, h, g


@dataclass(frozen=True)
class Modes:
    """`coefficients` is (δ h g, modes, terms). `ranges` holds the ends of m and of log σ."""

    coefficients: Floats
    ranges: Floats
    narrowest: float

    def __post_init__(self) -> None:
        check_shapes(
            coefficients=(self.coefficients, (3, "modes", "terms")), ranges=(self.ranges, (2, 2))
        )

    @classmethod
    def fit(
        cls, parts: Floats, df: float, y: Floats, side: Floats, narrowest: float
    ) -> Self | None:
        """Fit to the blend's location, noise and model terms, the rows of `parts`, if it pays."""
        location, noise, model = parts
        if len(y) < _FEWEST_ROWS:
            return None
        # On a coarse target, such as a rating, narrow modes would win by sitting on the values.
        steps = np.diff(np.unique(y))
        if np.median(steps) > 2 * narrowest * np.sqrt(np.median(noise)):
            return None
        ranges = np.quantile([location, np.log(noise) / 2], [0.002, 0.998], axis=1).T
        coefficients = np.zeros((3, MODES, _TERMS))
        coefficients[..., 0] = _START
        trial = np.arange(len(y)) % 3 == 0
        modes = cls(coefficients, ranges.copy(), narrowest)._improved(
            parts[:, ~trial], y[~trial], side[~trial]
        )
        single = log_likelihood(y - location, np.sqrt(noise + model), np.array([df]), side)
        gain = modes.score(parts[:, trial], y[trial], side[trial])[0] - single[trial].sum()
        return modes._improved(parts, y, side) if gain > _LEAST_GAIN * trial.sum() else None

    def apply(self, location: Floats, noise: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the components' locations, noise terms and weights, each (modes, rows)."""
        shift, width, logit = self.coefficients @ self._terms(location, noise)
        weights = np.exp(logit - logit.max(axis=0))
        scale = self.narrowest + np.exp(np.minimum(width, 20))
        return location + np.sqrt(noise) * shift, noise * scale**2, weights / weights.sum(axis=0)

    def score(self, parts: Floats, y: Floats, side: Floats) -> tuple[float, Floats]:
        """Return the total log likelihood, and its gradient with respect to the coefficients."""
        location, noise, model = parts
        centres, noises, weights = self.apply(location, noise)
        scale, df = np.sqrt(noises + model), np.array([DF])
        each = log_likelihood(y - centres, scale, df, side)
        pull, widen = likelihood_slopes(y - centres, scale, df, side, each)
        widen *= (noises - self.narrowest * np.sqrt(noises * noise)) / scale**2
        joint = weights * np.exp(each - (peak := each.max(axis=0))) + 1e-300
        share = joint / joint.sum(axis=0)
        slopes = np.array([share * pull * np.sqrt(noise), share * widen, share - weights])
        total = (peak + np.log(joint.sum(axis=0))).sum()
        return float(total), slopes @ self._terms(location, noise).T

    def _improved(self, parts: Floats, y: Floats, side: Floats) -> Self:
        def loss(flat: Floats) -> tuple[float, Floats]:
            stop_if_abandoned()
            total, gradient = self._with(flat).score(parts, y, side)
            return float(flat @ flat / 2 - total) / len(y), (flat - gradient.ravel()) / len(y)

        return self._with(minimise(loss, self.coefficients.ravel(), maxfun=80, ftol=1e-5))

    def _with(self, flat: Floats) -> Self:
        return replace(self, coefficients=flat.reshape(self.coefficients.shape))

    def _terms(self, location: Floats, noise: Floats) -> Floats:
        low, high = self.ranges.T[..., None]
        a, b = 2 * np.clip(([location, np.log(noise) / 2] - low) / (high - low + 1e-9), 0, 1) - 1
        square = 2 * a * a - 1  # Chebyshev's polynomials, which the optimiser finds easy
        cubic, cross = 2 * a * square - a, a * b
        return np.array([np.ones_like(a), a, b, square, cross, 2 * b * b - 1, cubic, square * b])
