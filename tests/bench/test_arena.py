import gzip

import numpy as np
import pandas as pd
import pytest
from bench import fakes

from errband.bench.arena import TASKS, load_arena, load_arenas
from errband.bench.datasets import load_uci
from errband.bench.folder import ResultsFolder
from errband.bench.models import Model
from errband.core.errors import ErrbandError


@pytest.mark.parametrize("folder", ["data", "data/arena"])
def test_the_eight_tables_are_found_and_hold_out_a_third(shared, monkeypatch, folder):
    monkeypatch.setenv("ERRBAND_DATA", str(shared / folder))
    found = load_arenas([])
    assert [data.name for data in found] == [f"arena-{name}" for name in TASKS]
    assert [len(data.test) for data in found] == [501, 344, 17980, 303, 6880, 446, 15244, 2166]


@pytest.mark.filterwarnings("ignore::errband.ErrbandWarning")
@pytest.mark.parametrize("model", ["ridge", "default:effort=quick"])
def test_a_job_predicts_as_a_users_fit_on_a_frame(shared, tmp_path, model):
    frame = pd.read_csv(shared / "data/arena/insurance.csv.gz")
    y, test = frame.pop("target"), frame.pop("test") == 1
    expected = Model.parse(model).build(0).fit(frame[~test], y[~test]).predict(frame[test])
    data = load_arena("insurance", shared / "data")
    (result,) = fakes.run(tmp_path, fakes.jobs(model, study="arena", data=data))
    rows = np.load(ResultsFolder(tmp_path).job_file(result.key))["rows"]
    np.testing.assert_allclose(rows["mean"], expected, rtol=1e-6)


def test_a_model_of_the_users_gets_the_categories_as_numbers(shared, tmp_path):
    data = load_arena("insurance", shared / "data")
    ridge, line = (
        fakes.run(tmp_path, fakes.jobs(model, study="arena", data=data))[0].outcome.scores["rmse"]
        for model in ("ridge", "sklearn.linear_model:ARDRegression")
    )
    assert line == pytest.approx(ridge, rel=0.02)  # without `smoker` it is nearly twice that


def test_a_table_does_not_displace_its_uci_namesake(shared, tmp_path):
    for study, load in (("standard", load_uci), ("arena", load_arena)):
        data = load("concrete", shared / "data")
        fakes.run(tmp_path, fakes.jobs("constant", study=study, data=data, splits=[0]))
    assert [result.done for result in ResultsFolder(tmp_path).results()] == [True, True]


def test_the_normal_effort_is_the_default_model():
    assert Model.parse("default:effort=normal") == Model("default")
    assert Model.parse("default:effort=quick").name == "default:effort=quick"


def test_a_wrong_name_folder_or_file_is_refused(tmp_path):
    with pytest.raises(ErrbandError, match=r"no table 'fishh'.*Choose from airfoil"):
        load_arenas(["wine,fishh"], tmp_path)
    with pytest.raises(ErrbandError, match=r"fish\.csv\.gz does not exist"):
        load_arena("fish", tmp_path)
    (tmp_path / "fish.csv.gz").write_bytes(gzip.compress(b"a,target,test\n1,2,0\n3,4,1\n"))
    with pytest.raises(ErrbandError, match=r"has 2 rows of 1 inputs.*has 907 of 6"):
        load_arena("fish", tmp_path)
