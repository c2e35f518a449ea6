"""The update of probabilistic backpropagation, fused with its backward pass.

With Z = Normal(y | output mean, output variance + noise variance), each weight's mean m and
variance v move by

    m ← m + v ∂logZ/∂m        v ← v - v² [(∂logZ/∂m)² - 2 ∂logZ/∂v]

No gradient of a weight is ever stored. A weight is read once, passes its signal down, and is
written back; in the first layer it also takes in the next row before it leaves the registers.
"""

import numpy as np

from errband.core.arrays import Floats, Singles
from errband.kernels.compile import inlined, kernel
from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.lanes import LANES, Lanes, load, spread, store, total, where
from errband.kernels.pairs import LINE, layer_start
from errband.kernels.pbp_forward import (
    ACTIVE,
    D_MEAN,
    D_VARIANCE,
    DENSITY,
    MEAN,
    SPILL,
    SQUARE,
    VARIANCE,
    enter_row,
    finish_row,
    store_sums,
)
from errband.kernels.pbp_gamma import match_gamma

# A row is never revisited in a stream, so one mistyped target would throw the weights off for good.
# A residual counts as at most this many predicted standard deviations.
LARGEST_SURPRISE = 20.0
# Both lie far from any variance that training reaches, and keep every product within range.
_LEAST_VARIANCE, _LARGEST_VARIANCE = 1e-30, 1e6


@inlined
def _accept(
    weights: Singles, at: int, m: Lanes, v: Lanes, new_m: Lanes, new_v: Lanes
) -> tuple[Lanes, Lanes]:
    """Store and return a line's new pairs, or the old where the new variance is unusable."""
    usable = (new_v > _LEAST_VARIANCE) & (new_v < _LARGEST_VARIANCE)
    m, v = where(usable, new_m, m), where(usable, new_v, v)
    store(weights, at, m)
    store(weights, at + LANES, v)
    return m, v


@inlined
def _update_line(
    weights: Singles, at: int, mean: Lanes, variance: Lanes, square: Lanes, dm: Lanes, dv2: Lanes
) -> tuple[Lanes, Lanes]:
    """Update one line, from its inputs' moments and the gradients of its sums (`dv2` is doubled).

    Return its terms of the gradients for the inputs' means and (doubled) variances.
    """
    m, v = load(weights, at), load(weights, at + LANES)
    m_dv2, v_dv2 = m * dv2, v * dv2
    step = v * (mean * dm + m_dv2 * variance)
    _accept(weights, at, m, v, m + step, (v + v * v_dv2 * square) - step * step)
    return m * dm + v_dv2 * mean, m * m_dv2 + v_dv2


@inlined
def _through_relu(units: Singles, layer: int, j: int, n: int) -> tuple[Lanes, Lanes]:
    """Take a block's gradients back through its ReLU, to its sums over `n` inputs."""
    dm, dv2 = load(units, (layer, D_MEAN, j)), load(units, (layer, D_VARIANCE, j))
    active, density = load(units, (layer, ACTIVE, j)), load(units, (layer, DENSITY, j))
    by_mean = dm * active + dv2 * load(units, (layer, SPILL, j))
    by_variance = dv2 * active + density * (dm - dv2 * load(units, (layer, MEAN, j)))
    return by_mean * (1 / np.sqrt(n)), by_variance * (1 / n)


@inlined
def _update_output(
    weights: Singles, at: int, units: Singles, width: int, dm: float, dv2: float
) -> None:
    top = len(units) - 1
    for j in range(0, width + 1, LANES):
        by_mean, by_variance = _update_line(
            weights,
            at + 2 * j,
            load(units, (top, MEAN, j)),
            load(units, (top, VARIANCE, j)),
            load(units, (top, SQUARE, j)),
            spread(dm / np.sqrt(width + 1)),
            spread(dv2 / (width + 1)),
        )
        store(units, (top, D_MEAN, j), by_mean)
        store(units, (top, D_VARIANCE, j), by_variance)


@inlined
def _update_hidden(weights: Singles, at: int, units: Singles, layer: int, width: int) -> None:
    below = layer - 1
    for j in range(0, width, LANES):
        store(units, (below, D_MEAN, j), spread(0))
        store(units, (below, D_VARIANCE, j), spread(0))
    for j in range(0, width, LANES):
        dm, dv2 = _through_relu(units, layer, j, width + 1)
        for i in range(width + 1):
            mean, variance = spread(units[below, MEAN, i]), spread(units[below, VARIANCE, i])
            square = spread(units[below, SQUARE, i])
            by_mean, by_variance = _update_line(weights, at, mean, variance, square, dm, dv2)
            units[below, D_MEAN, i] += total(by_mean)
            units[below, D_VARIANCE, i] += total(by_variance)
            at += LINE


@inlined
def _update_first(weights: Singles, x: Singles, row: int, units: Singles, width: int) -> None:
    """Update the first layer, and run the next row through it as `enter_row` would."""
    following = min(row + 1, len(x) - 1)
    at = 0
    for j in range(0, width, LANES):
        dm, dv2 = _through_relu(units, 0, j, x.shape[1])
        curvature = dm * dm - dv2
        mean, variance = spread(0), spread(0)
        for i in range(x.shape[1]):
            m, v = load(weights, at), load(weights, at + LANES)
            gain = v * x[row, i]
            m, v = _accept(weights, at, m, v, m + gain * dm, v - gain * gain * curvature)
            mean += m * x[following, i]
            variance += v * (x[following, i] * x[following, i])
            at += LINE
        store_sums(units, 0, j, mean, variance, x.shape[1])


@kernel
def update_rows(
    weights: Singles, noise: Floats, x: Singles, y: Floats, units: Singles, width: int
) -> int:
    """Learn from each row in turn, in place, and count those beyond `LARGEST_SURPRISE`.

    `noise` is the shape and rate of the noise precision. The last column of `x` is ones.
    """
    mode = flush_denormals()
    inputs, depth = x.shape[1] - 1, len(units)
    a, b = noise[0], noise[1]
    surprises = 0
    enter_row(weights, x, 0, units, width)
    for row in range(len(x)):
        mean, variance = finish_row(weights, inputs, units, width)
        residual, spread_squared = y[row] - mean, variance + b / (a - 1)
        if residual * residual > LARGEST_SURPRISE**2 * spread_squared:
            residual = np.sign(residual) * LARGEST_SURPRISE * np.sqrt(spread_squared)
            surprises += 1
        precision = 1 / spread_squared
        dm = residual * precision
        at = layer_start(depth, inputs, width)
        _update_output(weights, at, units, width, dm, dm * dm - precision)
        for layer in range(depth - 1, 0, -1):
            _update_hidden(weights, layer_start(layer, inputs, width), units, layer, width)
        _update_first(weights, x, row, units, width)
        a, b = match_gamma(a, b, residual * residual, variance)
    noise[0], noise[1] = a, b
    restore_denormals(mode)
    return surprises
