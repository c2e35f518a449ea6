import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from errband import Around, ErrbandError, ErrbandRegressor, ErrbandWarning, load, monitor
from errband.estimators.cross_fitting import Form
from errband.estimators.incumbent import refuse_leak
from errband.estimators.inputs import to_table

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
QUICK = {"effort": "quick", "n_jobs": 1, "random_state": 0}


def sales(rows, seed):
    """The forecast knows what the inputs do not, but is 3 too low in the north."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.uniform(0, 1, rows), "area": rng.choice(["n", "s"], rows)})
    truth = 100 + 10 * frame.x + rng.normal(0, 10, rows)
    forecast = truth - 3 * (frame.area == "n")
    return frame.assign(forecast=forecast, y=truth + (0.3 + frame.x) * rng.normal(size=rows))


@pytest.fixture(scope="module")
def model():
    return ErrbandRegressor(around="forecast", **QUICK).fit(sales(300, 0), "y")


def test_the_forecast_is_kept_and_the_mean_corrects_it(model):
    new = sales(1000, 1)
    dist, north = model.predict_dist(new), new.area == "n"
    assert np.array_equal(model.predict(new), new.forecast)
    assert (dist.mean() - new.forecast).groupby(north).mean().tolist() == pytest.approx(
        [0, 3], abs=0.3
    )
    assert 0.86 < dist.covers(new.y).mean() < 0.95
    assert dist.std()[new.x > 0.8].mean() > 1.5 * dist.std()[new.x < 0.2].mean()


def test_draws_of_the_function_follow_the_distribution(model):
    new = sales(2, 1).assign(x=[0.5, 3.0])
    dist, draws = model.predict_dist(new), model.sample_function(new, 2000, random_state=0)
    assert np.abs(draws.mean(axis=0) - dist.mean()) / dist.model_std() == pytest.approx(0, abs=0.1)
    assert draws.std(axis=0) == pytest.approx(dist.model_std(), rel=0.1)


def test_a_blank_forecast_is_flagged_and_gets_a_wide_interval(model):
    new = sales(2, 1).assign(forecast=[np.nan, 100])
    dist = model.predict_dist(new)
    assert model.flags(new).tolist() == ["blank:forecast", ""]
    assert model.predict(new).tolist() == [dist.mean()[0], 100]
    assert dist.std()[0] > 8


@pytest.mark.parametrize("include_data", [True, False])
def test_a_saved_model_keeps_the_forecast(model, include_data, tmp_path):
    model.save(tmp_path / "m", include_data)
    loaded, new = load(tmp_path / "m"), sales(50, 1)
    assert np.array_equal(loaded.predict(new), new.forecast)
    found, expected = (each.predict_dist(new).mean() for each in (loaded, model))
    assert found == pytest.approx(expected, abs=0 if include_data else 1.5)


@pytest.mark.parametrize("quick", [True, False])
def test_an_update_learns_a_new_bias(model, quick):
    more, new = sales(150, 2), sales(100, 1)
    updated = pickle.loads(pickle.dumps(model)).update(more.assign(y=more.y + 1.5), quick=quick)
    moved = updated.predict_dist(new).mean() - model.predict_dist(new).mean()
    assert 0.2 < moved.mean() < 0.8  # a third of the rows are new


def test_leaked_predictions_are_refused_in_a_fit_and_later(model):
    leaked = (rows := sales(60, 3)).assign(forecast=rows.y.round(1))
    with pytest.raises(ErrbandError, match="'forecast' equals the target in 60 of 60 rows"):
        clone(model).fit(leaked, "y")
    with pytest.raises(ErrbandError, match="equals the target"):
        model.recalibrate(leaked)


Y = np.random.default_rng(0).normal(50, 10, 200)
NOISE = np.random.default_rng(1).normal(size=200)
CLAIMS = np.where(np.arange(200) < 150, 0, Y)


@pytest.mark.parametrize(
    ("predictions", "y"),
    [
        (Y.round(), Y),
        (Y, Y.round(1)),
        (Y.astype(np.float32).astype(float), Y),
        (Y + NOISE * (np.arange(200) < 80), Y),
        (Y + 3, Y),
        (CLAIMS, CLAIMS),
    ],
)
def test_what_counts_as_a_leak(predictions, y):
    with pytest.raises(ErrbandError, match="out-of-sample"):
        refuse_leak("p", predictions, y)


@pytest.mark.parametrize(
    ("predictions", "y"),
    [
        (Y + 0.01 * NOISE, Y),
        ((Y / 10).round() + 0.3 * NOISE, (Y / 10).round()),
        (CLAIMS * (1 + 0.2 * NOISE), CLAIMS),
        (np.zeros(200), 0.1 * NOISE),
    ],
)
def test_a_good_model_is_no_leak(predictions, y):
    refuse_leak("p", predictions, y)


@pytest.mark.parametrize(
    ("options", "y", "words"),
    [
        ({"around": "forcast"}, "y", "Did you mean 'forecast'"),
        ({"around": "y"}, "y", "not the target"),
        ({"around": "area"}, "y", "area"),
        ({"around": 2}, "y", "name of a column"),
        ({"around": "forecast", "roles": {"forecast": "ignored"}}, "y", "no other role"),
        ({"around": "forecast"}, ["y", "x"], "one target"),
    ],
)
def test_mistakes_are_named(options, y, words):
    with pytest.raises(ErrbandError, match=words):
        ErrbandRegressor(**options).fit(sales(30, 0), y)


def test_zeros_keep_a_chance_of_their_own():
    rng = np.random.default_rng(0)
    risk = rng.uniform(0.05, 0.6, 700)
    claims = pd.DataFrame({"p": 5 * risk, "y": (rng.random(700) < risk) * rng.gamma(5, size=700)})
    model = ErrbandRegressor(around="p", bounds=(0, None), **QUICK).fit(claims[:300], "y")
    assert np.abs(model.predict_dist(claims[300:]).cdf(0) - (1 - risk[300:])).mean() < 0.08


@pytest.fixture(scope="module")
def line():
    """A steep line, with a few rows that are not measured."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(0, 1, 260), "kind": rng.choice(["a", "b"], 260)})
    y = 20 * frame.x + (frame.kind == "a") + rng.normal(0, 0.3, 260)
    return frame.assign(y=y.where(frame.index % 50 > 0))


