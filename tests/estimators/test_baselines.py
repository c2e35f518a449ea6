import numpy as np
import pytest
from scipy import stats
from sklearn.utils.estimator_checks import check_estimator

from errband import load, make_model
from errband.evaluation.metrics import score_predictions

METHODS = ["constant", "ridge", "gp"]


def linear_rows(rows, columns, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    return x, 50 + 4 * x[:, 0] + 2 * random.normal(size=rows)


def test_the_constant_model_is_the_normal_of_the_training_targets():
    x, y = linear_rows(30, 2)
    dist = make_model("constant", calibrate=False).fit(x, y).predict_dist(x)
    assert dist.logpdf(y) == pytest.approx(stats.norm(y.mean(), y.std()).logpdf(y))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("rows", "columns"), [(150, 3), (30, 60)])
def test_intervals_cover_new_rows(method, rows, columns):
    model = make_model(method, random_state=0).fit(*linear_rows(rows, columns))
    x, y = linear_rows(2000, columns, seed=1)
    assert 0.8 < score_predictions(model.predict_dist(x), y)["coverage"] < 0.995


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_predicts_the_same(method, tmp_path):
    x, y = linear_rows(40, 2)
    model = make_model(method, random_state=0).fit(x, y)
    model.save(tmp_path / "model")
    assert np.array_equal(load(tmp_path / "model").predict(x, True), model.predict(x, True))


def test_it_is_a_scikit_learn_estimator():
    check_estimator(make_model("ridge"), on_skip=None)


@pytest.mark.parametrize("method", METHODS)
def test_the_order_of_the_columns_makes_no_difference(method):
    x, y = linear_rows(30, 3)
    first, second = (
        make_model(method, random_state=0).fit(each, y).predict_dist(each).interval(0.9)
        for each in (x, x[:, ::-1])
    )
    np.testing.assert_allclose(first, second, atol=1e-3)
