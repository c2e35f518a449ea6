import numpy as np
import pytest
from tables.samples import contents, one_column, read, read_cells

from errband.core.errors import ErrbandError


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", " -2 ", "+3e2", ".5", "7.", "1.5D+02"], [1.5, -2, 300, 0.5, 7, 150]),
        (["1,5", "1.234,5", "1.200", "-0,125", "1,5E-03"], [1.5, 1234.5, 1200, -0.125, 0.0015]),
        (["1,234.5", "1,200", "12,34,567", "1,2345,6789"], [1234.5, 1200, 1234567, 123456789]),
        (["1 234,5", "1\u202f200", "12\xa0000"], [1234.5, 1200, 12000]),
        (["1'234.5", "1’200"], [1234.5, 1200]),
        (["1,2345", "2,5000"], [1.2345, 2.5]),
        (["1.250", "2.500"], [1.25, 2.5]),
        (["$1,200", "-$5", "$-6", "($7)", "$ (8)"], [1200, -5, -6, -7, -8]),
        (["1.200,50 €", "3,- €", "EUR 4"], [1200.5, 3, 4]),
        (["1.2k", "950"], [1200, 950]),
        (["$1.5M", "$20K", "$7"], [1.5e6, 20_000, 7]),
        (["−4", "(5)", "6-", "–7"], [-4, -5, -6, -7]),
        (["1.2×10⁻³", "2 x 10^3"], [0.0012, 2000]),
        (["5 mg", "6mg", "7.5 mg"], [5, 6, 7.5]),
        (["20°C", "-5 °C", "30 ℃"], [20, -5, 30]),
        (["50 m²", "60 m2"], [50, 60]),
        (["1 bag", "3 bags"], [1, 3]),
        (["2 mg/mL", "3 mg/ml"], [2, 3]),
        (["TRUE", "false", "True"], [1, 0, 1]),
        (["'12", '="13"', "１４"], [12, 13, 14]),
        (["08:30", "2:15 PM", "00:00:36"], [8.5, 14.25, 0.01]),
        (["1", "?", "-", "n/a", "#N/A", "NULL", "None", "#DIV/0!", "."], [1] + [None] * 8),
    ],
)
def test_ordinary_spellings_are_read_without_remark(cells, values):
    assert read_cells(cells) == (values, "")


@pytest.mark.parametrize(
    "cells",
    [
        ["1a", "2a", "3a"],
        ["1/2", "3/2", "5/2"],
        ["2A3", "1A2", "3A2"],
        ["1st", "2nd", "3rd"],
        ["2-butanol", "1,4-dioxane", "1-octene"],
        ["1:10", "1:20", "1:50"],
        ["10-20", "20-30", "30-40"],
        ["1.2.3", "1.2.4", "2.0.1"],
        ["1", "2", "control", "1", "control", "2"],
        ["None", "Na", "K"],
        ["+", "-", "+"],
        ["12345678901234567891", "12345678901234567892"],
    ],
)
def test_labels_that_resemble_numbers_stay_text(cells):
    assert read_cells(cells) == (cells, "")


def test_any_grouping_and_mark_gives_the_number_back():
    rng = np.random.default_rng(0)
    values = np.round(rng.normal(size=200) * 10.0 ** rng.integers(0, 9, 200), 2).tolist()
    for group, mark in [",.", ".,", " ,", "'.", " ."]:
        cells = [f"{v:,.2f}".translate(str.maketrans(",.", group + mark)) for v in values]
        assert read_cells(cells) == (values, "")


def test_a_percentage_is_the_fraction_that_a_spreadsheet_stores():
    values, notices = read_cells(["45%", "7.1 %", "-3%"])
    assert values == [0.45, 0.071, -0.03]
    assert "0.45" in notices


@pytest.mark.parametrize("bare", ["50", "0.5"])
def test_a_bare_number_among_percentages_takes_their_scale(bare):
    values, notices = read_cells(["45%", "60%", bare])
    assert values == [0.45, 0.6, 0.5]
    assert "bare" in notices or "without a unit" in notices