@pytest.fixture(scope="module")
def tree(line):
    with pytest.warns(ErrbandWarning, match="gets them as numbers"):
        return Around(DecisionTreeRegressor(), folds=5, **QUICK).fit(line[:160], "y")


def test_a_tree_that_memorises_its_rows_gets_honest_intervals(tree, line):
    known, new = line[1:50], line[160:].dropna()
    assert np.array_equal(tree.predict(known), known.y)
    assert 0.82 < tree.predict_dist(new).covers(new.y).mean() < 0.98
    assert (tree.n_features_in_, tree.feature_names_in_.tolist()) == (2, ["x", "kind"])


def test_the_intervals_widen_where_a_tree_goes_flat():
    rng = np.random.default_rng(0)
    x, far = rng.uniform(0, 1, 200), pd.DataFrame({"x": [1.3, 2.0], "hidden": 0.0})
    rows = pd.DataFrame({"x": x, "p": 20 * x + (hidden := rng.normal(0, 1, 200))})
    model = ErrbandRegressor(around="p", **QUICK).fit(rows, rows.p + rng.normal(0, 0.1, 200))
    assert model.state_.errors and hidden.std() > 0.9
    assert model.predict_dist(far.assign(p=20.0)).covers(20 * far.x).all()
    assert np.median(model.predict_dist(rows).std()) < 0.13


def test_columns_are_matched_by_name_in_any_frame(tree, line):
    rows = line[160:170]
    for other in (rows[["kind", "x"]], pl.DataFrame(rows.to_dict("list"))):
        assert np.array_equal(tree.predict(other), tree.predict(rows))
    with pytest.raises(ErrbandError, match="needs the column 'x'"):
        tree.predict(rows[["kind"]])


def test_a_grown_log_is_known_although_the_estimator_has_seen_it(tree, line, tmp_path):
    assert monitor(tree, line).scored == line[160:].y.count()
    updated = pickle.loads(pickle.dumps(tree)).update(line)
    assert updated.setup_.rows == line.y.count()
    assert np.array_equal(updated.predict(line), tree.predict(line))
    with pytest.raises(ErrbandError, match="Pickle"):
        updated.save(tmp_path / "m")


class Spy(RegressorMixin, BaseEstimator):
    """Records the first column of the rows that each copy learns and predicts."""

    splits = ()

    def fit(self, X, y):
        self.seen_, self.line_ = X[:, 0], LinearRegression().fit(X, y)
        return self

    def predict(self, X):
        Spy.splits += ((self.seen_, X[:, 0]),)
        return self.line_.predict(X)


@pytest.mark.parametrize("way", ["groups", "time", None])
def test_cross_fitting_keeps_groups_and_replicates_whole_and_goes_forwards(way, monkeypatch):
    monkeypatch.setattr(Spy, "splits", ())
    monkeypatch.setattr(Around, "_fit_rows", lambda *_: 1 / 0)  # what follows is not at issue
    X = np.repeat(np.arange(20.0), 3)[:, None]
    X = np.c_[X, np.random.default_rng(0).normal(size=60)] if way else X
    with pytest.raises(ZeroDivisionError):
        Around(Spy(), folds=4).fit(X, np.sin(np.arange(60)), **{way: X[:, 0]} if way else {})
    assert sorted(np.concatenate([test for _, test in Spy.splits])) == X[:, 0].tolist()
    assert not any(set(train) & set(test) for train, test in Spy.splits)
    if way == "time":
        assert all(train.max() < test.min() for train, test in Spy.splits[1:])


def test_a_regressor_gets_the_codes_of_its_training_categories():
    trained = pd.DataFrame({"k": pd.Categorical(["b", "a"]), "n": pd.Categorical([3, 7])})
    form = Form.of(trained, to_table(trained))
    new = pd.DataFrame({"n": [7, 4], "k": ["b", "new"]})
    for rows in (new, new.astype("category"), to_table(new.astype("category"))):
        given = form.given(rows, to_table(rows))
        assert [given[name].cat.codes.tolist() for name in "kn"] == [[1, -1], [1, -1]]
