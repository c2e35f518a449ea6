import numpy as np
import pytest
from numpy.testing import assert_array_equal

from errband.kernels.panels import live_rows, make_panels


@pytest.mark.parametrize("rows", [1, 400, 401, 768, 2345])
@pytest.mark.parametrize("spread", [0.0, 1.0])
def test_every_row_is_laid_out_once_with_its_own_target(rows, spread):
    x = spread * np.random.default_rng(rows).standard_normal((rows, 3))
    columns = np.hstack(make_panels(x, np.arange(rows), np.array([3, 2])))
    assert_array_equal(columns[3], np.arange(columns.shape[1]) < rows)
    assert not columns[:, rows:].any()
    order = columns[-1, :rows].astype(int)
    assert_array_equal(np.sort(order), np.arange(rows))
    assert_array_equal(columns[:3, :rows].T, x[order].astype(np.float32))


def test_rows_that_lie_together_share_a_panel():
    rng = np.random.default_rng(0)
    cluster = rng.permutation(1600) // 400
    x = rng.normal(size=(1600, 5)) + 10 * cluster[:, None] * [1, -1, 0, 1, 1]
    targets = make_panels(x, cluster, np.array([5, 2]))[:, -1]
    assert_array_equal(np.ptp(targets, axis=1), np.zeros(4))


def test_a_unit_is_live_if_any_row_fires_it_or_has_overflowed():
    level = np.zeros((6, 48), np.float32)
    level[0, 0], level[2, -1], level[3, 7] = 1, 1e-30, np.nan
    assert_array_equal(live_rows(level, 5), [0, 2, 3, 5])
