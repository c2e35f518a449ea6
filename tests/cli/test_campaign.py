import io
import re
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandRegressor

DOCS = Path(__file__).parents[2] / "docs"
NASTY = "<b>$x$</b>"


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    runs = pd.DataFrame({"dose": np.arange(20) / 5, "salt": ["NaCl", NASTY] * 10})
    runs["a"], runs["b"] = runs.dose + rng.normal(0, 0.1, 20), runs.dose**2 + rng.normal(0, 0.1, 20)
    return ErrbandRegressor(effort="quick", n_jobs=1, random_state=0).fit(runs, ["a", "b"])


@pytest.fixture
def errband(command, model):
    model.save("m")
    rows = (f"{n / 10};{salt};{n % 7},50 €" for n in range(40) for salt in ("NaCl", NASTY))
    Path("offer.csv").write_text("\n".join(["dose;salt;Price", *rows]).replace(".", ","), "utf-8")
    return command


def test_each_target_has_its_columns_and_each_pick_its_reason(errband):
    line = "suggest m offer.csv -n 3 --goal a=maximize --goal b=minimize --require b<=9 -o next.csv"
    said, picks = errband(line), pd.read_csv("next.csv")
    figures = [f"{t}_{c}" for t in "ab" for c in ("prediction", "lower", "upper", "model_sd")]
    rest = ["score", "p_best", "p_required", "why", "flags"]
    assert list(picks) == ["dose", "salt", "Price", *figures, *rest]
    assert picks.why.str.contains("front").all()
    assert re.search(r"the front has \d+ runs.*still expected to gain", said.err, re.S)
    errband(line)  # nothing in the earlier output is a person's own


def test_a_goal_and_a_limit_may_name_a_column_that_only_the_candidates_have(errband):
    said = errband(
        "suggest m offer.csv -n 3 --goal a=maximize --goal price=minimize --where price<6"
    )
    picks = pd.read_csv(io.StringIO(said.out))
    assert picks.Price.isin([f"{n},50 €" for n in range(6)]).all()
    assert "Price 0.5" in said.err


@pytest.mark.parametrize(
    ("aim", "headings"),
    [
        ("--goal a=maximize --goal b=4 --require b>=1", ["The trade-off", "Progress"]),
        ("--goal a=2", ["The picks", "The best runs", "Progress"]),
        ("--explore", ["The picks"]),
    ],
)
def test_the_report_has_its_plots_and_keeps_text_as_text(errband, aim, headings):
    errband(f"suggest m offer.csv {aim} --report out.html")
    page = Path("out.html").read_text("utf-8")
    assert all(f">{heading}</h2>" in page for heading in headings)
    assert "&lt;b&gt;$x$" in page and "<b>" not in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("offer.csv --maximize", "as in --goal a=maximize"),
        ("offer.csv --maximize --goal a=1", "one of --maximize"),
        ("offer.csv --goal a", "Write --goal as"),
        ("offer.csv --goal a>=3", "goes in --require"),
        ("offer.csv --goal a=1 --goal a=2", "twice"),
        ("offer.csv --goal a=1 --goal prize=minimize", "Did you mean 'Price'"),
        ("offer.csv --goal a=1 --goal salt=minimize", "holds no numbers"),
        ("offer.csv --goal a=1 --report offer.csv", "end its name in .html"),
        ("lacking.csv --goal a=1", "another --target, or with --drop"),
        ("--vary dose=0:4 --goal a=1", "--drop"),
    ],
)
def test_a_mistake_gets_one_line(errband, line, message):
    Path("lacking.csv").write_text("dose,note\n1,x\n2,y\n")
    said = errband(f"suggest m {line}", 2)
    assert message in said.err
    assert (said.out, said.err.count("\n")) == ("", 1)


def test_the_tutorial_runs_and_leads_where_it_says(command, monkeypatch):
    blocks = re.findall(
        r"```(sh|python)\n(.*?)```", (DOCS / "tutorial.md").read_text("utf-8"), re.S
    )
    Path("lab.py").write_text(blocks[0][1])
    said = []
    for line in "".join(block for _, block in blocks[1:]).replace("\\\n", " ").splitlines():
        program, rest = line.split(" ", 1)
        if program == "python":
            monkeypatch.setattr(sys, "argv", rest.split())
            runpy.run_path("lab.py")
        else:
            said.append(command(rest).err)
    runs = pd.concat(pd.read_csv(f"round{n}.csv", na_values="charred") for n in range(1, 5))
    assert len(runs) == 36 and runs["yield"].isna().any()
    assert not ((runs.solvent == "water") & (runs.temp > 100)).any()
    last = said[-1].split("the best run is")[1]
    found = dict(re.findall(r"(yield|hours|impurity) ([\d.]+)", last))
    assert float(found["yield"]) > 70 and float(found["hours"]) <= 4.5
    assert float(found["impurity"]) <= 2 and "solvent = ethanol" in last
