"""Mean-field variational inference: independent Normal weights that maximise the evidence bound.

    E_q log Normal(y | f(x), σ²) − KL(q ‖ Normal(0, I))

The expectation is estimated from 10 draws for each row of a batch, and the divergence is exact.
"""

import math

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.core.progress import Advance
from errband.core.random import stream
from errband.inference.batches import BATCH_ROWS, random_windows, runs, steps_per_epoch
from errband.inference.network_draws import DRAWS, RATE, NetworkDraws
from errband.inference.point_network import FIRST_LOG_NOISE, require_finite
from errband.kernels.mfvi_steps import PLANES, SQUARE, VALUE, mfvi_steps
from errband.kernels.network import initial_parameters
from errband.kernels.tiles import aligned_zeros

_DRAWS_A_STEP = 10
_FIRST_VARIANCE = 1e-5


def make_workspace(sizes: Ints, columns: int) -> Singles:
    """The planes for `mfvi_steps`, with a row of ones under each level."""
    ones = np.cumsum(sizes + 1) - 1
    work = aligned_zeros((PLANES, int(ones[-1]) + 1, columns))
    work[VALUE, ones] = work[SQUARE, ones] = 1
    return work


def fit_mfvi(
    x: Floats, y: Floats, sizes: Ints, seed: int, advance: Advance, epochs: int
) -> NetworkDraws:
    """Train from a nearly certain network, then draw networks from q."""
    means = initial_parameters(sizes, stream(seed, "network"))
    state = np.zeros((4, 2 * len(means) + 1), np.float32)
    state[0] = [*means, *np.full_like(means, math.log(_FIRST_VARIANCE) / 2), FIRST_LOG_NOISE]
    table = (np.ascontiguousarray(x, np.float32), y.astype(np.float32))
    columns = BATCH_ROWS * _DRAWS_A_STEP
    work, rng = make_workspace(sizes, columns), stream(seed, "normals")
    for run in runs(len(y), epochs, stream(seed, "order")):
        normals = random_windows(rng.standard_normal, columns * int(sizes[1:].sum()), len(run), rng)
        mfvi_steps(state, sizes, *table, run.order, run.edges, *normals, work, RATE, run.done)
        require_finite(state)
        advance(len(run) / (epochs * steps_per_epoch(len(y))))

    means, log_sds = state[0, :-1].reshape(2, -1)
    normal = stream(seed, "draws").standard_normal((DRAWS, len(means)), np.float32)
    draws: Singles = np.add(means, np.exp(log_sds) * normal)
    return NetworkDraws(sizes, draws, math.exp(state[0, -1]))
