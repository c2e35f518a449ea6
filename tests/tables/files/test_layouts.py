"""What loggers and instruments write round a table: deep headers, comments and remarks."""

import io

import pytest
from tables.samples import contents, listening, read

from errband.core.errors import ErrbandError
from errband.tables.columns.schema import infer_schema
from errband.tables.streaming import read_chunks


def streamed(text, table):
    """Read text as `predict` does, for a model of the table's columns."""
    schema = infer_schema(table, dict.fromkeys(table.drop("y").names[-1:], "number"))
    with listening(), read_chunks(io.BytesIO(text.encode()), schema) as stream:
        (chunk,) = stream.chunks
        return stream.headers, len(chunk.table)


def lines(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def data(first, count):
    firsts = {
        "time": [f"2024-10-{n + 1:02} 12:00" for n in range(count)],
        "year": [2000 + n for n in range(count)],
        "sample": [f"S{n}" for n in range(count)],
    }
    return [[cell, 20.5 + n * 7 % 11, 3.25 + n * 5 % 13] for n, cell in enumerate(firsts[first])]


def assert_clean(text, first, count):
    clean, _ = read(lines([[first, "temp", "y"], *data(first, count)]))
    for options in ({}, {"target": "y"}):
        assert contents(read(text, **options)[0]) == contents(clean)
    assert streamed(text, clean) == (list(clean.names), count)


NAMES = "{},temp,y\n"
HEADERS = [
    "TOA5,Roof,CR300\n" + NAMES + "TS,Deg C,W/m^2\n,Avg,Avg\n",
    "TOA5,Roof,CR300,1234,Std.32,CPU:met.CR300,5150,Hourly\n"
    + NAMES
    + "TS,Deg C,Volts\n,Avg,Tot\n",
    NAMES + ",degC,mm\n,Avg,Avg\n",
    NAMES + ",Avg,Max\n,Celsius,counts\n",
    NAMES + ",Celsius,counts\n,Avg,Avg\n",
    NAMES + ",Avg,Smp\n",
    NAMES + ",°C,mm\n,Roof,Roof\n",
    NAMES + ",°C,mm\n,20481234,20481235\n",
    NAMES + ",1021,1022\n,°C,mm\n,Avg,Avg\n",
    NAMES + ",°C,mm\nSerial no.,12,13\n",
    NAMES + ",°C,mm\n,10234,5531\n",
    NAMES + ",°C,mm\nS/N,1234,1234\nMode,Avg,Avg\n",
    NAMES + "S/N,A1234,B2345\n",
    NAMES + ",SN-0042,SN-0043\n,°C,-\n",
    NAMES + ",-,-\n",
    NAMES + "Units,-,none\n",
    NAMES + ",-,-\n,Avg,Avg\n",
    NAMES + "15n,14n,14n\n",
    "Station,Roof,Mast\n" + NAMES + "Units,°C,mm\n",
    "Station,Roof,Roof\nSerial,20481234,20481235\n" + NAMES + ",°C,mm\n",
    "Logger 7,Port1,Port1\n,HMP155,CS300\n" + NAMES,
    ",°C,mm\n" + NAMES,
    "Roof station\n" + NAMES + ",°C,mm\n\n,Avg,Avg\n\n",
]


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("first", ["time", "year", "sample"])
@pytest.mark.parametrize("count", [1, 3, 24])
def test_a_header_of_several_rows(header, first, count):
    assert_clean(header.format(first) + lines(data(first, count)), first, count)


@pytest.mark.parametrize("row", ["Height,2,10", ",1,2", "Channel,1,2\nRange,5000,5000"])
def test_numbers_with_no_date_belong_to_the_header(row):
    assert_clean(f"time,temp,y\n{row}\n" + lines(data("time", 9)), "time", 9)


def test_files_joined_end_to_end_repeat_their_whole_header():
    rows, header = data("time", 24), HEADERS[1].format("time")
    assert_clean(header + lines(rows[:9]) + header + lines(rows[9:]), "time", 24)


@pytest.mark.parametrize(
    ("first", "row"),
    [
        ("time", "2024-09-30 12:00,NAN,OVER"),
        ("time", ",21.5,4.25"),
        ("time", "start,21.5,4.25"),
        ("year", "control,21,4"),
        ("year", "9999,9999,9999"),
        ("year", "1999,123456,654321"),
        ("sample", "S99,failed,failed"),
        ("sample", "blank,,"),
        ("sample", "Station,21,4"),
    ],
)
def test_an_odd_first_row_is_still_data(first, row):
    table, _ = read(f"{first},temp,y\n,°C,mm\n{row}\n" + lines(data(first, 9)))
    assert (table.names, len(table)) == ((first, "temp", "y"), 10)


def test_rows_from_before_a_logger_had_its_clock_set_are_data():
    table, _ = read("time,temp,y\n" + ",20.5,3.25\n" * 40 + lines(data("time", 24)))
    assert len(table) == 64


COMMENTED = [
    "# {names}\n{rows}",
    "#{names}\n{rows}",
    "# Made-up station data\n# * estimated, # automatic sensor\n# {names}\n{rows}",
    "#Roof\n#gain,4,5\n##{names}\n{rows}#end\n",
    "# {names}\n# ---------\n#\n{rows}",
    "# {names}\n# {units}\n{rows}",
    "# {names}\n{units}\n{rows}",
    "Title\n\n  # one; two; three\n{names}\n# a, b, c\n{rows}",
    '# He said, "check the valve\n{names}\n{rows}# 5" pipe, "sic\n',
    "# setting: 1, 2, 3\n" * 700 + "# {names}\n{rows}",
    "{names}\n{upper}# sensor changed\n# a,b,c\n#a;b;c\n#\n# 3 4\n# pump\toff\t5\n{lower}",
    "# {names}\n{upper}# {names}\n# {row}#{row}{lower}",
]


@pytest.mark.parametrize("form", COMMENTED, ids=range(len(COMMENTED)))
@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "   "])
@pytest.mark.parametrize(("first", "count"), [("year", 2), ("year", 24), ("sample", 9)])
def test_comments(form, separator, first, count):
    rows = data(first, count)
    parts = {"rows": rows, "upper": rows[:1], "lower": rows[1:], "row": rows[:1]}
    text = form.format(
        names=separator.join([first, "temp", "y"]),
        units=separator.join(["-", "degC", "mm"]),
        **{key: lines(part, separator) for key, part in parts.items()},
    )
    assert_clean(text, first, count)


