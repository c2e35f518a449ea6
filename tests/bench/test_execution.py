import pickle
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from bench import fakes
from bench.fakes import LINE
from scipy import stats

from errband import make_model
from errband.bench import scoring
from errband.bench.execution import run_batch
from errband.bench.identity import forget_models
from errband.bench.jobs import Batch, make_batches
from errband.bench.stopwatch import Stopwatch
from errband.core.errors import ErrbandError
from errband.estimators.neural_linear import NeuralLinearRegressor
from errband.evaluation.metrics import score_predictions


def outcomes(jobs):
    return [outcome for batch in make_batches(jobs) for outcome in run_batch(pickle.dumps(batch))]


def halves(job):
    data, test = job.trial.dataset, job.trial.test_rows
    return (np.delete(data.x, test, 0), np.delete(data.y, test)), (data.x[test], data.y[test])


@pytest.mark.parametrize("model", [LINE, "bench.fakes:ScipyLine"])
def test_scores_match_the_formulas_for_a_normal(model):
    (job,) = fakes.jobs(model, splits=[2], seed=5)
    (outcome,), (train, test) = outcomes([job]), halves(job)
    fitted = fakes.Line(random_state=7).fit(*train)
    for prefix, (x, y) in (("train_", train), ("", test)):
        mean, sd = fitted.predict(x)
        z = (y - mean) / sd
        crps = sd * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - np.pi**-0.5)
        expected = {
            "log_likelihood": np.mean(-np.log(2 * np.pi * sd**2) / 2 - z**2 / 2),
            "rmse": np.sqrt(np.mean((y - mean) ** 2)),
            "crps": pytest.approx(crps.mean(), rel=1e-3),
            "coverage": np.mean(np.abs(z) < 1.6449),
        }
        assert {name: outcome.scores[prefix + name] for name in expected} == pytest.approx(expected)
    assert np.array_equal(outcome.rows["row"], job.trial.test_rows)
    assert outcome.rows["upper"] == pytest.approx(mean + 1.644854 * sd)
    assert outcome.series["calibration"][4] == np.mean(np.abs(z) < 0.6745)


def test_our_models_score_as_they_do_by_hand():
    (job,) = fakes.jobs("ridge", splits=[1])
    train, (x, y) = halves(job)
    expected = score_predictions(
        make_model("ridge", calibrate=False).fit(*train).predict_dist(x), y
    )
    assert {name: outcomes([job])[0].scores[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (np.zeros(2), "a mean and an sd"),
        ((np.zeros(2), np.array([1.0, 0])), "not positive for 1 of 2"),
        ((np.array([np.nan, 0]), np.ones(2)), "mean is not finite for 1 of 2"),
        ((np.zeros(2), np.eye(2)), r"sd has shape \(2, 2\)"),
    ],
)
def test_a_senseless_prediction_is_an_error(answer, message):
    model = fakes.Line()
    model.predict = lambda X, return_std: answer
    with pytest.raises(ErrbandError, match=message):
        scoring.predict(model, np.zeros((2, 1)))


def test_zero_density_is_a_score():
    rows = scoring.predict_rows(stats.uniform(np.zeros(2)), np.array([0.5, 2]))
    assert scoring.summarise(rows)["log_likelihood"] == -np.inf
    assert rows["crps"] == pytest.approx([1 / 12, 4 / 3], rel=1e-2)


def test_models_that_share_a_network_train_it_once_and_score_as_if_alone(monkeypatch):
    names = ["map-1", "map-nl-1", "bn-bo-1", "bn-bo-1:slice=false"]
    jobs = fakes.jobs(*(f"{n}{',' if ':' in n else ':'}width=4" for n in names), splits=[0])
    alone = [outcomes([job])[0] for job in jobs]
    trained, fit = [], NeuralLinearRegressor._fit
    monkeypatch.setattr(
        NeuralLinearRegressor,
        "_fit",
        lambda self, data: trained.append(self.method) or fit(self, data),
    )
    for shared, own in zip(outcomes(jobs), alone, strict=True):
        assert np.array_equal(shared.rows["log_density"], own.rows["log_density"])
    assert trained == ["map", "bn-bo"]


def test_a_worker_with_another_version_of_the_model_refuses_the_job():
    batch = replace(Batch.of(*fakes.jobs("ridge", splits=[0])), recipes=("older",))
    assert "differs from the driver's" in run_batch(pickle.dumps(batch))[0].error


def test_a_worker_with_another_version_of_a_local_file_runs_the_drivers(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    batches = []
    for sd in (1, 250):
        source = Path(fakes.__file__).read_text().replace("sd=1.0", f"sd={sd}")
        (tmp_path / "edited.py").write_text(source)
        sys.modules.pop("edited", None)
        forget_models()
        batches.append(pickle.dumps(Batch.of(*fakes.jobs("edited:Line", splits=[0]))))
    sds = [run_batch(batch)[0].rows["sd"][0] for batch in batches]
    assert sds[1] == pytest.approx(250 * sds[0])


def test_compiling_is_not_timed(monkeypatch):
    from numba.core.compiler_lock import global_compiler_lock

    clock, stopwatch = [100.0], Stopwatch()
    monkeypatch.setattr("time.process_time", lambda: clock[0])
    with stopwatch.running():
        clock[0] += 1
        with global_compiler_lock, global_compiler_lock:
            clock[0] += 30
        clock[0] += 2
    assert stopwatch.cpu_seconds == 3


def test_active_learning_adds_the_widest_rows_and_pairs_the_rules():
    data = fakes.dataset(rows=200)
    jobs = fakes.jobs(LINE, study="active", data=data, splits=[4])
    at_random, widest = outcomes(jobs)
    test, added = jobs[1].trial.test_rows, widest.series["added_rows"]
    assert len(widest.series["curve"]) == 10
    assert widest.series["curve"][0] == at_random.series["curve"][0]
    assert widest.series["curve"][-1] == widest.scores["rmse"]
    assert len({*test, *added}) == len({*test, *at_random.series["added_rows"]}) == 109
    # The line's sd grows with |x|, and only the 20 starting rows are neither tested nor on offer.
    sizes = np.abs(data.x[:, 0])
    assert list(sizes[added]) == sorted(sizes[added], reverse=True)
    assert (np.delete(sizes, [*test, *added]) > sizes[added].min()).sum() < 8
