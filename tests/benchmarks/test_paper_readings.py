import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from errband.inference.evidence_network import train_on_evidence

ROOT = Path(__file__).parents[2]


@pytest.fixture
def readings(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("paper_readings")


def test_the_first_reading_trains_and_validates_as_errband_does(readings):
    x = np.random.default_rng(0).normal(size=(60, 2))
    kept, held = (x[:40], np.sin(x[:40, 0])), (x[40:], np.sin(x[40:, 0]))
    model, scores = readings.OURS.fit(kept, 1, 3, 0.01, 20, held)
    settings = {"prior": [1.0] * 4, "prior_rates": [0.01] * 4, "rate": 0.01, "steps": 20}
    sizes = np.array([2, 50])
    fit = train_on_evidence(*kept, sizes, 3, float, **settings, held_out=held, jointly=True)
    assert scores == pytest.approx(fit.scores, abs=1e-3)
    assert model.priors[0] == pytest.approx(fit.prior, rel=1e-3)


@pytest.mark.parametrize("name", ["softplus", "exponential", "absolute"])
def test_each_way_to_stay_positive_starts_at_one_and_has_its_slope(readings, name):
    positive, moved = getattr(readings.fits, name).py_func, np.array([-3.0, -0.5, 0.0, 2.0])
    logs, slopes = positive(moved)
    assert logs[2] == pytest.approx(0, abs=1e-9)
    assert slopes == pytest.approx((positive(moved + 1e-6)[0] - logs) / 1e-6, rel=1e-4)


def test_the_manuals_table_is_that_of_the_committed_scores(readings):
    assert set(pd.read_csv(readings.SCORES).groupby(["reading", "model", "table"]).size()) == {20}
    assert "\n".join(readings.table()) in (ROOT / "docs" / "neural-linear.md").read_text("utf-8")
