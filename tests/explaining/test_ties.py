import numpy as np
import pandas as pd
import pytest

from errband.explaining.ties import find_groups
from errband.tables.columns.schema import infer_schema
from errband.tables.table import as_table

ROWS = 400


def tied(frame):
    schema = infer_schema(table := as_table(frame))
    groups = find_groups(schema.align(table), schema.fields)
    return [" ".join(schema.names[at] for at in group) for group in groups if len(group) > 1]


def sizes(rng):
    size = rng.lognormal(0, 0.3, ROWS)
    lengths = {name: size * rng.normal(1, 0.02, ROWS) for name in "xyz"}
    lengths["y"][0] = 1000  # a slip
    return {"carat": size**3, **lengths}


def mixture(rng):
    return dict(zip("abcde", rng.dirichlet(np.ones(5), ROWS).round(3).T, strict=True))


def mixture_without_its_balance(rng):
    return dict(zip("ab", 100 * rng.dirichlet(np.ones(3), ROWS).T, strict=False))


def indicators(rng):
    return dict(pd.get_dummies(rng.choice(list("pqrstu"), ROWS)))


def indicators_without_the_first(rng):
    return dict(pd.get_dummies(rng.choice(list("pqrs"), ROWS), drop_first=True, dtype=int))


def date_and_its_parts(rng):
    day = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(1000, size=ROWS), "D")
    return {"sold": day, "month": day.month, "weekday": day.day_name(), "year": day.year}


def level_and_its_property(rng):
    level = rng.integers(6, size=ROWS)
    return {
        "solvent": np.array(list("abcdef"))[level],
        "boils": np.array([5, 1, 9, 2, 7, 3])[level],
    }


def levels_that_never_meet(rng):
    pairs = rng.choice(["ax", "ay", "az", "bx", "cy"], ROWS)
    return {"species": [pair[0] for pair in pairs], "island": [pair[1] for pair in pairs]}


def square(rng):
    return {"x": (x := rng.normal(size=ROWS)), "square": x**2}


@pytest.mark.parametrize(
    "make",
    [
        sizes,
        mixture,
        mixture_without_its_balance,
        indicators,
        indicators_without_the_first,
        date_and_its_parts,
        level_and_its_property,
        levels_that_never_meet,
        square,
    ],
)
def test_inputs_that_move_together_are_one_group_and_take_in_no_other(make):
    columns = make(rng := np.random.default_rng(0))
    free = {"temp": rng.normal(size=ROWS), "colour": rng.choice(["red", "green", "blue"], ROWS)}
    assert tied(pd.DataFrame(columns | free)) == [" ".join(columns)]


def test_two_mixtures_are_two_groups():
    first, second = np.random.default_rng(0).dirichlet(np.ones(3), (2, 20))
    assert tied(pd.DataFrame(np.c_[first, second], columns=list("abcxyz"))) == ["a b c", "x y z"]


@pytest.mark.parametrize(
    ("rows", "inputs"), [(3, 4), (5, 3), (12, 8), (20, 20), (60, 55), (30, 400)]
)
def test_chance_ties_no_independent_inputs_even_in_replicated_rows(rows, inputs):
    x = np.random.default_rng(rows).lognormal(size=(rows, inputs))
    assert tied(np.tile(x, (6, 1))) == []


def test_a_moderate_correlation_is_no_tie():
    x = np.random.default_rng(0).normal(size=(ROWS, 5))
    assert tied(x[:, 1:] + x[:, :1]) == []
