import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_t

from errband.inference.sampled_process import (
    KERNELS,
    Kernels,
    SampledProcess,
    _squared_gaps,
    _unwarp,
    _warp,
    _Warped,
)

RNG = np.random.default_rng(0)
X, LEVELS = np.c_[RNG.uniform(size=(25, 2)), RNG.integers(3, size=25) * 77], np.arange(3) == 2


def truth(x):
    return np.exp(2 * np.sin(4 * x[:, 0])) + (x[:, 2] == 77)


@pytest.fixture(scope="module")
def process():
    rng = np.random.default_rng(1)
    return SampledProcess.fit(X, LEVELS, truth(X) + rng.normal(0, 0.1, len(X)), rng)


def test_the_covariance_is_the_formula_on_indicator_columns():
    kernels = Kernels.at(np.random.default_rng(0).normal(size=(1, 8)))
    parts = [X[:, :1], X[:, 1:2], (X[:, 2:] == [0, 77, 154]) * 0.125**0.5]
    scaled = np.hstack([p * r**0.5 for p, r in zip(parts, kernels.relevance[0], strict=True)])
    curves = np.stack([np.exp(-cdist(p, p, "sqeuclidean") / 0.18) for p in parts], -1)
    whole = (1 - kernels.curves.sum()) * np.exp(-cdist(scaled, scaled, "sqeuclidean") / 2)
    detail = np.exp(-sum(cdist(p, p, "sqeuclidean") for p in parts) / 0.02)
    expected = 1 + whole + curves @ kernels.curves[0] + kernels.detail_variance * detail
    assert kernels.covariance(_squared_gaps(X, X, LEVELS))[0] == pytest.approx(expected)


def test_the_evidence_is_a_student_density_times_the_warps_slopes():
    kernels, shares = Kernels.at(RNG.normal(size=(4, 8))), np.linspace(0, 1, len(X)) ** 2
    warped = _Warped.of(kernels, _squared_gaps(X, X, LEVELS), shares)
    pairs = zip(warped.standard, warped.covariance, strict=True)
    expected = np.array([multivariate_t(shape=c, df=1).logpdf(y) for y, c in pairs])
    above, below = (_warp(shares + step, kernels.bend[:, None])[0] for step in (1e-6, -1e-6))
    expected += np.log((above - below) / 2e-6 / warped.scale[:, None]).sum(axis=1)
    assert np.diff(warped.log_evidence()) == pytest.approx(np.diff(expected), abs=1e-4)


@pytest.mark.parametrize("bend", [-3.0, 0.0, 2.0])
def test_the_warp_is_undone_and_goes_on_rising_beyond_the_results(bend):
    shares, bend = np.linspace(0, 1, 9), np.array(bend)
    assert _unwarp(_warp(shares, bend)[0], bend) == pytest.approx(shares)
    assert (np.diff(_unwarp(np.linspace(-3, 3, 99), bend)) > 0).all()


def test_the_draws_hold_the_truth_and_find_the_input_that_does_nothing(process):
    rng = np.random.default_rng(2)
    x = np.c_[rng.uniform(size=(200, 2)), rng.integers(3, size=200) * 77]
    draws, noise_sd = process.draw(x, 32 * KERNELS, rng)
    lower, upper = np.quantile(draws, [0.05, 0.95], axis=0)
    assert ((lower < truth(x)) & (truth(x) < upper)).mean() > 0.8
    assert np.abs(draws.mean(axis=0) - truth(x)).mean() < 0.15 * truth(x).std()
    assert 0.03 < np.median(noise_sd) < 0.3
    assert (process.kernels.relevance[:, 0] > process.kernels.relevance[:, 1]).all()
    rough = process.outline(x, np.zeros(1))[0]
    assert np.abs(rough - np.median(draws, axis=0)).mean() < 0.05 * truth(x).std()


def test_untried_levels_are_unsure_each_in_its_own_way(process):
    x = np.array([[0.4, 0.5, level] for level in (77, 5, 6)])
    draws = process.draw(x, 32 * KERNELS, np.random.default_rng(0))[0]
    assert draws[:, 1].std() > 2 * draws[:, 0].std()
    assert np.corrcoef(draws[:, 1:].T)[0, 1] < 0.8


def test_a_lone_hit_among_zeros_is_taken_for_a_peak_of_about_its_own_height():
    process = SampledProcess.fit(
        X, LEVELS, 40.0 * (np.arange(len(X)) == 3), np.random.default_rng(0)
    )
    x = np.r_[X, X[[3]] + [0.05, 0, 0]]
    draws = process.draw(x, 32 * KERNELS, np.random.default_rng(0))[0]
    assert np.argsort(-draws.mean(axis=0))[:2].tolist() == [3, len(X)]
    assert 10 < draws[:, 3].mean() < 60
