import numpy as np
import pytest
from scipy.stats import binomtest

from errband.checking.verdict import decide
from errband.scoring.statistics import Coverage, clearly_smaller, estimate_coverage


@pytest.mark.parametrize(("hits", "count"), [(450, 500), (9, 10), (0, 7), (30, 30), (1, 1)])
def test_independent_rows_get_wilsons_interval(hits, count):
    found = estimate_coverage(np.arange(count) < hits, np.arange(count))
    expected = binomtest(hits, count).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(tuple(expected), abs=1e-12)


def test_the_interval_holds_the_truth_when_clusters_err_together():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(30), 20)
    held = np.zeros(2)
    for _ in range(400):
        errors = 0.8 * rng.normal(size=30)[clusters] + 0.6 * rng.normal(size=600)
        for way, labels in enumerate((clusters, np.arange(600))):
            found = estimate_coverage(np.abs(errors) < 1.645, labels)
            held[way] += found.low <= 0.9 <= found.high
    assert held[0] / 400 > 0.91
    assert held[1] / 400 < 0.75


def test_three_clusters_without_a_miss_prove_little():
    assert estimate_coverage(np.ones(300, bool), np.arange(300) % 3).low < 0.5


def test_a_gain_is_seldom_found_between_equals():
    rng = np.random.default_rng(1)
    found = [clearly_smaller(*rng.normal(size=(2, 80)) ** 2, np.arange(80)) for _ in range(1000)]
    assert 0.01 < np.mean(found) < 0.05


def test_a_large_gain_is_clear_even_over_four_unequal_groups():
    baseline = np.repeat([1.0, 30.0, 0.5, 4.0], 10)
    assert clearly_smaller(np.full(40, 0.05), baseline, np.arange(40) // 10)


@pytest.mark.parametrize(
    ("gain", "low", "high", "verdict"),
    [
        (False, 0.2, 0.3, "no better than the mean"),
        (True, 0.81, 0.879, "too narrow"),
        (True, 0.81, 0.88, "trustworthy"),
        (True, 0.931, 0.96, "too wide"),
        (True, 0.93, 0.97, "trustworthy"),
        (True, 0.799, 0.95, "too few rows to tell"),
        (True, 0.85, 0.971, "too few rows to tell"),
    ],
)
def test_the_first_rule_that_applies_decides(gain, low, high, verdict):
    assert decide(gain, Coverage(100, (low + high) / 2, low, high), {}, None) == verdict
