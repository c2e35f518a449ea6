"""Summaries of at least five rows, for a model that must hold no row (microaggregation)."""

import numpy as np

from errband.core.arrays import Array, Bools, Floats, Ints

POOL = 5


def pool_rows(x: Array, rows: Ints) -> list[Ints]:
    """Split `rows` into pools of 5 to 9 that lie near each other. Fewer than 5 make no pool."""
    if len(rows) < 2 * POOL:
        return [rows] if len(rows) >= POOL else []
    ordered = rows[np.argsort(x[rows, x[rows].var(axis=0).argmax()], kind="stable")]
    half = len(rows) // (2 * POOL) * POOL
    return pool_rows(x, ordered[:half]) + pool_rows(x, ordered[half:])


def pool_means(values: Array, pools: Ints) -> tuple[Floats, Ints]:
    """Return the mean of `values` (rows, ...) in each pool, and its size. -1 is no pool."""
    order = np.argsort(pools, kind="stable")[np.sum(pools < 0) :]
    _, starts, sizes = np.unique(pools[order], return_index=True, return_counts=True)
    sums = np.add.reduceat(values[order], starts, dtype=np.float64)
    return (sums.T / sizes).T, sizes


def pool_values(values: Floats) -> Floats:
    """Replace each value by the mean of its run of five in sorted order."""
    ranks = np.argsort(np.argsort(values, kind="stable"))
    pools = np.minimum(ranks // POOL, len(values) // POOL - 1)
    means, (low, high) = pool_means(values, pools)[0], (values.min(), values.max())
    return np.clip(means, low, high)[pools]


def pool_columns(x: Floats, continuous: Bools) -> Floats:
    """Pool each continuous column by itself, so that no end or quantile of it is one row's."""
    pooled = x.copy()
    for column in np.flatnonzero(continuous):
        pooled[:, column] = pool_values(x[:, column])
    return pooled
