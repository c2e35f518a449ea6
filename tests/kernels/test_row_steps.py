"""The kernels of bp and vi, against their formulas with gradients from JAX."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from errband.kernels.bp_update import FIELDS, descend_rows, step_powers
from errband.kernels.lanes import LANES
from errband.kernels.network import initial_parameters
from errband.kernels.pairs import Pairs, level_sizes
from errband.kernels.vi_update import make_steps, vary_rows

SHAPES = [(2, LANES, 1), (4, LANES + 6, 3)]
ROWS = 60


def make_problem(shape):
    rng = np.random.default_rng(0)
    sizes = level_sizes(*shape)
    x = rng.normal(size=(ROWS, shape[0] + 1)).astype(np.float32)
    x[:, -1] = 1

    def half_square(weights, row, target):
        values = row[:-1]
        for layer, units in enumerate(sizes[1:]):
            values = jnp.append(jax.nn.relu(values) if layer else values, 1)
            matrix, weights = jnp.split(weights, [len(values) * units])
            values = values @ matrix.reshape(-1, units)
        return (target - values[0]) ** 2 / 2

    return sizes, initial_parameters(sizes, rng), x, np.sin(2.0 * x[:, 0], dtype=float), half_square


@pytest.mark.parametrize("shape", SHAPES)
def test_postponed_steps_end_where_plain_momentum_descent_does(shape):
    sizes, w, x, y, half_square = make_problem(shape)
    rate, momentum, decay = 0.004, 0.9, 0.1
    pairs, velocity, gradient = Pairs(sizes, w, 0), 0, jax.jit(jax.grad(half_square))
    powers = step_powers(rate, momentum, decay, ROWS)
    for _ in range(2):
        descend_rows(pairs.values, powers, x, y, pairs.scratch(FIELDS), pairs.width, rate)
        for row, target in zip(x, y, strict=True):
            velocity = momentum * velocity - rate * (np.array(gradient(w, row, target)) + decay * w)
            w = w + velocity
    np.testing.assert_allclose((pairs.first(), pairs.second()), (w, velocity), atol=2e-5)
    assert np.count_nonzero(pairs.values) <= 2 * len(w)


@pytest.mark.parametrize("shape", SHAPES)
def test_variational_steps_follow_the_gradient_of_the_bound(shape):
    sizes, m, x, y, half_square = make_problem(shape)
    rate, spread_rate, noise, prior, s = 0.01, 0.2, 0.1, 0.5, np.full(len(m), 0.1, np.float32)
    pairs, rng = Pairs(sizes, m, s), np.random.default_rng(1)
    normals = rng.standard_normal(len(m) + LANES + 99, np.float32)
    offsets = rng.integers(100, size=ROWS)

    def share(m, log_s, e, row, target):
        misfit = half_square(m + jnp.exp(log_s) * e, row, target)
        divergence = jnp.sum((m**2 + jnp.exp(2 * log_s)) / (2 * prior) - log_s)
        return misfit / noise + divergence / ROWS, 2 * misfit

    gradient, squares = jax.jit(jax.grad(share, (0, 1), has_aux=True)), 0
    for row, target, offset in zip(x, y, offsets, strict=True):
        e = normals[offset : offset + len(m)]
        (by_m, by_log_s), square = jax.tree.map(np.array, gradient(m, np.log(s), e, row, target))
        m, s = m - rate * noise * by_m, s * (1 - np.clip(spread_rate * by_log_s, -0.5, 0.5))
        squares += square
    steps, units = make_steps(rate, spread_rate, noise, prior, ROWS), pairs.scratch(FIELDS)
    found = vary_rows(pairs.values, steps, x, y, normals, offsets, units, pairs.width)
    assert found == pytest.approx(squares, rel=1e-4)
    np.testing.assert_allclose((pairs.first(), pairs.second()), (m, s), atol=1e-4)
    assert np.count_nonzero(pairs.values) == 2 * len(m)
