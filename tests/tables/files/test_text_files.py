import bz2
import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from tables.samples import contents, read

from errband import read_table
from errband.core.errors import ErrbandError
from errband.tables import limits

CLEAN = "site,mass,count\nZürich,1.5,3\nOslo,2.25,4\nOslo,-7.5,12\n"
TABLE = {"site": ["Zürich", "Oslo", "Oslo"], "mass": [1.5, 2.25, -7.5], "count": [3, 4, 12]}
HEADER, BODY = CLEAN.split("\n", 1)


def zipped(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return file.getvalue()


SAME = {
    **{f"separator {s!r}": CLEAN.replace(",", s) for s in [";", "\t", "|", " ", "   ", " , "]},
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\r\r\n", "\n\n"]},
    **{e: CLEAN.encode(e) for e in ["utf-8-sig", "utf-16"]},
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    **{module.__name__: module.compress(CLEAN.encode()) for module in (gzip, bz2, lzma)},
    "zip": zipped(t_csv=CLEAN, readme_txt="About"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": CLEAN.replace(",", " ").replace(".", ","),
    "stated separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty columns": "".join(f",{line.replace(',', ',,')},\n" for line in CLEAN.splitlines()),
    "empty rows": f",,\n{HEADER}\n , , \n{BODY},,\n",
    "trailing separators": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "single quotes": CLEAN.replace("Oslo", "'Oslo'"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "end-of-file mark": CLEAN + "\x1a",
    "commented header with spaces": "# " + CLEAN.replace(",", " "),
}
SAME_WITH_NOTICE = {
    "cp1252": (CLEAN.encode("cp1252"), "cp1252"),
    "title": ("Trial 7, spring\n\n" + CLEAN, "row 3 is taken as the header"),
    "padded title": ("Trial 7,,\nBy,AB,\n" + CLEAN, "row 3 is taken"),
    "settings": ("Gain:,4\nUser:,AB\n" * 40 + CLEAN, "row 81 is taken"),
    "comments": ("# made by, a, program\n#\n" + CLEAN + "# done\n", "row 3 is taken"),
    "title over semicolons": ("One, two, three\n" + CLEAN.replace(",", ";"), "row 2 is taken"),
    "units": (f"{HEADER}\n,kg,[-]\n{BODY}", "row 2 is left out"),
    "ruled line": (f"{HEADER}\n----,----,---\n{BODY}", "row 2 is left out"),
    "footnote": (CLEAN + ",,\nSource: the lab,,\n", "row 6: left out"),
    "header again": (CLEAN.replace("Oslo,-", f"{HEADER}\nOslo,-"), "row 4: left out"),
}


@pytest.mark.parametrize("name", SAME)
@pytest.mark.parametrize("target", [None, "MASS"])
def test_ordinary_variety_gives_the_clean_table(name, target):
    table, notices = read(SAME[name], target=target)
    assert (contents(table), notices) == (TABLE, "")


@pytest.mark.parametrize("name", SAME_WITH_NOTICE)
@pytest.mark.parametrize("target", [None, "mass"])
def test_what_is_left_out_or_assumed_is_said(name, target):
    content, expected = SAME_WITH_NOTICE[name]
    table, notices = read(content, target=target)
    assert contents(table) == TABLE
    assert expected in notices


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("big city\nNew York\nOslo\nSan Jose\n", {"big city": ["New York", "Oslo", "San Jose"]}),
        ("a b  c\nNew York  1\nOslo      2\n", {"a b": ["New York", "Oslo"], "c": [1, 2]}),
        ("m, kg;v, l\n1,5;2,5\n3,5;4,5\n", {"m, kg": [1.5, 3.5], "v, l": [2.5, 4.5]}),
        ("tags,y\na;b;c,1\nd;e;f,2\n", {"tags": ["a;b;c", "d;e;f"], "y": [1, 2]}),
        (",y\n0,5\n1,6\n", {"unnamed": [0, 1], "y": [5, 6]}),
        ("a,a,a (2),\n1,2,3,4\n", {"a": [1], "a (3)": [2], "a (2)": [3], "unnamed": [4]}),
        ('"a" "b"\n"1" 5 "x y"\n"2" 6 "z"\n', {"unnamed": [1, 2], "a": [5, 6], "b": ["x y", "z"]}),
        ("y,900,902\n1,.5,.7\n2,.3,.1\n", {"y": [1, 2], "900": [0.5, 0.3], "902": [0.7, 0.1]}),
        ("k,2019,2020\na,5,7\nb,3,1\n", {"k": ["a", "b"], "2019": [5, 3], "2020": [7, 1]}),
        ("1 2.5\n3 4.5\n", {"column1": [1, 3], "column2": [2.5, 4.5]}),
        ("1;2,5\n3;4,5\n", {"column1": [1, 3], "column2": [2.5, 4.5]}),
        ("User,AB\nGain,4\n\nt,v\n1,2\n3,4\n", {"t": [1, 3], "v": [2, 4]}),
        (
            "id,size,\n,wide,high\na,1,2\nb,3,4\n",
            {"id": ["a", "b"], "wide": [1, 3], "high": [2, 4]},
        ),
        ('a,b\n5" pipe,1\n"two\nlines",2\n', {"a": ['5" pipe', "two lines"], "b": [1, 2]}),
        ('a,b\n"x \\"y\\", z",1\n"w",2\n', {"a": ['x "y", z', "w"], "b": [1, 2]}),
        ('a,b\n"C:\\",1\n"w",2\n', {"a": ["C:\\", "w"], "b": [1, 2]}),
        ("a，b\n1，2\n", {"a": [1], "b": [2]}),
        ("a,b\nx,y\nz,w\n", {"a": ["x", "z"], "b": ["y", "w"]}),
        ("#,b\n1,5\n2,6\n", {"#": [1, 2], "b": [5, 6]}),
        ("# of cats,b\n1,5\n2,6\n", {"# of cats": [1, 2], "b": [5, 6]}),
    ],
)
def test_awkward_shapes(text, table):
    assert contents(read(text)[0]) == table


def test_words_in_the_first_row_of_data_do_not_make_it_the_header():
    table, _ = read("a,b\nfailed,failed\n" + "".join(f"{n},{n}\n" for n in range(9)))
    assert (table.names, len(table)) == (("a", "b"), 10)


def test_a_header_written_as_a_comment_is_matched():
    assert read("# x,y\n1,2\n", target="x")[0]["x"].tolist() == [1]


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("収率と温度", "cp932"), ("Выход", "cp1251"), ("T °C µg £", "cp1252")],
)
def test_an_old_code_page_is_found_and_named(name, encoding):
    table, notices = read(f"x,{name}\n1,2\n".encode(encoding), target=name)
    assert table.names == ("x", name)
    assert encoding in notices


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32", "mac-roman"])
def test_an_encoding_that_is_not_found_is_asked_for(encoding):
    content = CLEAN.replace("mass", "müss").encode(encoding)
    with pytest.raises(ErrbandError, match="encoding"):
        read(content, target="müss")
    assert "müss" in read(content, encoding=encoding)[0]


