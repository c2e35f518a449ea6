import numpy as np
import pytest
from scipy import stats

from errband.monitoring import sequential
from errband.monitoring.sequential import weigh_evidence


def weighed(errors, clusters=None, tests=1):
    pit = stats.norm.cdf(errors)
    clusters = np.arange(len(pit)) if clusters is None else clusters
    return weigh_evidence(pit, np.abs(pit - 0.5) <= 0.45, clusters, tests)


def test_the_evidence_is_the_sum_that_defines_it():
    errors = np.random.default_rng(0).normal(size=60) * np.repeat([1, 2.5], 30)
    size, missed = np.abs(errors), np.abs(errors) > stats.norm.ppf(0.95)
    ranks = [
        (np.sum(size[:at][missed[:at]] < size[at]) + 0.5) / (missed[:at].sum() + 1)
        for at in range(60)
    ]
    density = 3.5 * np.exp(3.5 * np.array(ranks)) / (np.exp(3.5) - 1)
    stakes = 0.9 * (4000 / (4000 + np.arange(60)) - 4000 / (4001 + np.arange(60)))
    stakes[0] += 0.1
    total = 0
    for q, share, ranked in (bet for bet in sequential._BETS if bet.misses > 0.13):
        e = np.where(missed, q / 0.13 * density**ranked, (1 - q) / 0.87)
        total += share * sum(stakes[k] * e[k:].prod() for k in range(60))
    assert weighed(errors).logs[-1] == pytest.approx(np.log(total))
    assert sum(bet.share for bet in sequential._BETS) == pytest.approx(1)


@pytest.mark.parametrize("coverage", [0.87, 0.93])
def test_a_steady_coverage_seldom_gives_an_alarm_whatever_the_shape(coverage):
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(60):
        far = 1.7 + rng.pareto(1, 3000).round(1)  # with many ties
        alarms += weighed(np.where(rng.random(3000) < coverage, 0, far)).alarm is not None
    assert alarms <= 3


def test_a_doubled_noise_is_found_within_100_rows_and_dated():
    rng, scales = np.random.default_rng(0), np.repeat([1, 2], [3000, 100])
    found = [weighed(scales * rng.normal(size=3100)) for _ in range(30)]
    assert all(each.narrow and 3000 < each.alarm < 3100 for each in found)
    assert np.median([abs(each.start - 3000) for each in found]) < 10


def test_later_rows_change_nothing_that_was_said_of_earlier_ones():
    errors = 1.3 * np.random.default_rng(0).normal(size=400)
    whole = weighed(errors)
    assert weighed(errors[:150]).logs == pytest.approx(whole.logs[:150])
    assert weighed(errors[: whole.alarm]).alarm is None
    assert weighed(errors[: whole.alarm + 1]).alarm == whole.alarm


def test_wide_intervals_are_a_drift_that_hides_no_later_narrow_ones():
    errors = np.random.default_rng(0).normal(size=1100) * np.repeat([0.3, 3], [1000, 100])
    assert not weighed(errors[:1000]).narrow
    assert weighed(errors).narrow and weighed(errors).alarm > 1000


def test_a_group_that_errs_together_counts_once():
    groups = np.repeat(np.arange(40), 50)
    errors = np.where(groups % 10 == 9, 2.0, 0.0)
    assert weighed(errors).alarm is not None
    assert weighed(errors, groups).alarm is None
    found = weighed(np.where(groups >= 20, 2.0, errors), groups)
    assert found.start in (950, 1000) and found.alarm % 50 == 49
