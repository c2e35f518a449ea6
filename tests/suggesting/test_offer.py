"""What `suggest` may offer: spaces as the data have them, limits, and failed and pending runs."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from errband import ErrbandError, ErrbandRegressor, ErrbandWarning, make_model, suggest
from errband.suggesting.standing import describe_run

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
GRID = pd.DataFrame({"temp": np.arange(10, 101, 10)})


def picks(model, n=400, candidates=None, **options):
    return suggest(model, candidates, n, goal="maximize", **options).rows.to_pandas()


def fit(runs, **options):
    return make_model("ridge").fit(pd.DataFrame(runs), "y", **options)


@pytest.fixture(scope="module")
def counts():
    rng = np.random.default_rng(0)
    runs = {"layers": rng.integers(1, 6, 20), "stir": rng.random(20) < 0.5, "temp": rng.random(20)}
    return fit(runs | {"y": rng.random(20)})


@pytest.mark.parametrize(
    ("layers", "wanted"),
    [
        ((1, 4), [1, 2, 3, 4]),
        ((0.5, 3.5), [1, 2, 3]),
        ((1, 3, "log"), [1, 2, 3]),
        ((1, 2, 0.5), [1, 1.5, 2]),
    ],
)
def test_whole_numbers_stay_whole_unless_given_a_step(counts, layers, wanted):
    found = picks(counts, vary={"layers": layers, "stir": (0, 1), "temp": 0.5})
    assert sorted(set(found.layers)) == wanted and set(found.stir) == {0, 1}


def test_a_yes_or_no_takes_no_third_value(counts):
    with pytest.raises(ErrbandError, match=r"'stir' is a yes or no.*not 0.25"):
        picks(counts, vary={"layers": 1, "stir": (0, 1, 0.25), "temp": 0.5})


def test_a_yes_or_no_is_written_as_one(counts):
    rows = counts.training_rows_.table
    assert re.search("stir = (TRUE|FALSE),", describe_run(counts.schema_, rows, 0))


def test_a_limit_may_name_a_column_that_the_model_lacks():
    model, pool = (
        fit({"temp": [10, 20, 30, 40], "y": [1, 2, 2.5, 4]}),
        GRID.assign(price=GRID.temp * 2),
    )
    chosen = suggest(model, pool, 9, goal="maximize", where=["price <= 140", "temp != 60"])
    assert sorted(chosen.positions) == [4, 6] and sorted(chosen.rows["temp"]) == [50, 70]


def test_parts_keep_to_what_was_measured_until_told_otherwise():
    recipes = [(9, 1, 0, 0), (8, 0, 2, 0), (7, 0, 0, 3), (6, 4, 0, 0), (9, 0, 1, 0), (8, 0, 0, 2)]
    model = fit(pd.DataFrame(recipes, columns=list("ABCD")).assign(y=[1, 2, 3, 1.5, 1.4, 2.2]))
    options = {"sums": {tuple("ABCD"): 10}, "allow_repeats": True}
    usual = picks(model, **options)
    assert len(usual) == 9 and (usual > 0).sum(axis=1).max() == 2
    assert (usual.min().tolist(), usual.max().tolist()) == ([6, 0, 0, 0], [9, 4, 2, 3])
    wider = picks(model, vary={"A": (0, 10), "D": (0, 8)}, at_most=3, **options)
    assert wider.D.max() == 8 and wider.B.max() == 4 and (wider > 0).sum(axis=1).max() == 3
    with pytest.raises(ErrbandError, match="keeps to its measured range"):
        picks(model, sums={tuple("ABCD"): 100})


def test_a_trace_that_never_varied_keeps_its_value():
    runs = pd.DataFrame({"Cr": [10, 12.5, 14, 18], "P": 0.035})
    found = picks(
        fit(runs.assign(Fe=99.965 - runs.Cr, y=[1, 3, 2, 4])), sums={("Cr", "P", "Fe"): 100}
    )
    assert set(found.P) == {0.035} and found.sum(axis=1).to_numpy() == pytest.approx(100, abs=1e-9)
    assert (
        len(found) >= 4
        and found.Cr.between(10, 18).all()
        and found.Fe.between(81.965, 89.965).all()
    )


@pytest.mark.parametrize("repeats", [False, True])
def test_failed_and_pending_runs_are_not_offered(repeats):
    runs = {"temp": GRID.temp[:7], "y": [1, 2, 2.5, 4, 5, "tar", None], "status": "ok"}
    runs = pd.DataFrame(runs).assign(status=["ok"] * 5 + ["burnt", ""])
    found = picks(fit(runs, failed="tar"), candidates=GRID, allow_repeats=repeats).temp
    assert set(found) == (set(GRID.temp) - {60} if repeats else {80, 90, 100})


def test_a_sheet_that_is_also_the_candidates_still_has_runs_to_offer():
    sheet = GRID.assign(y=[1, 2, 2.5, 4] + [None] * 6)
    with pytest.warns(ErrbandWarning, match="not taken as pending"):
        assert picks(fit(sheet), 1, sheet).temp.item() == 100


def test_failures_steer_the_picks_away():
    runs = pd.DataFrame(np.random.default_rng(0).random((30, 3)).round(2), columns=list("abc"))
    runs["y"] = runs.a + np.random.default_rng(1).normal(0, 0.05, 30)
    options = {"n": 4, "goal": "maximize", "vary": dict.fromkeys("abc", (0, 1, 0.05))}
    dropped = suggest(fit(runs[runs.a < 0.67]), **options)
    marked = suggest(fit(runs, failed=runs.a >= 0.67), **options)
    assert dropped.p_success is None and dropped.rows["a"].min() > 0.67
    assert np.mean(marked.rows["a"] < 0.67) >= 0.75 and marked.rows["a"].min() > 0.4
    assert marked.p_success.min() > 0.5


def test_a_level_that_has_only_ever_failed_is_avoided():
    runs = {"temp": [10, 20, 30, 40, 50, 20, 40, 60], "solvent": ["oil"] * 5 + ["DMF"] * 3}
    model = fit(runs | {"y": [1, 2, 2.5, 4, 5] + ["tar"] * 3}, failed="tar")
    assert set(picks(model, 2, vary={"temp": (10, 90, 10), "solvent": ["oil", "DMF"]}).solvent) == {
        "oil"
    }


def test_alloys_for_a_hot_part_are_like_the_measured_ones(shared):
    sheet = pd.read_csv(shared / "data" / "tables" / "alloys.csv")
    sheet = sheet.iloc[:, [1, 10, 11]].set_axis(["formula", "temp", "y"], axis=1).dropna()
    formulas = [dict(re.findall(r"([A-Z][a-z]?)([\d.]+)", text)) for text in sheet.formula]
    parts = pd.DataFrame(formulas, index=sheet.index).astype(float).fillna(0)
    parts = parts.div(parts.sum(axis=1), axis=0)
    runs = parts.join(sheet[["temp", "y"]])
    model = ErrbandRegressor(effort="quick", bounds=(0, None), random_state=0).fit(runs, "y")
    chosen = suggest(model, goal="maximize", vary={"temp": 1000}, sums={tuple(parts): 1})
    found, best = chosen.rows.to_pandas()[parts.columns], runs.y[runs.temp == 1000].max()
    assert parts.shape[1] == 26 and best == 1159
    assert found.sum(axis=1).to_numpy() == pytest.approx(1)
    assert (found > 0).sum(axis=1).max() <= (parts > 0).sum(axis=1).max() == 9
    assert (found <= parts.max() + 1e-7).all(axis=None)
    hot = parts[runs.temp == 1000].to_numpy()
    assert cdist(found, hot, "cityblock").min(axis=1).max() / 2 < 0.33
    assert chosen.p_best == pytest.approx(1 - model.predict_dist(chosen.rows).cdf(best))
    assert best / 2 < chosen.prediction.max() < 2 * best
