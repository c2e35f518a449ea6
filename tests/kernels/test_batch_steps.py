import jax
import jax.numpy as jnp
import numpy as np
import pytest
from kernels.network_oracle import assert_near, differentiate, layers

from errband.inference import mfvi
from errband.inference.point_network import spread_penalties
from errband.kernels.mfvi_steps import mfvi_gradient
from errband.kernels.network import initial_parameters, make_workspace
from errband.kernels.point_steps import point_gradient

ROWS = 40


def problem(sizes, batch_rows):
    rng = np.random.default_rng(len(sizes))
    x, y = rng.standard_normal((ROWS, sizes[0]), np.float32), rng.standard_normal(ROWS, np.float32)
    return rng, x, y, rng.permutation(ROWS)[:batch_rows], initial_parameters(sizes, rng, 2.0)


def gaussian_loss(errors, log_noise):
    return jnp.mean(log_noise + errors**2 / jnp.exp(log_noise)) / 2


@pytest.mark.parametrize(("sizes", "rows", "dropout"), [([3, 9, 1], 32, 0), ([4, 7, 6, 1], 5, 0.3)])
def test_point_gradient_matches_jax(sizes, rows, dropout):
    sizes = np.array(sizes)
    rng, x, y, batch, parameters = problem(sizes, rows)
    masks = [(rng.random((rows, units)) >= dropout).astype(np.float32) for units in sizes[:-1]]

    def loss(parameters, log_noise):
        z, penalty = x[batch], 0
        for layer, (weights, biases) in enumerate(layers(parameters, sizes)):
            z = ((jax.nn.relu(z) if layer else z) * masks[layer]) @ weights + biases
            penalty += 0.7 * jnp.sum(weights**2) + 3 * jnp.sum(biases**2)
        return gaussian_loss(z[:, 0] - y[batch], log_noise) + penalty / ROWS

    network, noise = np.tile(parameters, (4, 1)), np.full((4, 1), -0.5, np.float32)
    keep = np.concatenate(masks, axis=None)[: None if dropout else 0]
    penalties, work = spread_penalties(sizes, 0.7, 3), make_workspace(sizes, 32)
    point_gradient(network, noise, sizes, x, y, batch, penalties, keep, work)
    _, expected = differentiate(loss, parameters, -0.5)
    assert_near(network[1], expected[0])
    assert_near(noise[1], expected[1])


@pytest.mark.parametrize(("sizes", "rows"), [([3, 9, 1], 32), ([4, 7, 12, 6, 1], 5)])
def test_mfvi_gradient_matches_jax(sizes, rows):
    sizes, columns = np.array(sizes), 64
    rng, x, y, batch, means = problem(sizes, rows)
    log_sds = rng.uniform(-3, -1, len(means))
    normals = [rng.standard_normal((units, columns), np.float32) for units in sizes[1:]]
    repeated = np.tile(batch, columns // rows)

    def loss(means, log_sds, log_noise):
        z, variances = x[repeated], jnp.exp(2 * log_sds)
        pairs = zip(layers(means, sizes), layers(variances, sizes), normals, strict=True)
        for layer, ((mean, mean_bias), (variance, variance_bias), normal) in enumerate(pairs):
            h = jax.nn.relu(z) if layer else z
            sd = jnp.sqrt(h**2 @ variance + variance_bias)
            z = h @ mean + mean_bias + sd * normal.T[: len(repeated)]
        divergence = jnp.sum(variances + means**2 - 1 - 2 * log_sds) / 2
        return gaussian_loss(z[:, 0] - y[repeated], log_noise) + divergence / ROWS

    state = np.zeros((4, 2 * len(means) + 1), np.float32)
    state[0] = [*means, *log_sds, -0.5]
    work = mfvi.make_workspace(sizes, columns)
    mfvi_gradient(state, sizes, x, y, batch, np.concatenate(normals, axis=None), work)
    _, expected = differentiate(loss, means, log_sds, -0.5)
    for ours, theirs in zip(np.split(state[1], [len(means), -1]), expected, strict=True):
        assert_near(ours, theirs)
