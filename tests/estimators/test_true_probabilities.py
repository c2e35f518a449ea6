"""Tails, totals and uneven noise, for the default model; and every other model's coverage."""

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandRegressor, NeuralLinearRegressor, load, make_model, suggest
from errband.bench.models import Model
from errband.bench.uci import read_split

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
LEVELS = np.array([0.01, 0.05, 0.25, 0.5, 0.75, 0.95, 0.99])


def rows(kind, count, seed):
    rng = np.random.default_rng(seed)
    x, noise, chance = rng.uniform(size=(count, 3)), rng.normal(size=count), rng.random(count)
    signal = 2 * x[:, 0] + np.sin(4 * x[:, 1]) - 1.4
    targets = {
        "zeros": (chance < 0.05 + 0.4 * x[:, 2]) * np.exp(6 + signal / 2 + noise),
        "counts": rng.poisson(np.exp(1 + signal / 2) * rng.exponential(size=count)),
        "log-normal": np.exp(2 * signal + noise),
        "two modes": signal + 6 * (chance < 0.2) + 0.4 * noise,
        "lopsided": 4 * signal + rng.exponential(size=count),
        "uneven": 2 * signal + 0.1 * 10 ** x[:, 2] * noise,
    }
    return x, targets[kind].astype(float)


def fit(x, y, **options):
    return ErrbandRegressor(random_state=0, **options).fit(x, y)


@pytest.mark.parametrize(
    ("kind", "bounds"),
    [(kind, None) for kind in ("zeros", "counts", "log-normal", "two modes", "lopsided")]
    + [("zeros", (0, None)), ("counts", (0, None))],
)
def test_totals_and_quantiles_are_true(kind, bounds):
    x, y = rows(kind, 4000, 1)
    dist = fit(*rows(kind, 500, 0), bounds=bounds).predict_dist(x)
    errors, pit = dist.mean() - y, dist.pit(y)
    assert abs(errors.mean()) < 3 * errors.std() * np.sqrt(1 / 500 + 1 / 4000)
    assert dist.mean().min() > 0 or y.min() < 0
    if kind != "counts":  # whole numbers jump across the quantiles
        allowed = 3 * np.sqrt(LEVELS * (1 - LEVELS) / 500) + 0.01
        assert (np.abs((pit[:, None] < LEVELS).mean(axis=0) - LEVELS) < allowed).all()


def test_insurance_has_true_tails(shared):
    table = pd.read_csv(shared / "data" / "arena" / "insurance.csv.gz")
    later = table.pop("test") == 1
    dist, y = fit(table[~later], "target").predict_dist(table[later]), table.target[later]
    assert 0.4 < dist.covers(y, 0.5).mean() < 0.65
    assert dist.covers(y, 0.99).mean() > 0.95
    assert (1 - dist.cdf(15_000)).sum() == pytest.approx((y > 15_000).sum(), rel=0.15)


def test_the_quietest_and_the_noisiest_rows_are_both_covered():
    x, y = rows("uneven", 4000, 9)
    inside = np.mean([fit(*rows("uneven", 300, s)).predict_dist(x).covers(y) for s in range(6)], 0)
    assert 0.82 < inside[x[:, 2] < 0.2].mean() < 0.96
    assert 0.82 < inside[x[:, 2] > 0.8].mean() < 0.96


def test_a_far_row_of_a_skewed_target_is_unsure_but_not_absurd():
    x, y = rows("log-normal", 200, 0)
    dist = fit(x, y).predict_dist([[0.5, 0.5, far] for far in (0.5, 5, 1e4)])
    assert (np.diff(dist.model_std()) > 0).all()
    assert dist.interval(0.9)[1][2] > y.max() and 0 < dist.mean().max() < 30 * y.max()


def test_a_model_of_mostly_zeros_does_every_job(tmp_path):
    (x, y), (new, results) = rows("zeros", 300, 0), rows("zeros", 8, 2)
    model = fit(x, y)
    dist = model.predict_dist(
        [[0.5, 0.5, 0.05], [0.5, 0.5, 0.95], [50, 50, -50], [np.nan, 0.5, 0.05]]
    )
    low, high, far, blank = np.exp(dist.logpdf(0))
    assert low > high + 0.05 and 0.4 < high < 0.75 and far < 0.7
    assert blank == pytest.approx(low, abs=0.1) and dist.ppf(0.5)[0] == 0
    assert len(suggest(model, new, 2, goal="maximize")) == 2
    model.save(tmp_path / "bare", include_data=False)
    assert np.exp(load(tmp_path / "bare").predict_dist(x).logpdf(0)).mean() == pytest.approx(
        0.75, abs=0.1
    )
    before = model.predict(new)
    assert (model.update(new, results, quick=True).predict(new) != before).all()


def test_the_first_neural_linear_model_that_one_tries_is_calibrated(shared):
    inside, scores = [], []
    for split in range(3):
        x, y, x_test, y_test = read_split("boston", "standard", split, shared / "data" / "uci")
        model = NeuralLinearRegressor(random_state=split).fit(x, y)
        inside += model.predict_dist(x_test).covers(y_test).tolist()
        scores += model.predict_dist(x_test).logpdf(y_test).tolist()
        assert model.settings_["steps"] < 5000
    assert np.mean(inside) > 0.84 and np.mean(scores) > -2.58 - 0.15  # the paper's, tuned


@pytest.mark.parametrize("name", ["constant", "ridge", "gp", "pbp-1", "bp-1", "map-1:width=10"])
def test_other_models_learn_the_shape_of_their_errors(name):
    x, y = rows("lopsided", 4000, 1)
    pit = make_model(name, random_state=0).fit(*rows("lopsided", 500, 0)).predict_dist(x).pit(y)
    levels = LEVELS[1:-1]
    allowed = 3 * np.sqrt(levels * (1 - levels) / 500) + 0.01
    assert (np.abs((pit[:, None] < levels).mean(axis=0) - levels) < allowed).all()


def test_calibration_leaves_a_plain_models_mean_alone_whatever_the_seed():
    x, y = rows("lopsided", 60, 0)
    first, second = (make_model("ridge").fit(x, y).predict(x, True) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first[0], make_model("ridge", calibrate=False).fit(x, y).predict(x))


def test_a_study_runs_a_method_as_published_unless_asked():
    names = ("bn-bo-2", "bn-bo-2:calibrate=false", "bn-bo-2:calibrate=true")
    assert [Model.parse(name).build(0).calibrate for name in names] == [False, False, True]


@pytest.mark.parametrize("kind", ["log-normal", "counts"])
def test_a_sharp_edge_or_ties_do_not_spoil_another_models_coverage(kind):
    x, y = rows(kind, 4000, 1)
    dist = make_model("constant").fit(*rows(kind, 500, 0)).predict_dist(x)
    assert 0.86 < dist.covers(y).mean() < 0.97
