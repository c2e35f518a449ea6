"""Stochastic variational inference on one row, and one draw w = m + s·e of the weights, at a time.

With N rows, noise variance σ² and prior variance p, a row's share of the negative bound is

    F = (y - f(x; w))² / 2σ² + (1/N) Σ [(m² + s²) / 2p - log s]

    m ← m - rate · σ² · ∂F/∂m        s ← s · (1 - spread rate · ∂F/∂log s)

The factor σ² keeps the means' steps stable while the noise variance falls by orders of magnitude.
A spread changes by at most a half in one step. The weights are laid out as in `pairs`.
"""

from typing import NamedTuple

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.bp_update import SIGNAL, SUM, VALUE, rectify, through_relu
from errband.kernels.compile import inlined, kernel
from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.lanes import LANES, Lanes, load, spread, store, total, where
from errband.kernels.pairs import LINE, layer_start


class Steps(NamedTuple):
    """The coefficients of both updates, where g is -∂(½ residual²)/∂w."""

    mean_by_gradient: np.float32
    mean_by_prior: np.float32
    spread_by_gradient: np.float32
    spread_by_entropy: np.float32
    spread_by_prior: np.float32


def make_steps(rate: float, spread_rate: float, noise: float, prior: float, rows: int) -> Steps:
    """Work out the coefficients for these noise and prior variances."""
    for_means = rate, rate * noise / (rows * prior)
    for_spreads = spread_rate / noise, spread_rate / rows, spread_rate / (rows * prior)
    return Steps(*np.array([*for_means, *for_spreads], np.float32))


@inlined
def _draw(weights: Singles, at: int, e: Lanes) -> Lanes:
    return load(weights, at) + load(weights, at + LANES) * e


@inlined
def _step(weights: Singles, at: int, e: Lanes, g: Lanes, steps: Steps) -> Lanes:
    """Update a line, and return the weights that were drawn from it."""
    m, s = load(weights, at), load(weights, at + LANES)
    deviation = s * e
    change = steps.spread_by_entropy - s * s * steps.spread_by_prior
    change += g * deviation * steps.spread_by_gradient
    change = where(change < 0.5, change, 0.5)
    store(weights, at, m + (g * steps.mean_by_gradient - m * steps.mean_by_prior))
    store(weights, at + LANES, s + s * where(change > -0.5, change, -0.5))
    return m + deviation


@kernel
def vary_rows(
    weights: Singles,
    steps: Steps,
    x: Singles,
    y: Floats,
    normals: Singles,
    offsets: Ints,
    units: Singles,
    width: int,
) -> float:
    """Take a step for each row in turn, in place, and return the sum of squared residuals.

    A row's e, in the flat order of the parameters, is `normals` from its offset on; `LANES` more
    numbers must follow. The last column of `x` is ones.
    """
    mode = flush_denormals()
    inputs, top = x.shape[1] - 1, len(units) - 1
    output = layer_start(top + 1, inputs, width)
    squares = 0.0
    for row in range(len(x)):
        first, at = offsets[row], 0  # where the present layer's e begins
        for layer in range(top + 1):
            count = width + 1 if layer else inputs + 1
            for j in range(0, width, LANES):
                sums = spread(0)
                for i in range(count):
                    value = units[layer - 1, VALUE, i] if layer else x[row, i]
                    sums += _draw(weights, at, load(normals, first + i * width + j)) * value
                    at += LINE
                store(units, (layer, SUM, j), sums)
            rectify(units, layer, width)
            first += count * width

        sums = spread(0)
        for j in range(0, width + 1, LANES):
            w = _draw(weights, output + 2 * j, load(normals, first + j))
            sums += w * load(units, (top, VALUE, j))
        residual = y[row] - total(sums)
        squares += residual * residual
        for j in range(0, width + 1, LANES):
            g = load(units, (top, VALUE, j)) * residual
            w = _step(weights, output + 2 * j, load(normals, first + j), g, steps)
            store(units, (top, SIGNAL, j), w * residual)

        for layer in range(top, -1, -1):
            count, at = width + 1 if layer else inputs + 1, layer_start(layer, inputs, width)
            first -= count * width
            for j in range(0, width, LANES):
                signals = through_relu(units, layer, j)
                for i in range(count):
                    g = signals * (units[layer - 1, VALUE, i] if layer else x[row, i])
                    w = _step(weights, at, load(normals, first + i * width + j), g, steps)
                    if layer:
                        earlier = units[layer - 1, SIGNAL, i] if j else np.float32(0)
                        units[layer - 1, SIGNAL, i] = earlier + total(w * signals)
                    at += LINE
    restore_denormals(mode)
    return squares
