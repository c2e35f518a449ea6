from itertools import product

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandWarning, make_model, suggest
from errband.suggesting.search import candidates
from errband.suggesting.space import Space
from errband.suggesting.specs import parse_sums, parse_vary

SOLVENTS = ["1,4-dioxane", "CC(=O)C", "water"]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 100, (40, 4)), columns=["A", "B", "C", "T=x, °C"])
    frame = frame.assign(solvent=rng.choice(SOLVENTS, 40), id=np.arange(40))
    return make_model("ridge").fit(frame, frame.A - frame.B + rng.normal(size=40))


def rows(model, vary, sums=(), where=(), at_most=None):
    schema = model.schema_
    vary = parse_vary(["solvent=water", "T=x, °C=20"], schema) | parse_vary(vary, schema)
    space = Space.of(schema, vary, parse_sums(sums, schema), where, at_most, trained=False)
    return candidates(space, np.random.default_rng(0)).to_pandas()


def test_a_grid_is_listed_whole_with_exact_steps_and_awkward_names(model):
    found = rows(model, ["a=0:0.3:0.1", "B=2,1", "C=-5", "solvent=1,4-dioxane,CC(=O)C"])
    expected = product([0, 0.1, 0.2, 0.3], [1, 2], [-5], [20], SOLVENTS[:2])
    assert list(found.itertuples(index=False, name=None)) == list(expected)


def test_a_range_without_a_step_is_fine_and_keeps_its_ends(model):
    values = rows(model, ["A=20.05:80", "B=1", "C=1"]).A
    assert (values.min(), values.max(), len(values)) == (20.05, 80, 601)


@pytest.mark.parametrize("seed", range(8))
def test_a_mixture_lists_exactly_the_recipes_that_add_up(model, seed):
    rng = np.random.default_rng(seed)
    axes = [np.arange(rng.integers(3), 25, rng.integers(1, 5)) for _ in range(3)]
    total = sum(map(rng.choice, axes)) + 0
    vary = [f"{n}={a[0] / 10}:2.4:{(a[1] - a[0]) / 10}" for n, a in zip("ABC", axes, strict=True)]
    found = rows(model, vary, [f"A,B,C={total / 10}"])[["A", "B", "C"]].to_numpy()
    assert found.tolist() == [[v / 10 for v in r] for r in product(*axes) if sum(r) == total]


def test_a_large_mixture_is_sampled_evenly_and_exactly(model):
    found = rows(model, ["T=x, °C=20:80"], ["A,B,C=100"])[["A", "B", "C"]]
    assert (found.sum(axis=1) == 100).all()
    assert found.mean().to_numpy() == pytest.approx(100 / 3, abs=3)
    assert (found.min().max(), found.max().min()) == (0, 100)


def test_a_trace_part_is_made_up_by_the_others(model):
    found = rows(model, ["A=0:0.5", "B=30.25"], ["A,B,C=100"])
    assert found.A.nunique() == 51
    assert (found.A + found.B + found.C).to_numpy() == pytest.approx(100, abs=1e-12)


def test_a_space_too_large_to_list_is_searched_to_its_corner():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 1, (100, 10)), columns=list("abcdefghij"))
    model = make_model("ridge").fit(frame, frame.sum(axis=1) * 2 + rng.normal(0, 0.1, 100))
    chosen = suggest(model, n=1, goal="maximize", vary=dict.fromkeys(frame, (0, 1)))
    assert chosen.rows.to_pandas().sum(axis=1)[0] > 9.5  # the best of an even sample is near 8.5


def test_a_new_level_is_allowed_with_a_hint(model):
    with pytest.warns(ErrbandWarning, match="never 'watr'.*Did you mean 'water'"):
        rows(model, ["A=1", "B=1", "C=1", "solvent=watr"])


def test_a_log_range_steps_by_ratio_through_round_values(model):
    values = rows(model, ["A=0.001:10:log", "B=1", "C=1"]).A.to_numpy()
    assert {0.001, 0.01, 0.1, 1, 10} <= set(values) and len(values) == 401
    assert values[1:] / values[:-1] == pytest.approx(10**0.01, rel=0.01)


