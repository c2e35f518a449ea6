from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import qmc, spearmanr

from errband import ErrbandError, ErrbandWarning, design

SQUARE = {"x": (0, 1), "y": (0, 1)}


def runs(*args, **options):
    return design(*args, **options).to_pandas()


@pytest.mark.parametrize(("n", "inputs"), [(3, 2), (12, 1), (12, 3), (30, 8)])
def test_a_box_gets_a_latin_hypercube_that_beats_the_best_of_a_hundred(n, inputs):
    points = runs(n, vary={f"x{at}": (0, 1) for at in range(inputs)}).to_numpy()
    sampler = qmc.LatinHypercube(inputs, rng=0)
    assert pdist(points).min() >= max(pdist(sampler.random(n)).min() for _ in range(100))
    strata = np.minimum(np.floor(points * n + 1e-9), n - 1)
    assert (np.arange(n) == np.sort(strata, axis=0).T).all()


@pytest.mark.parametrize("where", [None, "not (solvent == water and temp > 50)"])
def test_levels_are_balanced_alone_and_in_pairs_with_the_replicates(where):
    vary = {"temp": (20, 80), "solvent": ["water", "oil", "DMF"], "stir": [True, False]}
    found = runs(12, vary=vary, where=where, replicates=3)
    assert len(found) == 12 and found.duplicated().sum() == 3
    assert set(found.solvent.value_counts()) == {4} and set(found.stir.value_counts()) == {6}
    assert found.groupby(["solvent", "stir"]).ngroups == 6
    assert (found.temp[found.solvent == "water"].max() <= 50) == bool(where)


def test_the_order_is_random_and_the_seed_fixes_it():
    first, again, other = (runs(40, vary={"x": (0, 1)}, random_state=seed) for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    assert abs(spearmanr(first.x, range(40)).statistic) < 3 / np.sqrt(39)


def test_a_log_range_gets_as_many_runs_in_each_decade():
    conc = runs(12, vary={"conc": (0.001, 10, "log"), "temp": (20, 80)}).conc
    assert np.histogram(conc, [0.001, 0.01, 0.1, 1, 10])[0].tolist() == [3, 3, 3, 3]


def test_a_second_batch_fills_the_gaps_of_the_first():
    corner = pd.DataFrame(np.random.default_rng(0).uniform(0, 0.5, (12, 2)), columns=["x", "y"])
    assert (runs(6, vary=SQUARE, pending=corner).max(axis=1) > 0.55).all()
    first = runs(12, vary=SQUARE)
    assert cdist(first, runs(12, vary=SQUARE, pending=first.assign(rate=0))).min() > 0.12


def test_a_small_space_is_run_whole_and_never_twice():
    vary = {"a": [1, 2], "b": list("xyz")}
    first = runs(4, vary=vary)
    with pytest.warns(ErrbandWarning, match="2 short"):
        rest = runs(4, vary=vary, pending=first)
    both = pd.concat([first, rest])
    assert sorted(both.itertuples(index=False, name=None)) == list(product([1, 2], "xyz"))
    with pytest.raises(ErrbandError, match="already among"):
        design(1, vary=vary, pending=both)


def test_a_mixture_adds_up_and_keeps_to_its_limits():
    found = runs(10, vary={"A": (0, 30)}, sums={tuple("ABCD"): 100}, at_most=2, where="B <= 70")
    assert (found.sum(axis=1) == 100).all() and (found > 0).sum(axis=1).max() == 2
    assert 20 < found.A.max() <= 30 and 50 < found.B.max() <= 70 and not found.duplicated().any()


def test_a_mixture_of_a_few_among_many_is_not_all_pure_parts():
    found = runs(
        9, sums={tuple("ABCDEFGHIJ"): 10}, vary=dict.fromkeys("ABCDEFGHIJ", (0, 10, 1)), at_most=3
    )
    assert (found > 0).sum(axis=1).value_counts().to_dict() == {1: 3, 2: 3, 3: 3}
    assert (found > 0).any().all()


def test_candidates_are_balanced_though_their_levels_are_not():
    rng = np.random.default_rng(0)
    pool = pd.DataFrame(
        {
            "id": np.arange(9000),
            "ligand": rng.choice(list("PQRS"), 9000, p=[0.9, 0.06, 0.03, 0.01]),
            "base": rng.choice(list("KL"), 9000),
            "temp": rng.choice([90, 105, 120], 9000),
            "conc": rng.random(9000),
        }
    )
    found = runs(12, pool, where="id >= 100", target=["yield", "cost"])
    assert found[["yield", "cost"]].isna().all(axis=None) and found.id.min() >= 100
    assert len(found.merge(pool)) == 12
    for name in ("ligand", "base", "temp"):
        assert (
            found[name].value_counts().tolist()
            == [12 // pool[name].nunique()] * pool[name].nunique()
        )
    for pair in combinations(("ligand", "base", "temp"), 2):
        assert found.groupby(list(pair)).size().max() <= 3


def test_values_keep_their_kind():
    vary = {"lot": ["007", "008"], "v": ["1.1", "1.10"], "day": ("2024-03-01", "2024-03-08", 7)}
    table = design(8, vary=vary | {"load": "5%"})
    assert (set(table["lot"]), set(table["v"])) == ({"007", "008"}, {"1.1", "1.10"})
    assert set(table["day"].astype("M8[D]").astype(str)) == {"2024-03-01", "2024-03-08"}
    assert set(table["load"]) == {0.05}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give either"),
        ({"vary": SQUARE, "candidates": [[1], [2]]}, "not both"),
        ({"vary": ["x"]}, "must be dicts"),
        ({"vary": SQUARE, "n": 1001}, "1 to 1,000"),
        ({"vary": SQUARE, "replicates": 4}, "from 0 to 3"),
        ({"vary": SQUARE, "at_most": 2}, "needs sums"),
        ({"vary": SQUARE, "target": "X"}, "both an input and a target"),
        ({"vary": SQUARE, "target": ["a", "A"]}, "name of its own"),
        ({"vary": SQUARE, "where": "x + y > 2"}, "Nothing is left"),
        ({"vary": SQUARE, "pending": pd.DataFrame({"x": [1]})}, "'y'"),
        ({"vary": {"x": ("20", "hot")}}, "plain number"),
        ({"vary": {"x": ("oil", "water")}}, "a list of levels"),
        ({"vary": {"x": []}}, "from 1 to"),
        ({"vary": {"x": [1, np.nan]}}, "empty"),
        ({"candidates": pd.DataFrame({"x": [1, 2]}), "where": "x > 2"}, "no candidate meets"),
    ],
)
def test_a_bad_request_is_refused(options, message):
    with pytest.raises(ErrbandError, match=message):
        design(**{"n": 4} | options)
