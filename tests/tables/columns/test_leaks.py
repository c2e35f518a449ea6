import numpy as np
import pytest
from tables.samples import listening

from errband import read_table
from errband.estimators.inputs import gather_rows, measured_rows, read_columns
from errband.estimators.screening import screened
from errband.tables.table import as_table


def warnings_for(columns, y):
    with listening() as notices:
        read_columns(screened(gather_rows(as_table(columns), y), None), None)
    return "\n".join(notices)


@pytest.fixture
def trial():
    rng = np.random.default_rng(0)
    a, b = rng.uniform(1, 9, (2, 40)).round(2)
    return {"a": a, "b": b}, (a * b + rng.uniform(0, 9, 40)).round(2)


def test_ordinary_tables_draw_no_warning():
    rng = np.random.default_rng(1)
    for rows in rng.integers(5, 60, 100):
        coded, skewed = rng.integers(-1, 3, rows), rng.lognormal(size=rows).round(1)
        columns = {"coded": coded, "skewed": skewed, "age": rng.integers(60, 100, rows)}
        assert warnings_for(columns, coded + rng.normal(size=rows)) == ""


@pytest.mark.parametrize("leak", [lambda y: 3 - 2 * y, np.log, np.round])
def test_a_function_of_the_target_is_a_leak(trial, leak):
    columns, y = trial
    assert "'later' gives the target away" in warnings_for(columns | {"later": leak(y)}, y)


def test_parts_and_labels_of_the_target_are_leaks(trial):
    columns, y = trial
    assert "'a', 'rest' give" in warnings_for(columns | {"rest": y - columns["a"]}, y)
    grades = np.arange(40) % 4
    assert "'grade' gives" in warnings_for(columns | {"grade": np.array([*"wxyz"])[grades]}, grades)


@pytest.mark.parametrize(
    ("file", "target", "rows", "ignored"),
    [
        ("direct_arylation.csv", "yield", 1728, {"entry"}),
        ("deoxyfluorination.csv", "yield", 5, {"unnamed"}),
        ("p3ht.csv", "Conductivity (measured) (S/cm)", 233, set()),
        ("perovskite.csv", "Instability index", 139, set()),
        ("alloys.csv", "PROPERTY: YS (MPa)", 1067, {"REFERENCE: title"}),
        ("peach_spectra.csv", "Brix", 50, set()),
        ("california.csv", "median_house_value", 20640, set()),
        (
            "penguins.csv",
            "Body Mass (g)",
            342,
            {"Sample Number", "Region", "Stage", "Individual ID", "Comments"},
        ),
    ],
)
def test_published_tables_are_read_without_false_alarms(shared, file, target, rows, ignored):
    with listening() as notices:
        table = read_table(shared / "data/tables" / file, target=target)
        measured, schema = read_columns(
            measured_rows(screened(gather_rows(table, target), None)), None
        )
    assert len(measured.y) == rows
    assert {name for name, role, _ in schema.describe() if role == "ignored"} == ignored
    assert all("no target" in text for text in notices)


def test_none_is_a_level_in_a_published_workbook(shared):
    assert (
        read_table(shared / "data/tables/suzuki.xlsx")["Ligand_Short_Hand"] == "None"
    ).sum() == 480
