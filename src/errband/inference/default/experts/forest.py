"""The forest expert: a few extremely randomised trees a fold (Geurts et al. 2006)."""

from functools import partial

from errband.core.random import stream
from errband.inference.default.predictors.trees import Trees, grow_trees
from errband.inference.default.task import FittedExpert, Task

_MOST_CELLS, _MOST_ROWS = 2_000_000, 50_000
_ROWS_PER_LEAF_SIZE = 3000  # leaves grow with the table, so that the model file does not


def fit(task: Task) -> FittedExpert:
    """Grow a member for each fold."""
    return task.tested(task.map(partial(grow, task), task.fold_numbers))


def grow(task: Task, fold: int) -> Trees:
    """Grow one member, blind to its fold. A split is the best of a few inputs' random cuts."""
    inputs = task.x.shape[1]
    rows = task.sample(task.training(fold), min(_MOST_ROWS, _MOST_CELLS // inputs))
    (x, y), sizes = task.summarised(rows, task.x[rows], task.y[rows])
    smallest = max(2, (3 + len(rows) // _ROWS_PER_LEAF_SIZE) // int(sizes.min()))
    worth = task.summarised_worth(rows)
    rng, options = stream(task.seed, "forest", fold), {"max_features": inputs // 3 + 1}
    trees = grow_trees(x, y, task.settings.trees, rng, worth, min_samples_split=smallest, **options)
    task.advance(1 / len(task.fold_numbers))
    return trees
