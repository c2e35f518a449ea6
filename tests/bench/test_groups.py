import numpy as np
import pytest
from bench import fakes

from errband.bench.fits import Fit
from errband.bench.loading import load_datasets
from errband.core.errors import ErrbandError

BATCH = np.arange(60) % 12


class Grouped(fakes.Line):
    def fit(self, X, y, groups):
        assert X.shape == (len(groups), 2)
        assert len(set(groups)) == 11
        return super().fit(X, y)


@pytest.fixture
def load(tmp_path):
    random = np.random.default_rng(0)
    table = np.c_[BATCH + random.random(60), BATCH, BATCH % 2, random.normal(size=60)]
    np.savetxt(tmp_path / "t.csv", table, "%.4g", ",", header="heat,batch,oven,y", comments="")
    return lambda group: load_datasets([f"{tmp_path / 't.csv'}:y"], group=group)[0]


def test_no_split_divides_a_group(load):
    data = load("batch")
    assert (data.name, list(data.x.names)) == ("t.csv:y by batch", ["heat", "oven"])
    assert set(BATCH[data.gaps[0]]) == {4, 5, 6, 7}
    for test in (*data.gaps, *(data.test_rows("standard", split) for split in range(20))):
        assert len(test)
        assert not set(BATCH[test]) & set(np.delete(BATCH, test))


def test_groups_go_to_the_models_that_can_use_them(load, tmp_path):
    names = f"{__name__}:Grouped", fakes.LINE, "ridge", "default"
    jobs = fakes.jobs(*names, data=load("batch"), splits=[0])
    given = [bool(Fit.start(job, np.arange(50)).fit_options()) for job in jobs]
    assert given == [True, False, False, True]
    assert [result.outcome.error for result in fakes.run(tmp_path / "out", jobs[:3])] == [""] * 3


@pytest.mark.parametrize(("group", "message"), [("oven", "at least 5 groups"), ("lot", "'lot'")])
def test_a_group_that_cannot_work_is_refused(load, group, message):
    with pytest.raises(ErrbandError, match=message):
        load(group)


def test_the_active_study_refuses_groups(load):
    with pytest.raises(ErrbandError, match="leave out --group"):
        fakes.jobs(fakes.LINE, study="active", data=load("batch"))
