import json
from copy import copy

import numpy as np
import pandas as pd
import pytest

from errband import ErrbandError, ErrbandRegressor, ErrbandWarning, load, make_model, monitor

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")


def runs(rows, seed, noise=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"temp": rng.normal(50, 5, rows), "line": rng.choice(["a", "b"], rows)})
    return frame.assign(y=frame.temp + 2 * (frame.line == "a") + noise * rng.normal(size=rows))


@pytest.fixture(scope="module")
def model():
    return make_model("ridge", random_state=0).fit(runs(2000, 0), "y")


def test_the_figures_are_those_of_the_predictions(model):
    new = runs(400, 1).assign(old=lambda rows: rows.temp.where(rows.index > 9))
    result, dist = monitor(model, new, by="line", against="old"), model.predict_dist(new)
    errors, a = new.y - dist.mean(), new.line == "a"
    assert (result.verdict, result.alarm, result.scored) == ("holds", None, 400)
    assert (result.coverage, result.rmse, result.actual, result.expected) == pytest.approx(
        (dist.covers(new.y).mean(), (errors**2).mean() ** 0.5, new.y.sum(), dist.mean().sum())
    )
    assert result.segments["a"].rmse == pytest.approx((errors[a] ** 2).mean() ** 0.5)
    assert result.periods["41 to 80"].actual == pytest.approx(new.y[40:80].sum())
    assert (result.against.rows, result.against.winner) == (390, "model")
    assert result.against.segments["a"] == pytest.approx(((new.y - new.old)[a] ** 2).mean() ** 0.5)
    assert not any(each.moved for each in result.inputs.values())
    json.dumps(result.to_dict(), allow_nan=False)


def test_the_alarm_is_dated_by_the_time_and_not_by_the_order_of_the_rows(model):
    new = runs(400, 1, np.repeat([1, 3], [300, 100]))
    new = new.assign(day=pd.date_range("2031-01-01", periods=400))[::-1]
    alarm = monitor(model, new, time="day").alarm
    assert alarm.kind == "too narrow" and 90 <= alarm.start_row <= 110 and alarm.row < 100
    assert alarm.time == str(new.day.iloc[alarm.row - 1].date())


def test_few_outcomes_vouch_for_nothing(model):
    assert monitor(model, runs(20, 1)).verdict == "unknown"


def test_a_small_bias_is_named_although_the_intervals_hold(model):
    result = monitor(model, (new := runs(1000, 1)).assign(y=new.y + 0.3))
    assert result.verdict == "holds" and "sds above what was expected" in result.advice


@pytest.mark.parametrize("include_data", [True, False])
def test_without_outcomes_the_inputs_are_compared(model, include_data, tmp_path):
    model.save(tmp_path / "m", include_data)
    model, new = load(tmp_path / "m"), runs(3000, 1)
    assert not any(each.moved for each in monitor(model, new.drop(columns="y")).inputs.values())
    new.loc[2850:, ["temp", "line"]] = 70.0, "c"
    result = monitor(model, new.assign(y=np.nan))
    assert (result.verdict, result.scored, result.coverage) == ("unknown", 0, None)
    assert all(each.moved and each.rows < 400 for each in result.inputs.values())
    assert result.inputs["line"].unfamiliar == 0.05


def test_a_log_is_scored_from_after_the_fit_and_after_a_repair(model):
    log = pd.concat([runs(2000, 0), runs(700, 1, 2)], ignore_index=True)
    with pytest.warns(ErrbandWarning, match="Left out 2,000 of 2,700 outcomes"):
        assert monitor(model, log).verdict == "drifted"
    repaired = copy(model).recalibrate(log[2100:2400])
    assert monitor(repaired, log[:2400]).verdict == "unknown"
    result = monitor(repaired, log)
    assert (result.verdict, result.scored) == ("holds", 300)


