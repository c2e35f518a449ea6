"""Targets far beyond all the others: a discovery, or a slip.

The experts do not train on them, since one such row would bend every prediction. They become one
more component of the mixture, at the experts' location plus an offset d, and only near their rows.
Random trees that part them from the other rows say what is near. If an extreme's leaves hold m
extremes on average, the component's weight in them is

    m⁴/(m⁴ + 1)          if m is 1.5 or more: they agree
    ½                    if it is alone, but has a level that no ordinary row has
    min(½, error/|d|)    otherwise, so that a slip moves a mean by no more than a typical error

At the very inputs of an extreme row the weight is at least a fifth, so the interval there holds it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints, check_shapes
from errband.core.random import stream
from errband.distributions.operations import with_component
from errband.distributions.predictive import Predictive
from errband.inference.default.predictors.trees import Trees, grow_trees
from errband.inference.default.task import thinned
from errband.inference.training_data import TrainingData

_TREES, _MOST_ROWS = 64, 20_000
_OWN_WEIGHT = 0.2
_AGREEING = 1.5
_LONE_DOUBT = 0.25  # the offset's sd, as a share of it, times m


@dataclass(frozen=True)
class Extremes:
    """`leaves` is (3, nodes) and `own` (3, rows): a weight, an offset and its variance."""

    trees: Trees
    leaves: Floats
    rows: Floats
    own: Floats
    own_radius: float

    def __post_init__(self) -> None:
        check_shapes(
            leaves=(self.leaves, (3, len(self.trees.values))),
            rows=(self.rows, ("k", self.trees.inputs)),
            own=(self.own, (3, "k")),
        )

    @classmethod
    def fit(
        cls, data: TrainingData, extreme: Ints, offsets: Floats, leverage: Floats, radius: float
    ) -> Self:
        """Place the rows `extreme`. `leverage` is a typical error over each one's own."""
        x, continuous, rng = data.x, data.continuous, stream(data.seed, "extremes")
        others = np.delete(np.arange(len(x)), extreme)
        rows = np.r_[extreme, thinned(others, min(_MOST_ROWS, 2_000_000 // x.shape[1]))]
        sides = np.r_[np.sign(offsets), np.zeros(len(rows) - len(extreme))]
        trees = grow_trees(x[rows], sides, _TREES, rng)
        ends = trees.find_leaves(x[extreme]).ravel()
        sizes = np.maximum(np.bincount(ends, minlength=len(trees.values)), 1)

        def leaf_means(values: Floats) -> Floats:
            return np.bincount(ends, np.tile(values, _TREES), len(sizes)) / sizes

        levels = x[:, ~continuous]
        own_level = (levels[extreme] > levels[others].max(axis=0)).any(axis=1)
        company = sizes[ends].reshape(_TREES, -1).mean(axis=0)
        agreed = company >= _AGREEING
        weights = np.where(
            agreed, 1 - 1 / (company**4 + 1), np.where(own_level, 0.5, np.minimum(leverage, 0.5))
        )
        # Ordinary rows stay in a leaf if they have the same inputs, and then they contradict it.
        weight, offset = leaf_means(weights) * sizes / trees.counts, leaf_means(offsets)
        doubts = (_LONE_DOUBT * offsets / company) ** 2
        variance = np.maximum(leaf_means(offsets**2) - offset**2, 0) + leaf_means(doubts)
        own = [np.full(len(extreme), _OWN_WEIGHT), offsets, (_LONE_DOUBT * offsets) ** 2]
        return cls(trees, np.array([weight, offset, variance]), x[extreme], np.array(own), radius)

    def mixed(self, dist: Predictive, x: Floats) -> Predictive:
        """Add their component to the experts' prediction of the rows `x`."""
        weight, offset, variance = self._component(x)
        return with_component(dist, weight, offset, variance)

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) standard Normals, which rows share as far as they share leaves."""
        ends = self.trees.find_leaves(x)
        weights = self.leaves[0, ends]
        shares = np.sqrt(weights / np.maximum(weights.sum(axis=0), 1e-300))
        draws = np.zeros((count, len(x)))
        for leaf in np.unique(ends[weights > 0]):
            tree, rows = np.nonzero(ends == leaf)
            draws[:, rows] += rng.standard_normal((count, 1)) * shares[tree, rows]
        return draws

    def _component(self, x: Floats) -> tuple[Floats, Floats, Floats]:
        """Return each row's weight, offset and variance, as a mixture over the trees."""
        weights, offsets, variances = self.leaves[:, self.trees.find_leaves(x)]
        weights /= len(weights)
        distances = np.array([((x - row) ** 2).sum(axis=1) for row in self.rows])
        own_weight, own_offset, own_variance = self.own[..., None] * np.ones(len(x))
        own_weight *= np.exp(-distances / self.own_radius**2)
        own_weight *= (1 - weights.sum(axis=0)) / np.maximum((own_weight > 1e-9).sum(axis=0), 1)
        weights, offsets = np.vstack([weights, own_weight]), np.vstack([offsets, own_offset])
        weight = weights.sum(axis=0)
        shares = weights / np.maximum(weight, 1e-300)
        offset = (shares * offsets).sum(axis=0)
        spreads = np.vstack([variances, own_variance]) + (offsets - offset) ** 2
        return weight, offset, (shares * spreads).sum(axis=0)
