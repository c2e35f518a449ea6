import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from errband.kernels import emitter, tiles

# Widths on both sides of a tile, and column counts that need each of the tile shapes.
SHAPES = [(1, 1, 16), (3, 7, 48), (5, 4, 64), (51, 50, 112), (13, 22, 176)]
RAGGED = [(4, 6, 1), (9, 32, 15), (8, 3, 50), (2, 11, 127)]


@numba.njit
def run_products(matrix, panel, gate, out):
    tiles.product(matrix.T, panel, out[0])
    tiles.add_product(matrix.T, panel, out[1])
    tiles.rectified_product(matrix.T, panel, out[2])
    tiles.gated_product(matrix.T, panel, out[3], gate)


@numba.njit
def run_inner(left, right, out):
    tiles.add_inner(left, right, out)


@numba.njit
def run_lower(panel, out):
    tiles.add_lower_inner(panel, panel, out)


def normals(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize(("inputs", "units", "columns"), SHAPES + RAGGED)
def test_products_match_numpy_and_leave_spare_rows_alone(inputs, units, columns):
    matrix, panel = normals(inputs, units), normals(inputs + 2, columns)
    gate, before = normals(units, columns), normals(4, units + 1, columns)
    out = before.copy()
    run_products(matrix, panel, gate, out)
    plain = matrix.T @ panel[:inputs]
    expected = [plain, before[1, :-1] + plain, np.maximum(plain, 0), plain * (gate > 0)]
    assert_allclose(out[:, :-1], expected, atol=2e-5)
    assert_array_equal(out[:, -1], before[:, -1])


def test_a_relu_layer_passes_nan_on():
    out = np.zeros((4, 2, 16), np.float32)
    run_products(np.full((2, 2), np.nan, np.float32), normals(2, 16), normals(2, 16), out)
    assert np.isnan(out[2]).all()


@pytest.mark.parametrize(("height", "width", "columns"), SHAPES)
def test_inner_products_are_added_once_each(height, width, columns):
    left, right = normals(height + 1, columns), normals(width, columns)
    out = np.ones((height, width), np.float32)
    run_inner(left, right, out)
    assert_allclose(out, 1 + left[:height] @ right.T, atol=1e-4)

    panel, gram = left.astype(float), np.ones((height + 1, height + 4))
    run_lower(panel, gram)
    assert_allclose(np.tril(gram[:, : height + 1]), np.tril(1 + panel @ panel.T))


@pytest.mark.parametrize("register_bytes", [16, 32, 64])
def test_only_listed_rows_take_part_on_registers_of_any_size(register_bytes, monkeypatch):
    monkeypatch.setattr(emitter, "register_bytes", lambda context: register_bytes)

    @numba.njit
    def run(matrix, panel, inputs, units, gate, out, inner, doubles, gram):
        tiles.gated_product(matrix.T, (panel, inputs), (out, units), gate)
        tiles.add_inner((panel, inputs), (gate, units), inner)
        tiles.add_lower_inner((doubles, inputs), (doubles, inputs), gram)

    matrix, panel, gate = normals(23, 17), normals(23, 112), normals(17, 112)
    doubles, rng = panel.astype(float), np.random.default_rng(0)
    for share in (0.0, 0.2, 0.7, 1.0):
        inputs, units = rng.random(23) < share, rng.random(17) < share
        out, inner, gram = np.ones_like(gate), np.ones_like(matrix), np.ones((23, 23))
        run(matrix, panel, *inputs.nonzero(), *units.nonzero(), gate, out, inner, doubles, gram)
        kept = doubles * inputs[:, None]
        assert_allclose(out, np.where(units[:, None], matrix.T @ kept * (gate > 0), 1), atol=2e-5)
        assert_allclose(inner, 1 + kept @ gate.T * units, atol=1e-4)
        assert_allclose(np.tril(gram), np.tril(1 + kept @ kept.T))


def test_aligned_zeros_start_on_a_cache_line():
    assert all(tiles.aligned_zeros((3, size)).ctypes.data % 64 == 0 for size in range(1, 9))