@pytest.mark.parametrize("names", ["# year temp y", "# Columns: year, temp, y", "#year|temp|y"])
def test_a_commented_header_may_have_its_own_separator(names):
    text = f"{names}\n# started at noon\n" + lines(data("year", 5), "\t")
    for options in ({"target": "y"}, {"header_row": 1}):
        table, _ = read(text, **options)
        assert (table.names, len(table)) == (("year", "temp", "y"), 5)


def test_comments_far_down_a_large_file_are_left_out():
    rows = "1.5,2,3\n" * 20_000
    table, notices = read(f"a,b,c\n{rows}# x,y,z\n{rows}#1.5,2,3\n{rows} # 7,8,9\n")
    assert len(table) == 60_000
    assert "rows 20002, 40003, 60004: left out" in notices


@pytest.mark.parametrize(
    "labels",
    [
        ["#1", "#2", "#3"],
        ["# 1", "# 2", "# 3"],
        ["blank", "#7", "control"],
        ["#FF0000", "#abcdef", "#00FF00"],
        ["red", "#hashtag", "blue"],
        ["*", "#", "+"],
    ],
)
def test_labels_may_start_with_a_hash(labels):
    text = "# about\nk,y\n" + lines(zip(labels, [5, 6, 7], strict=True))
    assert contents(read(text)[0]) == {"k": labels, "y": [5, 6, 7]}


def test_a_spreadsheets_error_is_no_comment():
    table, _ = read("x,y\n1,5\n#N/A,6\n#¡DIV/0!,7\n######,8\n" + "2,9\n" * 9)
    assert contents(table)["y"][:4] == [5, 6, 7, 8]


def test_a_model_that_kept_the_hash_in_a_name_finds_its_column():
    assert read("#x,y\n1,2\n")[0]["#x"].tolist() == [1]


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "   "])
@pytest.mark.parametrize("mark", ["", "# "])
@pytest.mark.parametrize("remark", ["Provisional", "site moved", "E", "# pump 2"])
@pytest.mark.parametrize("plain", [0, 2, 6, 10])
def test_words_after_the_last_column(separator, mark, remark, plain):
    rows = [row + [remark] * (at >= plain) for at, row in enumerate(data("year", 12))]
    text = mark + lines([["year", "temp", "y"], *rows], separator)
    assert_clean(text, "year", 12)
    assert "words after the last column" in read(text)[1]