def test_options_override_each_guess():
    text = "a:b\nc:d\n1:ł\n".encode("cp1250")
    table, notices = read(text, separator=":", header_row=2, encoding="cp1250")
    assert (contents(table), notices) == ({"c": [1], "d": ["ł"]}, "")


def test_a_short_row_is_padded_and_reported():
    table, notices = read(CLEAN + "Rome,3\n")
    assert contents(table)["count"][-1] is None
    assert "row 5: fewer cells" in notices


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "it is empty"),
        (HEADER, "no rows"),
        (CLEAN + "Rome,1,5,3\n", "row 5 has 4 cells where 3"),
        ("a,b\n1,5,2\n2,5,3\n7,5,3\n", "row 2 has 3 cells where 2"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "row 3 has 2 cells"),
        (CLEAN + '"Rome,1,3\n' + BODY, "row 5 opens a quote"),
        (CLEAN + 'Rome,1,"3\n' + BODY, "row 5 opens a quote"),
        (gzip.compress(CLEAN.encode())[:-9], "Cannot unpack"),
        (zipped(a_csv=CLEAN, b_csv=CLEAN), "'a.csv', 'b.csv'"),
        (b"%PDF-1.7", "PDF"),
        (bytes(range(256)), "not text"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        (CLEAN + "x" * 200_000 + ",1,2\n", "row 5 has a cell of more than 131,072"),
        ("a," * 20_001 + "\n" + "1," * 20_001, "20,000 columns"),
        (gzip.compress(b"0" * (18 << 20), 1), "bytes in one line"),
    ],
)
def test_bad_files_get_one_clear_line(content, message):
    with pytest.raises(ErrbandError, match=message) as error:
        read(content)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("limit", "message"),
    [("MAX_ROWS", "rows"), ("MAX_CELLS", "cells"), ("MAX_UNPACKED_BYTES", "bytes when unpacked")],
)
def test_limits_on_size(monkeypatch, limit, message):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(ErrbandError, match=f"more than 2 {message}"):
        read(gzip.compress(CLEAN.encode()))


def test_mistyped_names_get_the_nearest(tmp_path):
    (tmp_path / "trial.csv").write_text(CLEAN, "utf-8")
    with pytest.raises(ErrbandError, match=r"Did you mean 'trial\.csv'"):
        read_table(tmp_path / "trail.csv")
    with pytest.raises(ErrbandError, match="Did you mean 'mass'"):
        read_table(tmp_path / "trial.csv", target="mas")


@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}, {"quoting": csv.QUOTE_ALL}]
)
def test_a_large_file_comes_back_exactly(style):
    rng, rows = np.random.default_rng(0), 12_000
    frame = pd.DataFrame(
        {
            "real": rng.normal(size=rows) * 10.0 ** rng.integers(-9, 9, rows),
            "gappy": np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows).round(3) + 1),
            "late": np.where(np.arange(rows) < 9000, 7, 2.5),
            "whole": rng.integers(-5, 5000, rows),
            "word": rng.choice(["a", "b, c", 'd "e"', "7"], rows),
        }
    )
    table, notices = read(frame.to_csv(index=False, **style))
    pd.testing.assert_frame_equal(table.to_pandas(), frame, check_dtype=False, check_exact=True)
    assert not notices


def test_the_last_row_of_a_large_file_settles_the_first():
    table, _ = read("a;b\n" + "1.200;1\n" * 15_000 + "2,5;1\n")
    assert table["a"][[0, -1]].tolist() == [1200, 2.5]


def test_damaged_text_is_read_or_refused_but_never_crashes():
    rng = np.random.default_rng(0)
    parts = [
        *',;\t"\n\r .-%#\0<(',
        "1",
        "200",
        "1e999",
        "a",
        "é",
        "2020-01-02",
        "3/4/21",
        "kg",
        "²",
    ]
    outcomes = set()
    for _ in range(600):
        pieces = list(CLEAN if rng.random() < 0.5 else "")
        for part in rng.choice(parts, rng.integers(1, 25)):
            pieces.insert(rng.integers(len(pieces) + 1), part)
        try:
            outcomes.add(bool(contents(read("".join(pieces))[0])))
        except ErrbandError:
            outcomes.add(False)
    assert outcomes == {True, False}
