import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy.special import gammaln
from kernels.network_oracle import assert_near, differentiate, features
from numpy.testing import assert_allclose

from errband.inference.evidence_network import make_batch
from errband.kernels.evidence import evidence_gradient
from errband.kernels.network import Network, initial_parameters

KNOWN, BAYESIAN = [0.3, 2.0, 0.2], [0.3, 2.0, 1.5, 0.4]


def dense_evidence(phi, y, log_prior):
    """The density of y under the N x N Normal or Student-t."""
    prior, n = jnp.exp(log_prior), len(y)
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
    log_prior = np.log(prior).astype(np.float32)
    x, y = (array.astype(np.float32).astype(float) for array in (x, y))
    ours = [np.zeros_like(parameters), np.zeros_like(log_prior)]
    batch = make_batch(x, y, np.array(sizes))
    value, _ = evidence_gradient(parameters, log_prior, np.array(sizes), *batch, *ours)
    loss, theirs = differentiate(
        lambda p, q: -dense_evidence(features(p, sizes, x), y, q), parameters, log_prior
    )
    return (value, *ours), (-loss, *theirs)


@pytest.mark.parametrize(
    ("prior", "sizes", "rows"),
    [
        (KNOWN, [3, 50, 50], 130),
        (KNOWN, [1, 1], 3),
        (BAYESIAN, [4, 9, 17, 6], 700),  # two panels, and levels of unequal widths
        (BAYESIAN, [20, 23], 7),  # more features than rows
    ],
)
def test_evidence_and_gradients_match_jax_on_the_dense_formula(prior, sizes, rows):
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(rows, sizes[0])), rng.normal(size=rows)
    ours, theirs = compare(initial_parameters(np.array(sizes), rng, 2.0), prior, sizes, x, y)
    assert_allclose(ours[0], theirs[0], rtol=1e-6)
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
