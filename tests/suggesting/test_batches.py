import numpy as np
import pytest
from scipy.stats import norm

from errband.suggesting.batches import Doubt, added_gains, explore, improve, rounded_lead
from errband.suggesting.shortlist import shortlist


def improved(draws, best, pending, count, places, weights=1.0):
    leads, weights = draws - best[:, None], np.ones(len(places)) * weights
    picks, _ = improve(rounded_lead(leads, draws.std()), weights, pending, count, places, 0.02)
    return picks, added_gains(leads.clip(0)[:, picks])


def explored(draws, noise, reference, pending, count):
    return explore([Doubt(draws, noise, reference)], np.ones(len(noise)), pending, count)


def test_the_first_gain_is_the_expected_improvement():
    mean, sd = np.array([0.0, 0.8, -1.0]), np.array([1.0, 0.1, 3.0])
    draws = np.random.default_rng(0).normal(mean, sd, (100_000, 3))
    picks, gains = improved(draws, np.ones(len(draws)), 0, 1, np.eye(3))
    z = (mean - 1) / sd
    expected = sd * (z * norm.cdf(z) + norm.pdf(z))
    assert picks[0] == expected.argmax()
    assert gains[0] == pytest.approx(expected.max(), rel=0.03)


def test_a_copy_of_a_picked_or_pending_row_gains_nothing():
    first, second = np.random.default_rng(0).normal(size=(2, 2000))
    draws = np.c_[first + 1, first + 0.99, second]
    assert improved(draws, np.zeros(2000), 0, 2, np.eye(3))[0].tolist() == [0, 2]
    assert improved(draws, np.zeros(2000), 1, 1, np.eye(3))[0].tolist() == [2]


def test_a_rows_gain_is_multiplied_by_its_weight():
    draws = np.random.default_rng(0).normal([1.0, 0.5], 1, (2000, 2))
    assert improved(draws, np.zeros(2000), 0, 1, np.eye(2), np.array([0.2, 0.5]))[0] == [1]


def test_each_row_is_credited_only_with_what_it_adds():
    assert added_gains(np.array([[2, 3, 0], [0, 0, 4.0]])).tolist() == [1, 0.5, 2]


def test_hopeless_rows_are_still_ranked_and_spread_out():
    places = np.array([[0.0], [0.001], [1.0], [1.001]])
    draws = np.tile([-5.0, -5.01, -6.0, -60.0], (10, 1))
    assert improved(draws, np.zeros(10), 0, 2, places)[0].tolist() == [0, 2]


@pytest.mark.parametrize("seed", range(5))
def test_exploring_matches_conditioning_by_brute_force(seed):
    rng = np.random.default_rng(seed)
    draws, noise = rng.normal(size=(60, 6)) @ rng.normal(size=(6, 20)), rng.uniform(0.1, 5, 12)
    cov = np.cov(draws.T, bias=True)

    def removed(rows):
        across = cov[12:][:, rows]
        inner = cov[np.ix_(rows, rows)] + np.diag(noise[rows])
        return np.trace(across @ np.linalg.solve(inner, across.T)) / np.trace(cov[12:, 12:])

    taken = [0, 1]
    for pick, gain in zip(*explored(draws[:, :12], noise, draws[:, 12:], 2, 4), strict=True):
        assert pick == max(set(range(12)) - set(taken), key=lambda row: removed([*taken, row]))
        assert gain == pytest.approx(removed([*taken, pick]) - removed(taken))
        taken.append(pick)


def test_exploring_prefers_model_uncertainty_to_noise():
    draws = np.random.default_rng(0).normal(0, [0.3, 1.0], (2000, 2))
    assert explored(draws, np.array([25.0, 0.1]), draws, 0, 1)[0].tolist() == [1]


def test_the_shortlist_reaches_past_a_crowd():
    promise, cells = -np.arange(5000.0), np.r_[np.zeros(4990, int), np.arange(1, 11)]
    listed = shortlist(promise, cells, 100)
    assert len(set(listed)) == 100
    assert {0, 1, *range(4990, 5000)} <= set(listed)
