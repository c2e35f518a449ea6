import numpy as np
import pytest
from scipy.spatial import KDTree

from errband.kernels.nearest import find_nearest, plant


@pytest.mark.parametrize("slack", [0.0, 1.5])
@pytest.mark.parametrize(("rows", "axes", "k"), [(5, 1, 5), (40, 3, 1), (3000, 12, 47)])
def test_the_neighbours_are_those_that_scipy_finds(rows, axes, k, slack):
    rng = np.random.default_rng(0)
    points = rng.standard_t(3, (2, rows, axes)).astype(np.float32)
    asked = np.hstack([points[:, :5], rng.standard_t(2, (2, 300, axes))], dtype=np.float32)
    near = np.empty((2, 305, k), np.int64)
    assert find_nearest(asked, slack, near, *plant(points))
    for own, wanted, found in zip(points, asked, near, strict=True):
        tree = KDTree(own, leafsize=32, balanced_tree=False)
        np.testing.assert_array_equal(found, tree.query(wanted, k, slack)[1].reshape(-1, k))


@pytest.mark.parametrize(("value", "k"), [(np.nan, 3), (np.inf, 3), (0, 101)])
def test_too_few_neighbours_are_reported(value, k):
    points = np.random.default_rng(0).normal(size=(1, 100, 2)).astype(np.float32)
    asked, near = np.full((1, 1, 2), value, np.float32), np.empty((1, 1, k), np.int64)
    assert not find_nearest(asked, 0.0, near, *plant(points))
