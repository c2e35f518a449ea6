"""Kinds of table on which the default model must be as accurate as a method made for them."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import BayesianRidge
from sklearn.preprocessing import StandardScaler

from errband import ErrbandError, ErrbandRegressor, load

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")


def fitted(x, y, **options):
    return ErrbandRegressor(random_state=0, **options).fit(x, y)


def rmse(predicted, y):
    return np.sqrt(np.mean((predicted - y) ** 2))


def test_inputs_that_span_decades_need_no_logs_from_the_user(cases, tmp_path):
    raw = pd.read_csv(cases / "decades.csv")
    test, y = raw.pop("test") == 1, raw.pop("y")
    logged = raw.assign(conc=np.log(raw.conc), dose=np.log(raw.dose))
    model = fitted(raw[~test], y[~test])
    best = rmse(fitted(logged[~test], y[~test]).predict(logged[test]), y[test])
    assert rmse(model.predict(raw[test]), y[test]) < 1.15 * best

    # Far below the lowest value is new ground, though it is hardly another number.
    model.save(tmp_path / "model")
    rows = pd.DataFrame({"conc": [1e-3, 1e-9, 0], "dose": 1e-3, "temp": 50})
    usual, *far = load(tmp_path / "model").predict_dist(rows).model_std()
    assert min(far) > 3 * usual


def test_an_input_that_spans_decades_is_left_as_it_is_where_its_effect_is_linear():
    rng = np.random.default_rng(0)
    x = 10 ** rng.uniform(-3, 0, (120, 3))
    y = np.log(x[:, 0]) / 4 + 3 * (x[:, 1] - x[:, 2]) + rng.normal(0, 0.03, 120)
    assert fitted(x, y, effort="quick").state_.logged_inputs() == [0]


def test_far_above_a_logged_input_the_interval_allows_for_a_linear_effect():
    rng = np.random.default_rng(0)
    x = np.c_[10 ** rng.uniform(-1, 2, 60), rng.normal(size=60)]
    model = fitted(x, x[:, 0] / 100 + x[:, 1] + rng.normal(0, 0.2, 60))
    assert model.state_.logged_inputs() == [0]
    assert model.predict_dist([[200, 0], [500, 0], [1000, 0]]).covers([2, 5, 10]).all()


def interval_score(lower, upper, y):
    return np.mean(upper - lower + 20 * (np.maximum(lower - y, 0) + np.maximum(y - upper, 0)))


def test_twenty_spectra_on_shifting_baselines_get_intervals_as_good_as_ridges():
    ours, ridges = [], []
    for seed in range(6):
        rng, waves = np.random.default_rng(seed), np.linspace(0, 1, 100)
        peaks = np.exp(-(((waves - rng.uniform(0.1, 0.9, (4, 1))) / 0.1) ** 2))
        amounts, baselines = rng.uniform(0, 1, (220, 4)), rng.normal(size=(220, 2))
        x = amounts @ peaks + baselines @ [waves, waves**0] + rng.normal(0, 0.005, (220, 100))
        y = amounts[:, 0] + rng.normal(0, 0.015, 220)
        ours.append(
            interval_score(*fitted(x[:20], y[:20]).predict_dist(x[20:]).interval(0.9), y[20:])
        )
        z = StandardScaler().fit(x[:20]).transform(x)
        mean, sd = BayesianRidge().fit(z[:20], y[:20]).predict(z[20:], return_std=True)
        ridges.append(interval_score(mean - 1.645 * sd, mean + 1.645 * sd, y[20:]))
    assert np.mean(ours) < 1.15 * np.mean(ridges)


def ripples(x):
    return np.sin(9 * x[:, 0]) * np.cos(8 * x[:, 1]) + x[:, 2]


@pytest.mark.parametrize("effort", ["quick", "normal"])
def test_ripples_are_followed_and_a_setting_that_is_measured_again_is_covered(effort):
    rng = np.random.default_rng(0)
    x, new = rng.uniform(-1, 1, (2, 500, 3))
    model = fitted(x, ripples(x) + rng.normal(0, 0.02, 500), effort=effort)
    assert rmse(model.predict(new), ripples(new)) < 0.2  # the networks' is over 0.3
    for rows in (new, x):
        y = ripples(rows) + rng.normal(0, 0.02, 500)
        assert model.predict_dist(rows).covers(y).mean() > 0.84
    # Here the errors are the function's, so the draws must not call them noise.
    dist = model.predict_dist(new)
    assert np.median(dist.model_std() / dist.std()) > 0.5


def test_a_thorough_fit_is_calibrated_too():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1030, 2))
    y = x[:, 0] + rng.normal(0, 0.3, 1030)
    dist = fitted(x[:30], y[:30], effort="thorough").predict_dist(x[30:])
    assert 0.8 < dist.covers(y[30:]).mean() < 0.98


@pytest.mark.parametrize("effort", ["best", None, ["quick"]])
def test_an_unknown_effort_is_refused(effort):
    with pytest.raises(ErrbandError, match="effort must be quick, normal or thorough"):
        fitted(np.eye(20), np.arange(20), effort=effort)
