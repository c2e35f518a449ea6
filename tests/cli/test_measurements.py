"""The manual's example of several targets, and the other commands on its model."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband.cli.model_options import split_target

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
PAGE = (Path(__file__).parents[2] / "docs" / "measurements.md").read_text(encoding="utf-8")
MAKE, PYTHON = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
FIT, PREDICT = re.findall(r"^errband (.*)", PAGE, re.M)


def test_the_example_gives_the_same_chances_both_ways(command):
    exec(MAKE, {})
    assert "--limit X" in command(FIT.replace(" --limit 0.05", ""), status=2).err
    said = command(FIT)
    assert "censored" in said.err and "correlation of -0." in said.out
    command(PREDICT)
    command(PREDICT)  # none of its own columns is taken for a typed result
    exec(PYTHON, names := {})
    written = pd.read_csv("chances.csv")
    assert np.allclose(written.p_required, names["chance"]) and written.p_required.argmax() == 1
    assert np.allclose(written.yield_upper, names["upper"])
    assert list(written)[-3:] == ["impurity_model_sd", "flags", "p_required"]
    written.assign(impurity=[0.123, None, None]).to_csv("chances.csv", index=False)
    assert "'impurity'" in command(PREDICT, status=2).err


def test_weights_and_sds_are_no_inputs_and_are_found_again(command):
    rng = np.random.default_rng(0)
    x, sd = rng.uniform(0, 1, 50), rng.choice([0.05, 0.5], 50)
    frame = pd.DataFrame({"x": x, "a": rng.normal(3 * x, sd), "b": rng.normal(-x, 0.1), "e": sd})
    frame["w"] = rng.choice([1, 3], 50)
    frame[:40].to_csv("t.csv", index=False)
    frame[40:].drop(columns="b").to_csv("more.csv", index=False)
    Path("new.csv").write_text("x,e\n0.5,0.05\n0.5,2\n")
    fit = "fit t.csv --target a --target b --weight w --effort quick --sd "
    assert "TARGET=COLUMN" in command(fit + "e", status=2).err
    command(fit + "A=e")
    command("predict t.errband new.csv -o out.csv")
    out = pd.read_csv("out.csv")
    assert out.a_sd[0] < 0.5 < 1.9 < out.a_sd[1] and out.b_sd[0] == out.b_sd[1]
    assert "50 rows of 'a', 40 rows of 'b'" in command("update t.errband more.csv --quick").out
    assert "50 values have a known sd" in command("show t.errband").out
    assert "10 rows from `errband update`" in command(fit + "a=e", status=2).err


def test_check_weighs_its_scores_and_asks_about_a_second_response(command):
    rng = np.random.default_rng(0)
    x, later, wild = rng.normal(size=90), rng.normal(size=90), np.arange(90) % 3 == 0
    y = x + 3 * later + rng.normal(0, np.where(wild, 3, 0.3))
    cells = np.where(y < -4, "<-4", y.round(3).astype(str))
    table = {"x": x, "later": later, "y": cells, "w": np.where(wild, 1e-4, 1)}
    pd.DataFrame(table).assign(site=np.arange(90) % 4).to_csv("t.csv", index=False)
    line = "check t.csv --target y --weight w --group site --effort quick --json"
    found = json.loads(command(line).out)
    assert found["rmse"] < 0.8 and found["censored"] == (y < -4).sum()
    assert next(iter(found["leans_on"])) == "later"
    plain = "check t.csv --target y --drop w --model ridge"
    assert "cannot honour censored" in command(plain, status=2).err
    assert "known in time" in " ".join(command(plain + " --censored limit").out.split())


@pytest.mark.parametrize(
    ("entry", "targets", "parts"),
    [
        ("A=sd", ("a", "b"), ("A", "sd")),
        ("x=1=sd (n=3)", ("x", "x=1"), ("x=1", "sd (n=3)")),
        ("sd (n=3)", ("a",), ("", "sd (n=3)")),
        ("typo=sd", ("a", "b"), ("typo", "sd")),
    ],
)
def test_a_target_or_its_column_may_have_an_equals_sign_in_its_name(entry, targets, parts):
    assert split_target(entry, targets) == parts
