"""The last layer on features that someone else made, with a flat prior on the intercept.

    y = wᵀφ + intercept + Normal(0, σ²)        w ~ Normal(0, αI)        s = α · mean‖φ − φ̄‖² / σ²

What is not given of α and σ² is averaged over. The explained share s/(1 + s) has a Beta(½, ½)
prior, and the mixture has a component at each of 32 quantiles of its posterior. If neither is
given, σ² is integrated out under the prior 1/σ², and the components are Student-t.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr

from errband.core.arrays import Array, Floats
from errband.distributions.operations import on_scale
from errband.distributions.predictive import Predictive
from errband.distributions.warp import Warp
from errband.inference.last_layer import RowSummary
from errband.inference.spectrum import PriorMixture, Spectrum

_COMPONENTS, _GRID, _ZOOMS = 32, 129, 3
_LOG_RATIO = (-25.0, 50.0)
_FLAT = 1e12  # times σ²: a prior variance that leaves the intercept to the rows


class AdaptiveLayer:
    """The posterior, given at least three rows."""

    def __init__(
        self, summary: RowSummary, prior_variance: float | None, noise_variance: float | None
    ) -> None:
        ones = summary.factor[:, -2]
        means = ones @ summary.factor / summary.rows
        means[-2] = 0
        centred = summary.factor - np.outer(ones, means)
        squares = (centred**2).sum(axis=0) / summary.rows
        # What centring leaves of a constant column is rounding, and must not be learnt from.
        constant = squares <= (1e-13 * means) ** 2
        centred[:, constant] = squares[constant] = 0
        size, least_noise = squares[:-2].sum() or 1.0, 1e-20 * (squares[-1] + means[-1] ** 2 or 1)
        # The flat intercept uses up one row's worth of evidence about the noise.
        spectrum = Spectrum(RowSummary(qr(centred, mode="r")[0], summary.rows - 1, 0.0))

        def prior_at(log_ratio: float) -> list[float]:
            ratio = np.exp(log_ratio) / size
            if noise_variance is not None:
                alpha = prior_variance or ratio * noise_variance
                return [alpha, _FLAT * noise_variance, noise_variance]
            if prior_variance is not None:
                return [prior_variance, _FLAT * prior_variance / ratio, prior_variance / ratio]
            return [ratio, _FLAT, 1e-3, least_noise]

        def log_density(log_ratio: float) -> float:
            hyperprior = log_ratio / 2 - np.logaddexp(0, log_ratio)
            return spectrum.log_evidence(prior_at(log_ratio)) + hyperprior

        known = prior_variance is not None and noise_variance is not None
        priors = [prior_at(value) for value in ([0.0] if known else _quantiles(log_density))]
        self._mixture = PriorMixture(spectrum, np.array(priors))
        self._centre, self._level = means[:-2], means[-1]

    def predict(self, features: Array) -> Predictive:
        """Predict `features` (rows, width)."""
        dist = self._mixture.predict(features - self._centre)
        return on_scale(dist, Warp(centre=self._level))

    def mean_weights(self) -> Floats:
        """The posterior mean, intercept last."""
        return self._uncentred(self._mixture.mean_weights())

    def draw_weights(self, count: int, rng: np.random.Generator) -> Floats:
        """Draw (count, width + 1) weights, intercept last."""
        return self._uncentred(self._mixture.draw_weights(count, rng))

    def _uncentred(self, weights: Floats) -> Floats:
        weights[..., -1] += self._level - weights[..., :-1] @ self._centre
        return weights


def _quantiles(log_density: Callable[[float], float]) -> list[float]:
    """The middles of equal shares of a density, from a grid that closes in on its mass."""
    low, high = _LOG_RATIO
    for _ in range(_ZOOMS):
        grid = np.linspace(low, high, _GRID)
        heights = np.array([log_density(value) for value in grid])
        first, last = np.flatnonzero(heights >= heights.max() - 20)[[0, -1]]
        low, high = grid[max(first - 1, 0)], grid[min(last + 1, _GRID - 1)]
    density = np.exp(heights - heights.max())
    mass = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return np.interp((np.arange(_COMPONENTS) + 0.5) / _COMPONENTS, mass / mass[-1], grid).tolist()
