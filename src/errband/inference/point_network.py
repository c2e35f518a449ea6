"""A point estimate of a network: maximise log Normal(y | f(x), σ²) − Σ γθ² over θ and σ².

This is all of `map`, the features of `map-nl`, and with dropout the training of `mcd`.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import ClassVar

import numpy as np

from errband.core.arrays import Array, Floats, Ints, Singles
from errband.core.progress import Advance
from errband.core.random import stream
from errband.distributions.predictive import Predictive
from errband.inference.batches import BATCH_ROWS, random_windows, runs, steps_per_epoch
from errband.kernels.network import Network, initial_parameters, make_workspace
from errband.kernels.point_steps import point_steps

FIRST_LOG_NOISE = -3.0


@dataclass(frozen=True)
class PointNetwork:
    """A network with one output, and the variance of the noise about it."""

    TAG: ClassVar[str] = "point"

    network: Network
    noise_variance: float

    def predict(self, x: Floats) -> Predictive:
        """A Normal with no model variance."""
        location = self.network.evaluate(x).astype(np.float64)
        return Predictive(location, np.array(self.noise_variance), np.zeros(1))


def spread_penalties(sizes: Ints, on_weights: float, on_biases: float) -> Singles:
    """γ for each of the flat parameters."""
    counts = [(inputs * units, units) for inputs, units in pairwise(sizes.tolist())]
    return np.repeat([on_weights, on_biases] * len(counts), np.ravel(counts)).astype(np.float32)


def require_finite(*arrays: Array) -> None:
    """Raise the error by which a search, or the estimator, knows of a diverged training."""
    if not all(np.isfinite(array).all() for array in arrays):
        raise FloatingPointError("the training diverged")


def train_point_network(
    x: Floats,
    y: Floats,
    sizes: Ints,
    seed: int,
    advance: Advance,
    *,
    penalties: Singles,
    rates: tuple[float, float],
    epochs: int,
    dropout: float = 0.0,
) -> PointNetwork:
    """Train by Adam, at one rate for θ and one for log σ². `advance` gets shares of the work."""
    network, noise = np.zeros((4, len(penalties)), np.float32), np.zeros((4, 1), np.float32)
    network[0], noise[0] = initial_parameters(sizes, stream(seed, "network")), FIRST_LOG_NOISE
    table = (np.ascontiguousarray(x, np.float32), y.astype(np.float32))
    work, rng = make_workspace(sizes, BATCH_ROWS), stream(seed, "dropout")
    for run in runs(len(y), epochs, stream(seed, "order")):
        masks = (np.zeros(0, np.float32), np.zeros(len(run), np.int64))
        if dropout:
            length = BATCH_ROWS * int(sizes.sum())
            masks = random_windows(lambda size: rng.random(size) >= dropout, length, len(run), rng)
        batches = (*table, run.order, run.edges)
        point_steps(network, noise, sizes, *batches, penalties, *masks, work, rates, run.done)
        require_finite(network, noise)
        advance(len(run) / (epochs * steps_per_epoch(len(y))))
    return PointNetwork(Network(sizes, network[0].copy()), math.exp(noise[0, 0]))