@pytest.mark.parametrize(
    ("text", "point", "comma"),
    [
        ('n,x\n1,"1,200"\n2,950\n', 1200, 1.2),
        ("n;x\n1;1.200\n2;3.400\n", 1.2, 1200),
        ("n\tx\n1\t1.200\n2\t950\n", 1.2, 1200),
    ],
)
def test_two_readings_stop_and_name_the_option(text, point, comma):
    with pytest.raises(ErrbandError, match=r"column 'x', row 2.*decimal"):
        read(text)
    assert read(text, decimal="point")[0]["x"][0] == point
    assert read(text, decimal="comma")[0]["x"][0] == comma
    assert read(text, roles={"x": "ignored"})[0].column("x").kind == "text"


def test_the_rest_of_the_file_settles_a_column():
    assert contents(read("a;b\n1.200;0,5\n950;2\n")[0])["a"] == [1200, 950]
    assert contents(read("a;b\n1,200;0.5\n950;2\n")[0])["a"] == [1200, 950]


@pytest.mark.parametrize(
    "text",
    [
        'a,x\n"50,7",25.461\n"7,5",32.641\n',
        "a;x\n50,7;25.461\n7,5;32.641\n",
        "a\tx\n50,7\t25.461\n7,5\t30\n",
        "a;x\n50,7;25.461\n7,5;100\n",
        "a;x\n50.7;25,461\n7.5;32,641\n",
        "a;x\n" + "50,7;25.461\n" * 11_000,
    ],
)
def test_another_columns_mark_alone_makes_no_thousands(text):
    with pytest.raises(ErrbandError, match=r"column 'x', row 2.*25\.461.*decimal"):
        read(text)


def test_thousands_beside_decimal_points_are_usual():
    assert contents(read('a,x\n0.5,"45,000"\n1.5,"62,500"\n')[0])["x"] == [45_000, 62_500]


def test_stray_words_are_reported_with_their_rows():
    values, notices = read_cells([*"12345678", "broken", "approx five"])
    assert values == [1, 2, 3, 4, 5, 6, 7, 8, None, None]
    assert "'broken' in row 10, 'approx five' in row 11" in notices


def test_a_common_word_among_many_measurements_leaves_them_numbers():
    values, notices = read_cells([*range(10), *["ND"] * 20])
    assert values == [*range(10), *[None] * 20]
    assert "and 15 more" in notices


def test_limits_are_reported_and_follow_the_option():
    values, notices = read_cells(["<0.01", "0.5", "≥ 10", "4+"])
    assert values == [0.01, 0.5, 10, 4]
    assert "'<0.01' in row 2" in notices
    assert read_cells(["<0.01", "0.5"], censored="blank")[0] == [None, 0.5]


def test_a_stated_error_is_left_off_and_reported():
    values, notices = read_cells(["12.3 ± 0.4", "~5", "1.25(3)"])
    assert values == [12.3, 5, 1.25]
    assert "'~5' in row 3" in notices


@pytest.mark.parametrize(("cell", "advice"), [("<LOD", "limit"), ("failed", "missing")])
def test_the_target_must_be_a_number(cell, advice):
    with pytest.raises(ErrbandError, match=f"column 'x', row 4.*{advice}"):
        read(one_column([1, 2, cell, 4]), target="x")


def test_the_advice_for_a_target_works():
    cells = [1, "failed", "<3"]
    assert read_cells(cells, target="x", missing="failed", censored="limit")[0] == [1, None, 3]


def test_mixed_units_are_converted_and_reported():
    values, notices = read_cells(["1.5 g", "2 g", "1100 mg", "0.5 kg"])
    assert values == [1.5, 2, 1.1, 500]
    assert "converted to g: '1100 mg' in row 4" in notices
    assert read_cells(["2 h", "3 h", "30 min"])[0] == [2, 3, 0.5]


