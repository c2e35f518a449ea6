import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from bench import fakes

from errband.bench import cluster
from errband.bench.identity import version_of
from errband.bench.resuming import open_workers
from errband.core.errors import ErrbandError

distributed = pytest.importorskip("distributed")


def test_a_cluster_that_loses_a_worker_scores_as_this_machine_does(tmp_path, monkeypatch):
    log, hold, code = tmp_path / "log", tmp_path / "log.hold", tmp_path / "code"
    hold.touch()
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers,
        ThreadPoolExecutor(1) as driver,
    ):
        (code / "lab").mkdir(parents=True)
        (code / "lab" / "mine.py").write_text(Path(fakes.__file__).read_text())
        monkeypatch.syspath_prepend(code)
        jobs = fakes.jobs(f"lab.mine:Line:waits=2,log={log}", splits=range(8))
        opened = open_workers(None, workers.scheduler_address)
        version_of(jobs[0].model)
        # From here on, the workers can only have the model from the driver.
        (code / "lab" / "mine.py").unlink()
        running = driver.submit(fakes.run, tmp_path / "dask-results", jobs, opened)
        try:
            fakes.wait_until(lambda: 2 in dict(fakes.started(log)) or running.done())
            psutil.Process(dict(fakes.started(log))[2]).kill()
        finally:
            hold.unlink()
        results = running.result()
    assert [seed for seed, _ in fakes.started(log)].count(2) == 2
    local = fakes.run(tmp_path / "local", fakes.jobs(fakes.LINE, splits=range(8)))
    assert fakes.scores(results) == fakes.scores(local)


def test_a_fatal_job_kills_two_workers_and_no_more(tmp_path):
    log = tmp_path / "log"
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **options) as workers:
        jobs = fakes.jobs(f"{fakes.LINE}:dies=1,log={log}")
        results = fakes.run(tmp_path / "out", jobs, open_workers(None, workers.scheduler_address))
    assert [seed for seed, _ in fakes.started(log)] == [0, 1, 1, 2]
    assert [result.done for result in results] == [True, False, True]
    assert "died twice" in results[1].outcome.error


def test_a_scheduler_that_does_not_answer_is_one_clear_error(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(ErrbandError, match="No Dask scheduler answers"):
        deaf.bind(("127.0.0.1", 0))
        open_workers(None, f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
