import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax
from sklearn.utils.estimator_checks import check_estimator

from errband.core.errors import ErrbandError
from errband.estimators.last_layer import BayesianLastLayer

OPTIONS = [{}, {"noise_variance": 0.25}, {"prior_variance": 1.0}]


def make_rows(rows, width=5, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width))
    return x + 2, x @ rng.normal(size=width) + 7 + 0.5 * rng.normal(size=rows)


def test_passes_the_scikit_learn_checks():
    check_estimator(BayesianLastLayer(), on_skip=None)


def test_given_both_variances_it_is_the_textbook_posterior():
    x, y = make_rows(30)
    model = BayesianLastLayer(prior_variance=0.3, noise_variance=0.25).fit(x, y)
    design = np.column_stack([x, np.ones(30)])
    covariance = np.linalg.inv(design.T @ design / 0.25 + np.diag([1 / 0.3] * 5 + [0]))
    weights = covariance @ design.T @ y / 0.25
    mean, std = model.predict(x, return_std=True)
    assert_allclose([*model.coef_, model.intercept_], weights)
    assert_allclose(mean, design @ weights)
    assert_allclose(std**2, 0.25 + np.diag(design @ covariance @ design.T))
    draws = model.sample_function(x[:4], 40_000, random_state=0)
    assert_allclose(draws.mean(axis=0), mean[:4], atol=0.005)
    assert_allclose(np.cov(draws.T), design[:4] @ covariance @ design[:4].T, atol=0.002)


def test_the_default_matches_brute_force_integration_over_both_variances():
    x, y = make_rows(13, width=3)
    new, x, y = x[12], x[:12], y[:12]
    centred, offset = x - x.mean(axis=0), new - x.mean(axis=0)
    values, basis = np.linalg.eigh(centred.T @ centred)
    moments, offset = basis.T @ centred.T @ y, basis.T @ offset
    ratio, noise = np.meshgrid(np.geomspace(1e-6, 1e6, 300), np.geomspace(1e-3, 1e3, 300))
    inverse = 1 / (values + values.sum() / 12 / ratio[..., None])
    misfit = 12 * y.var() - inverse @ moments**2
    occam = -np.log(1 - values * inverse).sum(axis=-1)
    hyperprior = np.log(np.sqrt(ratio) / (1 + ratio))
    mass = softmax(hyperprior - (11 * np.log(noise) + occam + misfit / noise) / 2)
    sd = np.sqrt(noise * (1 + 1 / 12 + inverse @ offset**2))
    normal = stats.norm(y.mean() + inverse @ (moments * offset), sd)
    dist = BayesianLastLayer().fit(x, y).predict_dist([new])
    for level in (0.02, 0.5, 0.9):
        assert_allclose((mass * normal.cdf(dist.ppf(level)[0])).sum(), level, atol=0.002)


@pytest.mark.parametrize("options", OPTIONS)
def test_chunks_in_any_order_equal_one_fit_in_the_same_memory(options):
    x, y = make_rows(3000)
    model, sizes = BayesianLastLayer(**options), []
    for rows in np.split(np.random.default_rng(1).permutation(3000), [1, 300, 1500]):
        sizes.append(len(pickle.dumps(model.partial_fit(x[rows], y[rows]))))
    whole = BayesianLastLayer(**options).fit(x, y)
    assert_allclose(model.predict(x, return_std=True), whole.predict(x, return_std=True), rtol=1e-8)
    assert sizes[1] == sizes[-1]


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("rows", "width"), [(8, 2), (25, 20), (20, 100)])
def test_intervals_cover_even_with_more_features_than_rows(rows, width, options):
    inside = []
    for seed in range(15):
        x, y = make_rows(rows + 100, width, seed)
        model = BayesianLastLayer(**options).fit(x[:rows], y[:rows])
        inside.append(abs(model.predict_dist(x[rows:]).cdf(y[rows:]) - 0.5) < 0.45)
    error = 3 * stats.sem(np.mean(inside, axis=1))
    assert 0.9 - error < np.mean(inside) < 0.93 + error


def test_units_and_offsets_change_nothing():
    x, y = make_rows(50)
    mean, std = BayesianLastLayer().fit(x, y).predict(x, return_std=True)
    moved = 1e-5 * x + 10
    other = BayesianLastLayer().fit(moved, 1e9 * y + 1e14).predict(moved, return_std=True)
    assert_allclose(other[0] - 1e14, 1e9 * mean, rtol=1e-6)
    assert_allclose(other[1], 1e9 * std, rtol=1e-6)


def test_constant_features_give_the_t_interval_of_a_mean():
    y = make_rows(10)[1]
    dist = BayesianLastLayer().fit(np.full((10, 2), 0.1), y).predict_dist([[0.1, 0.1]])
    expected = stats.t(9, y.mean(), y.std(ddof=1) * np.sqrt(1.1)).interval(0.9)
    assert_allclose(np.ravel(dist.interval(0.9)), expected, rtol=1e-3)


@pytest.mark.parametrize("slope", [0, 3])
def test_a_target_without_noise_is_predicted_exactly(slope):
    x = make_rows(20)[0]
    mean, std = BayesianLastLayer().fit(x, slope * x[:, 0]).predict(x + 1, return_std=True)
    assert_allclose(mean, slope * (x[:, 0] + 1), atol=1e-6)
    assert 0 < std.min() <= std.max() < 1e-5


def test_a_refused_chunk_is_named_and_leaves_the_model_as_it_was():
    x, y = make_rows(20)
    frame = pd.DataFrame(x, columns=list("abcde"))
    model = BayesianLastLayer().fit(frame, y)
    before, spoilt = model.predict(frame), frame.copy()
    spoilt.iloc[4, 2] = np.nan
    for chunk, target, message in [
        (spoilt, y, r"X\[4, 2\] is nan"),
        (frame[list("bacde")], y, "same order"),
        (frame, y[:-1], "inconsistent"),
        (frame, y * 1e200, r"y\[0\]"),
    ]:
        with pytest.raises(ErrbandError, match=message):
            model.partial_fit(chunk, target)
    assert_allclose(model.predict(frame), before)


def test_limits_are_stated():
    x, y = make_rows(2)
    with pytest.raises(ErrbandError, match="needs 3 rows"):
        BayesianLastLayer().fit(x, y).predict(x)
    with pytest.raises(ErrbandError, match="noise_variance must be a positive"):
        BayesianLastLayer(noise_variance=0).fit(x, y)
    with pytest.raises(ErrbandError, match="limit is 10,000"):
        BayesianLastLayer().fit(np.zeros((2, 10_001)), y)
