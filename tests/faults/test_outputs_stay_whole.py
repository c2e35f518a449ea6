"""Whenever a command is killed or the disk fills, its output is the old one or the new one."""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bench import fakes

from errband.bench.folder import ResultsFolder

pytest.importorskip("resource")
from faults.children import finish, start

FIT = "fit old.csv --target y --model ridge"
COMMANDS = {
    "fit": (f"{FIT} --drop b -o model", "model"),
    "update": ("update model new.csv", "model"),
    "predict": ("predict model old.csv -o out.csv", "out.csv"),
    "xlsx": ("predict model new.csv -o out.xlsx", "out.xlsx"),
    "parquet": ("predict model new.csv -o out.parquet", "out.parquet"),
}
BENCH = "bench run standard --datasets new.csv:y --jobs 1 --models"


@pytest.fixture
def rng(tmp_path, monkeypatch):
    """Also move to a folder that holds two tables, and a model of the first."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for name, rows in [("old.csv", 2000), ("new.csv", 200)]:
        pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("aby")).to_csv(name, index=False)
    assert finish(f"{FIT} -o model")[0] == 0
    return rng


def old_and_new(line, output):
    old = output.read_bytes() if output.exists() else b"old"
    began = time.monotonic()
    assert finish(line)[0] == 0
    return old, output.read_bytes(), time.monotonic() - began


def kill(line, rng, seconds, watched, share_early=0.5, lag=0.002):
    """Kill at any moment within `seconds`, or just after the folder `watched` first changes."""

    def state():
        return set(os.listdir(watched)) if watched.exists() else set()

    before, (child, _said) = state(), start(line)
    if rng.random() < share_early:
        time.sleep(rng.uniform(0, seconds))
    else:
        while state() == before and child.is_alive():
            time.sleep(lag / 10)
        time.sleep(rng.exponential(lag))
    child.kill()
    child.join()


@pytest.mark.parametrize("name", ["fit", "update", "predict"])
def test_a_killed_command_leaves_the_old_output_or_the_new(name, rng, pytestconfig):
    line, output = COMMANDS[name][0], Path(COMMANDS[name][1])
    old, new, seconds = old_and_new(line, output)
    found = []
    for _ in range(50 if pytestconfig.getoption("--thorough") else 6):
        output.write_bytes(old)
        kill(line, rng, 1.2 * seconds, Path())
        found.append(output.read_bytes())
    assert set(found) <= {old, new}
    caught = len(list(Path().glob(".*.tmp")))
    print(f"\n{name}: {found.count(old)} old, {found.count(new)} new, {caught} in mid-write")


@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_gets_one_line_and_leaves_the_old_output(name, rng, pytestconfig):
    line, output = COMMANDS[name][0], Path(COMMANDS[name][1])
    old, new, _ = old_and_new(line, output)
    output.write_bytes(old)
    files = sorted(Path().iterdir())
    more = rng.integers(len(new) - 50, size=10 * pytestconfig.getoption("--thorough"))
    for room in [0, len(new) - 50, *more.tolist()]:
        status, said = finish(f"--quiet {line}", room)
        assert (status, said.count("\n")) == (2, 1) and output.name in said, said
        assert output.read_bytes() == old and sorted(Path().iterdir()) == files


@pytest.mark.thorough
def test_a_benchmark_run_survives_kills_and_a_full_disk(rng):
    line = " ".join([BENCH, *(f"{fakes.LINE}:sd={1 + k / 8}" for k in range(5))])
    folder, kept = ResultsFolder(Path("broken")), {}

    def assert_whole():
        files = {path: path.read_bytes() for path in folder.path.glob("jobs/*.npz")}
        assert files.items() >= kept.items()
        assert sum(result.done for result in folder.results()) == len(files)
        kept.update(files)

    for _ in range(50):
        kill(f"{line} --out broken", rng, 1.0, folder.path / "jobs", share_early=0.3, lag=0.02)
        assert_whole()
    status, said = finish(f"--quiet {line} --out broken", 1000)
    assert (status, said.count("\n")) == (2, 1), said
    assert_whole()
    print(f"\nbench run: {len(kept)} jobs were done after 50 kills")
    assert finish(f"{line} --out broken")[0] == finish(f"{line} --out unbroken")[0] == 0
    broken, unbroken = (
        {r.slot: r.outcome.scores["crps"] for r in ResultsFolder(Path(name)).results()}
        for name in ("broken", "unbroken")
    )
    assert broken == unbroken
