import numpy as np
import pandas as pd
import pytest

from errband import load, make_model, read_table
from errband.estimators.history import Bookmark, Event, History, bare

pytestmark = pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")


def table(folder, name, seed):
    rows = pd.DataFrame(np.random.default_rng(seed).normal(size=(30, 2)), columns=["x", "y"])
    rows.to_csv(folder / name, index=False)
    return read_table(folder / name)


@pytest.mark.parametrize("include_data", [True, False])
def test_a_file_knows_its_sources_by_name_and_not_their_folder(include_data, tmp_path, monkeypatch):
    (folder := tmp_path / "secret-client").mkdir()
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "0")
    model = make_model("ridge").fit(table(folder, "old.csv", 0), "y")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86460")
    model.update(table(folder, "new.csv", 1)).recalibrate(table(folder, "fresh.csv", 2))
    model.save(tmp_path / "m", include_data)
    history = load(tmp_path / "m").setup_.history
    assert history.fitted == Event("1970-01-01 00:00", "old.csv")
    assert history.updated == Event("1970-01-02 00:01", "new.csv")
    assert history.recalibrated.source == "fresh.csv"
    model.fit(table(folder, "other.csv", 3), "y").save(tmp_path / "m", include_data)
    assert model.setup_.history == History(Event("1970-01-02 00:01", "other.csv"))
    assert b"secret-client" not in (tmp_path / "m").read_bytes()


def test_both_kinds_of_folder_are_left_out():
    assert bare(r"C:\Users\ann\a.csv") == bare("/home/ann/a.csv") == "a.csv"
    assert bare("data/a.xlsx (sheet 'May')") == "a.xlsx (sheet 'May')"


def test_a_bookmark_finds_its_place_even_among_ratings():
    ratings = np.random.default_rng(0).integers(1, 6, 20_000).astype(float)
    assert Bookmark.of(ratings[:15_000]).find(ratings * (1 + 1e-15)).stop == 15_000
    assert Bookmark.of(ratings[:15_000]).find(ratings[15_000:]).stop == 0
