"""The ReLU network of `network`, run over a whole table that is laid out for `tiles`.

The table is cut into panels, (panels, height, columns), with one data row in each column. From the
top, a panel holds each level's units followed by a row of ones, and at the bottom the target. A
column that only pads the last panel has zeros in place of the ones, so it is zero throughout and
adds nothing to any sum.
"""

import numpy as np

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.compile import kernel
from errband.kernels.network import layer_matrix
from errband.kernels.tiles import (
    PANEL_STEP,
    add_inner,
    aligned_zeros,
    gated_product,
    rectified_product,
)

_MOST_COLUMNS = 640  # long sums repay their last, sideways additions, yet stay in the L2 cache


def make_panels(x: Floats, y: Floats, sizes: Ints) -> Singles:
    """Lay out `x` (rows, sizes[0]) and `y` (rows,), with room for the hidden levels."""
    count = -(-len(y) // _MOST_COLUMNS)
    columns = -(-len(y) // (count * PANEL_STEP)) * PANEL_STEP
    if columns % 128 == 0:  # the rows of such a panel would compete for the same few cache sets
        columns += PANEL_STEP
    ones = np.cumsum(sizes + 1) - 1
    panels = aligned_zeros((-(-len(y) // columns), int(ones[-1]) + 2, columns))
    for index, panel in enumerate(panels):
        rows = slice(index * columns, (index + 1) * columns)
        used = panel[:, : len(y[rows])]
        used[: sizes[0]], used[ones], used[-1] = x[rows].T, 1, y[rows]
    return panels


@kernel
def from_level(panel: Singles, sizes: Ints, level: int) -> Singles:
    """View a panel from the first unit of `level` to the bottom."""
    start = 0
    for earlier in range(level):
        start += sizes[earlier] + 1
    return panel[start:]


@kernel
def forward(parameters: Singles, sizes: Ints, panel: Singles) -> Singles:
    """Fill in the hidden levels, and return the bottom of the panel: [Φ 1 y], transposed."""
    for layer in range(len(sizes) - 1):
        matrix = layer_matrix(parameters, sizes, layer)
        above = panel[len(matrix) :]
        rectified_product(matrix.T, panel, above)
        panel = above
    return panel


@kernel
def backward(
    parameters: Singles,
    sizes: Ints,
    panel: Singles,
    slopes: Singles,
    signals: Singles,
    gradient: Singles,
) -> None:
    """Add to `gradient`, for a loss with d loss / dΦᵀ = `slopes` @ [Φ 1 y]ᵀ.

    `signals` is room for two panels, each as high as the widest hidden level.
    """
    matrix, source = slopes, from_level(panel, sizes, len(sizes) - 1)
    for layer in range(len(sizes) - 2, -1, -1):
        signal = signals[layer % 2]
        gated_product(matrix, source, signal, from_level(panel, sizes, layer + 1))
        add_inner(from_level(panel, sizes, layer), signal, layer_matrix(gradient, sizes, layer))
        matrix, source = layer_matrix(parameters, sizes, layer)[:-1], signal
