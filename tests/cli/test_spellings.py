"""Percentages and numeric-looking levels keep their meaning from one command to the next."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband import load

SHARES = np.linspace(0.5, 90, 30).round(1)


def write(name, **columns):
    pd.DataFrame(columns).to_csv(name, index=False)


def predictions(said):
    return pd.read_csv(io.StringIO(said.out)).filter(like="prediction").iloc[:, -1].tolist()


@pytest.fixture
def percent(command):
    targets = SHARES + np.random.default_rng(0).normal(0, 0.1, 30).round(2)
    write("t.csv", x=[f"{s}%" for s in SHARES], y=[f"{t:.2f}%" for t in targets])
    command("fit t.csv --target y --model ridge -o m")
    return command


@pytest.mark.parametrize(
    ("cells", "option", "expected"),
    [
        ([0.8], "--percent fraction", [0.8]),
        ([0.8], "--percent points", [0.008]),
        ([0.8, 0.6, 51], "", [0.008, 0.006, 0.51]),
        ([0.8, 0.05, 0.02], "", [0.8, 0.05, 0.02]),
        ([0.8] * 30_000 + [51], "", [0.008] * 30_000 + [0.51]),
    ],
    ids=["fraction", "points", "one large", "some small", "one large at the end"],
)
def test_a_bare_number_is_settled_by_the_others_or_by_the_option(percent, cells, option, expected):
    write("new.csv", x=cells)
    assert predictions(percent(f"predict m new.csv {option}")) == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("cells", [[0.8], ["45%", 0.8], [0.02, 0.03, 51]])
def test_a_bare_number_that_fits_both_ways_is_refused(percent, cells):
    write("new.csv", x=cells)
    assert "--percent" in percent("predict m new.csv", 2).err


def test_bare_targets_among_small_ones_are_percentages(percent):
    write("new.csv", x=["0.7%", "0.9%", "51%"], y=[0.7, 0.9, 51])
    percent("update m new.csv")
    assert load("m").training_rows_.y[30:] == pytest.approx([0.007, 0.009, 0.51])
    write("new.csv", x=["0.6%"], y=[0.6])
    assert "--percent" in percent("update m new.csv", 2).err
    percent("update m new.csv --percent points")
    assert load("m").training_rows_.y[-1] == pytest.approx(0.006)


def test_signs_that_training_lacked_are_read_in_its_scale(command):
    write("t.csv", x=SHARES + 9, y=SHARES + np.sin(SHARES) + 9)
    command("fit t.csv --target y --model ridge -o m")
    write("new.csv", x=["51%"], y=["52%"])
    command("update m new.csv")
    rows = load("m").training_rows_
    assert (rows.table["x"][-1], rows.y[-1]) == pytest.approx((51, 52))


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_levels_that_look_like_numbers_survive_a_typed_output(command, cases, suffix):
    table = Path(cases, "versions.csv").as_posix()
    command(f"fit {table} --target y --category version --model ridge -o m")
    command(f"predict m {table} -o out.{suffix}")
    assert predictions(command(f"predict m out.{suffix}")) == predictions(
        command(f"predict m {table}")
    )
    command(f"suggest m --vary version=1.10 --vary temp=50,60 -n 1 --maximize -o next.{suffix}")
    assert predictions(command(f"predict m next.{suffix}"))[0] > 60


def test_only_a_column_that_numbers_would_spoil_is_written_as_text(percent):
    write("new.csv", x=["5%", "6%"], section=["1.1", "1.10"], mass=["1.50", "2.5"])
    percent("predict m new.csv -o out.parquet")
    written = pd.read_parquet("out.parquet")
    assert (written.section.tolist(), written.mass.tolist()) == (["1.1", "1.10"], [1.5, 2.5])


def test_a_command_names_its_flag_where_python_names_its_argument(command):
    write("t.csv", x=[*SHARES, -1, -1, -1, -1], y=np.sin(np.arange(34)))
    said = command("fit t.csv --target y", 2).err
    assert "--missing x=-1" in said and "--number x" in said and "roles" not in said
    assert "--bounds" in command("fit t.csv --target y --number x --bounds 3:1", 2).err
