import tracemalloc
import warnings
from contextlib import nullcontext, suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from errband.bench.uci import read_split
from errband.core.errors import ErrbandError, ErrbandWarning
from errband.estimators.names import load, make_model
from errband.estimators.pbp import PBPRegressor


@pytest.fixture(autouse=True)
def no_unexpected_notices():
    with warnings.catch_warnings(action="error", category=ErrbandWarning):
        yield


def published(**options):
    return PBPRegressor(**{"calibrate": False, "random_state": 0} | options)


def make_rows(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 3))
    return 10 * x + 5, 100 + 10 * (np.sin(x[:, 0]) + abs(x[:, 1])) + 2 * rng.normal(size=rows)


def make_frame(rows, seed=0):
    x, y = make_rows(rows, seed)
    kind = np.random.default_rng(seed).choice(["oak", "elm"], rows)
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "kind": kind, "y": y + 20 * (kind == "oak")})


def rmse_and_coverage(model):
    x, y = make_rows(2000, seed=9)
    dist = model.predict_dist(x)
    lower, upper = dist.interval(0.9)
    return np.sqrt(np.mean((dist.mean() - y) ** 2)), np.mean((lower < y) & (y < upper))


@pytest.mark.parametrize(("name", "limit"), [("pbp-1", 2.5), ("pbp-2", 2.5), ("pbp-4", 4)])
def test_learns_the_function_and_the_noise(name, limit):
    rmse, coverage = rmse_and_coverage(make_model(name, random_state=0).fit(*make_rows(800)))
    assert rmse < limit  # the noise is 2, and the mean alone scores 9
    assert 0.85 < coverage < (0.995 if name == "pbp-4" else 0.97)  # four layers are slow to settle


def test_yacht_scores_as_published(shared):
    scores = []
    for split in range(20):
        x, y, x_test, y_test = read_split("yacht", "standard", split, shared / "data" / "uci")
        dist = published(random_state=split).fit(x, y).predict_dist(x_test)
        scores.append(dist.logpdf(y_test).mean())
    assert np.mean(scores) == pytest.approx(-1.634, abs=2 * np.hypot(0.016, 0.016))


