"""Kriging on neighbours, and the learning of its metric, against independent computations."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from inference.default.tasks import make_task
from sklearn.gaussian_process.kernels import Matern

from errband import ErrbandError
from errband.inference.default.experts import metric_loss, neighbours
from errband.inference.default.experts.metric_tuning import warp_pieces
from errband.inference.default.input_range import Ramps
from errband.inference.default.predictors.neighbours import Metric, Neighbours
from errband.inference.folds import assign_folds

AMPLITUDES, NOISE = np.array([0.4, 0.9, 0.3]), 0.05


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def made_up(rng, rows, count):
    metric = Metric(rng.normal(size=(3, 2, 3)) / 2, np.eye(6), AMPLITUDES, NOISE)
    x, counts = rng.normal(size=(rows, 3)).astype(np.float32), rng.integers(1, 4, rows) * 1.0
    return Neighbours(Ramps.plain(3), (metric,), x, rng.normal(size=rows), counts, count, 0.0, 8.0)


def covariance(member, first, second):
    rough, smooth = member.metrics[0].maps.swapaxes(0, 1)
    terms = (
        Matern(1.0, nu=0.5)(first @ rough, second @ rough),
        Matern(5**0.5, nu=2.5)(first @ smooth, second @ smooth),
    )
    return AMPLITUDES[0] * terms[0] + AMPLITUDES[1] * terms[1] + AMPLITUDES[2]


def exact(member, rows, asked):
    """The process's mean and covariance given these stored rows, and their misfit."""
    x, y = member.x[rows], member.y[rows]
    inverse = np.linalg.inv(covariance(member, x, x) + np.diag(NOISE / member.counts[rows]))
    across = covariance(member, asked, x)
    left = covariance(member, asked, asked) - across @ inverse @ across.T
    return across @ inverse @ y, left, y @ inverse @ y


@pytest.mark.parametrize("count", [1, 7, 47, 70])
def test_a_row_is_predicted_by_the_exact_process_on_its_nearest_rows(rng, count):
    member, asked = made_up(rng, 90, count), rng.normal(size=(4, 3))
    places = member.metrics[0].maps.reshape(3, -1)
    for row, found in zip(asked, np.transpose(member.predict(asked)), strict=True):
        near = np.argsort((((member.x - row) @ places) ** 2).sum(axis=1))[:count]
        mean, variance, misfit = map(np.squeeze, exact(member, near, row[None]))
        size = (8 + misfit) / (8 + count)
        wanted = [mean, size * variance, np.log(size * (variance + NOISE)) / 2]
        np.testing.assert_allclose(found, wanted, rtol=1e-3, atol=1e-4)


def test_leaving_a_row_out_is_the_same_as_not_holding_it(rng):
    member = made_up(rng, 30, 10)
    without = replace(member, x=member.x[1:], y=member.y[1:], counts=member.counts[1:])
    left_out = member.predict_left_out(member.x[[0, 0]], np.array([0, -1]))
    np.testing.assert_allclose(left_out.take([0]), without.predict(member.x[:1]))
    np.testing.assert_allclose(left_out.take([1]), member.predict(member.x[:1]))


def test_draws_have_the_covariance_of_the_exact_process(rng):
    member, asked = made_up(rng, 12, 12), rng.normal(size=3) + rng.normal(size=(5, 3)) / 2
    _, wanted, misfit = exact(member, np.arange(12), asked)
    draws = np.concatenate([member.draw(asked, 500, rng) for _ in range(40)])
    wanted *= (8 + misfit) / 20
    np.testing.assert_allclose(np.cov(draws.T), wanted, atol=0.06 * wanted.max())


def test_an_update_is_the_same_as_having_held_the_rows(rng):
    member, asked = replace(made_up(rng, 30, 10), counts=np.ones(30)), rng.normal(size=(9, 3))
    first = replace(member, x=member.x[:20], y=member.y[:20], counts=np.ones(20))
    first.predict(asked)  # which builds the tree of only those rows
    updated = first.updated(member.x[20:], member.y[20:], *np.ones((2, 10)))
    np.testing.assert_allclose(updated.predict(asked), member.predict(asked))


