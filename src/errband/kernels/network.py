"""The one network: z' = activation(z W + b), layer after layer, and its gradient.

`sizes` lists the units from the inputs (level 0) to the outputs. Layer l maps level l to level
l + 1. The parameters are one flat float32 array that holds each layer in turn as a matrix of shape
(inputs + 1, units), whose last row is the bias.

A batch lives in a workspace of three planes, and `block` gives one level of one plane as a
(rows, units) matrix. Write the inputs to `block(work, VALUES, sizes, 0, rows)` and call `forward`.
Then write d loss / d outputs to the last level of SIGNALS and call `backward`.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import cast

import numpy as np

from errband.core.arrays import Array, Ints, Singles, check_shapes
from errband.core.errors import ErrbandError
from errband.kernels.compile import kernel
from errband.kernels.tiles import add_product, aligned_zeros, product
from errband.kernels.vector_math import exp32, f32, prefer_wide_vectors

# NumPy integers, because Numba compiles a function again for each literal that it is called with.
_ZERO, _ONE, _TWO = cast(list[int], np.arange(3))
IDENTITY, RELU, SILU = _ZERO, _ONE, _TWO
VALUES, SLOPES, SIGNALS = _ZERO, _ONE, _TWO

MOST_DEPTH = 100
# At a time in `Network.evaluate`: a workspace that stays in the L2 cache.
_MOST_ROWS, _MOST_VALUES = 256, 2**16


@dataclass(frozen=True)
class Network:
    """A trained network. `output` is IDENTITY, or the activation if the last level is features."""

    sizes: Ints
    parameters: Singles
    activation: int = int(RELU)
    output: int = int(IDENTITY)

    def __post_init__(self) -> None:
        check_shapes(sizes=(self.sizes, ("levels",)))
        known = {self.activation, self.output} <= {IDENTITY, RELU, SILU}
        if not (2 <= len(self.sizes) <= MOST_DEPTH + 2 and self.sizes.min() >= 1 and known):
            raise ErrbandError("A network's depth, widths or activation are not possible.")
        check_shapes(parameters=(self.parameters, (count_parameters(self.sizes),)))

    def evaluate(self, x: Array, level: int = -1) -> Singles:
        """Return the units of one level (by default the outputs) for the rows of `x`."""
        check_shapes(inputs=(x, ("rows", int(self.sizes[0]))))
        level %= len(self.sizes)
        result = np.empty((len(x), self.sizes[level]), np.float32)
        batch = min(_MOST_ROWS, 1 + _MOST_VALUES // int(self.sizes.sum()))
        work = make_workspace(self.sizes, min(len(x), batch))
        for start in range(0, len(x), batch):
            rows = min(batch, len(x) - start)
            block(work, VALUES, self.sizes, 0, rows)[:] = x[start : start + rows]
            forward(self.parameters, self.sizes, self.activation, self.output, work, rows)
            result[start : start + rows] = block(work, VALUES, self.sizes, level, rows)
        return result


def count_parameters(sizes: Ints) -> int:
    """Return the length of the flat parameter array."""
    return sum((inputs + 1) * units for inputs, units in pairwise(sizes.tolist()))


def initial_parameters(sizes: Ints, rng: np.random.Generator, gain: float = 1.0) -> Singles:
    """Draw every weight and bias uniformly within ±gain/√(the layer's inputs)."""
    layers = [
        rng.uniform(-1, 1, (inputs + 1) * units) * gain / np.sqrt(inputs)
        for inputs, units in pairwise(sizes.tolist())
    ]
    return np.concatenate(layers).astype(np.float32)


def make_workspace(sizes: Ints, rows: int) -> Singles:
    """Allocate the three planes for batches of up to `rows` rows, each aligned to a cache line."""
    length = -(-rows * int(sizes.sum()) // 16) * 16
    return aligned_zeros((3, length))


@kernel
def layer_matrix(parameters: Singles, sizes: Ints, layer: int) -> Singles:
    """View one layer of a flat array (parameters or gradient) as (inputs + 1, units)."""
    start = 0
    for earlier in range(layer):
        start += (sizes[earlier] + 1) * sizes[earlier + 1]
    inputs, units = sizes[layer] + 1, sizes[layer + 1]
    return parameters[start : start + inputs * units].reshape(inputs, units)


@kernel
def block(work: Singles, plane: int, sizes: Ints, level: int, rows: int) -> Singles:
    """View one level of one plane of the workspace as (rows, units)."""
    start = 0
    for earlier in range(level):
        start += rows * sizes[earlier]
    return work[plane][start : start + rows * sizes[level]].reshape(rows, sizes[level])


@kernel
def forward_layer(
    parameters: Singles, sizes: Ints, layer: int, activation: int, work: Singles, rows: int
) -> None:
    """Fill VALUES and SLOPES (the activation's derivative) of level `layer + 1`."""
    prefer_wide_vectors()
    matrix = layer_matrix(parameters, sizes, layer)
    out = block(work, VALUES, sizes, layer + 1, rows)
    bias = matrix[sizes[layer]]
    for row in range(rows):
        for unit in range(len(bias)):
            out[row, unit] = bias[unit]
    add_product(block(work, VALUES, sizes, layer, rows), matrix, out)
    slopes = block(work, SLOPES, sizes, layer + 1, rows)
    activate(out.reshape(out.size), slopes.reshape(out.size), activation)


@kernel
def activate(values: Singles, slopes: Singles, activation: int) -> None:
    """Apply the activation to flat `values` in place, and write its derivative to `slopes`."""
    prefer_wide_vectors()
    if activation == RELU:
        for i in range(len(values)):
            slopes[i] = f32(1) if values[i] > 0 else f32(0)
            values[i] = f32(0) if values[i] < 0 else values[i]  # this way round, NaN survives
    elif activation == SILU:
        for i in range(len(values)):
            value = values[i]
            # The floor keeps later products out of the denormal range, which is very slow.
            gate = f32(1) / (f32(1) + exp32(f32(20) if value < f32(-20) else -value))
            values[i] = value * gate
            slopes[i] = gate + value * gate * (f32(1) - gate)
    else:
        for i in range(len(values)):
            slopes[i] = f32(1)


@kernel
def forward(
    parameters: Singles, sizes: Ints, activation: int, output: int, work: Singles, rows: int
) -> None:
    """Run every layer. The last one has the activation `output`."""
    last = len(sizes) - 2
    for layer in range(last + 1):
        forward_layer(parameters, sizes, layer, output if layer == last else activation, work, rows)


@kernel
def backward(parameters: Singles, sizes: Ints, work: Singles, rows: int, gradient: Singles) -> None:
    """Carry SIGNALS down from the last level, and add d loss / d parameters to `gradient`."""
    prefer_wide_vectors()
    for layer in range(len(sizes) - 2, -1, -1):
        signals = block(work, SIGNALS, sizes, layer + 1, rows)
        flat = signals.reshape(signals.size)
        slopes = block(work, SLOPES, sizes, layer + 1, rows).reshape(signals.size)
        for i in range(len(flat)):
            flat[i] *= slopes[i]

        by_weight = layer_matrix(gradient, sizes, layer)
        add_product(block(work, VALUES, sizes, layer, rows).T, signals, by_weight)
        by_bias = by_weight[sizes[layer]]
        for row in range(rows):
            for unit in range(len(by_bias)):
                by_bias[unit] += signals[row, unit]

        if layer > 0:
            matrix = layer_matrix(parameters, sizes, layer)
            turned = np.empty((sizes[layer + 1], sizes[layer]), np.float32)  # to contiguous rows
            for below in range(turned.shape[1]):
                for unit in range(len(turned)):
                    turned[unit, below] = matrix[below, unit]
            product(signals, turned, block(work, SIGNALS, sizes, layer, rows))
