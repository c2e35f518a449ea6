"""Files made to exhaust memory or time, or to trip a library."""

import io
import sys
import zipfile

import numpy as np
import pyarrow as arrow
import pyarrow.parquet
import pytest
from tables.samples import contents, listening, one_column, read
from tables.typed_files import (
    CONTENT,
    SHEET,
    ods_parts,
    packed,
    xls,
    xlsb_parts,
    xlsx_parts,
)

from errband import ErrbandError, read_table
from errband.tables import limits
from errband.tables.columns.leaks import warn_about
from errband.tables.columns.schema import infer_schema
from errband.tables.files import parquet, splitting
from errband.tables.files.formats import open_grid
from errband.tables.options import ReadOptions
from errband.tables.output.writing import write_table

ROWS = [["x", "y"], [1.5, "a"], [2.5, "b"]]
LONG = [["x"], ["a" * 100_000]]
REPEAT = 'rows-repeated="1"'


def changed(parts, name, old, new):
    assert old in parts[name]
    return packed(parts | {name: parts[name].replace(old, new)})


def as_parquet(columns, **options):
    file = io.BytesIO()
    pyarrow.parquet.write_table(arrow.table(columns), file, **options)
    return file.getvalue()


def block_sizes(content, size, **options):
    with listening(), open_grid(io.BytesIO(content), ReadOptions(**options), ()) as grid:
        return [len(block.rows) for block in grid.blocks(size)]


def refusal(content, **options):
    with pytest.raises(ErrbandError) as error:
        read(content, **options)
    (line,) = str(error.value).splitlines()
    return line


@pytest.mark.parametrize(
    "content",
    [packed(xlsx_parts(ROWS)), packed(ods_parts(ROWS)), packed(xlsb_parts(ROWS)), xls(ROWS)],
)
def test_each_kind_of_workbook_passes_its_trial(content):
    assert contents(read(content)[0]) == {"x": [1.5, 2.5], "y": ["a", "b"]}


