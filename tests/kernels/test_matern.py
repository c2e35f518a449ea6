import numpy as np
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern

from errband.kernels.matern import add_improvement, log_evidence


def test_evidence_and_expected_improvement_match_scikit_learn():
    rng = np.random.default_rng(0)
    x, y, candidates = rng.random((25, 3)), rng.normal(size=25), rng.random((40, 3))
    lengths, amplitude, noise = [0.05, 0.5, 3.0], 2.0, 1e-3
    process = GaussianProcessRegressor(
        amplitude * Matern(lengths, nu=2.5), alpha=noise, optimizer=None
    )
    mean, sd = process.fit(x, y).predict(candidates, return_std=True)
    gain = mean - y.max()
    expected = gain * stats.norm.cdf(gain / sd) + sd * stats.norm.pdf(gain / sd)

    first, second = np.tril_indices(25, -1)
    gaps, settings = ((x[first] - x[second]) ** 2).T.copy(), np.log([*lengths, amplitude, noise])
    total = np.ones(40)
    add_improvement(x.T.copy(), gaps, y, settings, candidates.T.copy(), total)
    assert_allclose(log_evidence(gaps, y, settings), process.log_marginal_likelihood_value_)
    assert_allclose(total - 1, expected, atol=1e-9)
