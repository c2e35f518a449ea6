import html
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

MARKUP = r"<img src=x onerror=alert(1)> $\bad{ in $"


@pytest.fixture
def fitted(command):
    x = np.random.default_rng(0).uniform(size=(2, 40))
    frame = pd.DataFrame({MARKUP: x[0], "mass": [f"{value:.3f} kg" for value in x[1]]})
    frame["yield"] = [f"{value:.1%}" for value in 0.6 * x[0] + 0.2 * x[1]]
    frame.to_csv("runs.csv", index=False)
    frame[:1].assign(mass="500 g").to_csv("new.csv", index=False)
    command("fit runs.csv --target yield --model ridge -o m.errband")


def test_the_json_adds_up_to_what_predict_says(command, fitted):
    found = json.loads(command("explain m.errband runs.csv --json").out)
    command("predict m.errband runs.csv -o out.csv")
    totals = [found["baseline"] + sum(row["contributions"].values()) for row in found["rows"]]
    assert totals == pytest.approx(pd.read_csv("out.csv").prediction, rel=1e-4)
    assert found["rows"][0]["row"] == 2
    assert found["shares"][MARKUP]["total"] > 0.8


def test_the_text_and_the_page_speak_in_the_users_names_and_units(command, fitted):
    text = command("explain m.errband new.csv --report page.html").out
    page = Path("page.html").read_text(encoding="utf-8")
    assert MARKUP in text
    assert MARKUP not in page
    assert html.escape(MARKUP) in page
    assert page.count("data:image/png") == 3
    assert "0.5 kg" in text
    assert next(line for line in text.splitlines() if line.startswith("this row")).endswith("%")


def test_the_page_replaces_no_input(command, fitted):
    for name in ("m.errband", "new.csv"):
        before = Path(name).read_bytes()
        command(f"explain m.errband new.csv --report {name}", status=2)
        assert Path(name).read_bytes() == before
