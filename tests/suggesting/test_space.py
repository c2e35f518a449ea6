from itertools import product

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandWarning, make_model, suggest
from errband.suggesting.space import Space
from errband.suggesting.specs import parse_sums, parse_vary

SOLVENTS = ["1,4-dioxane", "CC(=O)C", "water"]


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(0, 100, (40, 4)), columns=["A", "B", "C", "T=x, °C"])
    frame = frame.assign(solvent=rng.choice(SOLVENTS, 40), id=np.arange(40))
    return make_model("ridge").fit(frame, frame.A - frame.B + rng.normal(size=40))


def rows(model, vary, sums=()):
    schema = model.schema_
    vary = parse_vary(["solvent=water", "T=x, °C=20"], schema) | parse_vary(vary, schema)
    space = Space.of(schema, vary, parse_sums(sums, schema))
    return space.candidates(model, 0, np.random.default_rng(0)).to_pandas()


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
