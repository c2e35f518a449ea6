from decimal import Decimal, localcontext

import jax
import numpy as np
import pytest
from kernels import pbp_reference as reference
from scipy import integrate
from scipy.stats import norm

from errband.kernels import pbp_forward
from errband.kernels.lanes import LANES
from errband.kernels.network import count_parameters
from errband.kernels.pairs import Pairs, level_sizes
from errband.kernels.pbp_forward import FIELDS, predict_rows, rectify
from errband.kernels.pbp_gamma import match_gamma, refine_prior
from errband.kernels.pbp_update import update_rows
from errband.kernels.tiles import aligned_zeros

# Widths on both sides of a block's end, where the bias unit needs a block of its own.
SHAPES = [(3, 5, 1), (2, LANES, 2), (4, LANES + 6, 3)]


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64():
        yield


def make_network(inputs, width, depth, variance=0.3):
    rng = np.random.default_rng(inputs)
    sizes = level_sizes(inputs, width, depth)
    count = count_parameters(sizes)
    return Pairs(sizes, rng.normal(size=count), variance * rng.uniform(0.2, 1, count))


def as_layers(pairs):
    flat = pairs.first().astype(float), pairs.second().astype(float)
    return reference.split_layers(*flat, pairs.inputs, pairs.width, pairs.depth)


def make_rows(rows, inputs):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(rows, inputs + 1)).astype(np.float32)
    x[:, -1] = 1
    return x, np.sin(2 * x[:, 0]) + 0.2 * rng.normal(size=rows)


def predict(pairs, x):
    out = np.empty((2, len(x)))
    predict_rows(pairs.values, x, pairs.scratch(FIELDS), pairs.width, out)
    return out


def learn(pairs, noise, x, y):
    return update_rows(pairs.values, noise, x, y, pairs.scratch(FIELDS), pairs.width)


def relu(mean, variance):
    units = aligned_zeros((1, FIELDS, len(mean) + LANES))
    units[0, : pbp_forward.VARIANCE + 1, : len(mean)] = mean, np.full(len(mean), variance)
    rectify(units, 0, len(mean))
    return units[0, :, : len(mean)]


def test_relu_moments_keep_their_relative_accuracy_deep_in_the_tail():
    t = np.linspace(-11.5, 11.5, 47)

    def expectation(t, function):
        def integrand(a):
            return function(a) * np.exp(-((a - t) ** 2) / 2) / np.sqrt(2 * np.pi)

        return integrate.quad(integrand, 0, 25, epsabs=0)[0]

    mean = np.array([expectation(centre, abs) for centre in t])
    square = np.array([expectation(centre, np.square) for centre in t])
    units = relu(2 * t, 4)
    np.testing.assert_allclose(units[pbp_forward.MEAN], 2 * mean, rtol=2e-5)
    np.testing.assert_allclose(units[pbp_forward.VARIANCE], 4 * (square - mean**2), rtol=2e-5)
    np.testing.assert_allclose(units[pbp_forward.ACTIVE], norm.cdf(t), rtol=2e-5)


@pytest.mark.parametrize("variance", [0, 1e-35, 1e-8, 1, 1e20])
def test_extreme_activations_give_finite_moments_and_no_negative_variance(variance):
    mean = np.outer([-1, 1], np.append(0, np.logspace(-30, 15, 400))).ravel()
    units = relu(mean, variance)
    assert np.isfinite(units).all()
    assert (units >= 0).all()
    far = abs(mean) > 15 * np.sqrt(variance + 1e-18)
    np.testing.assert_allclose(units[pbp_forward.MEAN, far], np.maximum(mean[far], 0), rtol=1e-6)


def test_forward_moments_match_monte_carlo():
    pairs, draws = make_network(3, 12, 1), 200_000
    x, _ = make_rows(4, 3)
    rng = np.random.default_rng(2)
    first, last = (m + v**0.5 * rng.normal(size=(draws, *m.shape)) for m, v in as_layers(pairs))
    outputs = (np.maximum(x @ first / 4**0.5, 0) @ last[:, :-1] + last[:, -1:])[..., 0] / 13**0.5
    mean, variance = predict(pairs, x)
    squares = (outputs - mean) ** 2
    assert (abs(outputs.mean(axis=0) - mean) < 4 * outputs.std(axis=0) / draws**0.5).all()
    assert (abs(squares.mean(axis=0) - variance) < 4 * squares.std(axis=0) / draws**0.5).all()


