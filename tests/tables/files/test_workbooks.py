import io
import sys
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest
from tables.samples import contents, read

from errband.core.errors import ErrbandError
from errband.tables import limits

ROWS = [
    ["day", "share", "ligand", "at"],
    [date(2021, 3, 4), 0.45, "None", time(8, 30)],
    [datetime(2021, 3, 5, 12), 1.234, "PPh3", time(14)],
]
CSV = "day,share,ligand,at\n2021-03-04,45%,None,08:30\n2021-03-05 12:00,123.4%,PPh3,14:00\n"


def workbook(edit=lambda sheet: None, **sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    edit(sheet)
    book.save(file)
    return file.getvalue()


def test_a_workbook_equals_its_csv_export():
    assert contents(read(workbook(data=ROWS))[0]) == contents(read(CSV)[0])


@pytest.mark.parametrize("kind", ["ods", "parquet"])
def test_other_typed_formats(kind):
    frame = pd.DataFrame({"day": pd.to_datetime(["2021-03-04", None]), "x": [1.234, 5], "k": "a"})
    file = io.BytesIO()
    if kind == "ods":
        frame.to_excel(file, engine="odf", index=False)
    else:
        frame.astype({"x": "float32", "k": "category"}).set_axis([9, 4]).to_parquet(file)
    table, _ = read(file.getvalue())
    assert contents(table) == {"day": ["2021-03-04", None], "x": [1.234, 5], "k": ["a", "a"]}


def test_rows_are_numbered_as_the_sheet_shows_them():
    rows = [[], [], [None, "Title"], [None, "x", "y"], [None, 1, 2], [], [None, 3, "lost"]]
    with pytest.raises(ErrbandError, match="column 'y', row 7"):
        read(workbook(data=rows), target="y")


def test_the_sheet_with_the_target_is_chosen_and_named():
    content = workbook(about=[["a", "b"], [1, 2], [3, 4]], data=ROWS)
    table, notices = read(content, target="share")
    assert "ligand" in table.names
    assert "'data'" in notices
    assert "sheet" in notices
    assert read(content, sheet="ABOUT")[0].names == read(content, sheet="1")[0].names == ("a", "b")
    with pytest.raises(ErrbandError, match="Did you mean 'data'"):
        read(content, sheet="dat")


def test_a_cell_merged_down_a_column_belongs_to_each_row():
    rows = [[None, "batch", "y"], [None, "a", 1], [None, None, 2], [None, None, 3]]
    table, _ = read(workbook(lambda sheet: sheet.merge_cells("B2:B3"), data=rows))
    assert contents(table)["batch"] == ["a", "a", None]


def test_numbers_typed_as_text_join_the_rest():
    table, _ = read(workbook(data=[["x", "y"], [1.234, 1], ["2,5", 2], ["#DIV/0!", 3]]))
    assert contents(table)["x"] == [1.234, 2.5, None]


def test_formulas_without_a_value_are_reported():
    _, notices = read(workbook(data=[["x", "y"], [1, "=A2*2"], [2, 4]]))
    assert "never calculated" in notices


def test_a_far_away_cell_is_refused_before_memory_is_reserved():
    with pytest.raises(ErrbandError, match="stray cells"):
        read(workbook(lambda sheet: sheet.cell(1_000_000, 16_000, "x"), data=ROWS))


def test_a_workbook_that_unpacks_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(ErrbandError, match="when unpacked"):
        read(workbook(data=ROWS))


@pytest.mark.parametrize(
    "content",
    [workbook(data=ROWS)[:-200], b"\xd0\xcf\x11\xe0" + bytes(600), b"PAR1\x15" * 9],
    ids=["xlsx", "xls", "parquet"],
)
def test_damaged_files_are_refused(content):
    with pytest.raises(ErrbandError, match="Cannot"):
        read(content)


def test_parquet_without_the_extra_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ErrbandError, match="pip install pyarrow"):
        read(b"PAR1\x15")
