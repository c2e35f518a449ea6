import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables.samples import contents, listening, one_column, read

from errband.core.errors import ErrbandError
from errband.storage.archive import read_archive, write_archive
from errband.storage.codec import decode
from errband.tables.columns.schema import Schema, infer_schema
from errband.tables.table import Table, as_table, concat_tables, read_target

TRAINING = (
    "id,dose,solvent,day,lab\n"
    "1,1.5,Water,2020-01-05,A\n2,3,Water,2020-03-20,A\n3,4.5,THF,2020-06-25,A\n"
)


def schema_of(text, **options):
    with listening():
        return infer_schema(read(text, **options)[0])


def encoded(schema, text):
    with listening() as notices:
        return schema.encode(read(text, schema=schema)[0]), "\n".join(notices)


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("dose", range(1, 21), "number"),
        ("ID (mm)", range(5, 25), "number"),
        ("year", range(2000, 2020), "number"),
        ("Atomic number", range(1, 21), "number"),
        ("refractive index", np.linspace(1, 2, 20), "number"),
        ("ligand", ["CCO", "c1ccccc1", "C1CCCCC1", "CC(=O)O", "CCN"], "category"),
        ("batch_id", [1, 2, 3] * 7, "category"),
        ("species", ["a long name of five words", "and one more like it"] * 10, "category"),
        ("Run", range(1, 21), "row identifier"),
        ("SampleID", [904, 17, 333, 58], "row identifier"),
        ("vial", [f"V-{n}" for n in range(8, 14)], "row identifier"),
        ("who", [a + b for a in "ABCDEFG" for b in "hjkqw"], "row identifier"),
        ("Notes", ["ok", "", "", "spilt"], "free text"),
        ("log", [f"the run went well on day {n}" for n in range(9)], "free text"),
        ("lab", ["A"] * 5, "constant"),
        ("spare", [""] * 5, "empty"),
    ],
)
def test_roles_on_small_tables(name, cells, role):
    field = schema_of(one_column(cells, name)).fields[1]
    assert role in (field.role, field.reason)


def test_a_note_beside_the_table_is_no_input():
    assert schema_of("a,b,\n1,2,see me\n" + "3,4,\n" * 7).fields[2].role == "ignored"


def test_each_role_can_be_overridden():
    roles = {"ID": "number", "dose": "category", "day": "ignored"}
    wanted = ["number", "category", "category", "ignored", "ignored"]
    assert [role for _, role, _ in schema_of(TRAINING, roles=roles).describe()] == wanted
    assert [field.role for field in infer_schema(read(TRAINING)[0], roles).fields] == wanted
    with pytest.raises(ErrbandError, match="holds no numbers"):
        schema_of(TRAINING, roles={"solvent": "number"})


def test_a_table_with_no_input_is_refused():
    with pytest.raises(ErrbandError, match=r"'lab' \(constant\)"):
        schema_of("id,lab\n1,A\n2,A\n3,A\n")


def test_a_plain_array_keeps_every_column():
    x = np.column_stack([np.arange(9.0), np.ones(9), np.random.default_rng(0).normal(size=9)])
    schema = infer_schema(as_table(x))
    np.testing.assert_array_equal(schema.encode(as_table(x)).matrix, x)
    with pytest.raises(ErrbandError, match="must be 3"):
        schema.encode(as_table(np.ones((2, 4))))


def test_the_matrix_by_hand():
    text = "x,k\n1,a\n,b\n3,a\n8,\n"
    schema = schema_of(text)
    expected = [[1, 0, 1, 0, 0], [3, 1, 0, 0, 1], [3, 0, 1, 0, 0], [8, 0, 0, 1, 0]]
    rows, _ = encoded(schema, text)
    np.testing.assert_array_equal(rows.matrix, expected)
    assert rows.flags() == [""] * 4
    assert schema.sources.tolist() == [0, 0, 1, 1, 1]
    assert schema.continuous.tolist() == [True, False, False, False, False]
    assert set(schema.fields[0].stand_ins(16)[:, 0]) == {1, 3, 8}
    np.testing.assert_array_equal(schema.fields[1].stand_ins(16), np.eye(3))


