import io
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband import load


def results(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {"dose": rng.uniform(1, 3, rows).round(2), "solvent": ["water", "THF"] * (rows // 2)}
    )
    return frame.assign(y=(2 * frame.dose + rng.normal(0, 0.3, rows)).round(2))


@pytest.fixture
def errband(command):
    """Run a command in a folder that holds old.csv, new.csv and a model of the first."""
    results(40, 0).to_csv("old.csv", index=False)
    results(10, 1).to_csv("new.csv", index=False, sep=";", decimal=",")
    command("fit old.csv --target y --model ridge --bounds 0: --seed 3 -o m")
    return command


def test_check_ends_with_its_verdict_and_gives_the_same_as_json(errband):
    text = errband("check old.csv --target y --model ridge").out
    found = json.loads(errband("check old.csv --target y --model ridge --json").out)
    assert found.keys() >= {"coverage", "coverage_interval", "rmse", "log_likelihood"}
    assert (found["rows"], found["verdict"]) == (40, "too few rows to tell")
    assert text.split("\n\n")[-1].startswith("Verdict: too few rows to tell.")
    worst = found["worst"][0]
    line = Path("old.csv").read_text().splitlines()[worst["row"] - 1]
    assert float(line.split(",")[-1]) == worst["measured"]


def test_a_time_that_is_no_input_still_orders_the_rows(errband):
    days = pd.date_range("2024-01-01", periods=40).strftime("%d.%m.%Y")
    results(40, 0).assign(day=days, y=np.arange(40)).to_csv("dated.csv", index=False)
    out = errband("check dated.csv --target y --model ridge --time day --drop day --json").out
    assert json.loads(out)["worst"][0]["row"] > 14
    assert all(miss["sds"] > 0 for miss in json.loads(out)["worst"])


def test_suggest_writes_the_candidates_cells_as_they_were(errband):
    lines = ["Tag;SOLVENT;Dose", *(f"{n:05};water;1,{n:05}" for n in range(9000)), "007;water;2,90"]
    Path("offer.csv").write_text("\n".join(lines))
    header, first = errband("suggest m offer.csv -n 1 --maximize").out.splitlines()
    assert header == "Tag,SOLVENT,Dose,prediction,lower,upper,model_sd,score,p_best,flags"
    assert first.startswith('007,water,"2,90",5.')


@pytest.mark.parametrize("output", ["next.csv", "next.xlsx", "next.parquet"])
def test_suggestions_can_be_handed_back_as_pending(errband, output):
    space = "--vary dose=1:3:1 --vary solvent=water,THF --minimize"
    first = pd.read_csv(io.StringIO(errband(f"suggest m {space} -n 4").out))
    errband(f"suggest m {space} -n 4 -o {output}")
    rest = pd.read_csv(io.StringIO(errband(f"suggest m {space} --pending {output}").out))
    assert len(rest) == 2
    assert not pd.concat([first, rest]).duplicated(["dose", "solvent"]).any()


def test_percentages_units_and_dates_are_varied_as_they_are_written(errband):
    rows = [f"{10 + n}%,{20 + n % 7} °C,2024-03-{1 + n * 3 % 20:02},{n + n % 3}" for n in range(20)]
    Path("units.csv").write_text("\n".join(["share,temp,day,y", *rows]), "utf-8")
    errband("fit units.csv --target y --model ridge -o u")
    rest = "--vary 'temp=25 °C' --vary day=2024-03-02:2024-03-03 --maximize -n 1"
    out = errband(f"suggest u --vary share=10%:28%:6% {rest}").out
    assert re.match(r"28%,25(\.0)?,2024-03-0[23],", out.splitlines()[1])
    assert "with its sign" in errband(f"suggest u --vary share=10:28 {rest}", 2).err


def test_update_equals_a_fit_of_the_joined_file_and_refuses_a_second_time(errband):
    said = errband("update m new.csv").out
    assert re.match(r"\d+ of 10 new rows fell inside.*\nRefitted on 50 rows", said)
    pd.concat([results(40, 0), results(10, 1)]).to_csv("both.csv", index=False)
    errband("fit both.csv --target y --model ridge --bounds 0: --seed 3")
    assert errband("predict m old.csv").out == errband("predict both.errband old.csv").out
    saved = Path("m").read_bytes()
    assert "already has every result in new.csv" in errband("update m new.csv", 2).err
    assert Path("m").read_bytes() == saved


def test_a_model_without_its_rows_takes_only_quick_updates_and_stays_without(errband):
    errband("fit old.csv --target y --model ridge --no-data -o bare")
    assert "--quick" in errband("update bare new.csv", 2).err
    errband("update bare new.csv --quick -o later")
    assert (load("bare").setup_.rows, load("later").setup_.rows) == (40, 50)
    assert load("later").training_rows_ is None


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_an_update_killed_while_writing_leaves_the_old_model_whole(errband):
    saved = Path("m").read_bytes()
    program = (
        "import os, signal; from errband.cli.main import main;"
        "os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL);"
        "main(['update', 'm', 'new.csv'])"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    assert Path("m").read_bytes() == saved


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("suggest m new.csv", "one of --maximize"),
        ("suggest m new.csv --maximize --explore", "one of --maximize"),
        ("suggest m --explore", "either a file"),
        ("suggest m old.csv --explore", "already measured"),
        ("suggest m new.csv --explore -o new.csv", "also an input"),
        ("suggest m new.csv --explore --pending lost.csv", "lost.csv"),
        ("check old.csv --target y --report old.csv", "also an input"),
        ("check old.csv --target y --time dose --group solvent", "only one of"),
        ("check old.csv --target y --time does", "Did you mean 'dose'"),
        ("update m new.csv -o new.csv", "also an input"),
        ("update m new.csv --target z", "no column 'z'"),
        ("update new.csv old.csv", "new.csv"),
    ],
)
def test_a_mistake_gets_one_line(errband, line, message):
    said = errband(line, 2)
    assert message in said.err
    assert (said.out, said.err.count("\n")) == ("", 1)
