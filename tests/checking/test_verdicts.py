"""What `check` judges besides the 90% intervals, and what else it can give."""

import numpy as np
import pandas as pd
import pytest

from errband import check
from errband.checking.examine import Request, examine
from errband.checking.report.plots import agreement_plot
from errband.checking.subjects import Subject
from errband.estimators.inputs import gather_rows
from errband.estimators.names import make_model
from errband.tables.table import as_table

PUBLISHED = "ridge:calibrate=false"


def table(rows=1000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "kind": rng.choice(["=p", "q"], rows)})
    return frame.assign(y=3 * frame.a + rng.normal(size=rows))


def test_a_right_90_percent_interval_with_wrong_tails_is_not_trustworthy():
    frame = table().assign(y=lambda t: 3 * t.a + np.random.default_rng(1).exponential(size=1000))
    result = check(frame, "y", model=PUBLISHED)
    assert 0.88 < result.coverage < 0.95 and result.verdict == "wrong shape"
    assert not result.claims["below the 5% quantile"].holds
    assert check(frame, "y", model="ridge").verdict == "trustworthy"


@pytest.mark.parametrize("model", ["ridge", "default:effort=quick"])
def test_a_trend_is_named_but_a_sorted_file_has_none(model):
    frame = table(90).assign(run=np.arange(90))
    result = check(frame.assign(y=frame.y + frame.run / 15), "y", model=model)
    assert (result.verdict, result.trend) == ("drifting", "run") and "time='run'" in result.advice
    assert check(frame.sort_values("y").assign(run=np.arange(90)), "y", model="ridge").trend is None


@pytest.mark.parametrize(("effect", "verdict"), [(0, "trustworthy"), (2, "only for known batches")])
def test_whole_batches_are_held_out_too(effect, verdict):
    frame, plate = table(), np.arange(1000) % 25
    frame["Plate ID"] = [f"P{number}" for number in plate]
    frame["y"] += effect * np.random.default_rng(1).normal(size=25)[plate]
    result = check(frame, "y", model="ridge")
    assert result.verdict == verdict
    assert result.batches.rmse == pytest.approx(np.hypot(1, effect), rel=0.2)
    assert result.to_dict()["batches"]["scheme"] == "groups"
    assert (
        check(frame.rename(columns={"Plate ID": "plate type"}), "y", model="ridge").batches is None
    )


@pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_the_written_predictions_add_up_to_the_segments(suffix, tmp_path):
    frame, path = table(200), tmp_path / f"held.{suffix}"
    frame.loc[0, "y"] = np.nan
    result = check(frame, "y", model="ridge", by="kind", predictions=path)
    held = getattr(pd, {"xlsx": "read_excel"}.get(suffix, f"read_{suffix}"))(path)
    assert held.row.tolist() == list(range(2, 201))
    np.testing.assert_allclose(held[["a", "measured"]], frame[["a", "y"]][1:])
    assert np.sqrt(np.mean((held.measured - held.prediction) ** 2)) == pytest.approx(result.rmse)
    part, segment = held[held.kind == "q"], result.segments["q"]
    assert (segment.actual, segment.expected) == pytest.approx(
        (part.measured.sum(), part.prediction.sum())
    )
    assert segment.coverage.share == part.measured.between(part.lower, part.upper).mean()


def test_many_numbers_are_cut_into_fifths():
    segments = check(table(200), "y", model="ridge", by=np.arange(200)).segments
    assert list(segments)[:2] == ["0 to 39", "40 to 79"]
    assert [segment.coverage.count for segment in segments.values()] == [40] * 5


def test_one_wide_interval_does_not_flatten_the_plot():
    frame = table(100)
    frame.loc[0, "a"] = 1e4
    subject = Subject(make_model(PUBLISHED), gather_rows(frame, "y"))
    found = examine(subject, as_table(frame), Request()).predictions
    assert found.upper.max() > 100 * frame.y.max()
    assert np.ptp(agreement_plot(found, "y").axes[0].get_ylim()) < 2.5 * np.ptp(frame.y)


def test_so_are_numbers_that_were_left_as_text():
    segments = check(table(200), "y", model="ridge", by=np.arange(200).astype(str)).segments
    assert len(segments) == 5
