import numpy as np
import pytest
from scipy import stats

from errband import Predictive
from errband.inference.observations import Observations
from errband.scoring.predictions import Predictions
from errband.scoring.segments import Segment
from errband.scoring.statistics import estimate_coverage


def scored(observed):
    standard = Predictive(np.zeros((len(observed), 1)), 1.0, 0.0)
    found = Predictions.of(standard, observed, np.random.default_rng(0))
    rows = np.arange(len(observed))
    return Segment.of(found, rows, rows)


def test_a_weight_counts_a_row_so_many_times():
    y, weights = np.array([0.5, -1.0, 3.0]), np.array([1.0, 3.0, 2.0])
    weighted = scored(Observations(y, weights))
    repeated = scored(Observations(np.repeat(y, weights.astype(int))))
    assert (weighted.rmse, weighted.actual) == pytest.approx((repeated.rmse, repeated.actual))
    assert weighted.coverage.share == pytest.approx(4 / 6)
    assert weighted.sd == pytest.approx(14**0.5)


def test_uneven_weights_leave_the_coverage_as_unsure_as_fewer_rows_would():
    inside, rows = np.arange(1000) % 10 > 0, np.arange(1000)
    few = estimate_coverage(inside[:100], rows[:100])
    weighted = estimate_coverage(inside, rows, np.where(rows < 100, 1, 1e-9))
    assert (weighted.low, weighted.high) == pytest.approx((few.low, few.high), abs=0.003)


def test_censored_rows_leave_the_coverage_true_and_stay_out_of_the_error():
    truth = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    found = scored(Observations(np.maximum(truth, 0), censoring=-1.0 * (truth < 0)))
    assert found.coverage.share == pytest.approx(0.9, abs=0.012)  # the limits alone give 95%
    assert found.rmse == pytest.approx(1, abs=0.01)