def test_units_that_do_not_convert_are_never_merged():
    values, notices = read_cells([*(f"{n} kg" for n in range(1, 10)), "5 lb"])
    assert values[-1] is None
    assert "'5 lb' in row 11" in notices
    values, notices = read_cells(["$5", "€5", "$5", "€5"])
    assert values == ["$5", "€5", "$5", "€5"]
    assert "units differ" in notices
    with pytest.raises(ErrbandError, match="cannot be converted"):
        read_cells([f"{n} {unit}" for n in range(1, 10) for unit in ("kg", "lb")])


def test_declared_codes_are_blank_in_any_spelling():
    assert read_cells(["-999", "-999.0", "−999", "3"], missing=-999)[0] == [None, None, None, 3]
    table, _ = read("a,b\n0,0\n1,1\n", missing="b=0")
    assert contents(table) == {"a": [0, 1], "b": [None, 1]}


STEELS = ["304", "304L", "316", "316L"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", STEELS),
        ("x", ["304", "316", "321"] * 9 + ["304L"]),
        ("x", ["304", "316L", "321", "410"] * 2),
        ("x", ["304", "316", "321", "410", "430", "316Ti"] * 3),
        ("x", ["304", "304 L", "316", "316 L"]),
        ("x", ["2024", "5052", "6061", "7075", "1100", "6061-T6"]),
        ("x", ["1018", "1045", "4140", "4340", "8620", "A36"] * 2),
        ("x", ["440A", "440C", "410", "420", "430", "431"] * 3),
        ("Steel grade", ["304L", "316L", "904L"]),
        ("well", ["1E3", "10E2", "2E5"]),
        ("x", [f"1E{n}" for n in range(1, 13)] + ["1F1"]),
        ("x", ["1E3", "10E2", "2E5"]),
        ("well", ["1E3", "2E5"] * 6000),
        ("x", ["1#", "2#", "3#"]),
    ],
)
def test_codes_with_capitals_are_labels(name, cells):
    assert read_cells(cells, name) == (cells, "")


@pytest.mark.parametrize(
    ("name", "cells", "values"),
    [
        ("x", ["5V", "12V", "24V"] * 2, [5, 12, 24] * 2),
        ("x", ["1E3", "1E4", "500", "1000"] * 2, [1e3, 1e4, 500, 1e3] * 2),
        ("x", ["5", "5g", "10"], [5, 5, 10]),
        ("x", ["0.5", "1", "1M", "2M"], [0.5, 1, 1, 2]),
        ("x", ["300", "310", "325K"], [300, 310, 325]),
        ("x", [*range(20), "E01"] * 2, [*range(20), None] * 2),
        ("temp", ["20", "20C", "30", "30C"], [20, 20, 30, 30]),
        ("Batch size", ["20L", "50L"], [20, 50]),
    ],
)
def test_amounts_with_capitals_are_numbers(name, cells, values):
    assert read_cells(cells, name)[0] == values


def test_a_role_makes_numbers_of_codes():
    assert read_cells(STEELS, roles={"x": "number"})[0] == [304, 304, 316, 316]


@pytest.mark.parametrize("options", [{}, {"target": "x"}])
def test_a_flagged_value_is_its_number_and_is_reported(options):
    values, notices = read_cells(["143.9#", "12.1*", "-3.5 †", "7.25*#", "8ᵃ", "9"], **options)
    assert values == [143.9, 12.1, -3.5, 7.25, 8, 9]
    assert "'143.9#' in row 2, '12.1*' in row 3" in notices


def test_a_flag_leaves_the_rest_of_the_cell_its_meaning():
    assert read_cells(["1,5 g*", "2 g", "500 mg#"])[0] == [1.5, 2, 0.5]
    assert read_cells(["45%*", "<5%#"], censored="blank")[0] == [0.45, None]
