"""Gradient descent on one row at a time, with momentum and weight decay, for a ReLU network.

    velocity ← momentum · velocity - rate · (∂(½ residual²)/∂w + decay · w)        w ← w + velocity

Where a hidden unit is silent, the weights that leave it have no gradient, and their step is one
fixed linear map A of (w, velocity). Those weights are left alone until the unit next fires, and
then take all the steps they missed at once, from a table of the powers of A. The result is the
same, for less than half of the work. The weights are laid out as in `pairs`.
"""

import numpy as np

from errband.core.arrays import Floats, Singles
from errband.kernels.compile import inlined, kernel
from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.lanes import LANES, Lanes, load, spread, store, total, where
from errband.kernels.pairs import LINE, layer_start, padded

FIELDS = 3
# A unit's value before and after the ReLU, and -rate · ∂loss/∂VALUE.
SUM, VALUE, SIGNAL = 0, 1, 2


def step_powers(rate: float, momentum: float, decay: float, rows: int) -> Singles:
    """Tabulate A⁰ to A^rows, (rows + 1, 2, 2)."""
    step = np.array([[1 - rate * decay, momentum], [-rate * decay, momentum]])
    powers = np.eye(2)[None]
    while len(powers) <= rows:
        powers = np.concatenate([powers, powers @ (powers[-1] @ step)])
    return powers[: rows + 1].astype(np.float32)


@inlined
def rectify(units: Singles, layer: int, width: int) -> None:
    """Fill a layer's VALUE from its SUM, and append the bias unit."""
    for j in range(0, width, LANES):
        sums = load(units, (layer, SUM, j))
        store(units, (layer, VALUE, j), where(sums < 0.0, 0.0, sums))
    units[layer, VALUE, width] = 1


@inlined
def through_relu(units: Singles, layer: int, j: int) -> Lanes:
    """Return a block's signals at its sums."""
    return where(load(units, (layer, SUM, j)) > 0.0, load(units, (layer, SIGNAL, j)), 0.0)


@inlined
def _step(weights: Singles, at: int, powers: Singles, missed: int, push: Lanes) -> Lanes:
    """Take a line's missed steps and then this row's; return the weights from between the two."""
    w, velocity = load(weights, at), load(weights, at + LANES)
    current = w * powers[missed, 0, 0] + velocity * powers[missed, 0, 1]
    velocity = push + w * powers[missed + 1, 1, 0] + velocity * powers[missed + 1, 1, 1]
    store(weights, at, current + velocity)
    store(weights, at + LANES, velocity)
    return current


@kernel
def descend_rows(
    weights: Singles,
    powers: Singles,
    x: Singles,
    y: Floats,
    units: Singles,
    width: int,
    rate: float,
) -> None:
    """Take a step for each row in turn, in place. The last column of `x` is ones."""
    mode = flush_denormals()
    inputs, top = x.shape[1] - 1, len(units) - 1
    output = layer_start(top + 1, inputs, width)
    # Unsigned, so that indexing with them needs no test for a negative position.
    firing = np.empty((top, width + 1), np.uint32)
    missed = np.empty((top, width + 1), np.uint32)
    counts = np.empty(top, np.int64)
    taken = np.zeros((top, width + 1), np.int64)  # steps, by the weights that leave each unit
    for row in range(len(x)):
        for j in range(0, width, LANES):
            sums = spread(0)
            for i in range(inputs + 1):
                sums += load(weights, 2 * j * (inputs + 1) + i * LINE) * x[row, i]
            store(units, (0, SUM, j), sums)
        rectify(units, 0, width)
        for below in range(top):
            count = 0
            for i in range(width + 1):
                firing[below, np.uint32(count)] = i
                count += units[below, VALUE, i] > 0
            counts[below] = count
            for k in range(count):
                missed[below, k] = row - taken[below, firing[below, k]]
                taken[below, firing[below, k]] = row + 1
            for j in range(0, width, LANES):
                start = layer_start(below + 1, inputs, width) + 2 * j * (width + 1)
                sums, coasted = spread(0), spread(0)
                for k in range(count):
                    i = firing[below, k]
                    value, at = units[below, VALUE, i], start + i * LINE
                    sums += load(weights, at) * (value * powers[missed[below, k], 0, 0])
                    coasted += load(weights, at + LANES) * (value * powers[missed[below, k], 0, 1])
                store(units, (below + 1, SUM, j), sums + coasted)
            rectify(units, below + 1, width)

        sums = spread(0)
        for j in range(0, width + 1, LANES):
            sums += load(weights, output + 2 * j) * load(units, (top, VALUE, j))
        signal = rate * (y[row] - total(sums))
        for j in range(0, width + 1, LANES):
            w = _step(weights, output + 2 * j, powers, 0, load(units, (top, VALUE, j)) * signal)
            store(units, (top, SIGNAL, j), w * signal)

        for below in range(top - 1, -1, -1):
            for j in range(0, width, LANES):
                start = layer_start(below + 1, inputs, width) + 2 * j * (width + 1)
                signals = through_relu(units, below + 1, j)
                for k in range(counts[below]):
                    i = firing[below, k]
                    push = signals * units[below, VALUE, i]
                    w = _step(weights, start + i * LINE, powers, missed[below, k], push)
                    earlier = units[below, SIGNAL, i] if j else np.float32(0)
                    units[below, SIGNAL, i] = earlier + total(w * signals)
        for j in range(0, width, LANES):
            signals = through_relu(units, 0, j)
            for i in range(inputs + 1):
                _step(weights, 2 * j * (inputs + 1) + i * LINE, powers, 0, signals * x[row, i])

    for below in range(top):
        for line in range(padded(width) // LANES * (width + 1)):
            owed = len(x) - taken[below, line % (width + 1)]
            if owed > 0:
                at = layer_start(below + 1, inputs, width) + line * LINE
                _step(weights, at, powers, owed - 1, spread(0))
    restore_denormals(mode)