@pytest.mark.parametrize("at_most", [1, 2])
def test_a_limit_on_components_lists_exactly_the_recipes_within_it(model, at_most):
    found = rows(model, [f"{n}=0:6:1" for n in "ABC"], ["A,B,C=6"], at_most=at_most)
    wanted = [r for r in product(range(7), repeat=3) if sum(r) == 6 and 3 - r.count(0) <= at_most]
    assert sorted(found[["A", "B", "C"]].itertuples(index=False, name=None)) == wanted


def test_limits_keep_exactly_the_runs_that_meet_them(model):
    vary = ["A=0:9:1", "B=0:9:1", "C=1", "solvent=water,1,4-dioxane"]
    found = rows(model, vary, where=["A + 2*B <= 12 and B > 1", "not (solvent == water and A > 3)"])
    runs = product(range(10), range(2, 10), ["1,4-dioxane", "water"])
    wanted = [(a, b, s) for a, b, s in runs if a + 2 * b <= 12 and not (s == "water" and a > 3)]
    assert list(found[["A", "B", "solvent"]].itertuples(index=False, name=None)) == wanted


def test_a_region_too_thin_for_draws_is_found_and_filled(model):
    vary = ["A=0:100", "B=0:100", "C=0:100", "T=x, °C=0:100"]
    found = rows(model, vary, where=["A + B + C + `T=x, °C` <= 20 and A == 2*B"]).iloc[:, :4]
    assert (found.sum(axis=1) <= 20).all() and (found.A == 2 * found.B).all()
    assert len(found) > 500 and (found.max() >= [12, 6, 18, 18]).all()


@pytest.mark.parametrize(
    ("high", "where", "message"),
    [
        (5, ["B < 3", "A > 5"], "no value of 'A' meets where 'A > 5'"),
        (5, ["A < B", "A + B > 10"], r"no run of the space meets where 'A \+ B > 10'\."),
        (5, ["A < B", "B < A"], "'A < B', 'B < A' together"),
        (900, ["A + B < 0"], "that a search could find"),
    ],
)
def test_an_empty_space_names_the_limit_to_blame(model, high, where, message):
    with pytest.raises(ErrbandError, match=f"Nothing is left.*{message}"):
        rows(model, [f"A=0:{high}:1", f"B=0:{high}:1", "C=1"], where=where)


@pytest.mark.parametrize(
    ("vary", "sums", "message"),
    [
        ("A=1", "", "also needs values for 'B', 'C'"),
        ("A=5:1 B=1 C=1", "", "low to high"),
        ("A=0:1:0 B=1 C=1", "", "step"),
        ("A=0:1e9:1e-9 B=1 C=1", "", "step"),
        ("A=0:1:2:3 B=1 C=1", "", "two ends"),
        ("A=hot B=1 C=1", "", "plain number"),
        ("A=0:inf B=1 C=1", "", "plain number"),
        ("A=1e999 B=1 C=1", "", "plain number"),
        ("A=0:1:log B=1 C=1", "", "above 0"),
        ("A=1:10:log", "A,B,C=100", "cannot step by ratio"),
        ("A", "", "Write --vary"),
        ("A=1 a=2", "", "twice"),
        ("solvnt=x", "", "Did you mean 'solvent'"),
        ("id=1", "", "ignores 'id'"),
        ("A=60:70 B=60:70", "A,B,C=100", "No values"),
        ("A=0:10 B=0:10 C=0:10", "A,B,C=100", "No values"),
        ("A=0:1:0.001", "A,B,C=100", "coarser"),
        ("", "A,B=1 B,C=1", "given twice"),
        ("", "A,B,C,solvent=1", "columns of numbers"),
        ("", "A,B,C", "Write --sum"),
        ("", "A,B,C=0", "positive"),
    ],
)
def test_a_bad_space_is_refused(model, vary, sums, message):
    with pytest.raises(ErrbandError, match=message):
        rows(model, vary.split(), sums.split())
