"""A neural linear model: a network's last hidden layer under Bayesian linear regression.

The last layer's prior, (α_W, α_b, σ²) or (α_W, α_b, a₀, b₀), is either the one that training ended
with, or is averaged over by 200 slice samples from evidence × a uniform hyperprior.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from errband.core.arrays import Floats, check_shapes
from errband.core.errors import ErrbandError
from errband.core.random import stream
from errband.distributions.predictive import Predictive
from errband.inference.last_layer import RowSummary
from errband.inference.point_network import PointNetwork, require_finite
from errband.inference.spectrum import PriorMixture, Spectrum
from errband.kernels.network import Network
from errband.sampling.slice import slice_sample

SAMPLES = 200
# The hyperprior is uniform in log α_W and log α_b, and in σ², a₀ and b₀ themselves.
_LOG_VARIANCE = (-15.0, 15.0)
_NOISE_VARIANCE, _NOISE_SHAPE, _NOISE_RATE = (1e-11, 10.0), (1e-3, 20.0), (1e-11, 10.0)
_CHUNK_ROWS = 8192


@dataclass(frozen=True)
class NeuralLinear:
    """The features, what the rows say of the last layer, and its `priors` (components, 3 or 4)."""

    TAG: ClassVar[str] = "last_layer"

    features: Network
    summary: RowSummary
    priors: Floats

    def __post_init__(self) -> None:
        sizes = check_shapes(priors=(self.priors, ("components", "entries")))
        fits = self.summary.width == self.features.sizes[-1] and sizes["entries"] in (3, 4)
        if not (fits and 1 <= sizes["components"] <= SAMPLES and (self.priors > 0).all()):
            raise ErrbandError("The last layer does not fit its network, or its prior is invalid.")

    @classmethod
    def of(cls, features: Network, prior: Floats, x: Floats, y: Floats) -> "NeuralLinear":
        """Regress `y` on the features of `x`, under one prior."""
        model = cls(features, RowSummary.empty(int(features.sizes[-1])), prior[None]).add(x, y)
        require_finite(model.summary.factor)  # finite weights can still overflow the features
        return model

    @classmethod
    def from_point(cls, point: PointNetwork, x: Floats, y: Floats) -> "NeuralLinear":
        """Replace a network's output layer, under the prior α_W = 1/width and α_b = 1."""
        sizes = point.network.sizes[:-1]
        hidden = point.network.parameters[: -(sizes[-1] + 1)]
        features = Network(sizes, hidden, point.network.activation, point.network.activation)
        return cls.of(features, np.array([1 / sizes[-1], 1.0, point.noise_variance]), x, y)

    def add(self, x: Floats, y: Floats) -> "NeuralLinear":
        """Learn more rows exactly, with the features and the priors as they are."""
        summary = self.summary
        for start in range(0, len(y), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            summary = summary.add(self.features.evaluate(x[rows]), y[rows])
        return replace(self, summary=summary)

    def with_sampled_priors(self, seed: int) -> "NeuralLinear":
        """Replace the priors by a chain whose first sample is the first of the present ones.

        As published, nothing is discarded as burn-in.
        """
        noise = [_NOISE_VARIANCE] if self.priors.shape[1] == 3 else [_NOISE_SHAPE, _NOISE_RATE]
        bounds = np.array([_LOG_VARIANCE, _LOG_VARIANCE, *noise])
        log_evidence = Spectrum(self.summary).log_evidence

        def log_density(point: Floats) -> float:
            weight, bias, *rest = point.tolist()
            return log_evidence([math.exp(weight), math.exp(bias), *rest])

        start = np.clip([*np.log(self.priors[0, :2]), *self.priors[0, 2:]], *bounds.T)
        rng = stream(seed, "slice")
        chain = np.vstack([start, slice_sample(log_density, start, bounds, SAMPLES - 1, rng, 2.0)])
        chain[:, :2] = np.exp(chain[:, :2])
        return replace(self, priors=chain)

    def predict(self, x: Floats) -> Predictive:
        """One component for each prior."""
        return self._mixture.predict(self.features.evaluate(x))

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint draws of the function."""
        weights = self._mixture.draw_weights(count, rng)
        return weights[:, :-1] @ self.features.evaluate(x).T + weights[:, -1:]

    @cached_property
    def _mixture(self) -> PriorMixture:
        return PriorMixture(Spectrum(self.summary), self.priors)
