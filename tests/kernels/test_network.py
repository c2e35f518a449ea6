from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from kernels.network_oracle import assert_near, differentiate, layers

from errband import ErrbandError
from errband.kernels import member_training as member
from errband.kernels import network
from errband.kernels.adam import adam_step
from errband.kernels.network import IDENTITY, RELU, SIGNALS, SILU, VALUES, Network, block
from errband.kernels.vector_math import exp32

ACTIVATIONS = {IDENTITY: lambda z: z, RELU: jax.nn.relu, SILU: jax.nn.silu}


def outputs(parameters, sizes, activation, output, x):
    *hidden, last = layers(parameters, sizes)
    for weights, biases in hidden:
        x = ACTIVATIONS[activation](x @ weights + biases)
    return ACTIVATIONS[output](x @ last[0] + last[1])


@pytest.mark.parametrize(
    ("sizes", "activation", "output", "rows"),
    [
        ([1, 1], RELU, IDENTITY, 1),
        ([3, 50, 1], RELU, IDENTITY, 32),
        ([5, 7, 33, 2], SILU, IDENTITY, 9),
        ([2, 4, 1, 17, 6], SILU, SILU, 70),
    ],
)
def test_values_and_gradients_match_jax(sizes, activation, output, rows):
    rng, sizes = np.random.default_rng(0), np.array(sizes)
    parameters = network.initial_parameters(sizes, rng, gain=2)
    x, pull = rng.normal(size=(rows, sizes[0])), rng.normal(size=(rows, sizes[-1]))
    work, gradient = network.make_workspace(sizes, rows + 3), np.zeros_like(parameters)
    block(work, VALUES, sizes, 0, rows)[:] = x
    network.forward(parameters, sizes, activation, output, work, rows)
    value = (block(work, VALUES, sizes, len(sizes) - 1, rows) * pull).sum()
    block(work, SIGNALS, sizes, len(sizes) - 1, rows)[:] = pull
    network.backward(parameters, sizes, work, rows, gradient)

    expected, (by_parameter, _) = differentiate(
        lambda p, x: (outputs(p, sizes, activation, output, x) * pull).sum(), parameters, x
    )
    assert value == pytest.approx(expected, rel=1e-4)
    assert_near(gradient, by_parameter)


@pytest.mark.parametrize("activation", [RELU, SILU])
def test_the_default_models_loss_gradient_matches_jax(activation):
    rng, sizes, rows = np.random.default_rng(1), np.array([4, 9, 6, 2]), 24
    state = np.zeros((5, network.count_parameters(sizes) + 4), np.float32)
    state[0] = np.r_[network.initial_parameters(sizes, rng), rng.uniform(0.5, 1.5, 4)]
    x, y = rng.normal(size=(rows, 4)), rng.normal(size=rows).astype(np.float32)
    side = rng.choice([-1, 0, 0, 1], rows).astype(np.float32)
    sharpness = rng.uniform(0.2, 1.2, rows).astype(np.float32)
    work = network.make_workspace(sizes, rows)
    block(work, VALUES, sizes, 0, rows)[:] = x
    member.batch_gradient(state, sizes, activation, y, side, sharpness, np.arange(rows), work)

    def loss(p):
        location, log_scale = outputs(p[:-4], sizes, activation, IDENTITY, x * p[-4:]).T
        z = sharpness * (y - location) * jnp.exp(-log_scale)
        inside = log_scale - jax.scipy.stats.t.logpdf(z, member.DF)
        beyond = -jax.nn.log_sigmoid(-side * z / member.LOGISTIC_SCALE)
        weight = jax.lax.stop_gradient(jnp.exp(log_scale))
        return (weight * jnp.where(side == 0, inside, beyond)).mean()

    assert_near(state[1], differentiate(loss, state[0])[1][0])


@pytest.mark.parametrize("decay", [0.0, 0.1])
def test_adam_follows_its_formula(decay):
    rng = np.random.default_rng(2)
    expected = rng.normal(size=37)
    parameters, (first, second) = expected.astype(np.float32), np.zeros((2, 37), np.float32)
    m = v = 0
    for step in range(1, 30):
        g = rng.normal(size=37) * np.geomspace(1e-7, 10, 37)
        m, v = 0.9 * m + 0.1 * g, 0.99 * v + 0.01 * g * g
        move = m / (1 - 0.9**step) / (np.sqrt(v / (1 - 0.99**step)) + 1e-8)
        expected = expected - 0.01 * (move + decay * expected)
        gradient = g.astype(np.float32)
        adam_step(parameters, gradient, first, second, step, 0.01, 0.99, decay)
        assert not gradient.any()
    np.testing.assert_allclose(parameters, expected, atol=1e-5)


def test_exp_is_good_to_single_precision():
    points = np.linspace(-79, 79, 501).astype(np.float32)
    exact = np.exp(points.astype(float))
    np.testing.assert_allclose([exp32(x) for x in points], exact, rtol=1e-5)


def test_rows_are_evaluated_alike_in_any_batch_and_nan_survives():
    rng, sizes = np.random.default_rng(3), np.array([3, 20, 20, 1])
    model = Network(sizes, network.initial_parameters(sizes, rng))
    x = rng.normal(size=(600, 3))
    x[5, 0] = np.nan
    parts = [model.evaluate(x[a:b]) for a, b in pairwise([0, 0, 1, 300, 600])]
    np.testing.assert_allclose(np.vstack(parts), model.evaluate(x), atol=1e-6)
    assert np.flatnonzero(np.isnan(model.evaluate(x))).tolist() == [5]


def test_sizes_that_would_overrun_a_kernel_are_refused():
    with pytest.raises(ErrbandError, match="shape"):
        Network(np.array([3, 4, 1]), np.zeros(20, np.float32))
    with pytest.raises(ErrbandError, match="shape"):
        Network(np.array([3, 4, 1]), np.zeros(21, np.float32)).evaluate(np.zeros((2, 4)))
