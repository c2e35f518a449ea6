"""A row's nearest neighbours in SciPy's k-d trees, since its own search costs 14 µs to call.

The search is best first (Arya and Mount 1993), and finds the rows that `KDTree.query` does.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from errband.core.arrays import Floats, Ints, Singles
from errband.kernels.compile import inlined, kernel

_LEAF_SIZE = 32


class SearchTrees(NamedTuple):
    """A tree for each set of points, with their nodes numbered depth first from the `roots`.

    `places` (sets, rows, axes) are the points in the order of the leaves, and `rows` says which
    they are. `boxes` (sets, 2, axes) bound them. A node's `links` are its axis (-1 for a leaf), its
    second child, and the start and stop of its places. Its `cuts` are its cell's low end, split
    and high end along that axis.
    """

    places: Singles
    rows: Ints
    boxes: Floats
    roots: Ints
    links: Ints
    cuts: Floats


def plant(points: Singles) -> SearchTrees:
    """Build the trees of `points`, (sets, rows, axes)."""
    trees = [cKDTree(each, _LEAF_SIZE, balanced_tree=False) for each in points]
    roots: list[int] = []
    links: list[list[int]] = []
    cuts: list[tuple[float, float, float]] = []
    for tree in trees:
        roots.append(len(links))
        pending = [(tree.tree, tree.mins.tolist(), tree.maxes.tolist(), [0, 0])]
        while pending:
            node, low, high, parent = pending.pop()
            axis, split, parent[1] = node.split_dim, node.split, len(links)
            links.append([axis, 0, node.start_idx, node.end_idx])
            cuts.append((low[axis], split, high[axis]))
            if axis >= 0:
                above, below = low.copy(), high.copy()
                above[axis] = below[axis] = split
                pending += [
                    (node.greater, above, high, links[-1]),
                    (node.lesser, low, below, [0, 0]),
                ]
    rows = np.array([tree.indices for tree in trees], np.int64)
    places = np.take_along_axis(points, rows[..., None], axis=1)
    boxes = np.array([(tree.mins, tree.maxes) for tree in trees])
    nodes = np.array(roots, np.int64), np.array(links, np.int64), np.array(cuts)
    return SearchTrees(places, rows, boxes, *nodes)


@inlined
def _insert(keys: Any, items: Any, count: Any, key: Any, item: Any) -> None:
    """Put an item among the first `count`, whose keys rise."""
    at, one = np.uint64(count), np.uint64(1)  # unsigned, to skip Python's negative indexing
    while at > 0 and keys[at - one] > key:
        keys[at], items[at] = keys[at - one], items[at - one]
        at -= one
    keys[at], items[at] = key, item


@inlined
def _outside(value: Any, low: Any, high: Any) -> Any:
    return max(low - value, value - high, 0.0) ** 2


@kernel
def find_nearest(
    asked: Singles,
    slack: float,
    out: Ints,
    places: Singles,
    rows: Ints,
    boxes: Floats,
    roots: Ints,
    links: Ints,
    cuts: Floats,
) -> bool:
    """Write to `out` (sets, asked, k) the nearest rows to `asked` (sets, asked, axes), in order.

    A neighbour may be 1 + `slack` times as far as the true one. Return False if k are not found.
    """
    k, axes, share = out.shape[2], asked.shape[2], 1 / (1 + slack) ** 2
    nearest, waiting, cells = np.empty(k), np.empty(len(links)), np.empty(len(links), np.int64)
    for tree in range(len(asked)):
        for row in range(asked.shape[1]):
            x, found, node = asked[tree, row], out[tree, row], roots[tree]
            count, queued, reach, gap = 0, 0, np.inf, 0.0  # `reach` and `gap` are squared distances
            for axis in range(axes):
                gap += _outside(x[axis], boxes[tree, 0, axis], boxes[tree, 1, axis])
            while links[node, 0] < 0 or gap <= reach * share:
                if links[node, 0] >= 0:  # go on to the nearer child, and queue the other
                    value, split = x[links[node, 0]], cuts[node, 1]
                    far = gap + (value - split) ** 2 - _outside(value, cuts[node, 0], cuts[node, 2])
                    first, second = node + 1, links[node, 1]
                    node, other = (first, second) if value < split else (second, first)
                    if far <= reach * share:
                        _insert(waiting, cells, queued, -far, other)
                        queued += 1
                    continue
                for at in range(links[node, 2], links[node, 3]):
                    distance = 0.0
                    for axis in range(axes):
                        distance += (np.float64(places[tree, at, axis]) - x[axis]) ** 2
                    if distance < reach:
                        count = min(count + 1, k)
                        _insert(nearest, found, count - 1, distance, rows[tree, at])
                        reach = nearest[k - 1] if count == k else reach
                if queued == 0:
                    break
                queued -= 1
                node, gap = cells[queued], -waiting[queued]
            if count < k:
                return False
    return True
