"""Made-up files in the forms that instruments and design software write, from `fit` onwards."""

import io

import pandas as pd
import pytest

from errband import load


@pytest.fixture
def fit(command, cases):
    def run(name, options="", status=0):
        table = (cases / f"{name}.csv").as_posix()
        return command(f"fit {table} --target y --model ridge -o m {options}", status)

    return run


def predicted(command, table):
    return pd.read_csv(io.StringIO(command(f"predict m {table}").out)).prediction.tolist()


def test_short_years_come_first_in_a_log(fit):
    assert "2024-07-19 to 2024-08-11" in fit("two_digit_years").out


@pytest.mark.parametrize(
    ("name", "new"),
    [("steel_grades", "grade,temp\n316,50\n316L,50\n"), ("regions", "region,temp\n,50\nNA,50\n")],
)
def test_levels_that_could_be_merged_differ_by_15(command, fit, tmp_path, name, new):
    fit(name)
    (tmp_path / "new.csv").write_text(new)
    plain, raised = predicted(command, "new.csv")
    assert raised - plain == pytest.approx(15, abs=2)


def test_the_same_instants_get_the_same_predictions(command, fit, cases):
    fit("zones_local")
    local, utc = ((cases / f"zones_{zone}.csv").as_posix() for zone in ("local", "utc"))
    assert predicted(command, local) == predicted(command, utc)


def test_a_target_with_the_other_mark_is_asked_about(fit):
    assert "--decimal point" in fit("mixed_marks", status=2).err
    fit("mixed_marks", "--decimal point")
    assert 20 < load("m").training_rows_.y.min() < load("m").training_rows_.y.max() < 51


def test_suggest_needs_only_a_designs_factors(command, fit):
    assert "'Std', 'Pattern', 'Well'" in fit("design_sheet").err
    assert command("suggest m --vary temp=20:80:10 --maximize -n 1").out.startswith("temp,pred")


def test_an_effort_is_the_default_models_and_its_summary_names_the_logs(command, fit, cases):
    said = command(f"fit {(cases / 'decades.csv').as_posix()} --target y --effort quick -o q").out
    assert "are logged: 'conc', 'dose'." in said
    assert load("q").effort == "quick"
    assert "Only the default model takes --effort" in fit("decades", "--effort quick", 2).err
