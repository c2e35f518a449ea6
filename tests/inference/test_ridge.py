import numpy as np
import pytest
from sklearn.linear_model import BayesianRidge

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
