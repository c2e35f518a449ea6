"""Walking decision trees whose nodes are numbered depth first, so a left child is the next node."""

import numpy as np

from errband.core.arrays import Ints, Singles, SmallInts
from errband.kernels.compile import kernel


@kernel
def find_leaves(
    x: Singles, roots: Ints, columns: SmallInts, values: Singles, right: SmallInts, out: Ints
) -> None:
    """Write to `out` (trees, rows) the node at which each row ends.

    A row goes left where x[column] <= value. A leaf has 0 for its right child.
    """
    for tree in range(len(roots)):
        for row in range(len(x)):
            node = np.uint64(roots[tree])  # unsigned, to skip Python's negative indexing
            while right[node] != 0:
                left = x[row, np.uint64(columns[node])] <= values[node]
                node = node + np.uint64(1) if left else np.uint64(right[node])
            out[tree, row] = node
