"""Totals, codes for a blank, and names that belie their columns."""

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandWarning, check, make_model, read_table

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")


def fit(table, **options):
    return make_model("ridge", **options).fit(table, "y")


def roles(model):
    return {name: role for name, role, _ in model.schema_.describe()}


@pytest.fixture
def trial():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 9, (2, 40)).round(2)
    frame = pd.DataFrame({"site": np.repeat(list("pq"), 20), "a": a, "b": b})
    return frame.assign(y=(a + b + rng.normal(size=40)).round(2))


def under(frame, *rows):
    return pd.concat([frame, pd.DataFrame(rows)], ignore_index=True)


def test_a_code_in_the_target_leaves_its_rows_out(cases):
    table = read_table(cases / "sentinel.csv")
    with pytest.warns(ErrbandWarning, match="-999 is read as a missing value"):
        model = fit(table)
    assert model.setup_.rows == check(table, "y", model="ridge").rows == len(table) - 3
    assert fit(table, roles={"y": "number"}).setup_.rows == len(table)
    assert make_model("ridge").fit(table["temp"][:, None], table["y"]).setup_.rows == len(table) - 3


@pytest.mark.parametrize("codes", [[-999], [9999], [-99.9], [-999, -9999]])
def test_a_code_in_an_input_is_a_blank_in_training_and_afterwards(trial, codes):
    coded, blank = trial.copy(), trial.copy()
    coded.loc[:3, "a"], blank.loc[:3, "a"] = np.resize(codes, 4), np.nan
    np.testing.assert_array_equal(fit(coded).predict(coded), fit(blank).predict(blank))


def test_a_code_is_recognised_among_a_few_new_rows(trial):
    new = trial[:3].assign(a=[-999, 2.5, 3.5], y=[7.7, -999, 8.8])
    rows = fit(trial).update(new).training_rows_
    assert rows.y[40:].tolist() == [7.7, 8.8] and np.isnan(rows.table["a"][40])


@pytest.mark.parametrize("code", [-1, 99])
def test_a_code_that_may_be_a_measurement_stops_the_fit(trial, code):
    trial.loc[:3, "a"] = code
    with pytest.raises(ErrbandError, match=r"make it NaN.* roles={'a': 'number'}"):
        fit(trial)
    assert code in fit(trial, roles={"a": "number"}).training_rows_.table["a"]


def test_a_total_row_is_left_out(cases):
    model = fit(read_table(cases / "total_row.csv"))
    assert model.setup_.rows == 24 and len(model.schema_.fields[0].levels) == 2


def test_every_kind_of_summary_row_is_left_out(trial):
    numbers = trial[["a", "b", "y"]]
    total, mean, sd = (dict(getattr(numbers, how)().round(2)) for how in ("sum", "mean", "std"))
    parts = [
        under(part, {"site": f"{site} Total", "y": part.y.sum()})
        for site, part in trial.groupby("site")
    ]
    for table in [
        under(trial, total),
        under(trial, mean | {"site": "Average"}, sd | {"site": "SD"}),
        under(pd.concat(parts), total | {"site": "Grand Total"}),
        under(trial.assign(Run=range(40)), total | {"Run": "TOTAL:"}),
    ]:
        np.testing.assert_allclose(fit(table).predict(trial), fit(trial).predict(trial))
        assert fit(trial[:10]).update(table).setup_.rows == 40


def test_levels_that_sound_like_summaries_are_kept(trial):
    for levels in (["Good", "Average", "Poor"], ["total", "dissolved"], ["min", "mid", "max"]):
        assert fit(trial.assign(site=np.resize(levels, 40))).setup_.rows == 40


def test_a_total_that_does_not_add_up_stops_the_fit(trial):
    table = under(trial, {"site": "Total", "a": 3, "b": 4, "y": 7.5})
    with pytest.raises(ErrbandError, match=r"row 41 .* delete it.* roles="):
        fit(table)
    assert fit(table, roles={"y": "number"}).setup_.rows == 41


def test_inputs_are_not_ignored_for_their_names(cases):
    table = read_table(cases / "named_inputs.csv")
    assert roles(fit(table)) == {"NO": "number", "Description": "category", "temp": "number"}
    assert check(table, "y", model="ridge").rmse < 1.3


@pytest.mark.parametrize("name", ["No", "Index", "Exp", "Order", "ID", "Sample"])
def test_an_ambiguous_name_is_settled_by_the_values(trial, name):
    rng = np.random.default_rng(0)
    measured = np.r_[rng.choice(400, 38, replace=False), 7, 7]
    for values, role in [(measured, "number"), (rng.permutation(40), "ignored")]:
        assert roles(fit(trial.assign(**{name: values})))[name] == role
