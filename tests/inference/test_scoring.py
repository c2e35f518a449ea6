"""Scores of censored rows, against SciPy and against simulation."""

import numpy as np
import pytest
from scipy import stats

from errband import Predictive
from errband.inference import scoring
from errband.inference.observations import Observations


def test_a_censored_row_scores_its_probability():
    dist, truth = Predictive(np.ones((3, 1)), 3.0, 1.0, df=5), stats.t(5, 1, 2)
    observed = Observations(np.array([0.0, 2, 4]), censoring=np.array([-1.0, 0, 1]))
    expected = [truth.logcdf(0), truth.logpdf(2), truth.logsf(4)]
    assert scoring.log_scores(dist, observed) == pytest.approx(expected)
    medians = [truth.ppf(truth.cdf(0) / 2), 2, truth.isf(truth.sf(4) / 2)]
    assert scoring.likely_values(dist, observed) == pytest.approx(medians)


def test_a_limit_at_a_bound_scores_the_mass_on_its_side():
    dist, truth = Predictive(np.ones((3, 1)), 1.0, 0.0, bounds=(0, 2)), stats.norm(1)
    observed = Observations(np.array([0.0, 0, 2]), censoring=np.array([-1.0, 1, 1]))
    expected = [truth.logcdf(0), truth.logsf(0), truth.logsf(2)]
    assert scoring.log_scores(dist, observed) == pytest.approx(expected)


def test_a_calibrated_model_looks_so_through_limits_and_a_narrow_one_does_not():
    centre, noise, limit = np.random.default_rng(0).normal(size=(3, 20_000))
    y = centre + noise
    side = 1.0 * (y > limit + 1.5) - (y < limit)
    observed = Observations(np.clip(y, limit, limit + 1.5), censoring=side)
    right, narrow = (Predictive(centre[:, None], variance, 0.0) for variance in (1.0, 0.25))
    assert scoring.coverage(right, observed).mean() == pytest.approx(0.9, abs=0.007)
    assert stats.kstest(scoring.pits(right, observed), "uniform").pvalue > 0.01
    assert scoring.coverage(narrow, observed).mean() < 0.8
