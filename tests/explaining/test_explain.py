import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from errband import (
    Around,
    ErrbandError,
    ErrbandRegressor,
    ErrbandWarning,
    Predictive,
    explain,
    load,
    make_model,
)
from errband.estimators.effects import trace_joint_effect


def known(X, function, sd=lambda x: np.ones(len(x)), doubt=0.0):
    """Return a model whose function is given, and whose draws add `doubt` × a slope along x0."""
    model = make_model("ridge").fit(X, np.arange(len(X)) % 2)

    def matrix(rows):
        return model.setup_.encode(model.setup_.table(rows))[0]

    def predict_dist(rows):
        x = matrix(rows)
        return Predictive(function(x)[:, None], sd(x)[:, None] ** 2, 0.0)

    def sample_function(rows, size, seed):
        x = matrix(rows)
        return function(x) + doubt * np.random.default_rng(seed).normal(size=(size, 1)) * x[:, 0]

    model.predict_dist, model.sample_function = predict_dist, sample_function
    return model


def exact_shapley(function, row, background):
    values, count = np.zeros(len(row)), len(row)
    for order in itertools.permutations(range(count)):
        x = background.copy()
        for at in order:
            before, x[:, at] = function(x).mean(), row[at]
            values[at] += (function(x).mean() - before) / math.factorial(count)
    return values


def ishigami(x):
    return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def test_the_shares_are_the_ishigami_functions():
    x = np.random.default_rng(0).uniform(-np.pi, np.pi, (1000, 3))
    shares = explain(known(x, ishigami)).shares.values()
    assert [share.alone for share in shares] == pytest.approx([0.3139, 0.4424, 0], abs=0.01)
    assert [share.total for share in shares] == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.01)


def test_the_shares_follow_an_uneven_spread():
    x = np.random.default_rng(0).uniform(size=(2000, 2)) ** [1, 6]
    share = explain(known(x, lambda x: x.sum(axis=1))).shares["x0"]
    assert share.alone == pytest.approx(x[:, 0].var() / x.var(axis=0).sum(), abs=0.01)


def test_an_interaction_that_the_surrogate_cannot_express_is_counted():
    x = np.array(list(itertools.product([-1.0, 1.0], repeat=4)))
    shares = explain(known(x, lambda x: x[:, 0] + x[:, 1:].prod(axis=1))).shares.values()
    assert [share.alone for share in shares] == pytest.approx([0.5, 0, 0, 0], abs=0.02)
    assert [share.total for share in shares] == pytest.approx([0.5] * 4, abs=0.02)


def test_a_shares_interval_is_that_of_the_draws():
    x = np.random.default_rng(0).uniform(-1, 1, (4000, 2))
    share = explain(known(x, lambda x: x.sum(axis=1), doubt=0.3)).shares["x0"]
    slopes = 1 + 0.3 * np.array([-1.645, 1.645])
    assert share.total_interval == pytest.approx(slopes**2 / (slopes**2 + 1), abs=0.05)


def test_a_shares_interval_allows_for_the_luck_of_few_reference_rows():
    x = np.random.default_rng(0).normal(size=(100, 2))
    low, high = explain(known(x, lambda x: x.sum(axis=1))).shares["x0"].alone_interval
    # Each variance is off by √(2/100) of itself, which gives their share an sd of 0.05.
    assert high - low == pytest.approx(2 * 1.645 * 0.05, rel=0.3)


@pytest.mark.parametrize(("rows", "tolerance"), [(4, 0.01), (1000, 0.06)])
def test_the_contributions_are_shapley_values(rows, tolerance):
    def function(x):
        return np.sin(3 * x[:, 0] * x[:, 1]) + x[:, 0] * x[:, 1] * x[:, 2] + x[:, 3] ** 2

    def width(x):
        return 1 + x[:, 1] * x[:, 2]

    x, new = np.split(np.random.default_rng(0).uniform(size=(150 + rows, 4)), [150])
    found = explain(known(x, function, lambda x: width(x) / (2 * 1.6448536)), new)
    for values, of in ((found.contributions, function), (found.width_contributions, width)):
        errors = values[:4] - [exact_shapley(of, row, x) for row in new[:4]]
        assert np.abs(errors).max() < tolerance * of(x).std()
    assert found.baseline == pytest.approx(function(x).mean())
    assert found.baseline + found.contributions.sum(axis=1) == pytest.approx(function(new))


def test_no_figure_rests_on_a_mixture_that_does_not_add_up(tmp_path):
    def function(x):
        assert x[:, :3].sum(axis=1) == pytest.approx(np.ones(len(x)))
        return x[:, 0] + x[:, 3]

    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.dirichlet(np.ones(3), 60), columns=list("abc"))
    frame["temp"] = rng.uniform(size=60)
    found = explain(known(frame, function), frame[:20], report=tmp_path / "page.html")
    assert found.groups == tuple(found.shares) == ("a + b + c", "temp")
    assert found.shares["b"] is found.shares["a + b + c"]
    assert found.contributions == pytest.approx(
        (frame - frame.mean())[["a", "temp"]][:20], abs=1e-6
    )