def test_a_date_has_a_trend_and_a_season():
    table = as_table({"day": np.arange("2019-01", "2021-01", dtype="datetime64[M]")})
    matrix = infer_schema(table).encode(table).matrix
    assert matrix.shape == (24, 3)
    assert matrix[12, 0] - matrix[0, 0] == 365
    np.testing.assert_allclose(matrix[:12, 1:], matrix[12:, 1:], atol=0.02)
    np.testing.assert_allclose(matrix[:6, 1:], -matrix[6:12, 1:], atol=0.05)


def test_thousands_of_levels_stay_narrow_and_distinct():
    table = as_table({"k": [f"level {n % 3000}" for n in range(9000)]})
    matrix = infer_schema(table).encode(table).matrix
    assert matrix.shape[1] == 48
    assert len(np.unique(matrix, axis=0)) == 3000


def test_each_surprise_has_a_named_flag():
    rows, _ = encoded(
        schema_of(TRAINING),
        "DAY,Solvent, dose ,lab\n2020-02-02,THF,2,A\n2020-02-02,DMF,2,A\n2020-02-02,,,A\n"
        "2021-02-02,THF,9,B\n2020-02-02,THF,lost,A\n",
    )
    assert rows.flags() == [
        "",
        "unseen_level:solvent",
        "blank:dose; blank:solvent",
        "out_of_range:dose; out_of_range:day; out_of_range:lab",
        "inexact:dose",
    ]
    assert rows.unknown.any(axis=1).tolist() == [False, True, True, False, True]
    assert np.isfinite(rows.matrix).all()


def test_a_missing_column_is_named_with_the_nearest():
    with pytest.raises(ErrbandError, match=r"'dose'.*Did you mean 'doze'"):
        encoded(schema_of(TRAINING), "doze,solvent,day\n1,THF,2020-02-02\n")


@pytest.mark.parametrize("other", ["north.", "north。", "ｎｏｒｔｈ"])
def test_a_full_stop_or_a_unicode_form_makes_no_new_level(other):
    with listening() as notices:
        schema = infer_schema(read(one_column(["north", other, "north", "south"]))[0])
    assert schema.fields[1].levels == ("north", "south")
    assert "several spellings" in notices[0]
    rows, _ = encoded(schema, one_column(["north", other, "south."]))
    assert rows.flags() == [""] * 3
    np.testing.assert_array_equal(rows.matrix[0, 1:], rows.matrix[1, 1:])


def test_case_is_kept_in_training_and_forgiven_where_it_is_clear():
    text = one_column(["Co", "CO", "CO", "Ni"])
    with listening() as notices:
        schema = infer_schema(read(text)[0])
    assert "merge_case" in notices[0]
    rows, notices = encoded(schema, one_column(["Co", "co", "NI", "Ni"]))
    assert rows.flags() == ["", "unseen_level:x", "", ""]
    np.testing.assert_array_equal(rows.matrix[2, 1:], rows.matrix[3, 1:])
    assert "'NI' for 'Ni'" in notices
    assert schema_of(text, merge_case=True).fields[1].levels == ("CO", "Ni")


