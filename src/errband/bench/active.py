"""Active learning: from 20 rows, add one row of the pool nine times, refitting from the start."""

from collections.abc import Callable
from typing import Any

import numpy as np

from errband.bench.datasets import Dataset
from errband.bench.fits import Fit
from errband.bench.jobs import Job
from errband.bench.results import Outcome, active_rule
from errband.bench.scoring import moments, predict, rmse
from errband.bench.stopwatch import Stopwatch
from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.random import stream
from errband.evaluation.splits import other_rows
from errband.suggesting.suggest import suggest

REPEATS = 40
START_ROWS = 20
TEST_ROWS = 100
ADDED_ROWS = 9

# A rule takes the fitted estimator, the pool's inputs and a generator, and picks a row of the pool.
Rule = Callable[[Any, Any, np.random.Generator], int]


def _at_random(_estimator: Any, pool: Any, random: np.random.Generator) -> int:
    return int(random.integers(len(pool)))


def _largest_variance(estimator: Any, pool: Any, _random: np.random.Generator) -> int:
    return int(np.argmax(moments(predict(estimator, pool), len(pool))[1]))


def _explore(estimator: Any, pool: Any, random: np.random.Generator) -> int:
    # The pool can hold a replicate of a training row, which the other rules may pick as well.
    chosen = suggest(estimator, pool, 1, goal="explore", allow_repeats=True, random_state=random)
    assert chosen.positions is not None
    return int(chosen.positions[0])


RULES: dict[str, Rule] = {"random": _at_random, "variance": _largest_variance, "explore": _explore}
USUAL_RULES = ("random", "variance")  # these suit any model, and `explore` needs joint draws


def active_test_rows(dataset: Dataset, repeat: int) -> Ints:
    """The test rows of one repeat, which are the same for every model and rule."""
    if dataset.groups is not None:
        raise ErrbandError("The active study picks single rows: leave out --group.")
    rows, needed = len(dataset.y), START_ROWS + TEST_ROWS + ADDED_ROWS
    if rows <= needed:
        raise ErrbandError(
            f"{dataset.name} has {rows} rows with a target, and the active study needs more "
            f"than {needed}. Leave it out of --datasets."
        )
    return np.sort(stream(repeat, "active test rows").choice(rows, TEST_ROWS, replace=False))


def learn_actively(job: Job) -> Outcome:
    """Run one repeat. The scores are the last model's, and the fitting time is that of all ten."""
    trial, rule = job.trial, RULES[active_rule(job.trial.protocol)]
    random = stream(trial.split, "active choice")
    others = random.permutation(other_rows(len(trial.dataset.y), trial.test_rows))
    train, pool = others[:START_ROWS], others[START_ROWS:]
    stopwatch, curve = Stopwatch(), []
    while True:
        fit = Fit.start(job, train)
        with stopwatch.running():
            fit.estimator.fit(*fit.training_data())
        mean, _ = moments(predict(fit.estimator, fit.inputs(trial.test_rows)), TEST_ROWS)
        curve.append(rmse(mean, trial.dataset.y[trial.test_rows]))
        if len(train) == START_ROWS + ADDED_ROWS:
            break
        chosen = rule(fit.estimator, fit.inputs(pool), random)
        train, pool = np.append(train, pool[chosen]), np.delete(pool, chosen)
    added = trial.dataset.row_numbers[train[START_ROWS:]]
    return fit.evaluate(stopwatch, curve=curve, added_rows=added.tolist())
