from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from errband.core.errors import ErrbandError
from errband.inference import gaussian_process
from errband.inference.gaussian_process import fit_gaussian_process, negative_log_posterior

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 3))
Y = np.sin(2 * X[:, 0]) + 0.1 * RANDOM.normal(size=80)


def reference(scales, signal, noise):
    kernel = ConstantKernel(signal) * Matern(scales, nu=2.5)
    return GaussianProcessRegressor(kernel, alpha=noise, optimizer=None).fit(X, Y)


def test_the_loss_is_the_evidence_and_the_prior():
    logs = np.array([0.1, 0.7, -0.4, 0.3, -2.0])
    evidence = reference(np.exp(logs[:3]), *np.exp(logs[3:])).log_marginal_likelihood_value_
    prior = ((logs[:3] - np.log(6) / 2) ** 2).sum() / 6
    loss, gradient = negative_log_posterior(logs, X, Y)
    assert 80 * loss == pytest.approx(prior - evidence - 40 * np.log(2 * np.pi))
    numerical = approx_fprime(logs, lambda v: negative_log_posterior(v, X, Y)[0], 1e-7)
    assert gradient == pytest.approx(numerical, abs=1e-5)


def test_the_fit_finds_the_noise_and_the_input_that_matters_and_predicts_exactly():
    process = fit_gaussian_process(X, Y, seed=0)
    assert process.noise_variance == pytest.approx(0.01, rel=0.5)
    assert process.length_scales[1:].min() > 5 * process.length_scales[0]
    exact = reference(process.length_scales, process.signal_variance, process.noise_variance)
    mean, sd = exact.predict(2 * X[:9], return_std=True)
    assert np.allclose(process.predict(2 * X[:9]), [mean, sd**2])


def test_a_large_table_is_sampled_and_an_oversized_state_is_refused(monkeypatch):
    monkeypatch.setattr(gaussian_process, "MOST_ROWS", 30)
    process = fit_gaussian_process(X, Y, seed=0)
    assert len(set(process.y) & set(Y)) == 30
    with pytest.raises(ErrbandError, match="1 to 30 rows"):
        replace(process, x=X, y=Y)