@pytest.mark.parametrize(("rows", "depth"), [(20, 1), (100, 2), (300, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_the_prior_does_not_run_away_when_weights_outnumber_rows(rows, depth, seed):
    model = published(depth=depth, width=100, random_state=seed).fit(*make_rows(rows, seed))
    shape, rate = model.state_.prior
    assert rate / shape < 5
    assert rmse_and_coverage(model)[0] < 9


def test_repeated_passes_shrink_the_model_variance():
    x, y = make_rows(500)
    few, many = (published(passes=n).fit(x, y).predict_dist(x) for n in (4, 64))
    assert many.model_std().mean() < few.model_std().mean() / 2


def test_one_pass_over_a_stream_is_calibrated():
    rmse, coverage = rmse_and_coverage(PBPRegressor(random_state=0).partial_fit(*make_rows(20_000)))
    assert rmse < 2.5
    assert 0.87 < coverage < 0.95


@pytest.mark.parametrize("depth", [1, 2])
def test_a_stream_may_be_cut_saved_and_loaded_anywhere(depth, tmp_path):
    x, y = make_rows(9000)
    whole, cut = (published(depth=depth).partial_fit(x[:200], y[:200]) for _ in range(2))
    whole.partial_fit(x[200:], y[200:])
    for rows in np.split(np.arange(9000), [200, 201, 4095, 4096, 4097, 5000, 8192])[1:]:
        cut.partial_fit(x[rows], y[rows]).save(tmp_path / "stream.errband")
        cut = load(tmp_path / "stream.errband")
    assert cut.setup_.rows == 9000
    np.testing.assert_array_equal(cut.predict(x, True), whole.predict(x, True))


def test_a_quick_update_continues_the_stream():
    warnings.simplefilter("ignore", ErrbandWarning)
    x, y = make_rows(200)
    updated, streamed = (published().fit(x[:100], y[:100]) for _ in range(2))
    updated.update(x[100:], y[100:], quick=True)
    streamed.partial_fit(x[100:], y[100:])
    np.testing.assert_array_equal(updated.predict(x, True), streamed.predict(x, True))


def test_a_sorted_file_in_one_call_is_shuffled():
    x, y = make_rows(3000)
    ordered = (x[np.argsort(y)], np.sort(y))
    assert rmse_and_coverage(published().partial_fit(*ordered))[1] < 0.6
    assert 0.86 < rmse_and_coverage(PBPRegressor(random_state=0).partial_fit(*ordered))[1] < 0.94


@pytest.mark.parametrize("size", [1, 20, 500])
def test_a_stream_of_any_calls_is_calibrated_and_a_sorted_one_is_refused(size, tmp_path):
    x, y = make_rows(1500)

    def run(model, order):
        for rows in np.split(order, range(max(size, 100), len(y), size)):
            model.partial_fit(x[rows], y[rows])

    run(model := PBPRegressor(random_state=0), np.arange(len(y)))
    model.save(tmp_path / "stream")
    assert 0.86 < rmse_and_coverage(load(tmp_path / "stream"))[1] < 0.95
    with pytest.raises(ErrbandError, match="as in a sorted file"):
        run(model := PBPRegressor(random_state=0), np.argsort(y))
    assert model.setup_.rows == model.state_.rows <= 500
    with pytest.raises(ErrbandError, match="as in a sorted file"):
        run(PBPRegressor(random_state=0), np.argsort(-np.abs(y - y.mean())))


def test_a_stream_keeps_no_rows():
    model = PBPRegressor(random_state=0).fit(*make_rows(100)).partial_fit(*make_rows(100, 1))
    tracemalloc.start()
    for seed in range(100):
        model.partial_fit(*make_rows(2000, seed))
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert model.training_rows_ is None
    assert kept < 100 * 2000  # a byte a row


def test_a_stream_of_frames_is_matched_by_name():
    first, later = make_frame(300), make_frame(3000, seed=1)
    plain, turned = (PBPRegressor(random_state=0).partial_fit(first, "y") for _ in range(2))
    plain.partial_fit(later, "y")
    turned.partial_fit(later[["kind", "b", "a"]], later["y"])
    np.testing.assert_array_equal(plain.predict(first), turned.predict(first))
    assert np.std(plain.predict(first) - first["y"]) < 4


def test_a_refused_or_unmeasured_chunk_changes_nothing():
    x, y = make_rows(100)
    model = PBPRegressor(bounds=(0, None), random_state=0).partial_fit(x, y)
    before = model.predict(x)
    with pytest.raises(ErrbandError, match="outside the bounds"):
        model.partial_fit(x, -y)
    with pytest.raises(ErrbandError, match="expecting 3"):
        model.partial_fit(x[:, :2], y)
    with pytest.warns(ErrbandWarning, match="no target"):
        model.partial_fit(x, y * np.nan)
    np.testing.assert_array_equal(model.predict(x), before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(kind="ash"), "Column 'kind'"),
        (lambda rows: rows.assign(oven=2.5), "Column 'oven'"),
        (lambda rows: rows.assign(a=1000 * rows["a"]), "Check their units"),
    ],
)
def test_a_stream_says_when_later_rows_do_not_suit_it(change, message):
    model = published().partial_fit(make_frame(300).assign(oven=1.5), "y")
    with pytest.warns(ErrbandWarning, match=message):
        model.partial_fit(change(make_frame(300, seed=1).assign(oven=1.5)), "y")


def test_a_stream_says_when_it_starts_from_too_few_rows():
    with pytest.warns(ErrbandWarning, match="only 5 rows"):
        PBPRegressor().partial_fit(*make_rows(5))


@pytest.mark.parametrize("position", [100, 3000, 9990])
@pytest.mark.parametrize("mistake", [1e4, 1e300])
def test_one_mistyped_target_does_not_ruin_a_stream(position, mistake):
    x, y = make_rows(10_000)
    y[position] = mistake
    model = PBPRegressor(random_state=0).partial_fit(x[:100], y[:100])
    with pytest.warns(ErrbandWarning, match="1 of the targets"):
        model.partial_fit(x[100:], y[100:])
    rmse, coverage = rmse_and_coverage(model)
    assert rmse < 3.5
    assert coverage > 0.87


@pytest.mark.parametrize("seed", range(24))
def test_hostile_tables_leave_every_number_finite_and_every_variance_positive(seed):
    warnings.simplefilter("ignore", ErrbandWarning)
    rng = np.random.default_rng(seed)
    x, y = rng.standard_cauchy((300, 4)) ** 3, rng.standard_cauchy(300) ** 3 * (seed % 3 > 0)
    x[:, 0], x[:150, 1] = 7, 0
    model = PBPRegressor(depth=1 + seed % 4, width=rng.choice([1, 20]), random_state=seed)
    model.set_params(calibrate=seed % 2 == 0).fit(x[:150], y[:150])
    with suppress(ErrbandError) if model.calibrate else nullcontext():  # it may refuse such rows
        model.partial_fit(x[150:] * 10.0 ** rng.integers(30), y[150:])
    mean, sd = model.predict(np.vstack([x, x * 1e100]), return_std=True)
    assert np.isfinite([mean, sd]).all()
    assert (sd > 0).all()
    assert (model.state_.variance > 0).all()


@pytest.mark.parametrize("depth", [1, 3])
def test_function_draws_are_joint_and_have_each_rows_model_variance(depth):
    x, y = make_rows(200)
    model = PBPRegressor(depth=depth, width=20, random_state=0).fit(x, y)
    rows = np.vstack([x[:10], x[:1] + 0.01])
    dist, draws = model.predict_dist(rows), model.sample_function(rows, 2000, random_state=0)
    np.testing.assert_allclose(draws.std(axis=0), dist.model_std(), rtol=0.08)
    assert (abs(draws.mean(axis=0) - dist.mean()) < 0.1 * dist.model_std()).all()
    assert np.corrcoef(draws[:, 0], draws[:, -1])[0, 1] > 0.99
    assert model.sample_function(rows, 1).shape == (1, 11)


@pytest.mark.parametrize(
    "options", [{"depth": 0}, {"width": 2.5}, {"passes": -1}, {"depth": 9, "width": 9000}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(ErrbandError, match=next(iter(options))):
        PBPRegressor(**options).fit(*make_rows(20))


def test_a_state_whose_parts_do_not_fit_is_refused():
    state = PBPRegressor(depth=2, width=4, passes=1).fit(*make_rows(20)).state_
    for damage in [{"mean": state.mean[1:]}, {"sizes": np.array([3, 4, 5, 1])}, {"rows": -1}]:
        with pytest.raises(ErrbandError):
            replace(state, **damage)


def test_follows_the_scikit_learn_protocol():
    warnings.simplefilter("ignore")
    check_estimator(PBPRegressor(width=8, passes=5))


@pytest.mark.parametrize("seed", range(3))
def test_a_shuffled_stream_of_rare_large_targets_is_not_refused(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2000, 2)), (rng.random(2000) < 0.05) * rng.lognormal(size=2000)
    model = PBPRegressor(random_state=0)
    with warnings.catch_warnings(action="ignore"):
        for rows in np.split(np.arange(2000), range(200, 2000, 25)):
            model.partial_fit(x[rows], y[rows])
    assert model.predict_dist(x).covers(y).mean() > 0.85
