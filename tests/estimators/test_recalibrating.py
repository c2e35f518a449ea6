import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandWarning, load, make_model


def table(count, seed, noise=1.0, shift=0.0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, count)
    return pd.DataFrame({"x": x, "y": 2 * x + shift + noise * rng.normal(size=count)})


def fitted(name="ridge"):
    return make_model(name, random_state=0).fit(table(100, 0), "y")


@pytest.mark.parametrize("name", ["default", "ridge", "gp:calibrate=false", "pbp-1"])
@pytest.mark.parametrize(("noise", "shift"), [(3, 0), (0.2, 0), (1, 50)])
def test_it_follows_a_change_of_the_noise_or_of_the_mean(name, noise, shift, tmp_path):
    model, new = fitted(name), table(2000, 2, noise, shift)
    state = model.state_
    assert model.recalibrate(table(500, 1, noise, shift)) is model and model.state_ is state
    model.save(tmp_path / "model")
    dist = load(tmp_path / "model").predict_dist(new)
    for level, allowed in ((0.5, 0.075), (0.9, 0.045), (0.99, 0.02)):
        assert dist.covers(new.y, level).mean() == pytest.approx(level, abs=allowed)
    assert (dist.mean() - new.y).mean() == pytest.approx(0, abs=0.2 * max(noise, 1) + shift / 40)
    draws = model.sample_function(new[:3], 4000, random_state=0)
    np.testing.assert_allclose(draws.std(axis=0), dist[:3].model_std(), rtol=0.1)


def test_each_call_replaces_the_last():
    fresh = table(50, 2)
    twice, once = (
        fitted().recalibrate(table(50, 1, 5)).recalibrate(fresh),
        fitted().recalibrate(fresh),
    )
    np.testing.assert_array_equal(twice.predict(fresh, True), once.predict(fresh, True))


def test_too_few_rows_are_explained():
    with pytest.raises(ErrbandError, match="at least 19 fresh rows"):
        fitted().recalibrate(table(18, 1))
    dist = fitted().recalibrate(fresh := table(19, 1)).predict_dist(fresh)
    assert fresh.y.between(*dist.interval(0.9)).all()
    with pytest.raises(ErrbandError, match=r"A 99% interval needs at least 199 rows .* had 19"):
        dist.interval(0.99)


def test_rows_that_the_model_has_learnt_do_not_count():
    with pytest.raises(ErrbandError, match="already has"):
        fitted().recalibrate(table(100, 0))
    with pytest.warns(ErrbandWarning, match="Left out 100 of the 130"):
        model = fitted().recalibrate(pd.concat([table(100, 0), table(30, 1)]))
    assert len(model.probability_map_.ranked) == 30


@pytest.mark.parametrize("quick", [False, True])
def test_an_update_ends_the_guarantee(quick):
    model = fitted().recalibrate(table(19, 1))
    with pytest.warns(ErrbandWarning, match="guarantee"):
        model.update(table(3, 2), quick=quick)
    assert np.isfinite(model.predict_dist([[1.0]]).interval(0.99)).all()


def test_a_stream_ends_the_guarantee_too():
    model = fitted("pbp-1").recalibrate(table(19, 1))
    with pytest.warns(ErrbandWarning, match="guarantee"):
        assert model.partial_fit(table(3, 2), "y").probability_map_.ranked is None


def test_outcomes_in_another_unit_are_refused_and_a_drift_is_not():
    x = np.random.default_rng(0).normal(size=(160, 2))
    y = 20 + x[:, 0] + 0.3 * x[:, 1]
    model = make_model("ridge", random_state=0).fit(x[:100, :1], y[:100])
    with pytest.raises(ErrbandError, match="another unit, 1,000 times"):
        model.recalibrate(x[100:, :1], 1000 * y[100:])
    with pytest.warns(UserWarning, match="too few for chance"):
        assert model.recalibrate(x[100:, :1], y[100:] + 12).predict([[0.0]]) > 30
