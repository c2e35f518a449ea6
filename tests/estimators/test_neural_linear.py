from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import check_estimator

from errband.core.errors import ErrbandError
from errband.estimators import neural_linear, variational
from errband.estimators.names import load, make_model
from errband.estimators.validation import Validation
from errband.inference import neural_linear as layer
from errband.inference import recipes
from errband.inference.last_layer import RowSummary
from errband.inference.observations import Observations
from errband.tuning.optimizer import Trial

PAPER = ["map", "map-nl", "reg-nl", "bn-ml", "bn-bo"]
ALL = [*PAPER, "mfvi", "mcd"]


def make_rows(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    return x, np.sin(x[:, 0]) + abs(x[:, 1]) + 0.3 * rng.normal(size=rows)


def small(name, **options):
    return make_model(name, **{"width": 10, "calibrate": False, "random_state": 0} | options)


@pytest.fixture
def brief(monkeypatch):
    """Cut every budget, for the tests that are not about accuracy."""
    for module, name, value in [
        (recipes, "MAP_STEPS", 600),
        (recipes, "EVIDENCE_STEPS", 100),
        (variational, "STEPS", 600),
        (layer, "SAMPLES", 20),
        (neural_linear, "_TRIALS", 13),
    ]:
        monkeypatch.setattr(module, name, value)


@pytest.mark.parametrize("method", ALL)
def test_learns_the_function_and_the_noise_and_survives_saving(method, tmp_path):
    model = small(f"{method}-1").fit(*make_rows(500))
    x, y = make_rows(1000, seed=1)
    dist = model.predict_dist(x)
    assert (
        np.sqrt(np.mean((dist.mean() - y) ** 2)) < 0.38
    )  # the noise is 0.3; seeds give up to 0.35
    # Dropout's scatter is learnt as noise, and counted again as model variance.
    most = 0.995 if method == "mcd" else 0.95
    assert 0.85 < np.mean(abs(dist.cdf(y) - 0.5) < 0.45) < most
    model.save(tmp_path / "model.errband")
    assert_array_equal(load(tmp_path / "model.errband").predict_dist(x).logpdf(y), dist.logpdf(y))


@pytest.mark.parametrize("name", ["bn-bo-2", "mcd-1"])
def test_passes_the_scikit_learn_checks(name, brief):
    check_estimator(small(name, width=20, calibrate=name == "mcd-1"), on_skip=None)


def test_tuning_cures_the_overconfidence_of_a_small_table(monkeypatch):
    monkeypatch.setattr(neural_linear, "_TRIALS", 12)
    monkeypatch.setattr(recipes, "MAP_STEPS", 5000)
    x, y = make_rows(500, seed=1)
    untuned, tuned = (
        small("map-2", width=20, tune=tune).fit(*make_rows(40)).predict_dist(x).logpdf(y).mean()
        for tune in (False, True)
    )
    assert tuned > untuned + 1


@pytest.mark.parametrize("method", PAPER[1:])
def test_tuning_refits_its_best_trial_on_all_rows(method, brief, tmp_path):
    model = small(f"{method}-2", tune=True).fit(*make_rows(50))
    assert len(model.trials_) == (10 if method == "bn-ml" else 13)
    assert model.settings_ == max(model.trials_, key=lambda trial: trial.score).params
    assert model.state_.model.summary.rows == 50
    model.save(tmp_path / "model.errband")
    assert load(tmp_path / "model.errband").trials_ == model.trials_


def test_a_search_outlives_trials_that_diverge(brief, monkeypatch):
    monkeypatch.setattr(recipes, "_RATES", (1e-4, 1e30, "log"))
    model = small("bn-bo-3", tune=True).fit(*make_rows(50))
    assert any(np.isnan(trial.score) for trial in model.trials_)
    assert model.score(*make_rows(50)) > 0.3


def test_calibration_mends_a_tuned_model_that_slice_sampling_made_too_sure(brief, monkeypatch):
    # The winner interpolates its rows, and only a large b₀ keeps its intervals wide.
    settings = {"log_weight_variance": 3.0, "log_bias_variance": 0.0, "learning_rate": 1e-2}
    settings |= {"noise_shape": 1.0, "noise_rate": 10.0, "steps": 1500}
    monkeypatch.setattr(Validation, "search", lambda *_: [Trial(settings, 0.0)])
    rows, (x, y) = make_rows(100), make_rows(1000, seed=1)
    published, calibrated = (
        small("bn-bo-2", width=30, tune=True, calibrate=wanted).fit(*rows).predict_dist(x).covers(y)
        for wanted in (False, True)
    )
    assert published.mean() < 0.8 < calibrated.mean() < 0.98


def test_a_diverged_fit_is_a_clear_error(brief, monkeypatch):
    monkeypatch.setattr(recipes, "_RATE", 1e30)
    for calibrate in (False, True):
        with pytest.raises(ErrbandError, match="training diverged"):
            small("reg-nl-2", calibrate=calibrate).fit(*make_rows(50))


@pytest.mark.parametrize("name", ["map-nl-2", "map-nl-2:slice=false", "bn-ml-1:tune=true"])
def test_a_shared_network_gives_the_model_of_a_plain_fit(name, brief):
    x, y = make_rows(50)
    shared = neural_linear.fit_from(
        small(name), neural_linear.shared_stage(small(name)).fit(x, y), x, y
    )
    assert_array_equal(shared.predict(x, True), small(name).fit(x, y).predict(x, True))


def test_map_nl_without_slice_sampling_is_map(brief):
    x, y = make_rows(50)
    plain, unsliced = small("map-2").fit(x, y), small("map-nl-2:slice=false").fit(x, y)
    assert_array_equal(plain.predict(x, True), unsliced.predict(x, True))
    with pytest.raises(ErrbandError, match="cannot draw"):
        plain.sample_function(x)
    with pytest.raises(ErrbandError, match="no quick update"):
        plain._update(x, Observations(y))


@pytest.mark.parametrize("method", ALL[1:])
@pytest.mark.parametrize("calibrate", [False, True])
def test_joint_draws_agree_with_each_rows_model_variance(method, calibrate, brief):
    model = small(f"{method}-3", calibrate=calibrate).fit(*make_rows(50))
    x = np.array([[0, 0], [3, 3], [3, 3.001]])
    draws, dist = model.sample_function(x, 10_000, random_state=0), model.predict_dist(x)
    assert_allclose(draws.std(axis=0), dist.model_std(), rtol=0.05)
    assert (abs(draws.mean(axis=0) - dist.mean()) < 0.04 * dist.model_std()).all()
    assert np.corrcoef(draws.T)[1, 2] > 0.999


@pytest.mark.parametrize("name", ["map-nl-1", "bn-bo-2", "reg-nl-1:slice=false"])
def test_a_quick_update_is_the_last_layer_of_all_the_rows(name, brief):
    x, y = make_rows(80)
    model = small(name).fit(x[:30], y[:30])
    x, y = model.setup_.standardise(x), model.setup_.target.standardise(y)
    before = model.state_.model
    expected = replace(before, summary=RowSummary.of(before.features.evaluate(x), y))
    expected = expected.with_sampled_priors(0) if model.slice_sampling else expected
    updated = model._update(x[30:], Observations(y[30:])).model
    assert_allclose(updated.predict(x).logpdf(y), expected.predict(x).logpdf(y), atol=1e-4)


@pytest.mark.parametrize("name", ["map-nl-2", "reg-nl-2", "bn-ml-2", "bn-bo-1:tune=true", "mfvi-2"])
@pytest.mark.parametrize("case", ["constant", "exact", "three rows"])
def test_awkward_tables_give_finite_predictions(name, case, brief, monkeypatch):
    monkeypatch.setattr(recipes, "_RATE", 1e-2)
    x = np.repeat(make_rows(20)[0], 3, axis=1)
    y = np.ones(20) if case == "constant" else x[:, 0]
    rows = 3 if case == "three rows" else 20
    dist = (
        small(name, calibrate=True).fit(x[:rows], y[:rows]).predict_dist(np.vstack([x, 1e30 * x]))
    )
    assert np.isfinite([dist.std(), *dist.interval(0.9)]).all()


def test_takes_frames_with_text_and_blanks(brief):
    x, y = make_rows(90)
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": ["p", "q", "r"] * 30})
    frame.loc[::9, "a"] = np.nan
    y += 5 * (frame["kind"] == "q")
    assert small("bn-bo-2").fit(frame, y).score(frame[["kind", "b", "a"]], y) > 0.9


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("bn-bo-2", {"method": "bn_bo"}, "Did you mean 'bn-bo'"),
        ("bn-bo-2", {"tune": "no"}, "tune must be True or False"),
        ("bn-bo-2", {"validation_fraction": 1}, "between 0 and 1"),
        ("map-2", {"width": 0}, "width must be"),
        ("mcd-2", {"width": 2000}, "at most 2,000,000"),
    ],
)
def test_bad_options_are_explained(name, options, message):
    with pytest.raises(ErrbandError, match=message):
        make_model(name).set_params(**options).fit(*make_rows(10))
