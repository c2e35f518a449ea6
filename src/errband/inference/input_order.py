"""An order of the inputs that follows from their values, so that a table's own makes no difference.

Random numbers are dealt to inputs by position. Without this, moving a column would change the seed.
"""

from dataclasses import replace

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.random import stream
from errband.inference.training_data import TrainingData

_BLOCK_CELLS = 1_000_000


def own_order(x: Floats, seed: int) -> Ints:
    """Return the inputs' positions, sorted by a random projection of their values."""
    return np.argsort(stream(seed, "order").normal(size=len(x)) @ x, kind="stable")


def in_own_order(data: TrainingData) -> tuple[TrainingData, Ints]:
    """Return the data with its inputs sorted, and where each came from.

    `data.x` is sorted in place, since it can be most of the memory.
    """
    order = own_order(data.x, data.seed)
    for block in np.array_split(data.x, 1 + data.x.size // _BLOCK_CELLS):
        block[:] = block[:, order]
    _, firsts, source = np.unique(data.sources[order], return_index=True, return_inverse=True)
    return replace(
        data,
        continuous=data.continuous[order],
        sources=firsts[source],
        familiar=data.familiar[:, order],
        input_zeros=None if data.input_zeros is None else data.input_zeros[order],
        clock=None if data.clock is None else order.tolist().index(data.clock),
    ), order