@pytest.mark.parametrize("shape", SHAPES)
def test_one_update_implies_the_gradients_of_log_z_that_jax_finds(shape):
    pairs = make_network(*shape)
    x, _ = make_rows(1, shape[0])
    layers, (mean, variance) = as_layers(pairs), predict(pairs, x)[:, 0]
    y = mean + 2 * variance**0.5
    gradient = jax.jit(jax.grad(reference.log_z, has_aux=True))
    gradients, moments = gradient(layers, x[0, :-1].astype(float), y, 0.1)
    np.testing.assert_allclose((y - mean, variance), moments, rtol=1e-5)
    m, v = reference.join_layers(layers)
    learn(pairs, np.array([6.0, 0.5]), x, np.array([y]))
    by_mean = (pairs.first() - m) / v
    by_variance = ((pairs.second() - v) / v**2 + by_mean**2) / 2
    expected = reference.join_layers(gradients)
    np.testing.assert_allclose((by_mean, by_variance), expected, rtol=1e-4, atol=4e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_whole_passes_match_the_plain_reference(shape):
    pairs, noise = make_network(*shape), np.array([6.0, 6.0])
    x, y = make_rows(200, shape[0])
    state = as_layers(pairs), (6.0, 6.0)
    for _ in range(3):
        learn(pairs, noise, x, y)
        state = reference.run_pass(*jax.tree.map(np.asarray, state), x[:, :-1].astype(float), y)
    mean, variance = reference.join_layers(state[0])
    np.testing.assert_allclose(pairs.first(), mean, atol=1e-4)
    np.testing.assert_allclose(pairs.second(), variance, rtol=1e-4)
    np.testing.assert_allclose(noise, state[1], rtol=1e-4)
    assert np.count_nonzero(pairs.values) == 2 * len(mean)


def test_a_weight_whose_variance_would_turn_negative_keeps_its_pair():
    pairs, noise = make_network(3, 5, 1, variance=30), np.array([6.0, 0.01])
    x, _ = make_rows(1, 3)
    mean, variance = predict(pairs, x)
    y, before = mean - 15 * variance**0.5, pairs.second()
    layers, _ = reference.run_pass(as_layers(pairs), tuple(noise), x[:, :-1].astype(float), y)
    learn(pairs, noise, x, y)
    assert 0 < np.sum(pairs.second() == before) < len(before)
    expected = reference.join_layers(layers)
    np.testing.assert_allclose((pairs.first(), pairs.second()), expected, rtol=1e-3)


@pytest.mark.parametrize("a", [6, 60, 200, 1e4, 1e7, 1e10])
def test_gamma_update_matches_the_textbook_formula_in_fifty_digits(a):
    b, square, v = 0.3 * a, 1.7, 0.05
    with localcontext(prec=50):

        def log_z(s):
            return -((Decimal(v) + s).ln() + Decimal(square) / (Decimal(v) + s)) / 2

        shape, rate = reference.match_gamma(Decimal(a), Decimal(b), log_z, Decimal.exp)
        expected = float(shape - Decimal(a)), float(rate - Decimal(b))
    change = np.subtract(match_gamma(float(a), b, square, v), (a, b))
    np.testing.assert_allclose(change, expected, atol=1e-11 + 1e-15 * a, rtol=0)


def test_no_residual_makes_the_noise_variance_negative_or_explosive():
    rng = np.random.default_rng(3)
    for a, b, square, v in 10 ** rng.uniform([0.1, -3, -3, -6], [4, 3, 6, 3], (3000, 4)):
        new_a, new_b = match_gamma(a, b, square, v)
        assert 0 < new_b / (new_a - 1) < (2 * b + square) / (a - 1)
    assert match_gamma(6.0, 6.0, 15.0**2, 0.0) == (6, 6)


def test_refining_the_prior_matches_the_plain_reference():
    pairs = make_network(3, 8, 1, variance=1.6)  # some are wider than the prior, and are skipped
    mean, variance = pairs.first().astype(float), pairs.second().astype(float)
    sites, prior = np.tile([5 / 6, 0, 0], (len(mean), 1)), np.array([6.0, 6.0])
    plain_sites, plain_prior = np.insert(sites, 1, 0, axis=1), prior.copy()
    for _ in range(3):
        refine_prior(pairs.values, pairs.slots, sites, prior)
        reference.refine_prior(mean, variance, plain_sites, plain_prior)
    assert 0 < np.sum(sites[:, 1] == 0) < len(mean) / 2
    np.testing.assert_allclose((pairs.first(), pairs.second()), (mean, variance), rtol=1e-4)
    np.testing.assert_allclose(prior, plain_prior, rtol=1e-4)
    np.testing.assert_allclose(np.insert(sites, 1, 0, axis=1), plain_sites, atol=1e-4)