@pytest.mark.parametrize(
    ("training", "new", "value"),
    [
        (["1100.5", "1900"], "1,200", 1200),
        (["1.1", "1.9"], "1,200", 1.2),
        (["40%", "60%"], "0.45", 0.45),
        (["40%", "60%"], "45", 0.45),
        (["0.4", "0.6"], "45%", 0.45),
        (["40", "60"], "45%", 45),
        (["1 g", "2 g"], "1500 mg", 1.5),
        (["1 g", "2 g"], "1.5", 1.5),
        (["1 g", "2 g"], "1,500 mg", 1.5),
        (["1", "2"], "$1.5", 1.5),
        (["1970-01-02", "1970-01-20"], "01/03/1970", 2),
        (["1970-01-02", "1970-01-20"], "25571", 2),
    ],
)
def test_training_settles_a_new_files_spelling(training, new, value):
    schema = schema_of(one_column(training))
    from_frame = as_table({"n": [0], "x": [new]})
    with listening():
        assert schema.encode(from_frame).matrix[0, 1] == value
    assert encoded(schema, one_column([new]))[0].matrix[0, 1] == value


def test_the_range_cannot_overrule_the_training_order_of_dates():
    schema = schema_of(one_column(["02/01/2020", "25/06/2020"]))
    with pytest.raises(ErrbandError, match="date_order"):
        encoded(schema, one_column(["03/07/2020"]))


def test_levels_that_are_numbers_match_by_value():
    schema = schema_of(one_column(["1.0", "2.5", "007"]), roles={"x": "category"})
    assert encoded(schema, one_column(["1", "2,50", "7"]))[0].flags() == [""] * 3


def test_declared_blanks_are_remembered():
    schema = schema_of(one_column([1, 2, -999]), missing=-999)
    assert schema.encode(as_table({"n": [0], "x": [-999]})).matrix.tolist() == [[0, 2, 1]]


def test_frames_and_files_agree():
    table = read(TRAINING + "4,,,,A\n")[0]
    schema = infer_schema(table)
    frame = table.to_pandas()
    zoned = frame.assign(day=frame.day.dt.tz_localize("Asia/Tokyo"))
    frames = [frame, zoned, frame.convert_dtypes(), frame.astype({"solvent": "category"})]
    frames += [frame.astype(object), table.to_polars(), table.to_polars().cast(pl.String)]
    for other in map(as_table, [*frames, table.to_polars().to_arrow()]):
        assert infer_schema(other).describe() == schema.describe()
        np.testing.assert_array_equal(schema.encode(other).matrix, schema.encode(table).matrix)


def test_infinities_and_text_in_the_target_name_their_row():
    with pytest.raises(ErrbandError, match=r"column 'x', row 3.*infinite"):
        schema_of(one_column([1, "inf", 2]))
    with pytest.raises(ErrbandError, match=r"column 'y', row 2.*not a number"):
        read_target(as_table(pd.DataFrame({"y": [1, "two", 3]})), "y")
    with pytest.raises(ErrbandError, match=r"row 6.*not a number"):
        read_target(read(one_column([1, 2, 3, 4, "lost"]))[0].take([4, 0]), "x")


def test_new_rows_join_in_trainings_spelling():
    old = read("m,k,spare\n1 g,Ni,\n2 g,Co,\n")[0]
    schema = infer_schema(old)
    with listening():
        new = schema.align(read("K;M;spare\nni;2500 mg;7\n")[0])
    joined = concat_tables(schema.align(old), new)
    joined = infer_schema(joined).align(joined)
    assert contents(joined) == {"m": [1, 2, 2.5], "k": ["Ni", "Co", "Ni"], "spare": [None, None, 7]}


def test_a_table_and_its_schema_can_be_stored(tmp_path):
    table = read(TRAINING, missing=-1, roles={"id": "number"})[0]

    def stored(value, kind):
        write_archive(tmp_path / "file", {"value": value})
        with read_archive(tmp_path / "file") as archive:
            return decode(archive.read()["value"], kind)

    schema = infer_schema(table)
    again = stored(schema, Schema).encode(stored(table, Table))
    np.testing.assert_array_equal(again.matrix, schema.encode(table).matrix)


def test_codes_stay_apart_in_new_rows():
    schema = schema_of(one_column(["1E3", "2E3", "1E3"], "well"))
    assert encoded(schema, one_column(["10E2", "1000"], "well"))[0].flags() == [
        "unseen_level:well",
        "",
    ]
    schema = schema_of(one_column([304, 316, 304], "grade"))
    with pytest.raises(ErrbandError, match=r"'304L' looks like a label.*category"):
        encoded(schema, one_column(["304L"], "grade"))