def test_the_gradient_is_that_of_the_stated_loss(rng):
    x, y, counts = rng.normal(size=(40, 3)), rng.normal(size=40), rng.integers(1, 3, 40) * 1.0
    pieces = warp_pieces(x, np.array([True, True, False]))
    loss = metric_loss.MetricLoss(pieces.apply(x), pieces.columns, y, counts, np.arange(40))
    vector, rows = rng.normal(size=len(loss.precisions)) / 3, rng.permutation(40).reshape(2, 20)
    loss.unpack(vector).pieces[:, ~loss.bent] = 0
    belongs = pieces.columns[:, None] == np.arange(3)

    def matrix(vector, block):
        parts = zip(jnp.split(vector, loss.ends), loss.shapes, strict=True)
        heights, relevances, scales, logs, mixing = (part.reshape(shape) for part, shape in parts)
        u, v = (loss.ramps[block] * jnp.exp(each * loss.bent) @ belongs for each in heights)
        points = jnp.hstack([u * jnp.exp(relevances[0]), u @ loss.whitening @ mixing])
        r, s = (
            jnp.sqrt(((z[:, None] - z) ** 2).sum(axis=2) + 1e-30) * scale
            for z, scale in zip(
                (points, v * jnp.exp(relevances[1])),
                loss.first_scales * jnp.exp(scales),
                strict=True,
            )
        )
        rough, smooth, constant, noise = metric_loss._FIRST_AMPLITUDES * jnp.exp(logs)
        noise = jnp.diag((noise + 1e-5 * (rough + smooth)) / counts[block])
        return rough * jnp.exp(-r) + smooth * (1 + s + s**2 / 3) * jnp.exp(-s) + constant + noise

    def stated(vector):
        matrices = jnp.array([matrix(vector, block) for block in rows])
        inverses = jnp.linalg.inv(matrices)
        solved = jnp.einsum("bij,bj->bi", inverses, y[rows])
        squares = (solved / jnp.einsum("bii->bi", inverses)) ** 2
        c = jax.lax.stop_gradient(4 * squares.mean())
        errors = jnp.log(jnp.sum(c * (jnp.sqrt(1 + squares / c) - 1)))
        evidence = jnp.log(jnp.vdot(solved, y[rows])) + jnp.linalg.slogdet(matrices)[1].mean() / 20
        logs = jnp.split(vector, loss.ends)[3]
        priors = loss.precisions @ vector**2 / 2
        return 0.9 * errors / 2 + 0.1 * evidence / 2 + 0.006 * (logs[0] - logs[3]) + priors

    wanted = np.asarray(jax.jit(jax.grad(stated))(vector))
    np.testing.assert_allclose(loss(vector, rows).gradient, wanted, atol=2e-3 * abs(wanted).max())

    # The stored metric is the one that was learnt.
    metric = loss.metric(vector, 1.0)
    points = np.tensordot(loss.ramps[rows[0]], metric.maps, 1)
    r, s = np.linalg.norm(points[:, None] - points, axis=3).transpose(2, 0, 1)
    terms = [np.exp(-r), (1 + s + s**2 / 3) * np.exp(-s), np.ones_like(r)]
    stored = np.tensordot(metric.amplitudes, terms, 1) + np.diag(
        metric.noise_variance / counts[rows[0]]
    )
    np.testing.assert_allclose(stored, matrix(vector, rows[0]), atol=1e-4)


@pytest.mark.parametrize("grouped", [False, True])
def test_no_blind_prediction_turns_on_the_rows_own_target_or_on_its_groups(rng, grouped):
    x = rng.normal(size=(120, 2)).astype(np.float32)
    groups = np.arange(120) // 3 if grouped else None
    task = make_task(x, np.sin(2 * x[:, 0]), dealt=assign_folds(x, groups, 5, rng))
    row = task.held_out(0)[0]
    mates = groups == groups[row] if grouped else np.arange(120) == row
    changed = replace(task, observed=replace(task.observed, values=task.y + 3 * mates))
    first, second = (neighbours.fit(each).out_of_fold.location for each in (task, changed))
    assert first[0] == second[0]
    assert np.abs(first - second).max() > 0.1


def test_replicates_in_an_update_join_their_setting(rng):
    member = made_up(rng, 20, 5)
    updated = member.updated(member.x[[3] * 9], np.full(9, 2.0), *np.ones((2, 9)))
    at, count = (updated.x == member.x[3]).all(axis=1), member.counts[3]
    assert updated.counts[at].tolist() == [count + 9] and len(updated.y) == 20
    assert updated.y[at] == pytest.approx((count * member.y[3] + 18) / (count + 9))


def test_no_rows_have_no_draws(rng):
    assert made_up(rng, 20, 5).draw(np.empty((0, 3)), 2, rng).shape == (2, 0)


@pytest.mark.parametrize("damage", [{"slack": 1e200}, {"prior_rows": -8.0}, {"neighbours": 201}])
def test_a_damaged_member_is_refused_before_the_kernel_runs(rng, damage):
    with pytest.raises(ErrbandError, match="neighbours"):
        replace(made_up(rng, 200, 47), **damage).predict(rng.normal(size=(3, 3)))
