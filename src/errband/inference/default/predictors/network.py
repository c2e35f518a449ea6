"""A network that gives a location and a log noise scale, under a Bayesian last layer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from errband.core.arrays import Array, Floats, Singles, as_rows, check_shapes, for_kernel
from errband.core.errors import ErrbandError
from errband.inference.default.prediction import Member
from errband.inference.last_layer import Posterior, conditioned
from errband.kernels.features import cut_strips, predict_network
from errband.kernels.network import Network


@dataclass(frozen=True)
class NetworkFeatures(Member):
    """`correction` is the posterior of a change to the last layer's location output."""

    TAG: ClassVar[str] = "network"

    network: Network
    correction: Posterior
    log_noise_limits: tuple[float, float]

    def __post_init__(self) -> None:
        check_shapes(correction=(self.correction.mean, (int(self.network.sizes[-2]) + 1,)))
        if len(self.network.sizes) < 3 or self.network.sizes[-1] != 2:
            raise ErrbandError("A member's network must have a hidden layer and two outputs.")

    def predict_into(self, x: Array, out: Floats) -> None:
        """Predict rows."""
        predict_network(as_rows(x, self.network.sizes.item(0), np.float32), out, *self._constants)

    @cached_property
    def _constants(self) -> tuple[Any, ...]:
        """The arguments of `predict_network`."""
        network, correction = self.network, self.correction
        location, log_noise = _head(network).T
        last_layer = np.column_stack([correction.root, log_noise, location + correction.mean])
        return (
            for_kernel(network.parameters, np.float32),
            for_kernel(network.sizes, np.int64),
            network.activation,
            *cut_strips(np.roll(last_layer, 1, axis=0)),
            *map(float, self.log_noise_limits),
        )

    def draw(
        self, x: Array, count: int, rng: np.random.Generator, variance: Floats | None = None
    ) -> Floats:
        """Return (count, rows) joint departures of the function from its location."""
        loadings = self.correction.loadings(self.network.evaluate(x, level=-2))
        return rng.standard_normal((count, loadings.shape[1])) @ loadings.T

    def updated(self, x: Array, y: Floats, noise_variance: Floats, worth: Floats) -> Self:
        """Condition the last layer on more rows."""
        features, location, _ = outputs(self.network, x, self.log_noise_limits)
        correction = conditioned(self.correction, features, y - location, noise_variance)
        return replace(self, correction=correction)


def outputs(
    network: Network, x: Array, limits: tuple[float, float]
) -> tuple[Floats, Floats, Floats]:
    """Return the last hidden layer, the location and the log noise scale, in double precision."""
    features = network.evaluate(x, level=-2).astype(np.float64)
    head = _head(network)
    location, log_noise = head[:-1].T @ features.T + head[-1:].T
    return features, location, log_noise.clip(*limits)


def _head(network: Network) -> Singles:
    """Return the last layer's matrix: (features + 1, 2), with the bias last."""
    rows = network.sizes[-2] + 1
    return network.parameters[-2 * rows :].reshape(rows, 2)
