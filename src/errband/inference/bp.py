"""Plain backpropagation: one point estimate of the weights, by a gradient step for each row."""

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.core.random import stream
from errband.kernels.bp_update import FIELDS, descend_rows, step_powers
from errband.kernels.network import initial_parameters
from errband.kernels.pairs import LONGEST_BATCH, Pairs


def train(
    x: Floats,
    y: Floats,
    sizes: Ints,
    passes: int,
    seed: int,
    *,
    rate: float,
    momentum: float,
    decay: float,
) -> Singles | None:
    """Return the weights that minimise ½ Σ residual² + ½ decay ‖w‖², or None on divergence.

    `rate` is the distance that a unit gradient moves a weight in the end, momentum included, so
    that the two can be chosen apart.
    """
    weights = Pairs(sizes, initial_parameters(sizes, stream(seed, "weights")), 0)
    units, rng = weights.scratch(FIELDS), stream(seed, "order")
    step = rate * (1 - momentum)
    powers = step_powers(step, momentum, decay / len(x), min(len(x), LONGEST_BATCH))
    for _ in range(passes):
        for rows, batch in weights.batches(x, rng.permutation(len(x))):
            descend_rows(weights.values, powers, batch, y[rows], units, weights.width, step)
        if not np.isfinite(weights.values).all():
            return None
    return weights.first()
