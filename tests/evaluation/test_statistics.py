import itertools
import math

import numpy as np
import pytest

from errband.evaluation.statistics import (
    Estimate,
    Ranking,
    critical_difference,
    mean_and_error,
    paired_verdict,
    rank_models,
)


def test_the_standard_error_uses_the_sample_deviation():
    assert mean_and_error([1, 2, 6]) == pytest.approx((3, math.sqrt(7 / 3)))
    assert math.isnan(mean_and_error([4.0]).error)


@pytest.mark.parametrize(("models", "q"), [(2, 1.960), (3, 2.343), (4, 2.569), (10, 3.164)])
def test_the_critical_difference_matches_the_tabulated_quantiles(models, q):
    expected = q * math.sqrt(models * (models + 1) / (6 * 14))
    assert critical_difference(models, 14) == pytest.approx(expected, rel=5e-4)


def test_ranks_and_friedman_match_the_formula():
    scores = np.random.default_rng(0).normal(size=(12, 3)) + np.array([1.0, 0, 0])
    by_hand = np.mean([[1 + (row > value).sum() for value in row] for row in scores], axis=0)
    chi_squared = 12 * 12 / (3 * 4) * ((by_hand**2).sum() - 3 * 4**2 / 4)
    ranking = rank_models(scores)
    assert [rank.mean for rank in ranking.ranks] == pytest.approx(by_hand)
    assert ranking.p_value == pytest.approx(math.exp(-chi_squared / 2))


def test_two_models_get_the_sign_test():
    assert rank_models(np.array([[1.0, 0]] * 6)).p_value == pytest.approx(2 / 2**6)


def test_models_that_always_tie_do_not_differ():
    ranking = rank_models(np.full((5, 3), -np.inf))
    assert (ranking.p_value, ranking.ties()) == (1, [(2, 2)])


def test_bars_join_only_the_largest_groups_and_only_after_friedman():
    ranks = tuple(Estimate(mean, 0) for mean in (2.6, 1.0, 1.5, 1.9, 5.0))
    assert Ranking(ranks, 0.01, 1.0).ties() == [(1.0, 1.9), (1.9, 2.6)]
    assert Ranking(ranks, 0.2, 1.0).ties() == [(1.0, 5.0)]


def test_the_p_value_counts_the_ways_to_flip_signs():
    differences = np.array([0.5, 1.2, -0.3, 2.0, 0.9, 1.7, -0.1, 0.7])
    ranks = np.abs(differences).argsort().argsort() + 1
    observed = abs(np.sign(differences) @ ranks)
    flips = [abs(np.array(signs) @ ranks) for signs in itertools.product([-1, 1], repeat=8)]
    verdict = paired_verdict(differences, np.zeros(8))
    assert verdict == ("improves", pytest.approx(np.mean(np.array(flips) >= observed)))
    assert paired_verdict(np.zeros(8), differences).effect == "worsens"


@pytest.mark.parametrize("catastrophe", [-1e6, -np.inf])
def test_one_catastrophe_does_not_turn_the_verdict(catastrophe):
    changed = np.append(np.linspace(0.1, 1, 19), catastrophe)
    assert paired_verdict(changed, np.zeros(20)).effect == "improves"


def test_equal_or_few_scores_are_not_significant():
    assert paired_verdict(np.ones(30), np.ones(30)) == ("not significant", 1)
    assert paired_verdict(np.arange(1.0, 5), np.zeros(4)).effect == "not significant"
