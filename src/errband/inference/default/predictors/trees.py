"""Decision trees as arrays. The location is their mean, and the variance is theirs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from errband.core.arrays import (
    Array,
    Floats,
    Ints,
    Singles,
    SmallInts,
    as_rows,
    check_shapes,
    for_kernel,
)
from errband.core.errors import ErrbandError
from errband.core.parallel import stop_if_abandoned
from errband.inference.default.prediction import Member
from errband.kernels.trees import find_leaves, predict_trees


@dataclass(frozen=True)
class Trees(Member):
    """The nodes of all the trees, as `find_leaves` takes them.

    At a leaf, `values` is the mean target of the `counts` rows that ended there.
    """

    TAG: ClassVar[str] = "trees"

    roots: Ints
    columns: SmallInts
    values: Singles
    right: SmallInts
    counts: SmallInts
    inputs: int

    def __post_init__(self) -> None:
        names = ("columns", "values", "right", "counts")
        shapes = {name: (getattr(self, name), ("nodes",)) for name in names}
        nodes = check_shapes(roots=(self.roots, ("trees",)), **shapes)["nodes"]
        # Every step must lead further on, so that every walk ends.
        onward = (self.right == 0) | (self.right > np.arange(nodes))
        limits = ((self.roots, nodes), (self.right, nodes), (self.columns, self.inputs))
        if not (onward.all() and all(((a >= 0) & (a < end)).all() for a, end in limits)):
            raise ErrbandError("A tree points to a node or an input that does not exist.")

    def predict_into(self, x: Array, out: Floats) -> None:
        """Predict rows. Trees have no view of the noise."""
        predict_trees(as_rows(x, self.inputs), out, *self._nodes)

    def draw(
        self, x: Array, count: int, rng: np.random.Generator, variance: Floats | None = None
    ) -> Floats:
        """Return (count, rows) joint departures, with the covariance of the trees."""
        each = self.values[self.find_leaves(x)].astype(np.float64)
        loadings = (each - each.mean(axis=0)) / np.sqrt(len(each))
        return rng.standard_normal((count, len(each))) @ loadings

    def updated(self, x: Array, y: Floats, noise_variance: Floats, worth: Floats) -> Self:
        """Add rows to the means of their leaves, each counting for its `worth`."""
        leaves, nodes = self.find_leaves(x).ravel(), len(self.values)
        y, worth = np.tile([y, worth], len(self.roots))
        counts = self.counts + np.bincount(leaves, worth, nodes)
        shifts = np.bincount(leaves, worth * (y - self.values[leaves]), nodes)
        values = (self.values + shifts / counts).astype(np.float32)
        return replace(self, values=values, counts=counts.round().astype(np.int32))

    @cached_property
    def _nodes(self) -> tuple[Array, ...]:
        parts = (self.roots, self.columns, self.values, self.right)
        return tuple(for_kernel(part, part.dtype.type) for part in parts)

    def find_leaves(self, x: Array) -> Ints:
        """Return the node at which each row ends, (trees, rows)."""
        leaves = np.empty((len(self.roots), len(x)), np.int64)
        find_leaves(as_rows(x, self.inputs), leaves, *self._nodes)
        return leaves


def grow_trees(
    x: Array,
    y: Array,
    count: int,
    rng: np.random.Generator,
    sizes: Floats | None = None,
    **options: int,
) -> Trees:
    """Grow extremely randomised trees with scikit-learn's `options`. Rows count `sizes` times."""
    from sklearn.tree import ExtraTreeRegressor  # slow to import, and not needed to predict

    # Rounded, so that a change of the target's units does not break ties in another way.
    x, y = np.asfortranarray(x, np.float32), y.astype(np.float32)
    learner = ExtraTreeRegressor(random_state=np.random.RandomState(rng.bit_generator), **options)
    trees = []
    for grown in range(count):
        stop_if_abandoned()
        trees.append(learner.fit(x, y, sizes, check_input=not grown).tree_)  # once is enough

    def joined(name: str) -> Array:
        return np.concatenate([getattr(tree, name).ravel() for tree in trees])

    nodes = [tree.node_count for tree in trees]
    roots, right = np.cumsum([0, *nodes[:-1]]), joined("children_right")
    leaf = right < 0
    return Trees(
        roots=roots,
        columns=np.where(leaf, 0, joined("feature")).astype(np.int32),
        values=np.where(leaf, joined("value"), joined("threshold")).astype(np.float32),
        right=np.where(leaf, 0, right + np.repeat(roots, nodes)).astype(np.int32),
        counts=np.maximum(joined("weighted_n_node_samples").round(), 1).astype(np.int32),
        inputs=x.shape[1],
    )
