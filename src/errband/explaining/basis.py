"""A few smooth functions of each group of inputs, orthonormal over the reference rows.

They are the group's principal components, and then those of Gaussian bumps round some of its rows.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.utils.extmath import randomized_svd

from errband.core.arrays import Floats, Ints
from errband.tables.columns.schema import Schema
from errband.tables.table import Table

_LINEAR, _CURVED, _BUMPS = 32, 10, 40
_NEGLIGIBLE = 1e-5  # a component's sd, where the inputs have an sd of 1


@dataclass(frozen=True)
class _Components:
    """An affine map to the leading principal components, each with a variance of 1."""

    centre: Floats
    loadings: Floats

    @classmethod
    def fit(cls, x: Floats, most: int) -> Self:
        _, sizes, directions = randomized_svd(x - x.mean(0), min(most, *x.shape), random_state=0)
        sds = sizes / np.sqrt(len(x))
        return cls(x.mean(axis=0), directions[sds > _NEGLIGIBLE].T / sds[sds > _NEGLIGIBLE])

    def __call__(self, x: Floats) -> Floats:
        return (x - self.centre) @ self.loadings


class _GroupBasis:
    """The functions of one group, from its columns of the encoded matrix."""

    def __init__(self, x: Floats) -> None:
        self.low, self.high, self.scale = x.min(axis=0), x.max(axis=0), x.std(axis=0)
        self.scale[self.low == self.high] = np.inf
        self.linear = _Components.fit(self._scaled(x), _LINEAR)
        linear = self.linear(self._scaled(x))
        spaced = np.linspace(0, len(x) - 1, _BUMPS).astype(int)
        self.centres = np.arcsinh(linear[np.argsort(linear[:, 0])[spaced]])
        bumps = self._bumps(linear)
        self.overlap = linear.T @ bumps / len(x)
        self.curved = _Components.fit(bumps - linear @ self.overlap, _CURVED)

    def __call__(self, x: Floats) -> Floats:
        linear = self.linear(self._scaled(x))
        return np.hstack([linear, self.curved(self._bumps(linear) - linear @ self.overlap)])

    def _scaled(self, x: Floats) -> Floats:
        return (x.clip(self.low, self.high) - self.low) / self.scale

    def _bumps(self, linear: Floats) -> Floats:
        return np.exp(-2 * cdist(np.arcsinh(linear), self.centres, "sqeuclidean") / linear.shape[1])


class Basis:
    """The functions of all the groups, side by side. `owners` gives the group of each.

    A group that is the same in every reference row has none.
    """

    def __init__(self, schema: Schema, reference: Table, groups: list[list[int]]) -> None:
        matrix = schema.encode(reference).matrix
        columns = [np.isin(schema.sources, group) for group in groups]
        self._schema, self.groups = schema, len(groups)
        self._parts = {
            at: (own, _GroupBasis(matrix[:, own]))
            for at, own in enumerate(columns)
            if np.ptp(matrix[:, own], axis=0).any()
        }
        sizes = [basis(matrix[:1, own]).shape[1] for own, basis in self._parts.values()]
        self.owners: Ints = np.repeat(np.array(list(self._parts), int), sizes)

    def __call__(self, table: Table) -> Floats:
        """Return the functions' values, (rows, functions)."""
        matrix = self._schema.encode(table).matrix
        values = [basis(matrix[:, own]) for own, basis in self._parts.values()]
        return np.hstack([np.empty((len(table), 0)), *values])

    def leading(self, h: Floats) -> Floats:
        """Return each group's first principal component: for one number, that number rescaled."""
        return self.by_group(h * (np.diff(self.owners, prepend=-1) > 0))

    def by_group(self, values: Floats) -> Floats:
        """Add up (..., functions) to (..., groups)."""
        return values @ (self.owners[:, None] == np.arange(self.groups))
