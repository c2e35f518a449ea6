"""A row alone, as a service gives it, gets what it would get in a batch."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandRegressor, load, make_model
from errband.estimators.setup import Setup
from errband.kernels.compile import _Kernel

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
START = datetime(2024, 1, 1)


def made_up(count, seed, odd=False):
    """Rows as dicts. Odd ones have blanks, new levels, later days and values far out of range."""
    rng = np.random.default_rng(seed)

    def cell(usual, *others):
        return others[rng.integers(len(others))] if odd and rng.random() < 0.25 else usual

    return [
        {
            "dose": cell(float(10 ** rng.uniform(-3, 1)), None, 0, 500.0, -1.0, np.nan),
            "count": cell(int(rng.choice([1, 2, 9])), 5, 40, "2", None),
            "solvent": cell(str(rng.choice(["oil", "water"])), "gin", " Oil", "", None, "NA"),
            "stirred": cell(bool(rng.random() < 0.5), None),
            "day": cell(START + timedelta(int(rng.integers(200))), START + timedelta(900), None),
        }
        for _ in range(count)
    ]


def measured(count, seed):
    x, rng = pd.DataFrame(made_up(count, seed)), np.random.default_rng(seed + 100)
    level = np.log10(x.dose) / 2 + (x.solvent == "oil") + x["count"] / 9
    return x, np.exp(level + rng.choice([-0.5, 0.5], count) + rng.normal(0, 0.05, count))


@pytest.fixture(scope="module")
def models():
    (x, y), quick = measured(200, 0), {"effort": "quick", "n_jobs": 1, "random_state": 0}
    plain = ErrbandRegressor(bounds=(0, None), **quick).fit(x, y)
    return {
        "plain": plain,
        "recalibrated": deepcopy(plain).recalibrate(*measured(60, 1)),
        "zeros in time": ErrbandRegressor(**quick).fit(x, y * (x["count"] == 9), time="day"),
        "ridge": make_model("ridge", random_state=0).fit(x, y),
    }


def answers(model, rows):
    dist = model.predict_dist(rows)
    return np.array([dist.mean(), dist.std(), dist.model_std(), *dist.interval(0.9)]).T


@pytest.mark.parametrize("name", ["plain", "recalibrated", "zeros in time", "ridge"])
def test_a_row_alone_has_the_numbers_and_flags_that_it_has_in_a_batch(models, name):
    model, rows = models[name], made_up(50, 2, odd=True)
    frame = pd.DataFrame(rows)
    wanted, flags = answers(model, frame), model.flags(frame).tolist()
    assert 5 < flags.count("") < 45
    np.testing.assert_allclose(answers(model, rows), wanted, 1e-8, 1e-10)
    for row, numbers, flag in zip(rows, wanted, flags, strict=True):
        for form in (dict(reversed(row.items())), [list(row.values())]):
            np.testing.assert_allclose(answers(model, form)[0], numbers, 1e-8, 1e-10)
            assert model.flags(form).tolist() == [flag]


@pytest.mark.parametrize("change", [{"dose": np.inf}, {"dose": "inf"}, {"count": -np.inf}, None])
def test_a_row_alone_is_refused_as_in_a_batch(models, change):
    rows = made_up(4, 3)
    rows[0] |= change or {}
    frame = pd.DataFrame(rows).drop(columns=[] if change else "dose")
    with pytest.raises(ErrbandError) as batch:
        models["plain"].predict(frame)
    with pytest.raises(ErrbandError) as alone:
        models["plain"].predict({name: rows[0][name] for name in frame})
    assert str(alone.value) == str(batch.value)


def test_dicts_that_are_no_table_are_refused(models):
    (first, second), model = made_up(2, 4), models["ridge"]
    del second["dose"]
    with pytest.raises(ErrbandError, match="Rows 1 and 2 differ in the keys 'dose'"):
        model.predict([first, second])
    with pytest.raises(ErrbandError, match="'count' has length 1 and 'dose' has 2"):
        model.predict(first | {"dose": [1, 2]})
    with pytest.raises(ErrbandError, match="'dose' must be one value"):
        model.predict(first | {"dose": [[1]]})
    with pytest.raises(ErrbandError, match="needs the columns"):
        model.predict({})


def test_a_dicts_order_never_stands_in_for_names():
    x = np.random.default_rng(0).normal(size=(30, 2))
    model = make_model("ridge").fit(x, x[:, 0])
    assert model.predict({"x1": 0, "x0": 1}) == model.predict([[1, 0]])
    with pytest.raises(ErrbandError, match="without column names"):
        model.predict({"b": 0, "a": 1})


def test_threads_that_start_on_a_model_together_agree(models, tmp_path):
    models["plain"].save(tmp_path / "model")
    model, rows = load(tmp_path / "model"), made_up(60, 5, odd=True)
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda row: answers(model, row), rows))
    np.testing.assert_array_equal(found, [answers(models["plain"], row) for row in rows])


def test_nothing_that_was_prepared_outlives_a_change(models, tmp_path):
    model, (row,) = deepcopy(models["plain"]), made_up(1, 6)
    for seed, change in enumerate([{"quick": True}, None, {}], 7):
        before, fresh = answers(model, row), measured(30, seed)
        model.recalibrate(*fresh) if change is None else model.update(*fresh, **change)
        model.save(tmp_path / "model")
        assert (answers(model, row) != before).all()
        np.testing.assert_array_equal(answers(model, row), answers(load(tmp_path / "model"), row))


def test_a_call_under_way_when_the_model_is_refitted_ends_with_the_old_one(models, monkeypatch):
    model, (row,), standardise = deepcopy(models["ridge"]), made_up(1, 6), Setup.standardise
    before = answers(model, row)

    def interrupted(setup, matrix):
        monkeypatch.undo()
        model.update(*measured(30, 7))
        return standardise(setup, matrix)

    monkeypatch.setattr(Setup, "standardise", interrupted)
    np.testing.assert_array_equal(answers(model, row), before)
    assert (answers(model, row) != before).all()


def test_no_form_of_rows_needs_code_that_one_row_has_not_compiled(models):
    model, rows = pickle.loads(pickle.dumps(models["recalibrated"])), made_up(70, 10, odd=True)
    kernels = [each for each in gc.get_objects() if type(each) is _Kernel]
    answers(models["plain"], made_up(1, 10)[0])
    before = [len(each.signatures) for each in kernels]
    numbers = np.asfortranarray(np.ones((3, 5), np.float32))
    numbers.flags.writeable = False
    for form in (rows, rows[0], pd.DataFrame(rows)[::-2], pd.DataFrame(rows)[:0], numbers):
        answers(model, form)
    assert [len(each.signatures) for each in kernels] == before
