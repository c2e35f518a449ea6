import math
import pickle
from contextlib import contextmanager

import numpy as np
import pytest

from errband.core.errors import ErrbandError
from errband.core.progress import Reporter, reporting
from errband.tuning.optimizer import BayesianOptimizer
from errband.tuning.surrogate import normalise_scores

MIXED = {"rate": (1e-5, 1.0, "log"), "shift": (-3, 3), "steps": (0, 20, "integer")}


def bowl(params):
    rate, shift, steps = params.values()
    return (math.log10(rate) + 3) ** 2 + (shift - 1) ** 2 + (steps / 5 - 1) ** 2


def search(ranges=MIXED, **options):
    return BayesianOptimizer(ranges, **{"maximize": False, "random_state": 0} | options)


def test_guided_trials_beat_random_ones():
    guided, blind = search().run(bowl, 30), search(random_trials=30).run(bowl, 30)
    assert guided.score < 0.03 < 0.1 * blind.score
    assert guided.params["steps"] == 5
    assert isinstance(guided.params["steps"], int)


def test_survives_divergence_and_huge_outliers():
    def rough(params):
        if params["rate"] > 0.1:
            raise OverflowError
        if params["shift"] < -2:
            return math.inf  # a divergence, though it looks like the best score of all
        return -bowl(params) * (1e200 if params["steps"] > 15 else 1)

    optimizer = search(maximize=True)
    assert optimizer.run(rough, 40).score > -0.1
    scores = np.array([trial.score for trial in optimizer.history])
    assert np.isnan(scores).any()
    assert np.nanmin(scores) < -1e200


@pytest.mark.parametrize("seed", range(20))
def test_normalising_keeps_the_order_and_puts_failures_last(seed):
    rng = np.random.default_rng(seed)
    scores = np.sort(rng.normal(size=12) * 10.0 ** rng.integers(-300, 300, 12 if seed % 2 else 1))
    normalised = normalise_scores(np.append(np.nan, scores))
    assert (np.diff(normalised) >= 0).all()
    assert normalised.std() == pytest.approx(1)


def test_ask_and_tell_equals_run_even_through_a_pickle():
    start = {"rate": 0.5, "shift": 0.0, "steps": 20}
    whole, stepwise = search(start=start), search(start=start)
    whole.run(bowl, 14)
    for _ in range(14):
        params = stepwise.ask()
        stepwise = pickle.loads(pickle.dumps(stepwise))
        stepwise.tell(params, bowl(params))
    assert stepwise.history == whole.history
    assert whole.history[0].params == start


def test_trials_under_way_are_not_proposed_again():
    optimizer = search({"x": (0, 1), "y": (0, 1)}, random_trials=6)
    optimizer.run(lambda p: math.sin(6 * p["x"]) + p["y"], 6)
    points = np.array([list(optimizer.ask().values()) for _ in range(3)])
    assert min(np.linalg.norm(points - np.roll(points, 1, axis=0), axis=1)) > 0.02


def test_a_flat_objective_uses_up_a_small_grid_before_repeating():
    optimizer = search({"k": (1, 6, "integer")}, random_trials=3)
    optimizer.run(lambda params: 0.0, 8)
    assert sorted(trial.params["k"] for trial in optimizer.history[:6]) == [1, 2, 3, 4, 5, 6]


def test_reports_progress_and_continues_after_an_error():
    shown, seen = [], []

    class Listener(Reporter):
        @contextmanager
        def task(self, description, total):
            yield shown.append

    optimizer, unbroken = search(), search()
    with pytest.raises(KeyError):
        optimizer.run(lambda params: params["typo"])
    with reporting(Listener()):
        optimizer.run(bowl, 3, callback=seen.append)
    unbroken.run(bowl, 3)
    assert shown == [1, 1, 1]
    assert seen == optimizer.history == unbroken.history


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: search({}), "at least one range"),
        (lambda: search({"x": (1, 1)}), "low < high"),
        (lambda: search({"x": (0, math.inf)}), "finite"),
        (lambda: search({"x": (0, 1, "log")}), "above 0"),
        (lambda: search({"x": (0, 1.5, "integer")}), "whole"),
        (lambda: search({"x": ["a", "b"]}), r"must be \(low, high\)"),
        (lambda: search(maximize="no"), "True or False"),
        (lambda: search(start={"rat": 1}), "Did you mean 'rate'"),
        (lambda: search().tell({"rate": 2, "shift": 0, "steps": 1}, 0), "'rate' must be"),
        (lambda: search().tell({"rate": 1, "shift": 0}, 0), "'steps' must be"),
        (lambda: search().run(lambda params: [1, 2]), "one number"),
        (lambda: search().run(lambda params: None, 12), "All 12 trials diverged"),
        (lambda: search().run(bowl, 0), "trials must be"),
        (lambda: search().best, "no best trial"),
    ],
)
def test_mistakes_are_explained(action, message):
    with pytest.raises(ErrbandError, match=message):
        action()
