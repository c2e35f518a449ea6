import subprocess
import sys

import numpy as np
import pytest

from errband import load
from errband.cli.main import main

RNG = np.random.default_rng(0)
LINES = [
    f"{x:.2f},{'ab'[i % 2]},{2 * x + RNG.normal():.2f}" for i, x in enumerate(RNG.uniform(5, 9, 30))
]


def table(*lines):
    return "\n".join(["dose,kind,response", *lines, ""])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trial.csv").write_text(table(*LINES))

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return run


def test_fit_and_show_describe_the_columns_and_the_accuracy(run):
    status, out, err = run(
        "fit", "trial.csv", "--target", "response", "--seed", 3, "--bounds", "0:"
    )
    assert status == 0 and "Training" in err
    assert all(word in out for word in ("category", "RMSE", "90% intervals", "trial.errband"))
    model = load("trial.errband")
    assert (model.random_state, model.bounds) == (3, (0, None))
    assert run("show", "trial.errband")[1].startswith(out.partition("\nSaved")[0])


@pytest.mark.parametrize(
    ("content", "arguments", "message"),
    [
        (None, ["absent.csv", "--target", "response"], "absent.csv"),
        (None, ["trial.csv", "--target", "respons"], "Did you mean 'response'?"),
        (None, ["trial.csv", "--target", "kind"], "'kind'"),
        (None, ["trial.csv"], "--target"),
        (None, ["trial.csv", "--target", "response", "--bounds", "5"], "LOW:HIGH"),
        (None, ["trial.csv", "--target", "response", "--bounds", "0:1"], "outside the bounds"),
        (None, ["trial.csv", "--target", "response", "--model", "pbp"], "no model 'pbp'"),
        (None, ["trial.csv", "--target", "response", "--drop", "dos"], "Did you mean 'dose'?"),
        (None, ["trial.csv", "--target", "response", "--group", "kind"], "3 groups"),
        (table(*LINES, "inf,a,3"), ["trial.csv", "--target", "response"], "32"),
        (table(*LINES, "6,a,inf"), ["trial.csv", "--target", "response"], "32"),
        (table(*LINES[:2]), ["trial.csv", "--target", "response"], "Too few rows"),
    ],
)
def test_bad_input_gets_one_line_and_spares_the_old_model(
    run, tmp_path, content, arguments, message
):
    if content:
        (tmp_path / "trial.csv").write_text(content)
    (tmp_path / "old").write_text("precious")
    status, out, err = run("fit", *arguments, "-o", "old")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("Error: ") and message in err
    assert (tmp_path / "old").read_text() == "precious"


def test_the_table_is_not_overwritten_or_taken_for_a_model(run):
    assert "also an input" in run("fit", "trial.csv", "--target", "response", "-o", "trial.csv")[2]
    status, _, err = run("show", "trial.csv")
    assert status == 2 and "not an errband model file" in err


def test_a_column_name_cannot_steer_the_terminal(run, tmp_path):
    (tmp_path / "trial.csv").write_text(table(*LINES).replace("dose", "[bold]do\x1b[2Jse"))
    out = run("fit", "trial.csv", "--target", "response", "--model", "ridge")[1]
    assert "[bold]do" in out and "\x1b" not in out


def test_the_demo_reports_and_draws(run, tmp_path):
    status, out, _ = run("demo")
    assert status == 0 and "held-out" in out
    assert (tmp_path / "errband-demo.png").read_bytes().startswith(b"\x89PNG")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "errband", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in imported and "predict" in result.stdout
    assert not imported & {"numpy", "sklearn", "numba", "rich"}


def test_time_calibration_and_recalibration_are_options(run, tmp_path):
    fit = ("fit", "trial.csv", "--target", "response")
    assert "the time" in run(*fit, "--time", "dose")[1]
    assert "always calibrated" in run(*fit, "--no-calibration")[2]
    assert "as published" in run(*fit, "--model", "ridge", "--no-calibration")[1]
    (tmp_path / "fresh.csv").write_text(table(*(f"{5 + i / 7:.3f},a,{i}.5" for i in range(25))))
    update = ("update", "trial.errband", "fresh.csv", "--recalibrate")
    assert "only one" in run(*update, "--quick")[2]
    assert "Recalibrated on 25 rows" in run(*update)[1]
    assert "recalibrated, on 25 fresh rows" in run("show", "trial.errband")[1]
    status, out, err = run("predict", "trial.errband", "trial.csv", "--level", 0.99)
    assert (status, out) == (2, "") and "needs at least 199 rows" in err


def test_check_writes_its_predictions_but_not_over_its_table(run, tmp_path):
    check = ("check", "trial.csv", "--target", "response", "--model", "ridge", "--by", "kind")
    assert "actual total" in run(*check, "--predictions", "held.csv")[1]
    assert len((tmp_path / "held.csv").read_text().splitlines()) == 31
    assert run(*check, "--predictions", "trial.csv")[0] == 2
