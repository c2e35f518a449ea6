"""The working layout of a network that trains row by row and keeps two numbers for each weight.

The pair is a mean and a variance, a weight and its velocity, or a mean and a spread. A *line* holds
the weights from one input to `LANES` units: all the first numbers, then all the second. A hidden
layer is, for each block of `LANES` units, a line for each input and one for the bias. The output
layer's weights, the bias last, lie along its lines. Lanes without a weight hold zeros for good.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from errband.core.arrays import Array, Floats, Ints, Singles, check_shapes
from errband.kernels.compile import inlined, kernel
from errband.kernels.lanes import LANES
from errband.kernels.tiles import aligned_zeros

LINE = 2 * LANES
LONGEST_BATCH = 2048
_WORK = 2**28  # values × rows in one call of a kernel: about a tenth of a second, for Ctrl-C


@inlined
def padded(count: int) -> int:
    """Round up to whole blocks."""
    return (count + LANES - 1) // LANES * LANES


@inlined
def layer_start(layer: int, inputs: int, width: int) -> int:
    """Find where a layer begins. The first is 0, and the output layer's number is the depth."""
    return 0 if layer == 0 else 2 * padded(width) * (inputs + 1 + (layer - 1) * (width + 1))


def level_sizes(inputs: int, width: int, depth: int) -> Ints:
    """List the units from the inputs to the one output."""
    return np.array([inputs, *[width] * depth, 1], np.int64)


class Pairs:
    """A network's pairs in `values`, and the way to and from the flat parameters of `network`.

    `slots` gives each parameter's first number in `values`; its second is `LANES` further on.
    """

    def __init__(self, sizes: Ints, first: Array | float, second: Array | float) -> None:
        self.inputs, self.width, self.depth = int(sizes[0]), int(sizes[1]), len(sizes) - 2
        self.slots = _slots(self.inputs, self.width, self.depth)
        self.values = aligned_zeros(((self.slots[-1] // LINE + 1) * LINE,))
        self.values[self.slots], self.values[self.slots + LANES] = first, second

    def first(self) -> Singles:
        """Return the first numbers as a flat vector."""
        return self.values[self.slots]

    def second(self) -> Singles:
        """Return the second numbers as a flat vector."""
        return self.values[self.slots + LANES]

    def scratch(self, fields: int) -> Singles:
        """Make room for `fields` numbers a unit: (depth, fields, units + 1 and padding)."""
        return aligned_zeros((self.depth, fields, (self.width // LANES + 1) * LANES))

    def batches(self, x: Floats, order: Ints) -> Iterator[tuple[Ints, Singles]]:
        """Yield runs of `order`, each with its rows of `x` and a column of ones."""
        check_shapes(inputs=(x, ("rows", self.inputs)))
        size = int(np.clip(_WORK // len(self.values), 1, LONGEST_BATCH))
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            batch = np.empty((len(rows), self.inputs + 1), np.float32)
            _gather(x, rows, batch)
            yield rows, batch


@kernel
def _gather(x: Floats, rows: Ints, batch: Singles) -> None:
    for k in range(len(rows)):
        row = rows[k]
        for i in range(x.shape[1]):
            batch[k, i] = x[row, i]
        batch[k, x.shape[1]] = 1


@lru_cache(maxsize=4)
def _slots(inputs: int, width: int, depth: int) -> Ints:
    block, lane = np.divmod(np.arange(width + 1), LANES)
    slots, lines = [], 0
    for rows in [inputs + 1] + [width + 1] * (depth - 1):
        line = lines + block[:width] * rows + np.arange(rows)[:, None]
        slots.append((line * LINE + lane[:width]).ravel())
        lines = line.max() + 1
    return np.concatenate([*slots, (lines + block) * LINE + lane])
