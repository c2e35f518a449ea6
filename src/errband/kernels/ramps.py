"""Ramps of the inputs, which let a network follow jumps."""

import numpy as np

from errband.core.arrays import Ints, Singles
from errband.kernels.compile import kernel
from errband.kernels.vector_math import prefer_wide_vectors


@kernel
def fill_ramps(x: Singles, rows: Ints, columns: Ints, ramps: Singles, out: Singles) -> None:
    """out[i, j] = clip(x[rows[i], columns[j]], start, stop) × slope + offset, as in `ramps`."""
    prefer_wide_vectors()
    start, stop, slope, offset = ramps[0], ramps[1], ramps[2], ramps[3]
    for i in range(len(rows)):
        row, values = x[rows[i]], out[i]
        for j in range(len(columns)):
            values[j] = row[np.uint64(columns[j])]  # unsigned, to skip Python's negative indexing
        for j in range(len(columns)):
            value = start[j] if values[j] < start[j] else values[j]
            values[j] = (stop[j] if value > stop[j] else value) * slope[j] + offset[j]
