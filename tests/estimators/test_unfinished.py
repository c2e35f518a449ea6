import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from errband import ErrbandError, ErrbandRegressor, load, make_model, read_table

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
TEMPS = [20, 30, 40, 50, 60, 70, 80]
RATES = [1.1, 1.9, 3.2, 3.9, 5.1, "Crashed", None]
RUNS = pd.DataFrame({"temp": TEMPS, "rate": RATES})


def remembered(model):
    kept = model.unfinished_
    return [rows["temp"].tolist() if rows else [] for rows in (kept.failed, kept.pending)]


def sheet(*runs):
    return pd.DataFrame(runs, columns=["temp", "rate"], dtype=object)


@pytest.fixture
def model():
    return make_model("ridge").fit(RUNS, "rate", failed="crashed")


@pytest.mark.parametrize(
    ("X", "y", "failed"),
    [
        (RUNS, "rate", ["tar", "crashed"]),
        (RUNS[["temp"]], RUNS.rate, "crashed"),
        (RUNS[["temp"]], RATES, "crashed"),
        (RUNS[["temp"]], RUNS[["rate"]], "crashed"),
        (
            pl.DataFrame({"temp": TEMPS}),
            pl.Series("rate", RATES, pl.String, strict=False),
            "crashed",
        ),
        (RUNS[["temp"]], [*RATES[:5], 9.9, np.nan], RUNS.temp == 70),
        (RUNS[["temp"]], [*RATES[:5], 9.9, np.nan], [0, 0, 0, 0, 0, 1, 0]),
        (RUNS.assign(rate=[*RATES[:5], -1, None]), "rate", -1),
        (RUNS.assign(rate=[*RATES[:5], None, None], notes=[""] * 5 + ["tar", ""]), "rate", "tar"),
        (
            read_table(io.StringIO(RUNS.to_csv(index=False)), target="rate", failed="crashed"),
            "rate",
            None,
        ),
    ],
)
def test_a_failed_run_is_remembered_and_never_learnt(X, y, failed):
    model = make_model("ridge", random_state=0).fit(X, y, failed=failed)
    plain = make_model("ridge", random_state=0).fit(RUNS[:5], "rate")
    assert remembered(model) == [[70], [80]]
    assert model.predict(RUNS) == pytest.approx(plain.predict(RUNS))


def test_an_undeclared_word_is_refused_with_the_way_to_declare_it():
    with pytest.raises(ErrbandError, match=r"failed='Crashed'"):
        make_model("ridge").fit(RUNS, "rate")


def test_the_file_keeps_the_runs_and_the_word_unless_it_keeps_no_data(model, tmp_path):
    model.save(path := tmp_path / "m.errband")
    again = load(path).update(sheet((90, "CRASHED"), (25, 1.4)))
    assert remembered(again) == [[70, 90], [80]] and again.setup_.rows == 6
    model.save(path, include_data=False)
    assert remembered(load(path)) == [[], []] and load(path).schema_.failed == ("crashed",)


def test_the_default_model_keeps_the_word_though_it_is_fitted_afresh_without_data(tmp_path):
    runs = sheet(*((temp, np.sin(temp)) for temp in range(20)), (30, "tar"))
    model = ErrbandRegressor(effort="quick").fit(runs, "rate", failed="tar")
    model.save(path := tmp_path / "m.errband", include_data=False)
    assert load(path).schema_.failed == ("tar",) and remembered(load(path)) == [[], []]


def test_a_name_in_a_failed_run_is_not_kept(tmp_path):
    runs = RUNS.assign(**{"sample id": [f"secret-{at}" for at in range(7)]})
    kept = make_model("ridge").fit(runs, "rate", failed="crashed").unfinished_
    assert kept.failed.column("sample id").labels == kept.pending.column("sample id").labels == ()


def test_a_result_or_a_failure_ends_the_wait(model):
    model.update(sheet((np.float32(80.00000001), 7.0), (85, None), (85, None), (95, None)))
    assert remembered(model) == [[70], [85, 85, 95]]
    model.update(sheet((85, "tar")), failed="tar")
    assert remembered(model) == [[70, 85], [85, 95]] and model.setup_.rows == 6


def test_the_whole_log_adds_only_its_news(model):
    log = pd.concat([RUNS[:6], sheet((81, "crashed"), (90, None))])
    assert remembered(model.update(log)) == [[70, 81], [90]]
    with pytest.raises(ErrbandError, match="already has every result"):
        model.update(log)


def test_an_update_that_is_refused_remembers_nothing(model):
    with pytest.raises(ErrbandError, match="not a number"):
        model.update(sheet((90, "crashed"), (25, "oops")))
    assert remembered(model) == [[70], [80]]


@pytest.mark.parametrize("frame", [pl.from_pandas, pa.table])
def test_an_update_reads_failures_from_any_frame(model, frame):
    runs = pd.DataFrame({"temp": [90, 25], "rate": ["crashed", "1.4"]})
    assert remembered(model.update(frame(runs))) == [[70, 90], [80]]


def test_recalibrating_leaves_failures_out(model):
    temps = np.arange(21, 61)
    runs = pd.DataFrame(
        {"temp": temps, "rate": ["crashed", *(temps[1:] / 10 - 1 + np.sin(temps[1:]))]}
    )
    assert remembered(model.recalibrate(runs)) == [[70], [80]] and model.probability_map_


def test_a_fresh_fit_forgets_them(model):
    assert remembered(model.fit(RUNS[:5], "rate")) == [[], []] and not model.schema_.failed


def test_with_several_targets_a_run_is_pending_only_if_all_are_blank(tmp_path):
    runs = pd.DataFrame({"temp": [*TEMPS, 90], "rate": [*RATES, None]})
    runs["cost"] = [5, 7, 6, 9, 8, 12, None, 11]
    model = ErrbandRegressor(effort="quick").fit(runs, ["rate", "cost"], failed="crashed")
    model.save(tmp_path / "m.errband")
    model = load(tmp_path / "m.errband").update(sheet((95, "crashed")).assign(cost=None))
    assert remembered(model) == [[70, 95], [80]]


@pytest.mark.parametrize("rates", [[0] * 7, ["crashed"] * 7])
def test_a_batch_with_nothing_to_learn_from_points_to_a_new_design(rates):
    with pytest.raises(ErrbandError, match=r"design\(.*pending="):
        ErrbandRegressor().fit(RUNS.assign(rate=rates), "rate", failed="crashed")
