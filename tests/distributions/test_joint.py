"""The joint distribution of several targets, against SciPy and against simulation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from errband import ErrbandError, JointPredictive, Predictive
from errband.distributions.copula import consistent, normal_scores, pair_correlation


def normals(means, correlation):
    margins = {f"t{at}": Predictive(mean[:, None], 1.0, 0.0) for at, mean in enumerate(means.T)}
    return JointPredictive(margins, correlation)


@pytest.mark.parametrize("targets", [1, 2, 3, 6])
def test_the_chance_of_a_box_is_scipys(targets):
    rng = np.random.default_rng(targets)
    correlation = np.atleast_2d(np.corrcoef(rng.normal(size=(targets, targets + 2))))
    means = rng.normal(0, 0.5, (4, targets))
    low = np.where(rng.random(targets) < 0.4, -np.inf, -1.0)
    high = np.where(rng.random(targets) < 0.4, np.inf, 1.2)
    joint = normals(means, correlation)
    ours = joint.chance_within(dict(zip(joint.names, zip(low, high, strict=True), strict=True)))
    theirs = [stats.multivariate_normal(m, correlation).cdf(high, lower_limit=low) for m in means]
    assert_allclose(ours, theirs, atol=0.004)


def test_draws_agree_with_the_chance_where_a_margin_has_heavy_tails_or_a_bound():
    heavy = Predictive([[0.0], [1.0]], 1.0, 0.5, df=3.0)
    bounded = Predictive([[0.2], [-0.3]], 1.0, 0.0, bounds=(0, np.inf))
    joint = JointPredictive({"a": heavy, "b": bounded}, [[1, -0.8], [-0.8, 1]])
    a, b = np.moveaxis(joint.sample(20_000, random_state=0), 2, 0)
    chance = joint.chance_within({"b": (0, 0), "a": (0.5, None)})
    assert_allclose(chance, ((a >= 0.5) & (b == 0)).mean(axis=0), atol=0.012)
    assert_allclose(joint[1:].chance_within({"b": (0, None)}), 1)


@pytest.mark.parametrize("censored", [0.0, 0.4])
@pytest.mark.parametrize("truth", [-0.8, 0.0, 0.5])
def test_the_correlation_is_recovered_through_censoring(truth, censored):
    draws = np.random.default_rng(0).multivariate_normal([0, 0], [[1, truth], [truth, 1]], 5000)
    pit = stats.norm.cdf(draws.T)
    hidden = (pit < censored) & [[True], [False]]
    found = normal_scores(np.where(hidden, 0, pit), np.where(hidden, censored, pit))
    assert pair_correlation(*found) == pytest.approx(truth, abs=0.03)


def test_a_censored_score_has_the_truncated_normals_moments():
    mean, known = normal_scores(np.array([0.0, 0.7]), np.array([0.3, 1.0]))
    truncated = stats.truncnorm(*stats.norm.ppf([[0.0, 0.7], [0.3, 1.0]]))
    assert_allclose([mean, 1 - known], [truncated.mean(), truncated.var()], rtol=1e-9)


def test_correlations_that_contradict_each_other_are_made_consistent():
    matrix = consistent(np.array([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]]))
    assert np.linalg.eigvalsh(matrix).min() > 0
    assert_allclose(np.diag(matrix), 1)


def test_an_unknown_target_is_named():
    with pytest.raises(ErrbandError, match="no target 't3'"):
        normals(np.zeros((1, 2)), np.eye(2))["t3"]


def test_an_independent_share_weakens_the_correlation_in_its_own_row():
    margins = normals(np.zeros((2, 2)), np.eye(2)).margins
    joint = JointPredictive(margins, [[1, 0.8], [0.8, 1]], [[1, 1], [0.25, 1]])
    both_above = 0.25 + np.arcsin([0.8, 0.4]) / (2 * np.pi)
    assert_allclose(joint.chance_within({"t1": (0, None), "t0": (0, None)}), both_above, atol=1e-3)
    assert_allclose((joint.sample(8000, 0) > 0).all(axis=2).mean(axis=0), both_above, atol=0.015)
    assert joint[1].shares.tolist() == [[0.25, 1]]
