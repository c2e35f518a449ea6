"""Variational inference after Graves (2011): independent Gaussian weights, one draw for each row.

The bound is highest when the noise variance is the mean squared residual, and the prior variance is
the mean of m² + s² over the weights. After each pass the first is set so, and the second moves
part of the way there on a log scale.
"""

from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.core.random import stream
from errband.kernels.bp_update import FIELDS
from errband.kernels.lanes import LANES
from errband.kernels.network import initial_parameters
from errband.kernels.pairs import Pairs
from errband.kernels.vi_update import make_steps, vary_rows

_WINDOWS = 2**15
_LEAST_NOISE = 1e-8
# A whole step fits the prior to the small first weights, and it then pulls them all to zero.
_PRIOR_STEP = 0.05


@dataclass(frozen=True)
class Posterior:
    """Each weight's mean and standard deviation, and the noise variance."""

    mean: Singles
    spread: Singles
    noise_variance: float

    def draw(self, count: int, rng: np.random.Generator) -> Singles:
        """Draw rows of weights in mirrored pairs, whose errors in the mean largely cancel."""
        normals = rng.standard_normal((count // 2, len(self.mean)), np.float32)
        return self.mean + self.spread * np.concatenate([normals, -normals])


def train(
    x: Floats,
    y: Floats,
    sizes: Ints,
    passes: int,
    seed: int,
    *,
    rate: float,
    spread_rate: float,
    first_spread: float,
) -> Posterior | None:
    """Maximise the evidence lower bound, or return None if the steps diverge."""
    weights = Pairs(sizes, initial_parameters(sizes, stream(seed, "weights")), first_spread)
    units, rng = weights.scratch(FIELDS), stream(seed, "order")
    # Fresh normals for every weight would cost ten times the step itself. A row reads a window of
    # one pool at a random place instead, so two rows seldom give any weight the same number.
    normals = stream(seed, "normals").standard_normal(_WINDOWS + len(weights.slots))
    pool = np.pad((normals - normals.mean()) / normals.std(), (0, LANES)).astype(np.float32)
    noise = prior = 1.0
    for _ in range(passes):
        steps, squares = make_steps(rate, spread_rate, noise, prior, len(x)), 0.0
        for rows, batch in weights.batches(x, rng.permutation(len(x))):
            offsets = rng.integers(_WINDOWS, size=len(rows))
            squares += vary_rows(
                weights.values, steps, batch, y[rows], pool, offsets, units, weights.width
            )
        noise = max(squares / len(x), _LEAST_NOISE)
        best_prior = float(np.square(weights.values, dtype=np.float64).sum()) / len(weights.slots)
        prior *= (best_prior / prior) ** _PRIOR_STEP
        if not noise + prior < 1e12:
            return None
    return Posterior(weights.first(), weights.second(), noise)
