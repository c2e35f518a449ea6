from itertools import combinations

import numpy as np
import pytest
from scipy.stats import norm

from errband.distributions.target import Target
from errband.suggesting.aims import Aim
from errband.suggesting.objectives import Match, Maximise, Minimise
from errband.suggesting.report.plots import progress
from errband.suggesting.runs import Runs
from errband.suggesting.trade_offs import Hypervolume, choose_trade_off, dominated, find_front
from errband.suggesting.yardstick import Yardstick
from errband.tables.table import as_table


def volume(points):
    """The union of the boxes from the origin, by inclusion and exclusion."""
    sets = (s for size in range(1, len(points) + 1) for s in combinations(points.clip(0), size))
    return sum((-1) ** (len(s) + 1) * np.min(s, axis=0).prod() for s in sets)


@pytest.mark.parametrize("goals", [2, 3, 5])
def test_the_mean_of_the_best_worth_is_the_dominated_volume(goals):
    points = np.random.default_rng(goals).uniform(-0.1, 1.2, (7, goals))
    corner, width = np.arange(goals) - 3.0, 10.0 ** np.arange(goals)
    worth = Hypervolume(corner, corner + width).worth((corner + width * points)[None], 2048)
    assert worth.max(axis=1).mean() == pytest.approx(volume(points), rel=0.02)


def test_the_expected_gain_over_one_run_is_that_of_the_closed_form():
    mean, sd, run = np.array([0.6, 0.4]), np.array([0.2, 0.3]), np.array([0.5, 0.7])

    def excess(mark):
        z = (mean - mark) / sd
        return sd * (z * norm.cdf(z) + norm.pdf(z))

    draws = np.random.default_rng(0).normal(mean, sd, (40_000, 2))
    values = np.stack([draws, np.broadcast_to(run, draws.shape)], axis=1)
    new, old = Hypervolume(np.zeros(2), np.ones(2)).worth(values, 80_000).T
    exact = excess(0).prod() - (excess(0) - excess(run)).prod()
    assert (new - old).clip(0).mean() == pytest.approx(exact, rel=0.04)


def test_the_box_holds_the_ends_of_the_front_and_ignores_dominated_rows():
    box = Hypervolume.round(np.array([[0, 10], [6, 6], [10, 0], [-99, -99.0]]), np.ones(2))
    assert (box.corner.tolist(), box.ideal.tolist()) == ([-1, -1], [10, 10])


def test_desirability_is_the_weighted_geometric_mean_of_shares_of_the_measured_ranges():
    aim = Aim.of({"a": ("maximize", 3), "b": "minimize"}, None, [Target("a"), Target("b")], [])
    seen = aim.values({"a": np.array([0, 10.0, np.nan]), "b": np.array([1, 3, 2.0])})
    scale = choose_trade_off(aim, seen, seen[:2])
    values = aim.values({"a": np.array([[10, 4.5, 21, -2]]), "b": np.array([[1, 2.1, 1, 1]])})
    assert scale.worth(values, 1)[0] == pytest.approx([1, 0.5, 2**0.75, 0])


@pytest.mark.parametrize("seed", range(5))
def test_the_front_is_the_rows_that_nothing_beats(seed):
    values = np.unique(np.random.default_rng(seed).integers(6, size=(40, 3)), axis=0) * 1.0
    beaten = [dominated(row, np.delete(values, at, 0)) for at, row in enumerate(values)]
    assert sorted(find_front(values)) == np.flatnonzero(~np.array(beaten)).tolist()


@pytest.mark.parametrize("objective", [Maximise(), Minimise(), Match(2.0), Match(-1.0)])
def test_an_objectives_range_holds_just_the_better_outcomes(objective):
    y, (low, high) = np.arange(-20, 21) / 4, objective.better_than(0.5)
    better = objective.value(y) > objective.value(np.array(0.5))
    assert ((y >= low) & (y <= high)).tolist() == better.tolist()


def test_progress_counts_only_the_runs_that_met_the_requirements():
    results = {"a": np.array([9, 3, 1, np.nan, 8, 5.0]), "b": np.array([2, 0, 1, 0, 2, 0.5])}
    runs, targets = Runs(as_table({"x": range(6)}), results), [Target("a"), Target("b")]
    one = Yardstick.of(Aim.of({"a": 4.5}, "b<=1", targets, []), runs, results)
    assert progress(one, runs) == pytest.approx([np.nan, 3, 3, 3, 3, 5], nan_ok=True)
    both = Aim.of({"a": "maximize", "b": "maximize"}, "b<=1", targets, [])
    areas = progress(Yardstick(both, Hypervolume(np.zeros(2), np.ones(2))), runs)
    assert areas == pytest.approx([np.nan, 0, 1, 1, 1, 3], rel=0.01, nan_ok=True)
