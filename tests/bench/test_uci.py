import numpy as np
import pytest
from bench import fakes

from errband.bench import uci
from errband.bench.datasets import load_uci
from errband.core.errors import ErrbandError

CONSTANT_IN_GAPS = (-3.54, -4.23, -3.89, -0.07, 2.75, -4.12, -3.26, -1.16, -4.10)


@pytest.mark.parametrize(("name", "expected"), list(zip(uci.NINE, CONSTANT_IN_GAPS, strict=True)))
def test_the_constant_model_has_its_known_gap_score(name, expected, shared, tmp_path):
    data = load_uci(name, shared / "data" / "uci")
    results = fakes.run(tmp_path, fakes.jobs("constant", study="gap", data=data, splits=None))
    assert len(results) == data.x.shape[1]
    mean = np.mean([result.outcome.scores["log_likelihood"] for result in results])
    assert mean == pytest.approx(expected, abs=0.01)


def test_the_environment_names_the_folder(shared, monkeypatch):
    monkeypatch.setenv("ERRBAND_DATA", str(shared / "data" / "uci"))
    split = uci.read_split("yacht", "standard", 19)
    assert [part.shape for part in split] == [(277, 6), (277,), (31, 6), (31,)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "does not exist"),
        ("", "has 0 rows"),
        ("1 2 3 4 5 6 7\n" * 300, "has 300 rows"),
        ("1 2 3 4 5 6\n" * 308, "of 6 columns"),
        ("1 2 3 4 5 6 7\n" * 307 + "1 2 nan 4 5 6 7", "row 308, column 3"),
        ("<html>", "cannot be read"),
    ],
    ids=range(6),
)
def test_a_wrong_table_is_refused(tmp_path, text, message):
    (tmp_path / "yacht").mkdir()
    if text is not None:
        (tmp_path / "yacht" / "data.txt").write_text(text)
    with pytest.raises(ErrbandError, match=f"data.txt.*{message}"):
        uci.read_uci("yacht", tmp_path)


@pytest.mark.parametrize("text", ["", "3\n3", "-1", "308"])
def test_a_wrong_split_is_refused(tmp_path, text):
    (tmp_path / "yacht" / "gap").mkdir(parents=True)
    (tmp_path / "yacht" / "gap" / "index_test_0.txt").write_text(text)
    with pytest.raises(ErrbandError, match="distinct row numbers"):
        uci.read_test_rows("yacht", "gap", 0, tmp_path)


def test_year_has_its_target_first_and_its_test_rows_last(tmp_path, monkeypatch):
    with pytest.raises(ErrbandError, match=uci.YEAR_FILE):
        uci.read_uci("year", tmp_path)
    assert len(uci.read_test_rows("year", "standard", 0, tmp_path)) == 51630
    monkeypatch.setitem(uci.LAYOUTS, "year", uci.Layout(3, 2, 1, 0))
    monkeypatch.setattr(uci, "YEAR_TRAINING_ROWS", 2)
    (tmp_path / uci.YEAR_FILE).write_text("2001,1,2\n1987,3,4\n1999,5,6\n")
    split = uci.read_split("year", "standard", 0, tmp_path)
    assert [part.tolist() for part in split] == [[[1, 2], [3, 4]], [2001, 1987], [[5, 6]], [1999]]
