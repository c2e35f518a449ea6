import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from bench import fakes
from click.testing import CliRunner

from errband.bench import resuming
from errband.bench.folder import ResultsFolder
from errband.cli.bench import command
from errband.core.errors import ErrbandWarning


@pytest.fixture
def errband(tmp_path, monkeypatch):
    """Run `errband bench` in this process, in a folder that holds table.csv."""
    data = fakes.dataset()
    np.savetxt(
        tmp_path / "table.csv", np.c_[data.x, data.y], "%.4f", ",", header="a,b,y", comments=""
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ERRBAND_DATA", str(tmp_path))
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(resuming, "open_workers", lambda *_: fakes.Here())
    return lambda line: CliRunner().invoke(command, line.split(), catch_exceptions=False)


def test_a_failed_job_shows_in_the_exit_status_and_the_report(errband, tmp_path):
    ran = errband(
        f"run --models constant {fakes.LINE}:raises=1 gap --datasets table.csv:y --out out"
    )
    with pytest.warns(ErrbandWarning, match="Only 3 of 4"):
        reported = errband("report out")
    assert (ran.exit_code, reported.exit_code) == (1, 0)
    for text in (
        ran.stdout,
        reported.stdout,
        (tmp_path / "out" / "report.html").read_text("utf-8"),
    ):
        assert "(1/2, 1 failed)" in text
        assert "RuntimeError" in text


def test_a_dry_run_writes_nothing_and_learns_from_finished_jobs(errband, tmp_path):
    line = f"run standard --models {fakes.LINE} --datasets table.csv --target y --out out"
    before = errband(f"{line} --dry-run").stdout
    assert "20 jobs: 0 done, 20 to run. No time can be estimated" in before
    assert not (tmp_path / "out").exists()
    assert errband(f"{line} --splits 0 2-3").exit_code == 0
    assert "20 jobs: 3 done, 17 to run. Estimated time" in errband(f"{line} --dry-run").stdout


@pytest.mark.parametrize(
    "line",
    [
        "run gap",
        "run gap --out o --jobs 2 --scheduler a",
        "run toy --out o --datasets yacht",
        "run arena --out o --drop age",
    ],
)
def test_options_that_do_not_go_together_are_refused(errband, line):
    assert errband(line).exit_code == 2


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_killed_run_leaves_no_worker_and_resumes_to_the_same_scores(errband, tmp_path):
    log, hold = tmp_path / "log", tmp_path / "log.hold"
    line = f"run standard --datasets table.csv:y --splits 0-5 --jobs 1 --models {fakes.LINE}"
    logged = f"{line}:waits=3,log={log} --out broken"
    hold.touch()
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    program = [sys.executable, "-m", "errband", "bench", *logged.split()]
    with subprocess.Popen(program, env=environment, stderr=subprocess.DEVNULL) as driver:
        try:
            fakes.wait_until(lambda: len(fakes.started(log)) == 4 or driver.poll() is not None)
        finally:
            driver.kill()
    fakes.wait_until(lambda: not is_running(fakes.started(log)[3][1]))
    hold.unlink()
    broken, unbroken = ResultsFolder(tmp_path / "broken"), ResultsFolder(tmp_path / "unbroken")
    assert [result.done for result in broken.results()] == [True] * 3 + [False] * 3
    assert errband(logged).exit_code == errband(f"{line} --out unbroken").exit_code == 0
    assert [seed for seed, _ in fakes.started(log)] == [0, 1, 2, 3, 3, 4, 5]
    assert fakes.scores(broken.results()) == fakes.scores(unbroken.results())
