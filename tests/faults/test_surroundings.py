"""Unusual places to run in: nothing writable, several at once, threads and joblib's workers."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from joblib import Parallel, delayed

import errband

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(5000, 2))
Y = np.sin(4 * X[:, 0]) + RNG.normal(0, 0.1, 5000)
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and /dev")


@pytest.fixture
def start(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in [("small.csv", 30), ("large.csv", 5000)]:
        np.savetxt(name, np.c_[X, Y][:rows], delimiter=",", header="a,b,y", comments="")

    def run(line, stdin=None, stdout=subprocess.DEVNULL, **environment):
        return subprocess.Popen(
            [sys.executable, "-m", "errband", *line.split()],
            env={name: str(v) for name, v in (os.environ | environment).items() if v is not None},
            stdin=stdin,
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
        )

    return run


def said(process, status=0):
    text = process.communicate()[1]
    assert process.returncode == status and "Traceback" not in text, text
    return text


@posix
@pytest.mark.thorough
def test_nothing_but_the_output_need_be_writable(start):
    def installed():
        files = Path(errband.__file__).parent.rglob("*")
        return {path for path in files if path.suffix != ".pyc" and path.is_file()}

    before, nowhere = installed(), "/dev/null/home"  # which even root cannot make
    unset = dict.fromkeys(["ERRBAND_CACHE", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"])
    line = "check small.csv --target y --report page.html"
    assert "Set ERRBAND_CACHE" in said(start(line, HOME=nowhere, **unset))
    assert Path("page.html").exists() and installed() == before


@pytest.mark.thorough
def test_two_first_runs_can_compile_at_once(start, tmp_path):
    line, cache = "fit small.csv --target y -o", tmp_path / "cache"
    both = [start(f"{line} {name}", ERRBAND_CACHE=cache) for name in "ab"]
    assert "Compiling" in "".join(map(said, both))
    assert "Compiling" not in said(start(f"{line} c", ERRBAND_CACHE=cache))
    first, *others = (errband.load(name).predict(X[:50]) for name in "abc")
    np.testing.assert_allclose(others, [first, first], atol=1e-3)


@posix
def test_ctrl_c_is_quiet_and_writes_nothing(start):
    process = start("fit large.csv --target y -o model")
    while "Training" not in (line := process.stderr.readline()):
        assert line
    process.send_signal(signal.SIGINT)
    said(process, 130)
    assert sorted(os.listdir()) == ["large.csv", "small.csv"]


def test_ctrl_c_inside_a_callback_from_c_is_not_lost():
    program = """
import ctypes, signal
from errband.cli import main, show
show.command.callback = lambda **_: ctypes.CFUNCTYPE(None)(lambda: signal.raise_signal(2))()
main.main(["show", "model"])"""
    said(subprocess.Popen([sys.executable, "-c", program], stderr=subprocess.PIPE, text=True), 130)


@posix
def test_a_table_on_standard_input_is_not_overwritten(start):
    with open("small.csv") as table:
        assert "also an input" in said(start("fit - --target y -o small.csv", stdin=table), 2)


@pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
@pytest.mark.parametrize("name", ["default", "pbp-2", "map-nl-1:width=8", "gp"])
def test_threads_can_share_a_model(name, tmp_path):
    (model := errband.make_model(name, random_state=0).fit(X[:30], Y[:30])).save(tmp_path / "m")
    fresh, parts = errband.load(tmp_path / "m"), np.split(X, [1, 50, 100, 150, 200, 2600])
    with ThreadPoolExecutor(len(parts)) as pool:
        together = list(pool.map(lambda part: fresh.predict(part, return_std=True), parts))
    for part, result in zip(parts, together, strict=True):
        np.testing.assert_array_equal(result, model.predict(part, return_std=True))


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_fits_in_joblibs_workers_equal_those_made_here(backend):
    def predict(seed):
        return errband.ErrbandRegressor(random_state=seed).fit(X[:20], Y[:20]).predict(X[:50])

    here = [predict(seed) for seed in range(2)]
    np.testing.assert_array_equal(Parallel(2, backend)(map(delayed(predict), range(2))), here)
