import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from errband.inference.last_layer import (
    RowSummary,
    bayesian_noise_posterior,
    known_noise_posterior,
)

SHAPES = [(30, 4), (5, 20), (1, 1)]


def problem(rows, width, weighted):
    rng = np.random.default_rng(rows)
    features, y = rng.normal(size=(rows + 6, width)), rng.normal(size=rows)
    weights = rng.uniform(0.2, 3, rows) if weighted else None
    variances = rng.uniform(0.1, 2, width)
    prior_covariance = (features * variances) @ features.T + 0.7
    noise_shape = np.diag(1 / weights) if weighted else np.eye(rows)
    summary = RowSummary.of(features[:rows], y, weights)
    return summary, features[rows:], y, variances, prior_covariance, noise_shape


def condition(prior_covariance, noise, y):
    """The mean and covariance at the last rows, by the N x N formulas of a Gaussian process."""
    n = len(y)
    gain = np.linalg.solve(prior_covariance[:n, :n] + noise, prior_covariance[:n, n:]).T
    return gain @ y, prior_covariance[n:, n:] - gain @ prior_covariance[:n, n:]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "width"), SHAPES)
def test_known_noise_matches_the_dense_formulas(rows, width, weighted):
    summary, new, y, variances, prior, noise = problem(rows, width, weighted)
    posterior = known_noise_posterior(summary, variances, 0.7, 0.3)
    mean, covariance = condition(prior, 0.3 * noise, y)
    marginal = stats.multivariate_normal(np.zeros(rows), prior[:rows, :rows] + 0.3 * noise)
    assert_allclose(posterior.log_evidence, marginal.logpdf(y))
    assert_allclose(posterior.location(new), mean)
    assert_allclose(posterior.model_variance(new), np.diag(covariance))
    assert_allclose(posterior.loadings(new) @ posterior.loadings(new).T, covariance)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "width"), SHAPES)
def test_bayesian_noise_matches_the_dense_formulas(rows, width, weighted):
    summary, new, y, variances, prior, noise = problem(rows, width, weighted)
    posterior = bayesian_noise_posterior(summary, variances, 0.7, 2.5, 0.4)
    shape = 0.4 / 2.5 * prior[: rows + 1, : rows + 1]
    shape[:rows, :rows] += 0.4 / 2.5 * noise
    shape[rows, rows] += 0.4 / 2.5
    marginal = stats.multivariate_t(np.zeros(rows), shape[:rows, :rows], df=5).logpdf(y)
    joint = stats.multivariate_t(np.zeros(rows + 1), shape, df=5).logpdf(np.append(y, 0.9))
    scale = np.sqrt(posterior.noise_variance + posterior.model_variance(new)[0])
    predictive = stats.t(posterior.df, posterior.location(new)[0], scale)
    assert_allclose(posterior.log_evidence, marginal)
    assert_allclose(predictive.logpdf(0.9), joint - marginal)


def test_rows_added_in_pieces_equal_rows_added_at_once():
    rng = np.random.default_rng(0)
    features, y = rng.normal(size=(2500, 3)), rng.normal(size=2500)
    weights = rng.uniform(1, 2, 2500)
    pieces = RowSummary.empty(3)
    for rows in np.split(np.arange(2500), [0, 1, 1200]):
        pieces = pieces.add(features[rows], y[rows], weights[rows])
    design = np.column_stack([features, np.ones(2500), y])
    for summary in (pieces, RowSummary.of(features, y, weights)):
        assert_allclose(summary.factor.T @ summary.factor, design.T * weights @ design)
        assert_allclose(summary.log_weight_sum, np.log(weights).sum())
        assert summary.rows == 2500


def test_tiny_noise_survives_collinear_features():
    rng = np.random.default_rng(1)
    base = rng.normal(size=(4000, 2))
    features = np.column_stack([base, base.sum(axis=1), np.zeros(4000)])
    y = base @ [3.0, -2.0] + 1e-9 * rng.normal(size=4000)
    posterior = bayesian_noise_posterior(RowSummary.of(features, y), 1e20, 1e20, 1e-3, 1e-30)
    assert_allclose(np.sqrt(posterior.noise_variance), 1e-9, rtol=0.05)
