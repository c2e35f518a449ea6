import csv
import gzip
import io
import tracemalloc
from datetime import date, datetime

import numpy as np
import openpyxl
import pyarrow.parquet
import pytest
from tables.samples import contents, listening, one_column, read

from errband.core.errors import ErrbandError
from errband.tables import streaming
from errband.tables.columns.schema import infer_schema
from errband.tables.files import sources
from errband.tables.output.writing import output_names, write_table
from errband.tables.streaming import read_chunks

RISKY = ["=1+1", "@SUM(A1)", "+A1", "-2+3", " =A1"]
HARMLESS = ["-5", "+1.5e3", "-", "+/-", "-5 °C", "-1,5", "007", 'a "b", c', "x\ry", "<r>a</r>"]


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(streaming, "_CHUNK_ROWS", 100)


def streamed(training, cells):
    schema = infer_schema(read(one_column(training))[0])
    file = io.BytesIO(one_column(cells).encode())
    with listening() as notices, read_chunks(file, schema) as stream:
        return [v for chunk in stream.chunks for v in contents(chunk.table)["x"]], notices


def test_a_late_row_settles_the_early_ones():
    values, _ = streamed([1, 9000], [f"1.{n:03}" for n in range(500)] + ["2,5"])
    assert values == [*range(1000, 1500), 2.5]
    values, _ = streamed(["2020-01-01", "2021-01-01"], ["03/04/2020"] * 500 + ["03/25/2020"])
    assert values[0] == "2020-03-04"


def test_durations_are_hours_for_a_model_of_bare_numbers():
    assert streamed([1, 40], ["15:00:00", "36:30:00"])[0] == [15, 36.5]


def test_a_notice_is_given_once_for_all_chunks():
    _, notices = streamed([1, 2], [1, "lost", 2] * 200)
    assert len(notices) == 1
    assert "and 195 more" in notices[0]


@pytest.mark.parametrize("last", ["inf", "1\t2"])
def test_a_refusal_comes_before_the_first_chunk(last):
    schema = infer_schema(read(one_column([1, 2]))[0])
    file = io.BytesIO(one_column([1] * 900 + [last]).encode())
    with pytest.raises(ErrbandError, match="row 902"), read_chunks(file, schema):
        pytest.fail("The file was accepted.")


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "PIECE_BYTES", 4096)
    schema = infer_schema(read(one_column([1, 2]))[0])

    def peak(rows):
        lines = (f"{n},{n}.5,{n:020}\n" for n in range(rows))
        (tmp_path / "new.csv").write_text("n,x,note\n" + "".join(lines))
        tracemalloc.start()
        with read_chunks(tmp_path / "new.csv", schema) as stream:
            write_table(tmp_path / "out.csv", stream.headers, (c.cells for c in stream.chunks))
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    # The smaller of two, since the interpreter now and then grows a table of its own.
    assert min(peak(14_000), peak(14_000)) < 1.2 * peak(7000)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz"])
def test_text_files_guard_formulas_and_nothing_else(tmp_path, name):
    with listening() as notices:
        write_table(tmp_path / name, ["=h"], [[RISKY], [HARMLESS]])
    with (gzip.open if "gz" in name else open)(
        tmp_path / name, "rt", newline="", encoding="utf-8"
    ) as file:
        cells = [row[0] for row in csv.reader(file, delimiter="\t" if "tsv" in name else ",")]
    assert cells == ["'" + cell for cell in ["=h", *RISKY]] + HARMLESS
    assert "6 cells" in notices[0]


def test_a_guarded_level_is_read_back_as_itself():
    assert contents(read(one_column(["'-OH", "H"]))[0])["x"] == ["-OH", "H"]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    texts = [*RISKY, "007", "12345678901234567890", "<r>a</r>", "http://a.b", "{=A1}"]
    write_table(tmp_path / "out.xlsx", ["=h"], [[[*texts, "1.5", 2.0, date(2020, 1, 2)]]])
    cells = [row[0] for row in openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows]
    assert [cell.value for cell in cells] == ["=h", *texts, 1.5, 2, datetime(2020, 1, 2)]
    assert "f" not in {cell.data_type for cell in cells}


def test_parquet_types_suit_every_chunk(tmp_path):
    chunks = [
        [["1", ""], ["1", "2"], [date(2020, 1, 2), ""], np.array([0.5, 1])],
        [["2.5"], ["x"], [datetime(2020, 1, 2, 3)], np.array([2.0])],
    ]
    write_table(tmp_path / "out.parquet", ["a", "a", "d", "p"], chunks, preview=lambda: chunks)
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet").to_pydict() == {
        "a": [1, None, 2.5],
        "a (2)": ["1", "2", "x"],
        "d": [datetime(2020, 1, 2), None, datetime(2020, 1, 2, 3)],
        "p": [0.5, 1, 2],
    }


def test_too_many_rows_for_a_sheet_are_refused_at_once(tmp_path):
    with pytest.raises(ErrbandError, match="Write CSV or Parquet"):
        write_table(tmp_path / "out.xlsx", ["a"], [], rows=2_000_000)


def test_one_taken_name_prefixes_all():
    assert output_names(["x"], ["sd", "flags"]) == ["sd", "flags"]
    assert output_names(["SD"], ["sd", "flags"]) == ["errband_sd", "errband_flags"]
    assert output_names(["sd", "errband_sd"], ["sd"]) == ["errband_errband_sd"]
