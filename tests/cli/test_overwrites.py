"""No command destroys work that exists nowhere else."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband import load

RNG = np.random.default_rng(0)
LOG = pd.DataFrame({"Run": np.arange(1, 71), "dose": RNG.uniform(1, 3, 70).round(3)})
LOG["y"] = (2 * LOG.dose + RNG.normal(0, 0.3, 70)).round(3)
FIT = "--target y --model ridge -o m"
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


@pytest.fixture(autouse=True)
def files(command):
    for name, rows in {"old": LOG[:40], "a": LOG[40:55], "b": LOG[55:], "all": LOG}.items():
        rows.to_csv(f"{name}.csv", index=False)
    LOG[40:55][["dose"]].to_csv("bare.csv", index=False)
    LOG[40:55].assign(y=None, weighed=None).to_csv("blank.csv", index=False)
    command(f"fit old.csv {FIT}")


def refused(command, line, output):
    before = Path(output).read_bytes()
    assert "--force" in command(line, 2).err
    assert Path(output).read_bytes() == before
    command(f"{line} --force")
    assert Path(output).read_bytes() != before


@pytest.mark.parametrize(("fit", "update"), [("", ""), ("", "--quick"), ("--no-data", "--quick")])
def test_a_fit_does_not_erase_the_rows_of_an_update(command, fit, update):
    for line in (f"fit a.csv {FIT}", f"fit old.csv {FIT} {fit}", f"update m a.csv {update}"):
        command(line)
    refused(command, f"fit old.csv {FIT} {fit}", "m")
    command(f"update m a.csv {update}")
    command(f"fit all.csv {FIT} --drop Run")


def test_an_update_to_another_name_can_be_rerun_but_erases_no_other_update(command):
    for _ in range(2):
        command("update m a.csv -o m2")
    refused(command, "update m b.csv -o m2", "m2")


@pytest.mark.parametrize(
    ("line", "output"),
    [
        ("fit old.csv --target y --model ridge -o a.csv", "a.csv"),
        ("update m b.csv -o a.csv", "a.csv"),
        ("check old.csv --target y --model ridge --report m", "m"),
    ],
)
def test_a_model_and_another_kind_of_file_do_not_replace_each_other(command, line, output):
    refused(command, line, output)


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
@pytest.mark.parametrize("line", ["predict m {}", "suggest m {} --maximize"])
@pytest.mark.parametrize(
    ("table", "column"),
    [("bare.csv", "y"), ("bare.csv", "remark"), ("blank.csv", "y"), ("blank.csv", "weighed")],
)
def test_typed_results_are_not_erased(command, line, table, column, suffix):
    line = f"{line.format(table)} -o out.{suffix}"
    for _ in range(2):
        command(line)
    kind = "csv" if suffix == "csv" else "excel"
    sheet = getattr(pd, f"read_{kind}")(f"out.{suffix}")
    sheet.loc[1, column] = 4.25
    getattr(sheet, f"to_{kind}")(f"out.{suffix}", index=False)
    refused(command, line, f"out.{suffix}")


def test_other_rows_and_results_that_the_model_has_are_simply_replaced(command):
    for table in ("a", "b", "old", "bare"):
        command(f"predict m {table}.csv -o out.csv")
    command("suggest m bare.csv --maximize -o out.csv")
    pd.read_csv("out.csv").assign(y=[5.1, 5.2, 5.3, 5.4, 5.5]).to_csv("out.csv", index=False)
    command("update m out.csv")
    command("suggest m bare.csv --maximize -o out.csv")


def start(*arguments, before="pass"):
    program = f"import os, time; {before}; from errband.cli.main import main; main()"
    return subprocess.Popen([sys.executable, "-c", program, *arguments])


def test_two_updates_at_once_both_count():
    slowly = "os.fsync = lambda _: time.sleep(2)"
    children = [start("update", "m", name, before=slowly) for name in ("a.csv", "b.csv")]
    assert [child.wait() for child in children] == [0, 0]
    assert sorted(load("m").training_rows_.y) == sorted(LOG.y)
    assert not list(Path().glob(".*"))


@posix
def test_a_terminated_command_leaves_nothing_behind():
    saved = Path("m").read_bytes()
    terminate = "os.fsync = lambda _: (os.kill(os.getpid(), 15), time.sleep(5))"
    assert start("update", "m", "a.csv", before=terminate).wait() == 143
    assert Path("m").read_bytes() == saved and not list(Path().glob(".*"))


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="needs root")
def test_a_replaced_file_keeps_its_owner(command):
    os.chown("m", 1234, 5678)
    command("update m a.csv")
    assert (os.stat("m").st_uid, os.stat("m").st_gid) == (1234, 5678)
