import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

from errband.inference.last_layer import RowSummary, bayesian_noise_posterior
from errband.inference.ridge import fit_ridge


def test_ridge_agrees_with_scikit_learn_when_the_rows_outweigh_the_priors():
    random = np.random.default_rng(0)
    x = random.normal(size=(400, 30))
    y = x @ random.normal(0, 0.06, 30) + random.normal(size=400)
    posterior = fit_ridge(x, y)
    mean, sd = BayesianRidge().fit(x, y).predict(3 * x[:20], return_std=True)
    assert posterior.location(3 * x[:20]) == pytest.approx(mean, abs=0.02)
    variance = posterior.noise_variance + posterior.model_variance(3 * x[:20])
    assert np.sqrt(variance) == pytest.approx(sd, rel=0.02)


def test_a_wide_table_gets_the_prior_of_greatest_evidence():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(15, 3)) @ rng.normal(size=(3, 40)) + 0.1 * rng.normal(size=(15, 40))
    y = x[:, 0] + 0.3 * rng.normal(size=15)
    summary, variances = RowSummary.of(x, y), np.geomspace(1e-4, 1e4, 200)
    best = max(bayesian_noise_posterior(summary, v, 1e2, 1, 1e-2).log_evidence for v in variances)
    assert best - 1e-6 <= fit_ridge(x, y).log_evidence < best + 0.01
