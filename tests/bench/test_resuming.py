import json
from pathlib import Path

import numpy as np
import pytest
from bench import fakes
from bench.fakes import LINE

from errband.bench import folder
from errband.bench.folder import ResultsFolder
from errband.bench.runner import run_jobs
from errband.bench.workers import LocalWorkers
from errband.core.errors import ErrbandError, ErrbandWarning


def calls(path, jobs):
    workers = fakes.Here()
    fakes.run(path, jobs, workers)
    return workers.calls


def test_only_new_and_failed_jobs_are_run_again(tmp_path):
    assert calls(tmp_path, fakes.jobs(LINE, f"{LINE}:raises=1")) == 6
    assert calls(tmp_path, fakes.jobs(LINE, f"{LINE}:raises=1", splits=range(4))) == 2 + 1


@pytest.mark.parametrize("change", [{"seed": 1}, {"data": fakes.dataset(seed=1)}])
def test_a_change_is_neither_reused_nor_averaged_with_what_went_before(tmp_path, change):
    fakes.run(tmp_path, fakes.jobs(LINE))
    with pytest.warns(ErrbandWarning, match="3 earlier jobs"):
        assert calls(tmp_path, fakes.jobs(LINE, splits=[0], **change)) == 1
    assert [result.slot.split for result in ResultsFolder(tmp_path).results()] == [0]
    with pytest.warns(ErrbandWarning):
        assert calls(tmp_path, fakes.jobs(LINE)) == 0


def test_runs_into_one_folder_add_up(tmp_path):
    fakes.run(tmp_path, fakes.jobs(LINE))
    fakes.run(tmp_path, fakes.jobs("constant", study="gap"))
    assert [result.done for result in ResultsFolder(tmp_path).results()] == [True] * 5


def test_the_predictions_can_be_read_with_numpy_alone(tmp_path):
    (job,) = fakes.jobs(LINE, splits=[0])
    (result,) = fakes.run(tmp_path, [job])
    with np.load(tmp_path / "jobs" / f"{result.key}.npz") as stored:
        rows = stored["rows"]
    assert np.array_equal(rows["y"], job.trial.dataset.y[rows["row"]])
    assert rows["log_density"].mean() == result.outcome.scores["log_likelihood"]


@pytest.mark.parametrize("kept", [0, 0.01, 0.5, 0.99])
def test_a_cut_file_is_a_missing_job(tmp_path, kept):
    path = ResultsFolder(tmp_path).job_file(fakes.run(tmp_path, fakes.jobs(LINE))[0].key)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert [result.done for result in ResultsFolder(tmp_path).results()] == [False, True, True]
    assert calls(tmp_path, fakes.jobs(LINE)) == 1


def test_a_damaged_plan_is_refused(tmp_path):
    fakes.run(tmp_path, fakes.jobs(LINE))
    (plan,) = tmp_path.glob("plans/*")
    plan.write_text(plan.read_text().replace("table", "tablf"))
    with pytest.raises(ErrbandError, match="is damaged"):
        ResultsFolder(tmp_path).results()


def test_a_newer_format_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(folder, "FORMAT_VERSION", folder.FORMAT_VERSION + 1)
        key = fakes.run(tmp_path, fakes.jobs(LINE))[0].key
    for read in (ResultsFolder(tmp_path).entries, lambda: ResultsFolder(tmp_path).outcome(key)):
        with pytest.raises(ErrbandError, match="Upgrade errband"):
            read()


def test_a_folder_of_format_1_can_be_read():
    stored = Path(__file__).with_name("results_format_1")
    done, failed = ResultsFolder(stored).results()
    assert done.outcome.scores == json.loads((stored / "expected.json").read_text())
    assert failed.outcome.error == "RuntimeError: <b>no</b> fit"


def test_no_job_starts_after_the_time_is_up():
    assert not list(run_jobs(fakes.jobs(LINE), fakes.Here(), seconds=0))


def test_jobs_that_raise_or_kill_their_worker_are_recorded_and_the_rest_go_on(tmp_path):
    jobs = fakes.jobs(f"{LINE}:raises=0,dies=1", splits=range(5))
    raised, died, *rest = fakes.run(tmp_path / "bad", jobs, LocalWorkers(2))
    assert raised.outcome.error == "RuntimeError: <b>no</b> fit"
    assert "fakes.py" in raised.outcome.traceback
    assert "died twice" in died.outcome.error
    unbroken = fakes.run(tmp_path / "good", fakes.jobs(LINE, splits=range(2, 5)))
    assert fakes.scores(rest) == fakes.scores(unbroken)
