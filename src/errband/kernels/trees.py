"""Walking decision trees whose nodes are numbered depth first, so a left child is the next node."""

import numpy as np

from errband.core.arrays import Floats, Ints, Singles, SmallInts
from errband.kernels.compile import kernel


@kernel
def find_leaves(
    x: Floats, out: Ints, roots: Ints, columns: SmallInts, values: Singles, right: SmallInts
) -> None:
    """Write to `out` (trees, rows) the node at which each row ends.

    A row goes left where x[column] <= value, in single precision. A leaf's right child is 0.
    """
    for row in range(len(x)):
        for tree in range(len(roots)):
            out[tree, row] = roots[tree]
        walking = True
        while walking:  # a step in every tree, so that the waits for memory overlap
            walking = False
            for tree in range(len(roots)):
                node = np.uint64(out[tree, row])  # unsigned, to skip Python's negative indexing
                left = np.float32(x[row, np.uint64(columns[node])]) <= values[node]
                inner, here = right[node] != 0, np.int64(node)
                out[tree, row] = here + inner * (1 + (not left) * (right[node] - here - 1))
                walking |= inner


@kernel
def predict_trees(
    x: Floats, out: Floats, roots: Ints, columns: SmallInts, values: Singles, right: SmallInts
) -> None:
    """Write to `out` (3, rows) the mean and the variance of each row's leaves, and 0."""
    leaves = np.empty((len(roots), len(x)), np.int64)
    find_leaves(x, leaves, roots, columns, values, right)
    for row in range(len(x)):
        total = squares = 0.0
        for tree in range(len(roots)):
            total += values[leaves[tree, row]]
        for tree in range(len(roots)):
            squares += (values[leaves[tree, row]] - total / len(roots)) ** 2
        out[0, row], out[1, row], out[2, row] = total / len(roots), squares / len(roots), 0
