import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.special import gammaln
from kernels.network_oracle import assert_near, differentiate, features
from numpy.testing import assert_allclose

from errband.inference.evidence_network import make_batch
from errband.kernels.evidence_steps import penalised_gradient
from errband.kernels.network import Network, initial_parameters, layer_matrix

KNOWN, BAYESIAN = [0.3, 2.0, 0.2], [0.3, 2.0, 1.5, 0.4]


def dense_evidence(phi, y, prior):
    """The density of y under the N x N Normal or Student-t."""
    n = len(y)
    signal = prior[0] * phi[:, :-1] @ phi[:, :-1].T + prior[1]
    if len(prior) == 3:
        covariance = signal + prior[2] * jnp.eye(n)
        distance = y @ jnp.linalg.solve(covariance, y)
        return -0.5 * (jnp.linalg.slogdet(2 * jnp.pi * covariance)[1] + distance)
    shape, df = prior[3] / prior[2] * (signal + jnp.eye(n)), 2 * prior[2]
    constant = gammaln((df + n) / 2) - gammaln(df / 2)
    spread = jnp.linalg.slogdet(df * jnp.pi * shape)[1]
    return constant - spread / 2 - (df + n) / 2 * jnp.log1p(y @ jnp.linalg.solve(shape, y) / df)


def compare(parameters, prior, sizes, x, y):
    raw = np.log(np.expm1(prior)).astype(np.float32)
    x, y = (array.astype(np.float32).astype(float) for array in (x, y))
    network, raws = np.tile(parameters, (4, 1)), np.tile(raw, (4, 1))
    penalties, batch = np.abs(parameters[::-1]), make_batch(x, y, np.array(sizes))
    value, _ = penalised_gradient(network, raws, np.array(sizes), batch, penalties)

    def loss(parameters, raw):
        evidence = dense_evidence(features(parameters, sizes, x), y, jax.nn.softplus(raw))
        return penalties @ parameters**2 - evidence

    total, theirs = differentiate(loss, parameters, raw)
    return (value, network[1], raws[1]), (penalties @ parameters**2 - total, *theirs)


@pytest.mark.parametrize(
    ("prior", "sizes", "rows"),
    [
        (KNOWN, [3, 50, 50], 130),
        (KNOWN, [1, 1], 3),
        (BAYESIAN, [4, 9, 17, 6], 650),  # two panels, and levels of unequal widths
        (BAYESIAN, [20, 23], 7),  # more features than rows
    ],
)
def test_evidence_and_gradients_match_jax_on_the_dense_formula(prior, sizes, rows):
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(rows, sizes[0])), rng.normal(size=rows)
    ours, theirs = compare(initial_parameters(np.array(sizes), rng, 2.0), prior, sizes, x, y)
    assert_allclose(ours[0], theirs[0], rtol=1e-5)
    assert_near(ours[1], theirs[1])
    assert_near(ours[2], theirs[2])


@pytest.mark.parametrize("silenced", [slice(0, None, 3), slice(None)])
def test_units_that_are_silent_in_some_panels_or_in_all_change_nothing(silenced):
    rng = np.random.default_rng(1)
    sizes, y = [3, 12, 14], rng.normal(size=450)
    x = rng.normal(size=(450, 3)) / 4 + rng.choice([-2, 2], size=(450, 1))
    parameters = initial_parameters(np.array(sizes), rng, 2.0)
    layer_matrix(parameters, np.array(sizes), 1)[-1, silenced] = -30
    ours, theirs = compare(parameters, BAYESIAN, sizes, x, y)
    assert_allclose(ours[0], theirs[0], rtol=1e-5)
    assert_near(ours[1], theirs[1])
    assert_near(ours[2], theirs[2])


def test_a_nearly_perfect_fit_on_collinear_features_keeps_its_digits():
    rng = np.random.default_rng(0)
    sizes, x = [2, 30, 30], rng.normal(size=(400, 2))
    parameters = initial_parameters(np.array(sizes), rng, 2.0)
    y = Network(np.array(sizes), parameters, 1, 1).evaluate(x) @ rng.normal(size=30) / 3
    y += 1e-3 * rng.normal(size=400)
    ours, theirs = compare(parameters, [0.1, 1.0, 1e-6], sizes, x, y)
    assert_allclose(ours[0], theirs[0], atol=0.01)
    assert_near(ours[1], theirs[1], 0.01)
    assert_allclose(ours[2], theirs[2], atol=0.01)