def test_recalibrating_on_the_latest_rows_follows_the_noise_and_the_mean(model):
    stream = runs(5000, 1, np.repeat([1, 2], [1550, 3450]))
    stream.loc[3250:, "y"] += 5
    current, inside = copy(model), []
    for start in range(0, 5000, 100):
        if start:
            current.recalibrate(stream[max(start - 200, 0) : start])
        inside.append(current.predict_dist(rows := stream[start : start + 100]).covers(rows.y))
    assert 0.88 <= np.mean(inside) <= 0.92


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.drop(columns="temp"), "needs the column 'temp'"),
        (lambda rows: rows[:0], "no rows"),
        (lambda rows: rows.assign(temp=np.nan, line=None), "blank in every row"),
        (lambda _: runs(2000, 0), "has learnt all"),
        (lambda rows: rows.assign(y=rows.y * 1000), "another unit, 1,000 times"),
        (lambda rows: rows.assign(y=rows.y / 2.20462), "another unit, 1/2.20462"),
        (lambda rows: rows.assign(y=rows.y * 1.8 + 32), "another unit, °F"),
        (lambda rows: rows.rename(columns={"y": "y (kg)"}), r"has 'y \(kg\)'"),
    ],
)
def test_a_table_that_cannot_be_scored_is_refused(model, change, words):
    with pytest.raises(ErrbandError, match=words):
        monitor(model, change(runs(100, 1)))


@pytest.mark.parametrize("change", [lambda y: y + 60, lambda y: y * 1.5, lambda y: y * 0])
def test_a_large_drift_is_not_taken_for_another_unit(model, change):
    assert monitor(model, (new := runs(100, 1)).assign(y=change(new.y))).verdict == "drifted"


def test_written_units_are_converted_or_refused():
    def written(rows, unit, factor=1):
        return rows.assign(y=[f"{value * factor:.4f} {unit}" for value in rows.y])

    model = make_model("ridge").fit(written(runs(500, 0), "kg"), "y")
    assert monitor(model, written(runs(200, 1), "g", 1000)).verdict == "holds"
    with pytest.raises(ErrbandError, match="in 'mL', but the model's are in 'kg'"):
        monitor(model, written(runs(200, 1), "mL"))


def test_each_of_several_targets_is_judged_with_its_limits_and_weights(tmp_path):
    def both(rows, seed, noise=1.0):
        frame = runs(rows, seed).assign(w=np.resize([1.0, 3.0], rows))
        return frame.assign(**{"<z>": runs(rows, seed, noise).y + 1})

    model = ErrbandRegressor(effort="quick", n_jobs=1, random_state=0)
    model.fit(both(300, 0), ["y", "<z>"], sample_weight="w")
    new = both(300, 1, 3)
    limited = new.assign(y=[f"<{50}" if value < 50 else str(value) for value in new.y])
    result = monitor(model, limited, against={"y": "temp"}, report=tmp_path / "page.html")
    assert [each.verdict for each in result.targets.values()] == ["holds", "drifted"]
    assert result.verdict == "drifted" and result.advice.startswith("For '<z>'")
    assert result.targets["y"].against.rows == (new.y >= 50).sum()
    assert result.targets["y"].actual == pytest.approx(new.y @ new.w, rel=0.002)
    assert monitor(model, new.drop(columns="<z>")).verdict == "unknown"
    assert monitor(model, new[["temp", "line"]], new[["y", "<z>"]].to_numpy()).scored == 600
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "<z>" not in page and page.count("<img") == 3


def test_a_weak_segment_is_named_although_the_average_holds(model):
    shift = np.where(np.arange(1000) % 25 > 0, "day", "night")
    result = monitor(model, runs(1000, 1, np.where(shift == "day", 1, 3)), by=shift)
    assert result.verdict == "holds" and "too narrow for 'night'" in result.advice


def test_the_dicts_that_a_service_predicts_can_be_monitored(model):
    new = runs(60, 1)
    assert monitor(model, new.to_dict("records")).rmse == monitor(model, new).rmse


def test_limits_that_any_value_would_meet_vouch_for_nothing():
    model, new = (
        ErrbandRegressor(effort="quick", random_state=0).fit(runs(40, 0), "y"),
        runs(200, 1),
    )
    result = monitor(model, new.assign(y="<200"))
    assert result.verdict == "unknown" and "mostly limits" in result.advice
