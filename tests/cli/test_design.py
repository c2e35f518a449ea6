import io
import sys

import openpyxl
import pandas as pd
import pytest

from errband import load

SPACE = "--vary temp=20:80 --vary stir=TRUE,FALSE --vary solvent=1,4-dioxane,water"


def printed(said):
    return pd.read_csv(io.StringIO(said.out), dtype=str)


def test_a_sheet_filled_in_part_leads_to_the_next_batch(command):
    command(f"design {SPACE} -n 12 --replicates 2 --target rate -o runs.csv")
    runs = pd.read_csv("runs.csv", dtype={"stir": str})
    assert list(runs) == ["temp", "stir", "solvent", "rate"] and runs.rate.isna().all()
    assert set(runs.stir) == {"TRUE", "FALSE"} and set(runs.solvent) == {"1,4-dioxane", "water"}
    results = ["Tar", *(runs.temp + runs.index - 1)[1:8], "tar", None, None, None]
    runs.assign(rate=results).to_csv("runs.csv", index=False)
    assert "--failed Tar" in command("fit runs.csv --target rate --model ridge", 2).err
    said = command("fit runs.csv --target rate --model ridge --failed tar")
    assert "from 7 rows" in said.out and "2 failed and 3 pending runs" in said.out
    chosen = printed(command(f"suggest runs.errband {SPACE} --maximize --where 'temp <= 70'"))
    assert chosen.temp.astype(float).max() <= 70 and set(chosen.stir) <= {"TRUE", "FALSE"}
    chosen[:2].assign(rate=["tar", "dried up"]).to_csv("more.csv", index=False)
    again = f"suggest runs.errband {SPACE} --maximize -o more.csv"
    assert "column 'rate'" in command(again, 2).err
    assert "4 failed" in command("update runs.errband more.csv --failed 'dried up'").out
    command(again)
    assert load("runs.errband").schema_.failed == ("tar", "dried up")
    assert (
        "2 failed runs" in command("fit runs.csv --target rate --model ridge --failed tar", 2).err
    )
    assert "7 rows" in command("check runs.csv --target rate --model ridge --failed tar").out


def test_equal_results_lead_to_another_design(command):
    command(f"design {SPACE} --target rate -o runs.csv")
    pd.read_csv("runs.csv").assign(rate=0).to_csv("runs.csv", index=False)
    assert "errband design --pending FILE" in command("fit runs.csv --target rate", 2).err
    second = printed(command(f"design {SPACE} --pending runs.csv"))
    assert len({*second.temp.astype(float), *pd.read_csv("runs.csv").temp}) == 24


def test_a_sheet_is_replaced_only_while_it_is_empty(command):
    for _ in range(2):
        command(f"design {SPACE} -n 4 --target rate -o runs.xlsx")
    book = openpyxl.load_workbook("runs.xlsx")
    assert isinstance(book.active["B2"].value, bool) and book.active["D2"].value is None
    book.active["D2"] = "tar"
    book.save("runs.xlsx")
    assert "column 'rate'" in command(f"design {SPACE} --target rate -o runs.xlsx", 2).err
    command(f"design {SPACE} --target rate -o runs.xlsx --force")


def test_candidates_come_out_as_the_file_has_them(command, monkeypatch):
    lines = [f"00{at},{at}.50 g,{'ab'[at % 2]},{at * at}" for at in range(1, 9)]
    text = "\n".join(["id,mass,kind,y", *lines, "Total,40 g,,204\n"])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    said = command("design - -n 4 --target y --where 'mass > 2000 mg'")
    header, *rows = said.out.splitlines()
    assert header == "id,mass,kind,y" and len(rows) == 4 and "'y' play no part" in said.err
    assert set(rows) < {line.rpartition(",")[0] + "," for line in lines[1:]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "Give either"),
        ("--vary x=0,5:1,5", "decimal points"),
        ("--vary x=1:2 --vary X=3", "given twice"),
        ("--vary x=1:2 --drop x", "CANDIDATES"),
        ("--vary x=1:2 --where 'y < 1'", "In --where 'y < 1', there is no column 'y'"),
    ],
)
def test_a_bad_design_is_refused(command, line, message):
    assert message in command(f"design {line}", 2).err


@pytest.mark.parametrize(
    ("case", "vary", "column", "values"),
    [
        ("stirred", "--vary stir=TRUE,FALSE --vary temp=20:80:60", "stir", {"TRUE", "FALSE"}),
        ("stirred", "--vary stir=0:1 --vary temp=20:80:60", "stir", {"0", "1"}),
        ("residue", "--vary x=0.1:1:0.1", "x", {"0.9", "1"}),
    ],
)
def test_a_space_is_as_the_data_have_it(command, cases, case, vary, column, values):
    command(f"fit {cases / case}.csv --target y --model ridge -o m.errband")
    assert set(printed(command(f"suggest m.errband {vary} --maximize"))[column]) == values
