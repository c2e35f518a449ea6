import numba
import numpy as np
import pytest

from errband.kernels.denormals import flush_denormals, restore_denormals
from errband.kernels.lanes import (
    LANES,
    load,
    power_of_two,
    rint,
    spread,
    sqrt,
    store,
    total,
    where,
)


def every_operation(x, out):
    a, b = load(x, (0, 3)), load(x, (1, 0))
    a += 2 * b - 1.5 / (abs(b) + 1) * a
    store(out, 0, where((a > 0.0) & (b < a), sqrt(abs(a)), spread(7) - a))
    store(out, LANES, power_of_two(rint(b * 20)))
    return total(b)


def test_compiled_lanes_agree_with_their_numpy_meaning():
    x = np.random.default_rng(0).normal(size=(2, LANES + 3)).astype(np.float32)
    plain, compiled = np.zeros((2, 2 * LANES), np.float32)
    expected = every_operation(x, plain)
    assert numba.njit(every_operation)(x, compiled) == pytest.approx(expected, abs=1e-5)
    np.testing.assert_allclose(compiled, plain, rtol=1e-5)


def test_bounds_checks_cover_the_last_lane():
    @numba.njit(boundscheck=True)
    def read(x, start):
        return total(load(x, (0, start)))

    x = np.ones((2, LANES + 1), np.float32)
    assert read(x, 1) == LANES
    with pytest.raises(IndexError):
        read(x, 2)


def test_flushing_denormals_ends_with_the_kernel():
    @numba.njit
    def halve(x):
        mode = flush_denormals()
        x[0] *= np.float32(0.5)
        restore_denormals(mode)

    x = np.array([2e-38], np.float32)
    halve(x)
    assert x[0] < 1.1e-38
    assert np.float32(2e-38) * np.float32(0.5) > 0
