import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from errband import ErrbandError, ErrbandRegressor, ErrbandWarning, load, make_model
from errband.evaluation.trends import errors_trend, sorted_by_target

pytestmark = pytest.mark.filterwarnings("ignore:.*(negative|trend along)")


def log(count=160, drift=0.02):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"run": np.arange(1, count + 1), "x": rng.uniform(0, 5, count)})
    return table.assign(y=table.x + drift * table.run + rng.normal(0, 0.25, count))


def fit(table, y="y", effort="quick", **options):
    return ErrbandRegressor(effort=effort, random_state=0).fit(table, y, **options)


def assert_follows(model, later, y, error=0.4):
    dist = model.predict_dist(later)
    assert dist.covers(y).mean() >= 0.8
    assert np.sqrt(np.mean((dist.mean() - y) ** 2)) < error  # ignoring the drift gives 1.6
    assert dist.std().mean() < 3 * error
    assert "out_of_range:run" not in "".join(model.flags(later))


def test_a_drift_along_a_counter_is_allowed_for_unasked(shared, tmp_path):
    table = pd.read_csv(shared / "cases" / "drift.csv")
    later = table.pop("test") == 1
    with pytest.warns(ErrbandWarning, match=r"trend along 'run'.*time='run'"):
        fit(table[~later]).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert_follows(model, table[later], table.y[later], 0.3)
    assert model.training_rows_.table["run"].tolist() == table.run[~later].tolist()
    near, far = model.predict_dist(pd.DataFrame({"run": [301, 3000], "x": 5.0})).std()
    assert far > 10 * near
    assert model.flags(pd.DataFrame({"run": [-5], "x": 5.0})).tolist() == ["out_of_range:run"]


def test_a_later_date_is_no_cause_for_a_flag_and_nor_is_its_month():
    table = log()
    table["run"] = pd.date_range("2024-01-01", periods=160)
    table["month"] = table.run.dt.month
    with pytest.warns(ErrbandWarning, match="'month' is left out"):
        model = fit(table[:120], effort="normal", time=table.run[:120])
    assert_follows(model, table[120:], table.y[120:])
    assert "month" not in "".join(model.flags(table[120:]))
    draws = model.sample_function(table[-2:], 4000, random_state=0)
    np.testing.assert_allclose(draws.mean(axis=0), model.predict(table[-2:]), atol=0.05)
    assert np.corrcoef(draws.T)[0, 1] > 0


def test_times_that_are_no_input_serve_too_and_survive_an_update():
    table = log()
    x, y = table[["x"]].to_numpy(), table.y.to_numpy()
    model = fit(x[:100], y[:100], time=np.arange(100) * 7.5)
    assert_follows(model, x[100:130], y[100:130], 0.5)
    with pytest.raises(ErrbandError, match="quick update cannot"):
        model.update(x[100:130], y[100:130], quick=True)
    assert_follows(model.update(x[100:130], y[100:130]), x[130:], y[130:], 0.5)


def test_a_drift_along_labels_is_followed_and_they_stay_private(tmp_path):
    table = log().assign(run=lambda t: [f"secret-{n:03}" for n in t.run])
    fit(table[:120]).save(tmp_path / "model")
    assert_follows(load(tmp_path / "model"), table[120:], table.y[120:], 0.55)
    assert b"secret" not in (tmp_path / "model").read_bytes()


@pytest.mark.parametrize("ascending", [True, False])
def test_a_file_sorted_by_its_target_is_neither_refused_nor_flattered(ascending):
    table = log(drift=0).assign(y=lambda t: t.y + np.random.default_rng(1).normal(0, 2, 160))
    table = table.sort_values("y", ascending=ascending).assign(run=np.arange(160))
    model = fit(table)
    assert model.state_.forward is None
    assert model.state_.diagnostics.rmse * model.setup_.target.scale > 1.7
    make_model("ridge").fit(table, "y")


def test_other_models_stop_and_name_the_options():
    with pytest.raises(ErrbandError, match=r"trend along 'run'.*time='run'.*'ignored'"):
        make_model("ridge").fit(log(), "y")
    make_model("ridge", roles={"run": "ignored"}).fit(log(), "y")
    with pytest.raises(ErrbandError, match="Only the default model"):
        make_model("ridge").fit(log(), "y", time="run")


@pytest.mark.parametrize(
    ("time", "message"),
    [
        (np.ones(8), "too few different times"),
        (np.arange(7), "8 rows but 7 times"),
        (list("abcdefgh"), "dates or numbers"),
        ("run", "needs 8 rows"),
    ],
)
def test_bad_times_are_explained(time, message):
    with pytest.raises(ErrbandError, match=message):
        fit(log(8), time=time)


def test_a_trend_is_told_from_chance_from_batches_and_from_sorting():
    rng, times = np.random.default_rng(0), np.arange(200.0)
    noise = rng.normal(size=(200, 200))
    assert not any(errors_trend(times, ndtr(each)) for each in noise)
    batches = noise + np.repeat(rng.normal(size=(200, 40)), 5, axis=1)
    assert np.mean([errors_trend(times, ndtr(each / 1.4)) for each in batches]) < 0.03
    assert all(errors_trend(times, ndtr((each + times / 50 - 2) / 1.5)) for each in noise)
    assert sorted_by_target(times, np.sort(noise[0].reshape(4, 50)).ravel())
    assert not sorted_by_target(times, noise[0] + times / 50)


def test_an_update_reads_a_dropped_time_and_refuses_earlier_rows():
    table = log(130).assign(run=pd.date_range("2020", periods=130, freq="W"))
    model = ErrbandRegressor(roles={"run": "ignored"}, effort="quick", random_state=0)
    model.fit(table[30:100], "y", time="run")
    with pytest.raises(ErrbandError, match="comes before rows that the model has"):
        model.update(table[:30])
    rows = model.update(table[100:][::-1]).training_rows_
    assert rows.y[np.argsort(rows.times)].tolist() == table.y[30:].tolist()


def test_one_column_can_be_the_group_and_the_time():
    table = log().assign(run=lambda t: t.run // 5)
    assert_follows(fit(table[:120], groups="run", time="run"), table[120:], table.y[120:], 0.55)


def test_a_blank_time_is_flagged_even_if_training_had_some():
    table = log(60)
    table.loc[[3, 9], "run"] = np.nan
    assert fit(table, time="run").flags(table[3:4]).tolist() == ["blank:run"]


@pytest.mark.parametrize("seed", range(3))
def test_a_few_late_claims_give_no_absurd_mean(seed):
    rng, table = np.random.default_rng(seed), log(120)
    table["y"] = (table.run > 61) * (rng.random(120) < 0.2) * np.exp(5 + rng.normal(size=120))
    model = ErrbandRegressor(bounds=(0, None), effort="quick", random_state=0).fit(
        table, "y", time="run"
    )
    assert model.predict(table[:50].assign(run=130)).mean() < 4 * table.y[61:].mean()


def test_a_drift_that_only_updates_reveal_is_followed_too():
    table = log()
    model = fit(table[:20]).update(table[20:120])
    assert_follows(model, table[120:], table.y[120:], 0.55)
