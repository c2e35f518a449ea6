import numpy as np
import pytest

from errband import ErrbandError
from errband.core.numerics import call_lapack, minimise
from errband.core.outliers import bulk_range


def test_a_failed_factorisation_is_an_error():
    assert call_lapack("dpotrf", 4 * np.eye(2)) == pytest.approx(2 * np.eye(2))
    with pytest.raises(ErrbandError, match="dpotrf, status 2"):
        call_lapack("dpotrf", np.array([[1.0, 2], [2, 1]]))


@pytest.mark.parametrize("fail", [lambda: np.nan, lambda: call_lapack("dpotrf", -np.eye(1))])
def test_a_search_backs_away_from_points_that_cannot_be_computed(fail):
    def objective(x):
        return fail() if x.max() > 2 else 500 * (x - 1) @ (x - 1), 1000 * (x - 1)

    found = minimise(objective, np.zeros(2), [(-9, 9)] * 2)
    assert found == pytest.approx([1, 1], abs=1e-4)


@pytest.mark.parametrize("at_start", [np.nan, 1.0])
def test_a_search_that_cannot_leave_its_start_is_an_error(at_start):
    with pytest.raises(ErrbandError, match="could not be tuned"):
        minimise(lambda x: (np.nan if x.any() else at_start, np.ones(1)), np.zeros(1))


@pytest.mark.parametrize("draw", ["normal", "uniform", "exponential", "lognormal"])
def test_an_ordinary_sample_seldom_has_outliers(draw):
    samples = np.sort(getattr(np.random.default_rng(0), draw)(size=(400, 50)))
    assert np.mean([bulk_range(s) != (s[0], s[-1]) for s in samples]) <= 0.01


def test_outliers_are_found_on_both_sides_but_a_large_cluster_is_none():
    bulk = np.linspace(4, 10, 300)
    assert bulk_range(np.r_[-800, bulk, 31.8, 58.9]) == (4, 10)
    assert bulk_range(np.r_[bulk, np.full(30, 60)]) == (4, 60)