@pytest.mark.parametrize(
    ("cells", "options", "levels"),
    [
        (["EU", "NA", "SA", ""], {}, {"EU", "NA", "SA", ""}),
        (["APAC", "NA", "EMEA", " "], {"missing": -999}, {"APAC", "NA", "EMEA", ""}),
        (["EU", "NA", "SA", ""], {"missing": "NA"}, {"EU", "SA", ""}),
        (["eu", "na", "sa", ""], {}, {"eu", "na", "sa", ""}),
        (["EU", "NA", "SA"], {}, {"EU", "SA", ""}),
        (["water", "NA", "oil", ""], {}, {"water", "oil", ""}),
    ],
)
def test_na_is_a_level_among_codes_whose_blanks_are_empty(cells, options, levels):
    assert set(schema_of(one_column(cells * 2), **options).fields[1].levels) == levels


@pytest.mark.parametrize("new", [["NA"], ["NA", "EU"], ["NA", "EU", ""]])
@pytest.mark.parametrize(("blank", "level"), [([""], "NA"), ([], "")])
def test_training_decides_what_na_is_in_new_rows(new, blank, level):
    schema = schema_of(one_column(["EU", "NA", "SA", *blank] * 2))
    text, frame = one_column(new), as_table({"n": range(len(new)), "x": new})
    for table in (read(text)[0], read(text, schema=schema)[0], frame):
        with listening():
            assert schema.align(table).column("x").cell(0) == level


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Std", [3, 1, 6, 2, 5, 4]),
        ("Std", [16, 24, 15, 6, 21, 11, 18, 9]),
        ("StdOrder", [3, 1, 4, 2] * 3),
        ("run.no.in.std.order", [3, 1, 4, 2] * 2),
        ("RunOrder", [1, 2, 3, 4] * 2),
        ("Replicate", [1, 2, 3] * 4),
        ("Pattern", ["+", "-", "+"]),
        ("Pattern", ["+−", "−+", "−−", "++", "00", "a0", "0A"]),
        ("Pattern", ["+--", "---", "+++", "000"]),
        ("Pattern", [11, 12, 21, 22, 31, 32]),
        ("PtType", [1, 1, 0, -1]),
        ("Space Type", ["Factorial", "Center", "Axial"]),
        ("Well Position", [f"{row}{n:02}" for row in "BCD" for n in (2, 3)] * 2),
        ("well", [*range(1, 97)] * 2),
    ],
)
def test_a_designs_bookkeeping_is_left_out_with_a_notice(name, cells):
    with listening() as notices:
        schema = infer_schema(read(one_column(cells, name))[0])
    assert schema.fields[1].role == "ignored"
    assert f"Left out {name!r}" in notices[-1]
    assert schema_of(one_column(cells, name), roles={name: "category"}).fields[1].role == "category"


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Std", [0.5, 1.5, 2, 3]),
        ("Std", [1, 2, 5, 10, 20] * 2),
        ("Standard", [0, 1, 2, 3, 4] * 2),
        ("std", [2, 3, 4, 5] + [3, 4] * 5),
        ("Pattern", ["grid", "gyroid", "grid"]),
        ("Pattern", [1, 2, 3] * 2),
        ("rep", [8, 9, 10] * 2),
        ("Well", [f"B{n}" for n in range(1, 9)] * 3),
        ("Position", ["top", "bottom"] * 3),
        ("stir", ["+", "-", "+"]),
        ("cell", [f"{row}{n}" for row in "ABC" for n in (1, 2)] * 2),
    ],
)
def test_the_name_or_the_values_alone_leave_a_column_in(name, cells):
    assert schema_of(one_column(cells, name)).fields[1].role != "ignored"