def test_a_remark_in_a_padded_file_or_in_its_cell_is_no_input():
    rows = [[*row, "Provisional" * (at > 4)] for at, row in enumerate(data("year", 12))]
    table, _ = read(lines([["year", "temp", "y", ""], *rows]))
    assert infer_schema(table).fields[-1].role == "ignored"
    assert_clean("year,temp,y\n" + lines(rows).replace(",P", " P"), "year", 12)


def test_a_footnote_under_columns_that_spaces_separate():
    text = lines([["year", "temp", "y"], *data("year", 9)], " ")
    assert_clean(text + "Site closed\nThe rest was never measured\n", "year", 9)


def test_a_hash_over_the_row_numbers_is_a_name_though_the_rows_are_short():
    assert contents(read("#,y,event\n1,5\n2,6\n")[0].drop("event")) == {"#": [1, 2], "y": [5, 6]}


def test_a_last_column_of_remarks_may_go_unwritten():
    table, _ = read("x y status\n1 5\n2 6 Provisional\n3 7\n")
    assert contents(table) == {
        "x": [1, 2, 3],
        "y": [5, 6, 7],
        "status": [None, "Provisional", None],
    }


@pytest.mark.parametrize(
    "text",
    [
        "y city\n1 Oslo\n2 New York\n3 Rome\n",
        "x y\n1 5\n2 6 mg\n3 7\n",
        "name,x,y\nAl,1,5\nSmith, J,2,failed\nBo,3,7\n",
        "x,y\n1,5\n2,5,NA\n3,7\n",
        "day\ty\n1\t5\tProvisional\n2\t6\tProvisional\n",
    ],
)
def test_an_extra_cell_that_may_be_data_is_refused(text):
    with pytest.raises(ErrbandError, match=r"cells where|one more cell"):
        read(text, target="y")


@pytest.mark.parametrize("count", [3, 9000])
def test_a_total_under_new_rows_is_not_predicted(count):
    text = "site,temp,y\n" + "a,1.5,2\nb,2.5,3\nc,3,4\n" * (count // 3)
    schema = infer_schema(read(text)[0])
    with listening() as notices, read_chunks(io.StringIO(text + "Total,7,9\n"), schema) as stream:
        assert stream.rows == sum(len(chunk.table) for chunk in stream.chunks) == count
    assert notices == [f"In the file, row {count + 2}: left out, being a total."]
    text = "site,temp,y\na,1,2\ntotal,2,3\n"
    assert streamed(text, read(text)[0])[1] == 2


ONE_COLUMN = {
    "solvent name": ["ethyl acetate", "acetic acid", "diethyl ether"],
    "name of solvent": ["ethyl acetate", "acetic acid", "diethyl ether"],
    "solvent": ["1,4-dioxane", "water", "ethanol", "1,2-dichloroethane"],
    "dose given": ["5 mg", "10 mg"],
    "start time": ["2024-01-31 12:00", "2024-02-01 13:30"],
}
ONE_KNOWN_COLUMN = {
    "sample name": ["Batch 1", "Batch 2"],
    "total mass": ["1 200", "3 400"],
    "family, given": ["Smith, Al", "Jones, Bo"],
    "temp (deg C)": ["20", "30"],
}


@pytest.mark.parametrize("name", ONE_COLUMN | ONE_KNOWN_COLUMN)
def test_one_column_is_not_split(name):
    cells = (ONE_COLUMN | ONE_KNOWN_COLUMN)[name]
    whole, _ = read(lines([[name, "name"], *zip(cells, "xxxx", strict=False)], "\t"))
    text = "\n".join([name, *cells])
    assert contents(read(text, schema=infer_schema(whole))[0]) == contents(whole[[name]])
    if name in ONE_COLUMN:
        assert contents(read(text)[0]) == contents(whole[[name]])


def test_words_are_split_at_spaces_for_a_name_that_is_wanted():
    assert read("a b\nx y\n", roles={"a": "category"})[0].names == ("a", "b")
    assert read("yield\n\nx yield\n1 2\n", target="yield")[0].names == ("x", "yield")
