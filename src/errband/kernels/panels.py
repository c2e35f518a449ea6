"""The ReLU network of `network`, run over a whole table that is laid out for `tiles`.

The table is cut into panels, (panels, height, columns), with one data row in each column. From the
top, a panel holds each level's units followed by a row of ones, and at the bottom the target. A
column that only pads the last panel has zeros in place of the ones, so it is zero throughout and
adds nothing to any sum.

A unit that fires for no row of a panel adds nothing either, so the products leave it out. Rows that
lie close together share a panel, which makes that the case for up to half of the units.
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
from errband.kernels.vector_math import prefer_wide_vectors

# Long sums repay their last, sideways additions, but fewer units are silent in a wide panel.
_MOST_COLUMNS = 400
_AXIS_ROWS = 256


def make_panels(x: Floats, y: Floats, sizes: Ints) -> Singles:
    """Lay out `x` (rows, sizes[0]) and `y` (rows,), with room for the hidden levels."""
    count = -(-len(y) // _MOST_COLUMNS)
    columns = -(-len(y) // (count * PANEL_STEP)) * PANEL_STEP
    if columns % 128 == 0:  # the rows of such a panel would compete for the same few cache sets
        columns += PANEL_STEP
    ones = np.cumsum(sizes + 1) - 1
    panels = aligned_zeros((-(-len(y) // columns), int(ones[-1]) + 2, columns))
    for panel, rows in zip(panels, _neighbourhoods(x, np.arange(len(y)), columns), strict=True):
        used = panel[:, : len(rows)]
        used[: sizes[0]], used[ones], used[-1] = x[rows].T, 1, y[rows]
    return panels


def _neighbourhoods(x: Floats, rows: Ints, size: int) -> list[Ints]:
    """Halve `rows` across their longest axis, until each part but the last has `size` of them."""
    parts = -(-len(rows) // size)
    if parts == 1:
        return [rows]
    axis = _longest_axis(x[rows[:: 1 + len(rows) // _AXIS_ROWS]])
    order = np.argsort(np.einsum("ij,j", x.take(rows, axis=0), axis))
    halves = np.split(rows[order], [parts // 2 * size])
    return [part for half in halves for part in _neighbourhoods(x, half, size)]


def _longest_axis(x: Floats) -> Floats:
    """Power iteration, without BLAS, whose rounding would make the order depend on its threads."""
    centred = x - x.mean(axis=0)
    axis = centred[np.argmax(np.einsum("ij,ij->i", centred, centred))]
    for _ in range(4):
        axis = np.einsum("i,ij", np.einsum("ij,j", centred, axis), centred)
        axis /= np.abs(axis).max() or 1.0
    return axis


@kernel
def live_rows(level: Singles, units: int) -> Ints:
    """List the rows of `level`, less those among the first `units` that are zero throughout."""
    prefer_wide_vectors()
    rows, count = np.empty(len(level), np.int64), 0
    for unit in range(len(level)):
        live = unit >= units or level[unit, 0] != 0
        if not live:
            for column in range(level.shape[1]):
                live |= level[unit, column] != 0
        rows[count] = unit
        count += live
    return rows[:count]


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
        level, above = panel[: len(matrix)], panel[len(matrix) :]
        rectified_product(matrix.T, (level, live_rows(level, sizes[layer])), above)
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
    above = from_level(panel, sizes, len(sizes) - 1)
    live = live_rows(above, sizes[-1])
    matrix, source, firing = slopes, (above, live), live[:-2]
    for layer in range(len(sizes) - 2, -1, -1):
        signal, below = (signals[layer % 2], firing), from_level(panel, sizes, layer)
        gated_product(matrix, source, signal, above)
        live = live_rows(below[: sizes[layer] + 1], sizes[layer])
        add_inner((below, live), signal, layer_matrix(gradient, sizes, layer))
        matrix, source = layer_matrix(parameters, sizes, layer), signal
        above, firing = below, live[:-1]