def test_a_groups_curve_takes_its_other_inputs_along():
    x = np.random.default_rng(0).uniform(size=(200, 1)) * [1, 2]
    model = known(x, lambda x: x[:, 1])
    table, field = model.training_rows_.table, model.schema_.fields[0]
    curve = trace_joint_effect(model.predict_dist, table, field, ["x1"], np.random.default_rng(0))
    assert curve.mean == pytest.approx(2 * curve.values)
    assert np.ptp(curve.values) > 0.8


def test_a_wide_table_keeps_the_inputs_that_matter_and_joins_the_rest():
    x = np.random.default_rng(0).normal(size=(40, 200))
    found = explain(known(x, lambda x: 2 * x[:, 150] + x[:, 7]), x[:2])
    assert found.shares.ranked()[:2] == ["x150", "x7"]
    assert found.groups[-1] == found.remainder == "the other 160 inputs"
    assert sorted(sum(found.members.values(), ())) == sorted(f"x{at}" for at in range(200))


@pytest.fixture(scope="module")
def runs():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"temp": rng.uniform(20, 80, 80), "time": rng.uniform(1, 5, 80)})
    frame = frame.assign(solvent=rng.choice(["oil", "water", "ether"], 80), rig="A")
    y = frame.temp / 10 + (frame.solvent == "oil") + rng.normal(0, 0.2, 80)
    return frame, y.rename("yield")


def test_the_width_is_laid_to_the_input_that_is_unusual(runs):
    model = ErrbandRegressor(effort="quick", n_jobs=1, random_state=0).fit(*runs)
    new = pd.DataFrame({"temp": [200, 50, 50], "time": 3, "solvent": ["oil", "ink", "oil"]})
    found = explain(model, new := new.assign(rig=["A", "A", "B"]))
    widest = [found.groups[at] for at in found.width_contributions.argmax(axis=1)]
    assert widest == ["temp", "solvent", "rig"]
    lower, upper = model.predict_dist(new).interval()
    assert found.width_baseline + found.width_contributions.sum(1) == pytest.approx(upper - lower)
    assert found.baseline + found.contributions.sum(axis=1) == pytest.approx(model.predict(new))
    low, high = found.shares["temp"].total_interval
    assert 0.8 < low < found.shares["temp"].total < high < 1


def test_a_model_without_its_rows_needs_typical_ones(runs, tmp_path):
    make_model("ridge").fit(*runs).save(tmp_path / "bare.errband", include_data=False)
    model = load(tmp_path / "bare.errband")
    for few in (None, runs[0][:5]):
        with pytest.raises(ErrbandError, match="20 or more typical rows"):
            explain(model, few)
    with pytest.warns(ErrbandWarning, match="taken as typical"):
        assert explain(model, runs[0]).baseline == pytest.approx(model.predict(runs[0]).mean())


def test_a_model_without_draws_or_variance_gets_no_interval(runs):
    found = explain(make_model("constant").fit(*runs), runs[0][:2])
    assert {(share.total, share.total_interval) for share in found.shares.values()} == {(0, None)}
    assert found.contributions == pytest.approx(np.zeros((2, 3)), abs=1e-9)


def test_each_of_several_targets_is_explained(runs):
    frame, y = runs
    Y = pd.DataFrame({"yield": y, "cost": frame.time + y / 5})
    model = ErrbandRegressor(effort="quick", n_jobs=1, random_state=0).fit(frame, Y)
    found = explain(model, frame[:1])
    assert {name: one.shares.ranked()[0] for name, one in found.items()} == {
        "yield": "temp",
        "cost": "time",
    }
    totals = [one.baseline + one.contributions.sum() for one in found.values()]
    assert totals == pytest.approx(model.predict(frame[:1])[0])


def test_a_wrapped_estimators_own_predictions_are_explained(runs):
    frame, y = runs[0][["temp", "time"]], runs[1]
    model = Around(Ridge(1e4), effort="quick", n_jobs=1, random_state=0).fit(frame, y)
    found, exact = explain(model, frame[:2]), (frame - frame.mean()) * model.estimator_.coef_
    assert found.groups == ("temp", "time")
    assert found.contributions == pytest.approx(exact[:2], abs=1e-6)


def test_a_column_of_predictions_is_its_own_reason(runs):
    frame = runs[0][["time"]].assign(forecast=runs[0].temp / 11)
    model = ErrbandRegressor(around="forecast", effort="quick", random_state=0).fit(frame, runs[1])
    with pytest.warns(ErrbandWarning, match="the column 'forecast' itself"):
        found = explain(model, frame[:2])
    assert found.baseline + found.contributions[:, 1] == pytest.approx(frame.forecast[:2])


def test_what_cannot_be_explained_is_refused(runs):
    model = make_model("ridge").fit(*runs)
    many = runs[0].iloc[np.zeros(100_001, int)]
    for rows, cause in ((runs[0][["temp"]], "time"), (runs[0][:0], "no rows"), (many, "100,000")):
        with pytest.raises(ErrbandError, match=cause):
            explain(model, rows)
    with pytest.raises(ErrbandError, match="not a str"):
        explain("model.errband")
