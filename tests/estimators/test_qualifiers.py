"""How weights, known errors and censored sides are read, checked and remembered."""

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandRegressor, PBPRegressor, load, make_model, read_table
from errband.core.errors import ErrbandError, ErrbandWarning
from errband.estimators.inputs import gather_rows
from errband.estimators.qualifiers import Qualifiers

NAMED = {"sample_weight": "w", "y_sd": "sd", "censoring": "side"}


def table(rows=40, seed=0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    y = a + 0.3 * noise
    sd = np.where(np.arange(rows) % 5, 0.2, np.nan)
    columns = {"a": a, "b": b, "y": np.maximum(y, -1), "sd": sd, "side": -1.0 * (y < -1)}
    return pd.DataFrame(columns | {"w": rng.uniform(1, 9, rows)})


RUNS = table()
X, Y = RUNS[["a", "b"]], RUNS["y"]


def fit(x=X, y=Y, **given):
    return ErrbandRegressor(effort="quick", random_state=0).fit(x, y, **given)


def same(first, second):
    return np.array_equal(first.predict(X, return_std=True), second.predict(X, return_std=True))


def test_weights_count_only_by_their_ratios_and_zero_leaves_a_row_out():
    weights = RUNS["w"].to_numpy() * (np.arange(40) % 4 > 0)
    kept, wild = weights > 0, np.where(weights > 0, Y, 1e9)
    left_out = fit(X[kept], Y[kept], sample_weight=weights[kept])
    assert same(fit(y=wild, sample_weight=0.037 * weights), left_out)


def test_qualifiers_that_say_nothing_change_nothing():
    nothing = {"sample_weight": [0.1] * 40, "y_sd": [None] * 40, "censoring": [0] * 40}
    assert same(fit(**nothing), fit())


def test_named_columns_are_no_inputs_and_are_found_again_in_new_rows(tmp_path):
    fit(RUNS, "y", **NAMED).save(tmp_path / "m.errband")
    model, more = load(tmp_path / "m.errband"), table(10, 1)
    assert model.schema_.names == ("a", "b")
    assert same(model, fit(**{key: RUNS[name] for key, name in NAMED.items()}))
    kept, both = model.update(more, quick=True).training_rows_.observed, pd.concat([RUNS, more])
    np.testing.assert_array_equal([kept.weights, kept.known_sd, kept.side], both[NAMED.values()].T)
    with pytest.warns(ErrbandWarning, match="no column 'w', so each row gets the average weight"):
        model.update(table(5, 2).drop(columns="w"), quick=True)
    assert model.training_rows_.observed.weights[-1] == pytest.approx(RUNS["w"].mean())


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sample_weight": np.r_[-1, np.ones(39)]}, "is -1 in row 1. A weight must"),
        ({"sample_weight": np.r_[1, np.nan, np.ones(38)]}, "is blank in row 2"),
        ({"sample_weight": np.r_[np.inf, np.ones(39)]}, "is inf in row 1"),
        ({"sample_weight": np.zeros(40)}, "Every weight is zero"),
        ({"sample_weight": np.ones(39)}, "each of the 40 rows"),
        ({"sample_weight": RUNS["w"][::-1]}, "in another order"),
        ({"sample_weight": "y"}, "'y' is the target"),
        ({"y_sd": -np.ones(40)}, "An sd must"),
        ({"y_sd": ["5%"] * 40}, "target's own scale"),
        ({"y_sd": ["rough"] * 40}, "rough"),
        ({"y_sd": "error"}, "error"),
        ({"censoring": np.full(40, 2)}, "is 2 in row 1. Give -1"),
        ({"censoring": Y < 0}, "True or False"),
        ({"censoring": -np.ones(40)}, "no exact value"),
    ],
)
def test_a_bad_qualifier_is_refused(given, message):
    with pytest.raises(ErrbandError, match=message):
        fit(**given)


def test_sds_are_converted_to_the_targets_unit():
    given = pd.DataFrame({"a": [1, 2], "y": ["2 g", "3 g"], "sd": ["50 mg", None]})
    rows = gather_rows(given, "y", None, Qualifiers(y_sd="sd"))
    np.testing.assert_allclose(rows.observed.known_sd, [0.05, np.nan])


@pytest.mark.parametrize("key", NAMED)
def test_a_published_model_refuses_each_by_name(key):
    given, ridge = {key: RUNS[NAMED[key]]}, make_model("ridge").fit(X + 1, Y + 1)
    for learn in (make_model("ridge").fit, ridge.update, PBPRegressor().partial_fit):
        with pytest.raises(ErrbandError, match=f"model '(ridge|pbp)' cannot honour .*{key}"):
            learn(X, Y, **given)


@pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
def test_a_log_corrects_a_row_whose_only_change_is_its_side():
    x = np.random.default_rng(0).normal(size=(30, 2))
    y, sides = (x[:, 0] + x[:, 1] ** 2).round(3), -1.0 * (np.arange(30) == 4)
    model = ErrbandRegressor(effort="quick", random_state=0).fit(x, y)
    assert model.update(x, y, censoring=sides).training_rows_.observed.side.tolist() == list(sides)


@pytest.mark.filterwarnings("ignore:.*a bare 45")
def test_bare_sds_of_percentages_are_not_taken_for_a_hundred_times_their_size(tmp_path):
    (path := tmp_path / "runs.csv").write_text("a,y,sd,fine\n1,40%,2,0.02\n2,60%,2,0.02\n")

    def sds(name, **reading):
        rows = gather_rows(read_table(path, **reading), "y", None, Qualifiers(y_sd=name))
        return rows.observed.known_sd.tolist()

    with pytest.warns(ErrbandWarning, match="fractions"):
        assert sds("fine") == sds("sd", percent="points") == [0.02, 0.02]
        with pytest.raises(ErrbandError, match="2 would be 200%"):
            sds("sd")
