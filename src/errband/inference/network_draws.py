"""A posterior given by drawn networks: the equal mixture of Normal(f_s(x), σ²) over the draws s."""

from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Floats, Ints, Singles, check_shapes
from errband.core.errors import ErrbandError
from errband.distributions.predictive import Predictive
from errband.kernels.network import Network

DRAWS = 100
STEPS, RATE = 25_000, 1e-3


@dataclass(frozen=True)
class NetworkDraws:
    """The draws are fixed when fitting, so a row's prediction does not depend on its neighbours."""

    sizes: Ints
    parameters: Singles
    noise_variance: float

    def __post_init__(self) -> None:
        draws = check_shapes(parameters=(self.parameters, ("draws", "weights")))["draws"]
        if not 1 <= draws <= DRAWS or self.sizes[-1] != 1:
            raise ErrbandError(f"A model holds 1 to {DRAWS} networks, each with one output.")

    def predict(self, x: Floats) -> Predictive:
        """One component for each draw. Their disagreement is the model variance."""
        return Predictive(self.outputs(x), np.array(self.noise_variance), np.zeros(1))

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) values of the function, each from one of the networks."""
        chosen = np.resize(rng.permutation(len(self.parameters)), count)
        return self.outputs(x).T[chosen]

    def outputs(self, x: Floats) -> Floats:
        """Return each network's output, (rows, draws)."""
        inputs = x.astype(np.float32)
        outputs = [Network(self.sizes, draw).evaluate(inputs) for draw in self.parameters]
        return np.hstack(outputs, dtype=np.float64)
