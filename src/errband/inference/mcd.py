"""Monte Carlo dropout (Gal & Ghahramani 2016): train with dropout, and keep it on to predict.

Each input and hidden unit is dropped with probability p = 0.05. A unit prior variance becomes the
penalty (1 − p)/2 on squared weights, and 1/2 on squared biases.
"""

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.progress import Advance
from errband.core.random import stream
from errband.inference.network_draws import DRAWS, RATE, NetworkDraws
from errband.inference.point_network import spread_penalties, train_point_network
from errband.kernels.network import layer_matrix

DROPOUT = 0.05


def fit_mcd(
    x: Floats, y: Floats, sizes: Ints, seed: int, advance: Advance, epochs: int
) -> NetworkDraws:
    """Train, then draw networks in which the weights that leave a dropped unit are zero."""
    trained = train_point_network(
        x,
        y,
        sizes,
        seed,
        advance,
        penalties=spread_penalties(sizes, (1 - DROPOUT) / 2, 1 / 2),
        rates=(RATE, RATE),
        epochs=epochs,
        dropout=DROPOUT,
    )
    draws, rng = np.tile(trained.network.parameters, (DRAWS, 1)), stream(seed, "draws")
    for layer, units in enumerate(sizes[:-1]):
        # Every unit is dropped in exactly its share of the draws. Left to chance, one input in 170
        # would never be, though the noise variance was learnt as if it were.
        dropped = rng.permuted(np.tile(np.arange(DRAWS), (units, 1)), axis=1) < DROPOUT * DRAWS
        for draw, mask in zip(draws, dropped.T, strict=True):
            layer_matrix(draw, sizes, layer)[:-1][mask] = 0
    return NetworkDraws(sizes, draws, trained.noise_variance)
