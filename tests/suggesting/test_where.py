import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from errband import ErrbandError, read_table
from errband.suggesting.where.limits import Limits
from errband.tables.table import as_table

SHEET = """Temp (°C),conc,flow rate,solvent,wash,load,mass,stir,day,400,In,not dried
20,0.1,1,water,water,10%,1 g,TRUE,2024-03-01,1,0,1
60,0.2,2,"1,4-dioxane",water,20%,2 g,FALSE,2024-03-02,2,1,0
100,0.30000001192,3,CC(=O)C,oil,30%,3 g,TRUE,2024-03-03,3,0,0
140,,4,,oil,40%,4 g,FALSE,2024-03-04,4,1,1
"""


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    (path := tmp_path_factory.mktemp("where") / "runs.csv").write_text(SHEET, encoding="utf-8")
    return read_table(path)


def allowed(table, where):
    return np.flatnonzero(Limits.of(where, table.columns).allows(table)).tolist()


@pytest.mark.parametrize(
    ("where", "rows"),
    [
        ("Temp (°C) + 200*conc <= 100", [0, 1]),
        ("temp<=60°C", [0, 1]),
        ("20 < TEMP ≤ 100", [1, 2]),
        ("flow rate >= 3", [2, 3]),
        ("flow_rate^2 - 2**2 == 0", [1]),
        ("-`flow rate`^2 = -4", [1]),
        ("12 / flow rate / 2 - 1 - 1 == 0", [2]),
        ("conc <= 0.1 + 0.2", [0, 1, 2]),
        ("conc < 0.3", [0, 1]),
        ("conc + 0.1 - 0.3 == 0", [1]),
        ("not conc > 0.1", [0]),
        ("conc > 0.25 or temp > 100", [2, 3]),
        ("not (solvent == water and temp < 100)", [1, 2, 3]),
        ("solvent == 1,4-dioxane OR solvent = CC(=O)C", [1, 2]),
        ("solvent in (1,4-dioxane, 'Water')", [0, 1]),
        ("solvent not in [water]", [1, 2, 3]),
        ("solvent == ''", [3]),
        ("solvent == wash", [0]),
        ("temp == 20 or temp == 60 and stir", [0]),
        ("temp not in (20, 60)", [2, 3]),
        ("load <= 20% and load > 0.1", [1]),
        ("2*mass > 5000 mg", [2, 3]),
        ("stir == FALSE", [1, 3]),
        ("not stir", [1, 3]),
        ("not dried", [0, 3]),
        ("day - 1 >= 2024-03-02", [2, 3]),
        ("'400' * 200 > 400", [2, 3]),
        ("In in (1)", [1, 3]),
        ("abs(temp - 80) < max(mass, 21)", [1, 2]),
        ("(temp > 20) + (solvent == water) + stir >= 2", [0, 2]),
        ("1 / In > 5 or ln(-temp) < 1", [0, 2]),
        (["temp > 20", "temp < 140"], [1, 2]),
        ("+".join(["In"] * 600) + " > 1", [1, 3]),
    ],
)
def test_a_limit_allows_the_rows_that_it_says(table, where, rows):
    assert allowed(table, where) == rows


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("cnc < 1", "no column 'cnc'. Did you mean 'conc'"),
        ("solvent != watr", "no 'solvent' level 'watr'. Did you mean 'water'"),
        ("solvent > water", "is a category"),
        ("1 + solvent < 2", "is a category"),
        ("temp <", "needed at the end"),
        ("", "needed at the end"),
        ("(temp < 1", r"'\)' is needed"),
        ("20 conc < 1", "needed before 'conc < 1'"),
        ("temp < 1,5", "needed before ',5'"),
        ("temp < 1 && stir", "'and' or 'or' is needed"),
        ("temp + conc", "must be a comparison"),
        ("temp", "no yes or no"),
        ("400 > 1", "names no column"),
        ("solvent == 'water", "not closed"),
        ("load < 20", "as 20%"),
        ("mass < 2 mL", "is in g"),
        ("conc < 2%", "without a unit"),
        ("day > 5", "with a date"),
        ("day > 2024-13-01", "no date"),
        ("__import__('os').getcwd() == 1", "no column"),
        ("temp.real > 1", "is needed before"),
        ("(" * 100 + "stir" + ")" * 100, "nested"),
        ("not " * 100 + "stir", "nested"),
        ("-" * 100 + "temp < 1", "nested"),
        ("temp" + " " * 3000 + "< 1", "longer than 2,000"),
        (["stir"] * 101, "at most 100"),
        (5, "must be a text"),
    ],
)
def test_a_bad_limit_is_refused_with_its_cause(table, where, message):
    with pytest.raises(ErrbandError, match=message):
        allowed(table, where)


AMOUNTS = st.recursive(
    st.sampled_from(["a", "b", "1", "3"]),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*"), inner)
        | st.builds("-({})".format, inner)
    ),
    max_leaves=4,
)
TESTS = st.recursive(
    st.builds("a {} {}".format, st.sampled_from(["<", "<=", "==", "!=", ">", ">="]), AMOUNTS),
    lambda inner: (
        st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner)
        | st.builds(str.format, st.sampled_from(["not {}", "({})"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(TESTS)
def test_the_grammar_agrees_with_pythons_own(text):
    pairs = [{"a": a, "b": b} for a in range(-2, 3) for b in range(-2, 3)]
    table = as_table({name: [pair[name] for pair in pairs] for name in "ab"})
    assert allowed(table, text) == [at for at, pair in enumerate(pairs) if eval(text, {}, pair)]


def test_any_jumble_of_words_is_read_or_refused(table):
    words = (
        "temp solvent water day load mass ( ) , ' < == - * ^ not in and min 0 1e999 5% 2024-03-01"
    )
    rng = np.random.default_rng(0)
    read = 0
    for _ in range(1500):
        try:
            allowed(table, " ".join(rng.choice(words.split(), rng.integers(3, 7))))
            read += 1
        except ErrbandError:
            pass
    assert read