GREEDY = {
    "xlsx, out of order": changed(xlsx_parts(ROWS), SHEET, 'r="A2" s="0"', "s='0' r='CL1000000'"),
    "xlsx, shared text": changed(
        xlsx_parts(LONG), SHEET, "</sheetData>", '<c t="s"><v>1</v></c>' * 9000 + "</sheetData>"
    ),
    "ods, repeated text": changed(ods_parts(LONG), CONTENT, REPEAT, 'rows-repeated="100000"'),
    "ods, repeated cells": changed(ods_parts(ROWS), CONTENT, 'repeated="1"', 'repeated="3000"'),
    "xlsb": packed(xlsb_parts(ROWS, (1_000_000, 90))),
    "xls": xls(ROWS, (65_535, 1400)),
}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows sets no cap on memory")
@pytest.mark.parametrize("name", GREEDY)
def test_a_small_workbook_cannot_take_all_memory(monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_MEMORY", 64 << 20)
    assert "stray cells" in refusal(GREEDY[name])


def test_a_workbook_is_read_where_no_trial_can_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    assert len(read(xls(ROWS))[0]) == 2


def test_a_zip_file_inside_an_xls_is_not_taken_for_the_workbook():
    theme = packed({"theme.xml": "<a/>"}).replace(b"PK\x01\x02", b"????")
    assert len(read(xls(ROWS)[: -len(theme)] + theme)[0]) == 2


@pytest.mark.parametrize("parts", [{"é.csv": "x\n1\n"}, xlsx_parts(ROWS) | {"é": ""}])
def test_a_damaged_name_in_a_zip_file(parts):
    assert "Cannot" in refusal(packed(parts, zipfile.ZIP_STORED).replace("é".encode(), b"\xff\xff"))


def test_a_workbook_with_an_encrypted_part():
    content = bytearray(packed(xlsx_parts(ROWS)))
    content[content.rindex(b"PK\x01\x02") + 8] |= 1
    assert "Cannot" in refusal(bytes(content))


@pytest.mark.parametrize(
    ("limit", "cells", "message"),
    [
        ("MAX_UNPACKED_BYTES", list(range(500)), "bytes in one row group"),
        ("MAX_CELLS", [[None] * 2000], "values in lists"),
        ("MAX_LINE_BYTES", arrow.array([None], arrow.binary(2000)), "bytes in one row."),
    ],
)
def test_limits_on_parquet(monkeypatch, limit, cells, message):
    monkeypatch.setattr(limits, limit, 1000)
    assert message in refusal(as_parquet({"x": cells}))


@pytest.mark.parametrize("kind", [arrow.string(), arrow.large_string()])
def test_a_long_text_in_a_parquet_dictionary_shortens_the_blocks(monkeypatch, kind):
    monkeypatch.setattr(parquet, "_BLOCK_BYTES", 9000)
    content = as_parquet({"x": arrow.array(["a"] + ["b" * 1000] * 29, kind)})
    assert block_sizes(content, 100) == [10, 10, 10]


@pytest.mark.parametrize(
    "cells",
    [
        arrow.array([0], arrow.timestamp("us", "No/Where")),
        arrow.array([2**63 - 1], arrow.timestamp("ms")),
        arrow.array([2**62], arrow.duration("s")),
        arrow.array([[2**31 - 1]], arrow.list_(arrow.date32())),
    ],
)
def test_a_parquet_value_that_python_cannot_hold_is_refused_by_column(cells):
    assert "column 'x' of the file" in refusal(as_parquet({"x": cells}))


def test_parquet_text_that_is_not_utf8():
    content = as_parquet({"x": ["hello"]}, compression="none").replace(b"hello", b"\xffello")
    assert "as Parquet" in refusal(content)


def test_a_date_past_year_9999_is_written_as_text(tmp_path):
    write_table(tmp_path / "out.csv", ["x"], [[arrow.array([2_932_897], arrow.date32())]])
    assert (tmp_path / "out.csv").read_text() == "x\n10000-01-01\n"


@pytest.mark.parametrize("content", ["#\n", as_parquet({"__index_level_0__": [1]})])
def test_a_file_with_no_columns(content):
    assert "no columns" in refusal(content)


def test_rows_are_counted_whatever_their_line_ends(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 5)
    assert "5 rows" in refusal("x\n" + "1\r" * 9)


def test_short_rows_under_a_wide_header_come_in_small_blocks(monkeypatch):
    monkeypatch.setattr(splitting, "_MOST_CHARACTERS", 1000)
    content = b"a," * 99 + b"a\n" + b"1\n" * 3000
    sizes = block_sizes(content, 16, header_row=1, separator=",")
    assert (sum(sizes), max(sizes) < 100) == (3000, True)


@pytest.mark.parametrize("encoding", ["undefined", "punycode", "\0", "utf-7"])
def test_an_encoding_that_gives_no_text(encoding):
    assert "encoding" in refusal("x\n+2AA-\n", encoding=encoding)


def test_a_header_row_past_any_file():
    assert "header_row" in refusal("x\n1\n", header_row=10**30)


def test_a_name_that_starts_with_a_tilde():
    with pytest.raises(ErrbandError, match="no such file"):
        read_table("~$results.xlsx")


@pytest.mark.filterwarnings("error")
def test_numbers_near_the_largest_give_no_numpy_warning():
    table, _ = read(one_column(["1.7e308", "-1.7e308", "1e-320", "9e307"] * 3))
    schema = infer_schema(table)
    with listening():
        warn_about(schema.align(table), schema, np.arange(12.0))
    assert np.isinf(read(one_column(["1 pg", "2 pg", "1e300 Gg"]))[0]["x"][2])
    read(one_column(["1e308%", "1e-300%", "1e308"]))


def test_a_nul_does_not_hide_a_formula(tmp_path):
    with listening():
        write_table(tmp_path / "out.csv", ["x"], [[["-1\0+A1"]]])
    assert (tmp_path / "out.csv").read_text() == "x\n'-1\0+A1\n"
