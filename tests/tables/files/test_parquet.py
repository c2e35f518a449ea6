import io
import json
import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tables.samples import contents, read

from errband.core.errors import ErrbandError
from errband.tables.columns.schema import infer_schema
from errband.tables.streaming import read_chunks
from errband.tables.table import as_table


def saved(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("cells", "levels"),
    [
        (pd.Categorical([10, 2, None]), ["10", "2", None]),
        (pd.Categorical(["1.1", "1.10", "2"]), ["1.1", "1.10", "2"]),
        (pd.interval_range(0, 3), ["(0, 1]", "(1, 2]", "(2, 3]"]),
    ],
)
def test_levels_are_those_of_the_frame(cells, levels):
    frame = pd.DataFrame({"k": cells})
    assert contents(read(frame.to_parquet())[0]) == contents(as_table(frame)) == {"k": levels}


def test_a_dictionary_of_integers_is_a_category_everywhere():
    table = pa.table({"k": pa.array([10, 2, None]).dictionary_encode()})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    for each in (as_table(table), as_table(frame), read(saved(table))[0]):
        assert (contents(each), infer_schema(each).fields[0].role) == (
            {"k": ["10", "2", None]},
            "category",
        )
    assert contents(read(saved(table), roles={"k": "number"})[0]) == {"k": [10, 2, None]}


@pytest.mark.parametrize("step", ["M", "Q", "W", "D", "h"])
def test_a_period_is_its_first_moment(step):
    frame = pd.DataFrame({"when": pd.PeriodIndex(["2024-01-01", None, "2024-07-01"], freq=step)})
    days = {"when": ["2024-01-01", None, "2024-07-01"]}
    assert contents(read(frame.to_parquet())[0]) == days
    assert contents(read(frame.assign(y=1).set_index("when").to_parquet())[0].drop("y")) == days
    assert infer_schema(as_table(frame)).fields[0].role == "date"


def test_periods_without_pandas_are_refused(monkeypatch):
    content = pd.DataFrame({"when": pd.period_range("2024", periods=2, freq="M")}).to_parquet()
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ErrbandError, match=r"'when'.*pip install pandas"):
        read(content)


def test_an_evenly_spaced_index_is_a_column_in_every_block():
    doses = range(50_000, 0, -5)
    content = pd.DataFrame({"y": 1.5}, pd.RangeIndex(50_000, 0, -5, name="dose")).to_parquet()
    table, _ = read(content)
    assert table["dose"].tolist() == list(doses)
    with read_chunks(io.BytesIO(content), infer_schema(table[["dose"]])) as stream:
        assert [dose for chunk in stream.chunks for dose in chunk.table["dose"]] == list(doses)


def test_an_index_without_a_name_or_of_other_rows_is_no_column():
    frame = pd.DataFrame({"y": [1, 2, 3]})
    assert read(frame.to_parquet())[0].names == ("y",)
    assert read(saved(pa.table(frame.rename_axis("dose"))[1:]))[0].names == ("y",)


@pytest.mark.parametrize("about", [[1], {"columns": [3]}, {"index_columns": [{"name": "x"}]}])
def test_damaged_metadata_are_refused(about):
    with pytest.raises(ErrbandError, match="as Parquet"):
        read(saved(pa.table({"y": [1]}, metadata={"pandas": json.dumps(about)})))
