"""A result far beyond the others may be a discovery or a slip, and must be safe as either."""

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandRegressor, load, suggest

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
E_RUNS = pd.DataFrame({"catalyst": "E", "temp": [55.0, 35.0]})


def fit(x, y, **options):
    return ErrbandRegressor(effort="quick", random_state=0, **options).fit(x, y)


def wavy(rows, seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (rows, 3))
    return x, 5 + np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] + 0.2 * rng.normal(size=rows)


@pytest.fixture(scope="module")
def hits(cases):
    return pd.read_csv(cases / "hits.csv")


def test_extremes_that_agree_are_learnt_and_saved(hits, tmp_path):
    fit(hits, "y").save(tmp_path / "m")
    model, others = load(tmp_path / "m"), hits[hits.catalyst != "E"]
    dist = model.predict_dist(E_RUNS)
    assert 50 < dist.mean()[0] < 70 and (dist.interval()[0] > 40).all()
    assert model.predict_dist(others).std().max() < 2
    draws = model.sample_function(E_RUNS, 4000, random_state=0)
    assert draws.std(axis=0) == pytest.approx(dist.model_std(), rel=0.1)
    assert draws.mean(axis=0) == pytest.approx(dist.mean(), abs=0.5)
    with pytest.raises(ErrbandError, match="Refit"):
        model.update(E_RUNS.assign(y=[60.3, 58.8]), quick=True)


def test_the_only_run_of_a_level_leaves_both_outcomes_open(hits):
    lone = hits.drop(hits.index[hits.catalyst == "E"][1:])
    lower, upper = fit(lone, "y").predict_dist(E_RUNS).interval()
    assert (lower < 12).all() and (upper > 60).all()


@pytest.fixture(scope="module")
def clean():
    x, y = wavy(560, 0)
    return x, y, np.std(fit(x[:60], y[:60]).predict(x[60:]) - y[60:])


@pytest.mark.parametrize("bounds", [None, (0, None)])
@pytest.mark.parametrize("value", [10, 50, 5000])
def test_a_lone_extreme_is_held_by_its_interval_and_harms_no_other(clean, value, bounds):
    x, y, error = clean
    model = fit(x[:60], np.r_[value, y[1:60]], bounds=bounds)
    assert model.predict_dist(x[:1]).covers(value)[0]
    assert np.sqrt(np.mean((model.predict(x[60:]) - y[60:]) ** 2)) < 1.1 * error


def test_a_record_that_follows_the_trend_is_no_extreme():
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 10, 39), 14][:, None]
    assert fit(x, 3 * x[:, 0] + rng.normal(size=40)).state_.extremes is None


@pytest.mark.parametrize(("goal", "value"), [("maximize", 50), ("minimize", -50)])
def test_a_lone_extreme_is_followed_up_until_it_is_refuted(clean, goal, value):
    x, y, _ = clean
    model = fit(x[:60], np.r_[value, y[1:60]])
    nearest = np.argsort(((x[60:] - x[0]) ** 2).sum(axis=1))[:3]
    assert suggest(model, x[60:], 1, goal=goal).positions[0] in nearest
    beside = x[0] + np.random.default_rng(0).normal(0, 0.02, (5, 3))
    model.update(beside, y[0] + np.linspace(-0.2, 0.2, 5))
    assert suggest(model, x[60:], 1, goal=goal).positions[0] not in nearest
