import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband import make_model, read_table


def runs(rows, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    x, hidden = rng.uniform(0, 10, (2, rows)).round(3)
    y = x + hidden + noise * rng.normal(size=rows)
    return pd.DataFrame({"x": x, "old": (x + hidden - 2).round(3), "y": y.round(3)})


@pytest.fixture
def saved(command):
    Path("data").mkdir()
    runs(1000, 0).to_csv("data/past.csv", index=False)
    make_model("ridge").fit(read_table("data/past.csv"), "y").save("m")


@pytest.mark.parametrize(
    ("rows", "verdict", "status"),
    [
        (runs(200, 1), "holds", 0),
        (runs(200, 1, 2), "drifted", 1),
        (runs(200, 1).drop(columns="y"), "unknown", 3),
    ],
)
def test_the_verdict_is_the_exit_status_only_if_asked(rows, verdict, status, command, saved):
    rows.to_csv("live.csv", index=False, sep=";", decimal=",")
    assert f"Verdict: {verdict}." in command("monitor m live.csv --against old").out
    assert (
        json.loads(command("monitor m live.csv --strict --json", status).out)["verdict"] == verdict
    )


def test_mistakes_stop_monitor_and_lose_nothing(command, saved):
    runs(50, 1).to_csv("live.csv", index=False)
    runs(50, 1).rename(columns={"y": "y [g]"}).to_csv("other.csv", index=False)
    assert "--target 'y [g]'" in command("monitor m other.csv", 2).err
    assert "Outcomes scored: 50" in command("monitor m other.csv --target 'y [g]'").out.replace(
        "\n", " "
    )
    assert "no column 'nope'" in command("monitor m live.csv --against nope", 2).err
    assert "no column 'y'" in command("update m other.csv", 2).err
    for taken in ("m", "live.csv"):
        before = Path(taken).read_bytes()
        command(f"monitor m live.csv --report {taken}", 2)
        assert Path(taken).read_bytes() == before


def test_show_names_the_file_and_the_time(command, saved, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    command("fit data/past.csv --target y --model ridge -o m")
    assert command("show m").out.endswith("Fitted on 1970-01-02 00:00 UTC, to past.csv.\n")


def test_around_keeps_the_column_and_adds_the_corrected_mean(command):
    (rows := runs(80, 0, 0.2)).to_csv("past.csv", index=False)
    said = command("fit past.csv --target y --around old --effort quick")
    assert "'old', which is kept, has 1.9" in said.out and "gives the target away" not in said.err
    command("predict past.errband past.csv -o out.csv")
    out = pd.read_csv("out.csv")
    assert out.prediction.tolist() == rows.old.tolist()
    assert (out["mean"] - out.prediction).mean() == pytest.approx(2, abs=0.1)
    assert "Only the default" in command("fit past.csv --target y --around old --model gp", 2).err
    rows.assign(old=rows.y).to_csv("leak.csv", index=False)
    assert "out-of-sample" in command("check leak.csv --target y --around old", 2).err
