"""The forest expert: a few extremely randomised trees a fold (Geurts et al. 2006).

Its location is the mean of its trees, and its variance is the variance between them.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from errband.core.arrays import Array, Floats, Ints, Singles, SmallInts, check_shapes
from errband.core.errors import ErrbandError
from errband.core.parallel import stop_if_abandoned
from errband.core.random import stream
from errband.inference.default.expert import Opinion, Task, thinned
from errband.kernels.trees import find_leaves

TREES = 16
_MOST_CELLS, _MOST_ROWS = 2_000_000, 50_000
_ROWS_PER_LEAF_SIZE = 3000  # leaves grow with the table, so that the model file does not


@dataclass(frozen=True)
class ForestMember:
    """The nodes of all its trees, as `find_leaves` takes them.

    At a leaf, `values` is the mean target of the `counts` rows that ended there.
    """

    roots: Ints
    columns: SmallInts
    values: Singles
    right: SmallInts
    counts: SmallInts
    inputs: int

    def __post_init__(self) -> None:
        names = ("columns", "values", "right", "counts")
        shapes = {name: (getattr(self, name), ("nodes",)) for name in names}
        nodes = check_shapes(roots=(self.roots, (TREES,)), **shapes)["nodes"]
        # Every step must lead further on, so that every walk ends.
        onward = (self.right == 0) | (self.right > np.arange(nodes))
        limits = ((self.roots, nodes), (self.right, nodes), (self.columns, self.inputs))
        if not (onward.all() and all(((a >= 0) & (a < end)).all() for a, end in limits)):
            raise ErrbandError("A tree points to a node or an input that does not exist.")

    def opinion(self, x: Array) -> Opinion:
        """Predict rows. A forest has no view of the noise."""
        each = self._each(x)
        mean = each.sum(axis=0) / TREES  # `mean` and `var` cost more than the trees, for one row
        return Opinion(mean, ((each - mean) ** 2).sum(axis=0) / TREES, np.zeros(len(x)))

    def draw(self, x: Array, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) joint departures, with the covariance of the trees."""
        each = self._each(x)
        return rng.standard_normal((count, TREES)) @ (each - each.mean(axis=0)) / np.sqrt(TREES)

    def updated(self, x: Array, y: Floats, noise_variance: Floats) -> Self:
        """Add rows to the means of their leaves."""
        leaves, nodes = self._leaves(x).ravel(), len(self.values)
        counts = self.counts + np.bincount(leaves, minlength=nodes)
        shifts = np.bincount(leaves, np.tile(y, TREES) - self.values[leaves], nodes) / counts
        values = (self.values + shifts).astype(np.float32)
        return replace(self, values=values, counts=counts.astype(np.int32))

    def _each(self, x: Array) -> Floats:
        return self.values[self._leaves(x)].astype(np.float64)

    def _leaves(self, x: Array) -> Ints:
        check_shapes(inputs=(x, ("rows", self.inputs)))
        x, leaves = np.array(x, np.float32, order="C"), np.empty((TREES, len(x)), np.int64)
        find_leaves(x, self.roots, self.columns, self.values, self.right, leaves)
        return leaves


def fit_forest(task: Task, fold: int) -> ForestMember:
    """Grow one member, blind to its fold. A split is the best of a few inputs' random cuts."""
    from sklearn.tree import ExtraTreeRegressor  # slow to import, and not needed to predict

    inputs = task.x.shape[1]
    rows = thinned(task.training(fold), min(_MOST_ROWS, _MOST_CELLS // inputs))
    # Rounded, so that a change of the target's units does not break ties in another way.
    x, y = np.asfortranarray(task.x[rows]), task.y[rows].astype(np.float32)
    learner = ExtraTreeRegressor(
        min_samples_split=3 + len(rows) // _ROWS_PER_LEAF_SIZE,
        max_features=inputs // 3 + 1,
        random_state=np.random.RandomState(stream(task.seed, "forest", fold).bit_generator),
    )
    trees = []
    for _ in range(TREES):
        stop_if_abandoned()
        trees.append(learner.fit(x, y).tree_)

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name).ravel() for tree in trees])

    sizes = [tree.node_count for tree in trees]
    roots, right = np.cumsum([0, *sizes[:-1]]), joined("children_right")
    leaf = right < 0
    return ForestMember(
        roots=roots,
        columns=np.where(leaf, 0, joined("feature")).astype(np.int32),
        values=np.where(leaf, joined("value"), joined("threshold")).astype(np.float32),
        right=np.where(leaf, 0, right + np.repeat(roots, sizes)).astype(np.int32),
        counts=joined("n_node_samples").astype(np.int32),
        inputs=inputs,
    )
