"""The same instant is the same value, in whatever zone and form it is written."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables.samples import listening, one_column, read, read_cells

from errband import ErrbandError, make_model, read_table
from errband.estimators.inputs import gather_rows
from errband.estimators.timing import times_of, with_time
from errband.tables.columns.schema import infer_schema
from errband.tables.streaming import read_chunks
from errband.tables.table import as_table

# Three days, of which the last hours follow a clock change in Berlin.
INSTANTS = pd.Series(pd.date_range("2024-10-24 12:00", periods=72, freq="h", tz="UTC"))


def written(zone, pattern="%Y-%m-%dT%H:%M:%S%z"):
    return one_column(INSTANTS.dt.tz_convert(zone).dt.strftime(pattern))


@pytest.fixture(scope="module")
def schema():
    return infer_schema(read(written("Europe/Berlin"))[0])


@pytest.fixture(scope="module")
def expected(schema):
    return schema.encode(read(written("Etc/GMT-2"))[0]).matrix


def test_the_hour_of_a_clock_change_does_not_repeat_and_the_day_is_trainings(schema, expected):
    times = read(written("Europe/Berlin"))[0]["x"]
    assert (np.diff(times) == np.timedelta64(1, "h")).all()
    assert times[0] == np.datetime64("2024-10-24T14:00")
    assert expected[0, 1] % 1 == pytest.approx(14 / 24)
    assert "time of day at UTC+02:00" in schema.describe()[1][2]


@pytest.mark.parametrize(
    ("zone", "pattern"),
    [
        ("Europe/Berlin", "%Y-%m-%d %H:%M:%S%z"),
        ("UTC", "%Y-%m-%dT%H:%MZ"),
        ("Asia/Kathmandu", "%d/%m/%Y %H:%M %z"),
        ("America/St_Johns", "%a, %d %b %Y %H:%M:%S %z"),
        ("Europe/London", "%a %b %d %H:%M:%S %Z %Y"),
        ("America/Los_Angeles", "%m/%d/%Y %I:%M %p %Z"),
        ("Etc/GMT+3", "%Y/%m/%d %H:%M GMT-3"),
    ],
)
def test_any_zone_in_a_file_gives_trainings_values(schema, expected, zone, pattern):
    text = written(zone, pattern)
    with listening(), read_chunks(io.BytesIO(text.encode()), schema) as stream:
        tables = [read(text)[0], read(text, schema=schema)[0], next(stream.chunks).table]
    for table in tables:
        np.testing.assert_array_equal(schema.encode(table).matrix, expected)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kolkata"])
def test_frames_and_parquet_keep_their_zones(schema, expected, zone, tmp_path):
    frame = pd.DataFrame({"n": range(72), "x": INSTANTS.dt.tz_convert(zone)})
    frame.to_parquet(tmp_path / "file")
    arrow_backed = pd.read_parquet(tmp_path / "file", dtype_backend="pyarrow")
    frames = [frame, frame.astype(object), arrow_backed, pl.from_pandas(frame)]
    for each in [*frames, frames[-1].to_arrow(), read_table(tmp_path / "file")]:
        np.testing.assert_array_equal(schema.encode(as_table(each)).matrix, expected)


def test_a_model_without_a_zone_goes_by_the_wall_clock(schema):
    older = replace(schema, fields=tuple(replace(field, offset=None) for field in schema.fields))
    wall = older.encode(read(written("Europe/Berlin", "%Y-%m-%d %H:%M"))[0]).matrix
    with listening() as notices:
        found = older.encode(read(written("Europe/Berlin"))[0]).matrix
    np.testing.assert_array_equal(found, wall)
    assert "zone is left off" in notices[0]


def test_a_time_without_a_zone_is_on_trainings_clock(schema, expected):
    table, notices = read(written("Etc/GMT-2", "%Y-%m-%d %H:%M"), schema=schema)
    np.testing.assert_array_equal(schema.encode(table).matrix, expected)
    assert "UTC+02:00" in notices


def test_what_is_assumed_of_a_zone_is_reported():
    cells = ["2024-01-05 10:00+01:00", "2024-01-05 11:00+01:00", "2024-01-05 12:00"]
    values, notices = read_cells([*cells, "2024-01-05 06:00 CST", "2024-01-05 14:00 IST"])
    assert [value[11:13] for value in values] == ["10", "11", "12", "13", "14"]
    assert "CST is read as UTC-06:00" in notices and "IST is no known" in notices
    assert "without a zone are taken to be at UTC+01:00" in notices


@pytest.mark.parametrize("day", ["2024-01-25", "25.01.2024"])
def test_the_end_of_a_period_is_no_offset(day):
    values, _ = read_cells([f"{day} {hour:02}:00-{hour + 1:02}:00" for hour in range(1, 20)])
    assert values == [f"2024-01-25T{hour:02}:00:00" for hour in range(1, 20)]


def test_an_update_knows_its_rows_in_another_zone_and_keeps_the_clock():
    frame = pd.DataFrame({"x": INSTANTS, "y": np.random.default_rng(0).normal(size=72)})
    local = frame.assign(x=INSTANTS.dt.tz_convert("Europe/Berlin"))
    with listening():
        model = make_model("ridge", calibrate=False).fit(local[:20], "y")
        with pytest.raises(ErrbandError, match="already has"):
            model.update(frame[:20])
        model.update(frame[20:])
    assert model.schema_.fields[0].offset == 120
    assert (np.diff(model.training_rows_.table["x"]) == np.timedelta64(1, "h")).all()


def test_a_time_that_only_orders_the_rows_is_compared_across_zones():
    roles = {"x": "ignored"}
    table = read(written("Europe/Berlin"), roles=roles)[0]
    rows = with_time(gather_rows(table, "n"), "x", roles)
    assert rows.times.tolist() == list(range(1, 73))
    assert times_of(read(written("Asia/Tokyo"))[0], rows.order).max() == rows.order.latest
