"""The default model on weighted, rough and censored rows. `benchmarks/` has the figures."""

from copy import deepcopy

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandRegressor, load, make_model
from errband.core.errors import ErrbandError, ErrbandWarning


def draw(rows, seed, noise=0.3):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.uniform(-1.7, 1.7, (rows, 2)), columns=["a", "b"])
    function = (0.8 * x.a + np.sin(2 * x.b)).to_numpy()
    return x, function, function + noise * rng.normal(size=rows)


X, F, Y = draw(160, 0)
NEW, TRUTH, LATER = draw(600, 1)
SDS = np.where(np.arange(160) % 2, 1.0, 0.1)
ROUGH = draw(160, 0, SDS)[2]


def quick(**options):
    return ErrbandRegressor(effort="quick", random_state=0, **options)


def error(model):
    return np.sqrt(np.mean((model.predict(NEW) - TRUTH) ** 2))


def limited(t, limit=-0.3):
    return {"y": np.exp(np.maximum(t, limit)), "censoring": -1.0 * (t < limit)}


@pytest.fixture(scope="module")
def marked():
    return quick().fit(X.assign(sd=SDS), ROUGH, y_sd="sd")


@pytest.fixture(scope="module")
def censored():
    return quick().fit(X, **limited(Y))


def test_marking_the_rough_rows_lowers_the_error(marked):
    unmarked = error(quick().fit(X, ROUGH))
    only_rough = quick().fit(X, ROUGH, y_sd=np.where(SDS < 1, np.nan, 1))
    assert max(error(marked), error(only_rough)) < 0.6 * unmarked
    assert np.median(only_rough.predict_dist(NEW, y_sd=np.nan).std()) < 0.2


def test_a_prediction_is_of_the_precision_given_or_else_a_typical_one(marked, tmp_path):
    marked.save(tmp_path / "m.errband")
    model = load(tmp_path / "m.errband")
    for sd in (0.1, 1.0, 20.0):
        dist = model.predict_dist(NEW.assign(sd=sd))
        assert np.array_equal(dist.std(), marked.predict_dist(NEW, y_sd=sd).std())
        assert dist.covers(draw(600, 1, sd)[2]).mean() == pytest.approx(0.9, abs=0.06)
        assert dist.mean() == pytest.approx(model.predict(NEW))
    assert 0.5 < np.median(model.predict(NEW, return_std=True)[1]) < 1
    assert np.median(model.sample_function(NEW[:20], 200, 0).std(axis=0)) < 0.15


def test_a_quick_update_learns_little_from_rough_or_light_rows(marked):
    spot = NEW[:1]
    before, rows = marked.predict(spot)[0], pd.concat([spot] * 6, ignore_index=True)

    def shift(sd, weight):
        y, model = before + 0.3 + 0.01 * np.arange(6), deepcopy(marked)
        model.update(rows.assign(sd=sd), y, sample_weight=weight, quick=True)
        return model.predict(spot)[0] - before

    assert shift(0.1, 1) > 0.1 > 10 * max(shift(5.0, 1), shift(0.1, 1e-3))


def test_sds_that_the_rows_contradict_are_reported_and_overruled():
    with pytest.warns(ErrbandWarning, match=r"scatter about [345](\.\d)? times"):
        model = quick().fit(X, ROUGH, y_sd=SDS / 4)
    assert model.predict_dist(NEW, y_sd=0.25).covers(draw(600, 1, 1.0)[2]).mean() > 0.8


def test_intervals_hold_the_true_values_below_a_limit(censored):
    dist, below = censored.predict_dist(NEW), TRUTH < -0.8
    assert dist.covers(np.exp(LATER))[below].mean() == pytest.approx(0.9, abs=0.08)
    assert dist.ppf(0.001).min() > 0
    assert abs(np.mean((np.log(dist.ppf(0.5)) - TRUTH)[below])) < 0.2


def test_an_update_scores_and_learns_a_limit_by_its_probability(censored, capsys):
    model, low = deepcopy(censored), NEW[TRUTH < -1.2][:20]
    model.update(low, np.full(20, 1e3), censoring=-1, quick=True)
    assert "18 of 20 new rows fell inside" in capsys.readouterr().err
    assert model.predict(low) == pytest.approx(censored.predict(low), rel=0.02)
    high = NEW[TRUTH > 0][:8]
    model.update(high, censored.predict_dist(high).ppf(0.05), censoring=-1, quick=True)
    assert (model.predict(high) < censored.predict(high)).all()
    with pytest.raises(ErrbandError, match="at face value"):
        model.update(low[:1] + 0.01, [0.0], quick=True)


def test_recalibrating_on_censored_rows_mends_the_coverage_but_promises_nothing(censored):
    (x, _, noisier), model = draw(300, 2, 0.8), deepcopy(censored)
    with pytest.warns(ErrbandWarning, match="no guarantee"):
        model.recalibrate(x, **limited(noisier))
    inside = model.predict_dist(NEW).covers(np.exp(draw(600, 1, 0.8)[2]))
    assert inside.mean() == pytest.approx(0.9, abs=0.05)
    assert (model.probability_map_.ranked, model.probability_map_.estimated_on) == (None, 300)
    with pytest.raises(ErrbandError, match=r"at least 19 .* without any censored"):
        model.recalibrate(x[:25], **limited(noisier[:25], 0.5))


def test_too_few_exact_values_are_refused():
    with pytest.raises(ErrbandError, match="fewer than 5 are exact"):
        quick().fit(X, **limited(Y, np.sort(Y)[-4]))


def test_a_common_limit_is_no_atom_and_replicates_below_one_are_no_copies():
    x, limits = pd.concat([X[:40]] * 3), np.tile(np.r_[np.ones(25), np.linspace(0, 1, 15)], 3)
    model = quick().fit(x, **limited(np.tile(F[:40], 3) + (Y - F)[:120], limits))
    assert model.setup_.target.atom is None
    assert model.state_.diagnostics.copies == 0


def test_weights_settle_a_conflict_and_leave_the_noise_alone():
    other = draw(160, 0)[1] + 1 + 0.3 * np.random.default_rng(5).normal(size=160)
    model = quick().fit(pd.concat([X, X]), np.r_[Y, other], sample_weight=np.repeat([1, 3], 160))
    assert np.mean(model.predict(NEW) - TRUTH) == pytest.approx(0.75, abs=0.08)
    model = quick().fit(X, Y, sample_weight=np.where(X.a > 0, 20, 1))
    inside = model.predict_dist(NEW).covers(LATER)
    assert min(inside[NEW.a > 0].mean(), inside[NEW.a < 0].mean()) > 0.82


def test_all_three_work_with_groups_time_bounds_and_a_file_without_rows(tmp_path):
    given = limited(Y) | {"y_sd": np.exp(Y) / 20, "sample_weight": 1 + np.arange(160) % 2}
    timed = quick().fit(X, time=np.arange(160) // 80, **given)
    model = quick(bounds=(0, None)).fit(X, groups=np.arange(160) % 20, **given)
    model.save(tmp_path / "m.errband", include_data=False)
    for each in (timed, model, load(tmp_path / "m.errband")):
        assert each.predict_dist(NEW).covers(np.exp(LATER)).mean() > 0.8


def test_a_published_model_refuses_to_predict_for_a_known_sd():
    with pytest.raises(ErrbandError, match="'ridge' cannot honour known errors"):
        make_model("ridge").fit(X, Y).predict_dist(NEW, y_sd=0.1)
