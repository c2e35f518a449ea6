import importlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

from errband.suggesting.points import Points
from errband.suggesting.success import Classifier, Success
from errband.tables.table import as_table


@pytest.mark.parametrize("amplitude", [1.0, 36.0])
def test_expectation_propagation_agrees_with_brute_force(amplitude):
    rng = np.random.default_rng(0)
    x, signs = rng.random((9, 2)), np.array([1.0, 1, -1, 1, -1, 1])
    distance = 2 * np.sqrt(3) * np.linalg.norm(x[:, None] - x, axis=2)
    prior = 1 + amplitude * (1 + distance) * np.exp(-distance)
    draws = rng.multivariate_normal(np.zeros(9), prior, 200_000)
    likelihood = ndtr(draws[:, :6] * signs).prod(axis=1)
    points = Points(x, np.zeros((9, 0), int))
    runs = points.take(slice(6))
    fitted = Classifier.fit(runs, signs, np.full(2, 4.0), amplitude)
    assert fitted.log_evidence == pytest.approx(np.log(likelihood.mean()), abs=0.07)
    wanted = np.average(ndtr(draws[:, 6:]), axis=0, weights=likelihood)
    assert fitted.chance(runs, points.take(slice(6, 9))) == pytest.approx(wanted, abs=0.03)


def chances(fails, rows=60):
    x = np.random.default_rng(0).random((rows + 1000, 8))
    table, failed = as_table(x), fails(x)
    success = Success.fit(table.take(slice(rows)), ~failed[:rows])
    return success.chance(table.take(slice(rows, None))), failed[rows:]


def test_the_cause_is_found_among_many_inputs():
    chance, failed = chances(lambda x: x[:, 2] + x[:, 5] > 1.18)
    assert np.mean((chance < 0.5) == failed) > 0.9
    assert np.mean(failed[chance > 0.9]) < 0.03 and np.mean(chance > 0.9) > 0.4


def test_failures_at_random_make_no_region_look_safe_or_doomed():
    chance, _ = chances(lambda x: np.random.default_rng(1).random(len(x)) < 1 / 3)
    assert 0.4 < chance.min() <= chance.max() < 0.9


def test_the_manual_quotes_the_committed_waste(monkeypatch):
    root = Path(__file__).parents[2]
    monkeypatch.syspath_prepend(root / "benchmarks")
    benchmark = importlib.import_module("failed_runs")
    lines = benchmark.table(pd.read_csv(benchmark.RESULTS))
    assert "\n".join(lines) in (root / "docs" / "designing.md").read_text(encoding="utf-8")
