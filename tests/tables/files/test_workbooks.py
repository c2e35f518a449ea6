import io
import sys
from datetime import date, datetime, time, timedelta

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from tables.samples import contents, listening, read
from tables.typed_files import CONTENT, SHEET, ods_parts, packed, xlsb_parts, xlsx_parts

from errband.core.errors import ErrbandError
from errband.tables import limits
from errband.tables.columns.schema import infer_schema
from errband.tables.streaming import read_chunks

ROWS = [
    ["day", "share", "ligand", "at"],
    [date(2021, 3, 4), 0.45, "None", time(8, 30)],
    [datetime(2021, 3, 5, 12), 1.234, "PPh3", time(14)],
]
CSV = "day,share,ligand,at\n2021-03-04,45%,None,08:30\n2021-03-05 12:00,123.4%,PPh3,14:00\n"
SKIP_FIVE = '<table:table-cell table:number-columns-repeated="5"'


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


def test_merged_cells_in_xlsb():
    rows = [["batch", "y"], ["a", 1], ["", 2], ["", 3], ["b", 4], ["", 5]]
    table, _ = read(packed(xlsb_parts(rows, merged=[(1, 2, 0, 0), (4, 5, 0, 0)])))
    assert contents(table)["batch"] == ["a", "a", None, "b", "b"]


def test_merged_cells_in_ods_are_found_past_repeated_cells_and_other_sheets():
    frame = pd.DataFrame({"batch": [*"aaab"], "dose": [1, 1, 2, 3], "y": [5, 6, 7, 8]})
    file = io.BytesIO()
    with pd.ExcelWriter(file, engine="odf") as book:
        frame[::-1].set_index(["batch", "dose"]).to_excel(book, sheet_name="reversed")
        frame.set_index(["batch", "dose"]).to_excel(book, sheet_name="a & b", startrow=2)
    assert contents(read(file.getvalue(), sheet=2)[0]) == frame.to_dict("list")

    parts = ods_parts([["", "batch", "y"], ["", "a", 1], ["", "", 2], ["", "", 3]])
    parts[CONTENT] = (
        parts[CONTENT]
        .replace('"data">', '"data"><table:table-row table:number-rows-repeated="3"/>')
        .replace('"1" office:value-type="string"><text:p></text:p>', '"1">')
        .replace('"1"><table:table-cell table:number-columns-repeated="1"', '"1">' + SKIP_FIVE)
        .replace('"string"><text:p>a<', '"string" table:number-rows-spanned="2"><text:p>a<')
    )
    assert contents(read(packed(parts))[0])["batch"] == ["a", "a", None]


def written(fill, **settings):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, settings) as book:
        fill(book.add_worksheet(), book)
    return file.getvalue()


@pytest.mark.parametrize("hours", [[1.5, 24, 25.5, 1500.25], [24, 48, 72]])
@pytest.mark.parametrize("style", ["[h]:mm", "h:mm:ss"])
@pytest.mark.parametrize("date_1904", [False, True])
def test_durations_of_a_day_and_more(hours, style, date_1904):
    def fill(sheet, book):
        days = [each / 24 for each in hours]
        sheet.write_column(0, 0, ["aged", *days], book.add_format({"num_format": style}))

    assert contents(read(written(fill, date_1904=date_1904))[0]) == {"aged": hours}


def test_durations_in_ods():
    parts = ods_parts([["aged"], [1], [2], [3]])
    for number, value in enumerate(["PT01H30M00S", "PT25H30M00S", "-PT11999H59M59.99999S"], 1):
        old = f'"float" office:value="{number}"'
        parts[CONTENT] = parts[CONTENT].replace(old, f'"time" office:time-value="{value}"')
    assert contents(read(packed(parts))[0]) == {"aged": [1.5, 25.5, -12000]}


def test_dates_that_begin_in_1900_stay_dates():
    days = [date(1900, 1, 2) + timedelta(40 * step) for step in range(4)]
    table, _ = read(workbook(data=[["day"], *([day] for day in days)]))
    assert contents(table) == {"day": [day.isoformat() for day in days]}


def test_numbers_typed_as_text_join_the_rest():
    table, _ = read(workbook(data=[["x", "y"], [1.234, 1], ["2,5", 2], ["#DIV/0!", 3]]))
    assert contents(table)["x"] == [1.234, 2.5, None]


def test_formulas_without_a_value_are_reported():
    _, notices = read(workbook(data=[["x", "y"], [1, "=A2*2"], [2, 4]]))
    assert "never calculated" in notices


def with_formulas(results=(0, 0, 0)):
    def fill(sheet, _):
        sheet.write_row(1, 1, ["temp", "kelvin", "y"])
        for row, result in enumerate(results, 2):
            sheet.write_row(row, 1, [10 * row, None, row])
            sheet.write_formula(row, 2, f'=IF(B{row + 1}<0,"",B{row + 1}+273)', None, result)

    return written(fill)


def with_array_formula(sheet, _):
    for at, cells in enumerate([["temp", 1, 2, 3], ["kelvin"]]):
        sheet.write_column(0, at, cells)
    sheet.write_array_formula("B2:B4", "{=A2:A4+273}")


def with_cells(second, third):
    parts = xlsx_parts([["temp", "kelvin"], [1, 77], [2, 88], [3, 5]])
    for old, new in [("77", second), ("88", third)]:
        parts[SHEET] = parts[SHEET].replace(f"><v>{old}</v>", new)
    return packed(parts)


UNCALCULATED = {
    "zeros": with_formulas(),
    "array": written(with_array_formula),
    "no values": workbook(data=[["temp", "kelvin"], [1, "=A2+273"], [2, "=A3+273"]]),
    "only row": workbook(data=[["temp", "kelvin"], [1, "=A2+273"]]),
    "shared": with_cells('><f t="shared" ref="B2:B3" si="0">A2</f>', '><f t="shared" si="0"/>'),
}


@pytest.mark.parametrize("name", UNCALCULATED)
def test_a_column_that_was_never_calculated_is_refused_unless_it_is_dropped(name):
    with pytest.raises(ErrbandError, match=r"'kelvin' were never calculated.*Open.*save"):
        read(UNCALCULATED[name])
    table, notices = read(UNCALCULATED[name], roles={"Kelvin": "ignored"})
    assert 0 not in contents(table)["kelvin"]
    assert contents(table)["kelvin"][0] is None
    assert "never calculated" in notices


def test_new_rows_are_refused_only_if_the_model_needs_their_formulas():
    table, _ = read(with_formulas([1, 2, 3]))
    needing, other = (infer_schema(table[names]) for names in (["kelvin"], ["temp"]))
    content = with_formulas()
    with pytest.raises(ErrbandError, match="never calculated"):
        read(content, schema=needing)
    with pytest.raises(ErrbandError, match="never"), read_chunks(io.BytesIO(content), needing):
        pass
    assert len(read(content, schema=other, target="y")[0]) == 3
    with listening(), read_chunks(io.BytesIO(content), other) as stream:
        assert stream.rows == 3


@pytest.mark.parametrize(
    ("content", "values"),
    [
        (with_formulas([0, 7, 0]), [0, 7, 0]),
        (with_cells("><f>A2</f><v>0</v>", "><f>A3</f><v>0</v>"), [0, 0, 5]),
        (with_cells(' t="str"><f>A2</f><v></v>', ' t="str"><f>A3</f><v/>'), [None, None, 5]),
    ],
    ids=["given results", "calculated zeros", "empty text"],
)
def test_the_results_of_formulas_are_believed(content, values):
    table, notices = read(content)
    assert (contents(table)["kelvin"], notices) == (values, "")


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
