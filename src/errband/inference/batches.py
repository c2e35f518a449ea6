"""Shuffled batches of 32 and their random numbers, handed to the kernels in short runs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from errband.core.arrays import Array, Ints, Singles

BATCH_ROWS = 32
_RUN_STEPS = 512
_SPARE_NUMBERS = 2**15


@dataclass(frozen=True)
class Run:
    """Batch i is the rows `order[edges[i] : edges[i + 1]]`. `done` batches came before."""

    order: Ints
    edges: Ints
    done: int

    def __len__(self) -> int:
        return len(self.edges) - 1


def steps_per_epoch(rows: int) -> int:
    """The batches in one pass over the rows. The last may be short."""
    return -(-rows // BATCH_ROWS)


def epochs_for(steps: int, rows: int) -> int:
    """The fewest whole epochs that give at least this many steps."""
    return -(-steps // steps_per_epoch(rows))


def runs(rows: int, epochs: int, rng: np.random.Generator) -> Iterator[Run]:
    """Go through the rows `epochs` times, in a new order each time."""
    starts, done = np.arange(0, rows, BATCH_ROWS), 0
    together = max(epochs_for(_RUN_STEPS, rows) - 1, 1)
    for epoch in range(0, epochs, together):
        count = min(together, epochs - epoch)
        order = rng.permuted(np.tile(np.arange(rows), (count, 1)), axis=1).ravel()
        edges = np.append(starts + rows * np.arange(count)[:, None], len(order))
        for first in range(0, len(edges) - 1, _RUN_STEPS):
            run = Run(order, edges[first : first + _RUN_STEPS + 1], done)
            done += len(run)
            yield run


def random_windows(
    draw: Callable[[int], Array], length: int, count: int, rng: np.random.Generator
) -> tuple[Singles, Ints]:
    """Return a pool from `draw`, and where `count` windows of `length` numbers start in it.

    Fresh numbers for every step would cost more than the step. The numbers within a window are
    independent, which is all that an unbiased gradient needs, and each run has a new pool.
    """
    pool = draw(length + _SPARE_NUMBERS).astype(np.float32)
    return pool, rng.integers(_SPARE_NUMBERS, size=count)
