import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from errband.core.errors import ErrbandError
from errband.estimators.backprop import BackpropRegressor
from errband.estimators.names import load, make_model


def make_rows(rows, seed=0, noise=0.2):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    return x, np.sin(x[:, 0]) + abs(x[:, 1]) + noise * rng.normal(size=rows)


@pytest.mark.parametrize("name", ["bp-1", "bp-3", "vi-1", "vi-2"])
def test_learns_the_function_and_the_noise_and_survives_saving(name, tmp_path):
    model = make_model(name, random_state=0).fit(*make_rows(1000))
    x, y = make_rows(1000, seed=1)
    dist = model.predict_dist(x)
    lower, upper = dist.interval(0.9)
    assert np.sqrt(np.mean((dist.mean() - y) ** 2)) < 0.27
    assert 0.84 < np.mean((lower < y) & (y < upper)) < 0.97
    model.save(tmp_path / "model.errband")
    np.testing.assert_array_equal(load(tmp_path / "model.errband").predict(x), model.predict(x))


@pytest.mark.parametrize("name", ["bp-1", "vi-1"])
def test_tuning_beats_the_untuned_settings_where_there_is_little_noise(name):
    x, y = make_rows(500, seed=1, noise=0.01)
    untuned, tuned = (
        make_model(name, tune=tune, random_state=0).fit(*make_rows(200, noise=0.01)).score(x, y)
        for tune in (False, True)
    )
    assert 1 - tuned < 0.7 * (1 - untuned)


def test_bp_takes_its_noise_from_rows_that_it_has_not_fitted():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(100, 60)), rng.normal(size=100)
    dist = make_model("bp-1", calibrate=False, random_state=0).fit(x, y).predict_dist(x)
    assert np.std(dist.mean() - y) < 0.3
    assert dist.std().min() > 0.7


def test_a_rate_that_diverges_is_cut():
    rng = np.random.default_rng(0)
    z = rng.normal(size=100)
    x = z[:, None] + 0.01 * rng.normal(size=(100, 3000))
    model = make_model("vi-1", calibrate=False, random_state=0).fit(x, z)
    assert model.state_.settings["rate"] < 0.005
    assert model.score(x, z) > 0.9


def test_only_vi_draws_its_function():
    x, y = make_rows(100)
    model = make_model("vi-1", random_state=0).fit(x, y)
    draws = model.sample_function(x, 200, random_state=0)
    np.testing.assert_allclose(draws.std(axis=0), model.predict_dist(x).model_std(), rtol=1e-4)
    with pytest.raises(ErrbandError, match="cannot draw"):
        make_model("bp-1").fit(x, y).sample_function(x)


@pytest.mark.parametrize("options", [{"method": "sgd"}, {"tune": "no"}, {"width": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(ErrbandError, match=next(iter(options))):
        BackpropRegressor(**options).fit(*make_rows(20))


@pytest.mark.filterwarnings("ignore")
def test_follows_the_scikit_learn_protocol():
    check_estimator(BackpropRegressor(method="vi", width=8, calibrate=False))
