"""Rows beside the training range: the default model's `input_range.py` and `gaps.py`."""

import math

import numpy as np

from errband.core.arrays import Floats
from errband.kernels.compile import kernel

_ROUNDING = 1e-9


@kernel
def draw_in(x: Floats, limits: Floats, out: Floats) -> None:
    """Show rows to the experts. `limits` holds each input's low, high, gain and reach."""
    for row in range(len(x)):
        for j in range(x.shape[1]):
            value, reach = x[row, j], limits[3, j]
            inside = min(max(value, limits[0, j]), limits[1, j])
            if value != inside:
                inside += reach * math.asinh((value - inside) / reach)
            out[row, j] = inside * limits[2, j]


@kernel
def fill_gap_terms(
    x: Floats,
    doubts: Floats,
    limits: Floats,
    out: Floats,
    totals: Floats,
    edges: Floats,
    table: Floats,
    bridge_factor: float,
    by_spread: float,
    by_model: float,
    half_gap: float,
    linear: float,
    quadratic: float,
    far_from: float,
    far_span: float,
) -> None:
    """Write to `out` (3, rows, inputs) each cell's variance, and the ends of its empty stretch.

    `totals` gets each row's sum. `table` holds each input's usual bridge, its slope, its factor on
    a far distance, and whether it is long-tailed.
    """
    usual, slopes, far, long_tailed = table[0], table[1], table[2], table[3]
    for row in range(len(x)):
        bridges = 0.0
        for j in range(x.shape[1]):
            value, gap = x[row, j], 0
            while gap + 1 < edges.shape[1] and value > edges[j, gap + 1, 0]:
                gap += 1
            start, stop = edges[j, gap, 0], edges[j, gap, 1]
            bridge = (value - start) * (stop - value) / (stop - start)  # NaN in the padding
            out[0, row, j] = bridge - usual[j] if bridge > usual[j] else 0.0
            out[1, row, j], out[2, row, j] = start, stop
            bridges += out[0, row, j]
        doubt = (by_spread * doubts[0, row] + by_model * doubts[1, row]) / (bridges + half_gap)
        for j in range(x.shape[1]):
            out[0, row, j] *= bridge_factor * slopes[j] + doubt
            value, low, high = x[row, j], limits[0, j], limits[1, j]
            if value < low - _ROUNDING:
                distance, out[1, row, j], out[2, row, j] = low - value, -np.inf, low
            elif value > high + _ROUNDING:
                distance, out[1, row, j], out[2, row, j] = value - high, high, np.inf
            else:
                continue
            # A constant input has no scale of its own, so any change to it counts as one unit.
            distance = distance if limits[2, j] else 1.0
            distance = math.asinh(distance) if long_tailed[j] else distance
            out[0, row, j] += slopes[j] * distance * (linear + quadratic * distance)
            out[0, row, j] += far[j] * min(max(distance - far_from, 0.0), far_span) ** 2
        totals[row] = 0
        for j in range(x.shape[1]):
            totals[row] += out[0, row, j]
