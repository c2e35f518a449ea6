"""A network that gives a location and a log noise scale, under a Bayesian last layer."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from errband.core.arrays import Array, Floats, check_shapes
from errband.inference.default.prediction import Prediction
from errband.inference.last_layer import Posterior, conditioned
from errband.kernels.network import Network, layer_matrix


@dataclass(frozen=True)
class NetworkFeatures:
    """`correction` is the posterior of a change to the last layer's location output."""

    TAG: ClassVar[str] = "network"

    network: Network
    correction: Posterior
    log_noise_limits: tuple[float, float]

    def __post_init__(self) -> None:
        check_shapes(correction=(self.correction.mean, (int(self.network.sizes[-2]) + 1,)))

    def predict(self, x: Array) -> Prediction:
        """Predict rows."""
        features, location, log_noise = outputs(self.network, x, self.log_noise_limits)
        location += self.correction.location(features)
        return Prediction(location, self.correction.model_variance(features), log_noise)

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint departures of the function from its location."""
        loadings = self.correction.loadings(self.network.evaluate(x, level=-2))
        return rng.standard_normal((count, loadings.shape[1])) @ loadings.T

    def updated(self, x: Array, y: Floats, noise_variance: Floats) -> Self:
        """Condition the last layer on more rows."""
        features, location, _ = outputs(self.network, x, self.log_noise_limits)
        correction = conditioned(self.correction, features, y - location, noise_variance)
        return replace(self, correction=correction)


def outputs(
    network: Network, x: Array, limits: tuple[float, float]
) -> tuple[Floats, Floats, Floats]:
    """Return the last hidden layer, the location and the log noise scale, in double precision."""
    features = network.evaluate(x, level=-2).astype(np.float64)
    head = layer_matrix(network.parameters, network.sizes, len(network.sizes) - 2)
    location, log_noise = head[:-1].T @ features.T + head[-1:].T
    return features, location, log_noise.clip(*limits)
