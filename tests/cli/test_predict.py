import csv
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from errband import load, make_model, read_table
from errband.cli.main import main

OURS = ["prediction", "lower", "upper", "sd", "noise_sd", "model_sd", "flags"]
NEW = 'Tag;SOLVENT;Dose\n007;water;1,50\n"a;b";oil;2,5\n=1+1;water;\n'


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"dose": rng.uniform(1, 3, 60), "solvent": ["water", "THF"] * 30})
    y = np.maximum(0, 2 * frame.dose - 3 + rng.normal(0, 0.5, 60))
    path = tmp_path_factory.mktemp("model") / "trial.errband"
    make_model("ridge", bounds=(0, None), random_state=0).fit(frame, y).save(path)
    return path


@pytest.fixture
def new(tmp_path):
    (tmp_path / "new.csv").write_text(NEW)
    return tmp_path / "new.csv"


@pytest.fixture
def predict(model_file, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["-q", "predict", str(model_file), *map(str, arguments)])
        out, err = capsys.readouterr()
        return stop.value.code, list(csv.DictReader(io.StringIO(out))), err

    return run


def numbers(rows, name):
    return np.array([float(row[name]) for row in rows])


def test_rows_come_out_as_they_went_in_with_the_librarys_numbers(predict, new, model_file):
    status, rows, _ = predict(new, "--level", 0.5)
    assert status == 0
    assert list(rows[0]) == ["Tag", "SOLVENT", "Dose", *OURS]
    assert [(r["Tag"], r["Dose"]) for r in rows] == [("007", "1,50"), ("a;b", "2,5"), ("'=1+1", "")]
    assert [row["flags"] for row in rows] == ["", "unseen_level:solvent", "blank:dose"]
    dist = load(model_file).predict_dist(read_table(new))
    wanted = [dist.mean(), *dist.interval(0.5), dist.std(), dist.noise_std(), dist.model_std()]
    np.testing.assert_allclose([numbers(rows, name) for name in OURS[:-1]], wanted)


def test_chances_agree_with_samples(predict, new, model_file):
    _, rows, _ = predict(new, "--above", 0.2, "--below", 1.5)
    draws = load(model_file).predict_dist(read_table(new))[0].sample(20_000, random_state=0)
    events = {"p_above": draws > 0.2, "p_below": draws < 1.5}
    events["p_between"] = events["p_above"] & events["p_below"]
    for name, happened in events.items():
        assert numbers(rows, name)[0] == pytest.approx(happened.mean(), abs=0.015)


def test_mass_at_a_bound_is_neither_above_nor_below_it(predict, new):
    _, rows, _ = predict(new, "--above", 0, "--below", 0)
    assert numbers(rows, "p_below")[0] == 0
    assert 0.2 < numbers(rows, "p_above")[0] < 0.95


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_an_output_can_be_predicted_again_under_the_prefix(predict, new, suffix):
    out = new.with_name(f"out.{suffix}")
    assert predict(new, "-o", out)[:2] == (0, [])
    _, rows, _ = predict(out)
    assert list(rows[0])[3:] == OURS + [f"errband_{name}" for name in OURS]
    assert rows[0]["Tag"] == "007"
    np.testing.assert_allclose(numbers(rows, "errband_prediction"), numbers(rows, "prediction"))


def test_standard_input_is_read(predict, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(NEW.encode("utf-16"))))
    assert len(predict("-")[1]) == 3


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("doze,solvent\n1,THF\n", [], "Did you mean 'doze'"),
        ("dose,solvent\n", [], "no rows"),
        ("dose,solvent\n1,THF\ninf,THF\n", [], "row 3"),
        (NEW, ["--level", 90], "give 0.9"),
        (NEW, ["--above", "nan"], "finite"),
        (NEW, ["-o", "out.json"], ".parquet"),
        (NEW, ["-o", "new.csv"], "input"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(
    predict, new, monkeypatch, text, options, message
):
    monkeypatch.chdir(new.parent)
    new.write_text(text)
    (old := new.with_name("old.csv")).write_text("old")
    status, rows, err = predict(new, "-o", old, *options)
    assert (status, rows, err.count("\n")) == (2, [], 1)
    assert message in err
    assert (old.read_text(), new.read_text()) == ("old", text)


def test_a_closed_pipe_is_quiet(model_file, new):
    new.write_text("dose,solvent\n" + "2,THF\n" * 3000)
    command = [sys.executable, "-m", "errband", "-q", "predict", model_file, new]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"dose,solvent,prediction")
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
