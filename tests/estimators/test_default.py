"""The default model as an estimator: the protocol, frames, seeds and the file."""

import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import errband
from errband import ErrbandError, ErrbandRegressor, load, make_model

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")


def experiments(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "heat": rng.uniform(20, 90, rows),
            "solvent": rng.choice(["water", "oil", "None"], rows),
            "time": np.where(rng.random(rows) < 0.1, np.nan, rng.uniform(1, 5, rows)),
        }
    )
    return frame, frame.heat / 10 + 3 * (frame.solvent == "oil") + rng.normal(0, 0.3, rows)


@pytest.fixture(scope="module")
def model():
    return ErrbandRegressor(random_state=0, n_jobs=2).fit(*experiments(60, 0))


@pytest.fixture(scope="module")
def new():
    return experiments(50, 1)[0]


NO_REPEATS = {
    "check_sample_weight_equivalence_on_dense_data": "A weight is no repeated measurement."
}


@parametrize_with_checks(
    [ErrbandRegressor(effort="quick", n_jobs=1)], expected_failed_checks=lambda _: NO_REPEATS
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipelines_and_searches_work_with_our_scorers():
    frame, y = experiments(40, 2)
    x = frame[["heat", "time"]].to_numpy()
    pipeline = make_pipeline(StandardScaler(), ErrbandRegressor(random_state=0))
    scoring = {
        name: getattr(errband, f"{name}_scorer") for name in ("log_likelihood", "crps", "coverage")
    }
    grid = {"errbandregressor__random_state": [0]}
    search = GridSearchCV(pipeline, grid, scoring=scoring, refit="crps", cv=2).fit(x, y)
    assert 0.7 <= search.cv_results_["mean_test_coverage"][0] <= 1
    dist = search.best_estimator_[-1].predict_dist(search.best_estimator_[0].transform(x))
    assert errband.crps_scorer(search, x, y) == pytest.approx(-dist.crps(y).mean())
    assert errband.log_likelihood_scorer(search, x, y) == pytest.approx(dist.logpdf(y).mean())
    for routing in (False, True):
        with config_context(enable_metadata_routing=routing):
            assert search.best_estimator_.predict(x, return_std=True)[1] == pytest.approx(
                dist.std()
            )
    assert cross_val_score(ErrbandRegressor(random_state=0), frame, y, cv=2).min() > 0.8


def test_columns_are_matched_by_name_in_pandas_and_polars(model, new):
    expected = model.predict(new)
    shuffled = new[["time", "solvent", "heat"]].assign(extra=1)
    for frame in (shuffled, pl.from_pandas(shuffled), new.to_numpy()):
        np.testing.assert_array_equal(model.predict(frame), expected)
    with pytest.raises(ErrbandError, match=r"'heat'.*Did you mean 'heet'"):
        model.predict(new.rename(columns={"heat": "heet"}))
    with pytest.raises(ErrbandError, match=r"(?i)infinit"):
        model.predict(new.assign(heat=np.inf))


def test_absurd_inputs_give_finite_and_very_unsure_predictions(model, new):
    mean, sd = model.predict(new.assign(heat=1e300), return_std=True)
    assert np.isfinite(mean).all() and np.isfinite(sd).all() and sd.min() > 1e3


def test_one_seed_gives_one_answer_in_another_process_on_one_core(model, new, tmp_path):
    (tmp_path / "rows").write_bytes(pickle.dumps((*experiments(60, 0), new)))
    program = (
        "import pickle, sys, errband; x, y, new = pickle.load(sys.stdin.buffer);"
        "print(errband.ErrbandRegressor(random_state=0, n_jobs=1).fit(x, y).predict(new).tolist())"
    )
    with (tmp_path / "rows").open("rb") as rows:
        output = subprocess.check_output([sys.executable, "-c", program], stdin=rows, text=True)
    assert output.strip() == str(model.predict(new).tolist())


def test_a_loaded_model_predicts_identically(model, new, tmp_path):
    model.save(tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(
        loaded.predict_dist(new).interval(), model.predict_dist(new).interval()
    )
    assert loaded.get_params() == model.get_params()
    assert all(
        name.endswith((".npy", ".json")) for name in zipfile.ZipFile(tmp_path / "model").namelist()
    )


def test_joint_draws_have_the_model_variance_and_link_near_rows(model, new):
    rows = pd.concat([new, new.assign(heat=new.heat + 60), new.assign(heat=new.heat + 0.01)])
    draws, dist = model.sample_function(rows, 3000, random_state=0), model.predict_dist(rows)
    np.testing.assert_allclose(draws.std(axis=0), dist.model_std(), rtol=0.07)
    assert np.abs((draws.mean(axis=0) - dist.mean()) / dist.model_std()).max() < 0.1
    assert np.corrcoef(draws[:, 0], draws[:, 100])[0, 1] > 0.95


def test_names_and_options_are_checked():
    assert (
        make_model("bn-bo-2:tune=true,slice=false,width=100").get_params()
        == make_model("bn-bo-2", tune=True, slice_sampling=False, width=100).get_params()
    )
    for name, message in [
        ("bnbo-2", "'bn-bo-2'"),
        ("default:tune=true", "nothing to tune"),
        ("pbp-0", "no model"),
    ]:
        with pytest.raises(ErrbandError, match=message):
            make_model(name)
    for bounds in [(1, 0), 3, (0, 1)]:
        with pytest.raises(ErrbandError, match="bound"):
            ErrbandRegressor(bounds=bounds).fit(*experiments(20, 0))
