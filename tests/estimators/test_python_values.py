"""Arrays and frames whose meaning a plain conversion to floats would lose."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import errband
from errband import BayesianLastLayer, ErrbandError, ErrbandWarning, check, load, make_model
from errband.core import memory

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 5, (40, 2))
Y = X @ [1, 2] + RNG.normal(0, 0.3, 40)


def fit(x, y=Y):
    return make_model("ridge").fit(x, y)


@pytest.mark.parametrize("method", ["covers", "logpdf", "crps", "cdf", "pit"])
def test_a_column_of_targets_gives_one_answer_a_row(method):
    answer = getattr(fit(X).predict_dist(X), method)
    assert answer(Y[:, None]).tolist() == answer(Y).tolist()


def test_a_column_of_levels_stays_a_leading_axis():
    assert fit(X).predict_dist(X[:2]).ppf([[0.05], [0.95]]).shape == (2, 2)


def test_a_masked_cell_is_a_blank():
    hidden = RNG.random(X.shape) < 0.1
    masked, blank = np.ma.array(np.where(hidden, 1e6, X), mask=hidden), np.where(hidden, np.nan, X)
    assert fit(masked).predict(masked).tolist() == fit(blank).predict(blank).tolist()
    with pytest.raises(ErrbandError, match="nan"):
        BayesianLastLayer().fit(masked, Y)


@pytest.mark.parametrize("kind", ["datetime64", "timedelta64"])
def test_the_unit_of_a_time_does_not_matter(kind):
    days = (100 * X).astype(int).astype(f"{kind}[D]")
    model, ticks = fit(days), days.astype(f"{kind}[ns]")
    for same in (ticks, [list(row) for row in ticks], days.astype(object)):
        assert model.predict(same) == pytest.approx(model.predict(days))
    assert model.score(days, Y) > 0.9


def test_a_frame_with_default_column_numbers_keeps_its_types():
    days = pd.to_datetime((100 * X[:, 1]).astype(int), unit="D")
    frame = pd.DataFrame({0: pd.Categorical(X[:, 0].astype(int)), 1: days})
    assert [role for _, role, _ in fit(frame).schema_.describe()] == ["category", "date"]


def test_values_indexed_in_another_order_are_refused():
    frame, y = pd.DataFrame(X, columns=["a", "b"]), pd.Series(Y)
    model, shuffled = fit(frame, y), y.sample(frac=1, random_state=0)
    for call in [fit, model.update, model.score, check, BayesianLastLayer().fit]:
        with pytest.raises(ErrbandError, match=r"y\.loc\[X\.index\].*y\.to_numpy\(\)"):
            call(frame, shuffled)
    with pytest.raises(ErrbandError, match="index of y"):
        errband.crps_scorer(model, frame, shuffled)
    with pytest.raises(ErrbandError, match="index of groups"):
        make_model().fit(frame, y, groups=shuffled > 9)
    assert fit(frame, y.set_axis(y.index + 100)).score(frame, y) > 0.9


def test_a_duration_is_said_to_be_predicted_in_hours():
    durations = pd.to_timedelta(Y, unit="min")
    with pytest.warns(ErrbandWarning, match="hours"):
        model = fit(X, durations)
    assert model.predict(X) == pytest.approx(fit(X).predict(X) / 60)
    assert model.predict_dist(X).covers(durations).mean() > 0.8


def wide(rows):
    return pd.DataFrame(RNG.integers(48, size=(rows, 100))).map("L{}".format).add_prefix("c")


def test_a_new_level_in_a_wide_table_takes_little_memory():
    model = make_model("constant").fit(wide(300), RNG.normal(size=300))
    new = wide(4000).assign(c0="new")
    tracemalloc.start()
    model.predict(new), model.flags(new)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


def test_a_fit_that_the_memory_cannot_hold_is_refused_at_once(monkeypatch):
    assert memory.free_bytes() > 1e8
    monkeypatch.setattr(memory, "free_bytes", lambda: 5e8)
    for call in (fit, check):
        with pytest.raises(ErrbandError, match=r"inputs needs about 1\.\d GB .* 0\.5 GB is free"):
            call(wide(300), RNG.normal(size=300))


def test_a_model_too_large_for_the_memory_is_not_called_damaged(tmp_path, monkeypatch):
    fit(X).save(tmp_path / "m")
    monkeypatch.setattr(np, "frombuffer", lambda *_: bytearray(1 << 60))
    with pytest.raises(ErrbandError, match=r"^There is not enough memory to load"):
        load(tmp_path / "m")
