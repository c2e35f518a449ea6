"""Products of small matrices, computed a tile of vector registers at a time.

At 50 units BLAS spends as long packing its operands as multiplying. Here vectors run along the rows
of a panel, which is any matrix whose rows are contiguous. For the inner products, its number of
columns must be a multiple of `PANEL_STEP`. Where two operands differ in a size the smaller counts,
so nothing is read or written out of bounds.

A panel may also be given as a pair, `(panel, rows)`, and then only the listed rows take part. They
must be in rising order, and nothing checks that they are within bounds.
"""

from itertools import product as pairs
from math import prod
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from errband.core.arrays import Array
from errband.kernels.emitter import Emitter, matrix_type

PANEL_STEP = 16
_index = cgutils.intp_t


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def _emit_product(e: Emitter, add: bool = False, rectify: bool = False) -> None:
    b, (matrix, panel, out, *gates) = e.builder, e.arrays
    units = e.count_rows(out, (matrix, 0), *((gate, 0) for gate in gates))
    inner = e.count_rows(panel, (matrix, 1))
    columns = e.size(*((array, 1) for array in (panel, out, *gates)))
    done = _index(0)
    for count in (4, 2, 1) if e.roomy else (2, 1):
        start, done = done, e.whole(columns, count * e.lanes) if count > 1 else columns
        with e.loop(start, done, count * e.lanes) as column, e.loop(_index(0), units, 5) as first:
            mask = None if count > 1 else e.first_lanes(b.sub(columns, column))
            rows = e.tile_rows(out, first, 5, units)
            places = [place for row in rows for place in e.vectors(out, row, column, count)]
            firsts = [e.load(place, mask) if add else e.zero for place in places]
            cells = [cgutils.alloca_once_value(b, value) for value in firsts]
            with e.loop(_index(0), inner, 1) as position:
                k = e.row(panel, position)
                data = [e.load(place, mask) for place in e.vectors(panel, k, column, count)]
                for i, row in enumerate(rows):
                    weight = e.spread(b.load(e.element(matrix, row, k)))
                    e.accumulate(cells[i * count : (i + 1) * count], [weight], data)
            signs = [
                p for gate in gates for row in rows for p in e.vectors(gate, row, column, count)
            ]
            for i, (cell, place) in enumerate(zip(cells, places, strict=True)):
                value = b.load(cell)
                if rectify:  # this way round, NaN survives
                    value = b.select(b.fcmp_ordered("<", value, e.zero), e.zero, value)
                if signs:
                    firing = b.fcmp_ordered(">", e.load(signs[i], mask), e.zero)
                    value = b.select(firing, value, e.zero)
                e.store(value, place, mask)


def _emit_inner(e: Emitter, lower: bool) -> None:
    b, (left, right, out) = e.builder, e.arrays
    height, width = e.count_rows(left, (out, 0)), e.count_rows(right, (out, 1))
    columns = e.whole(e.size((left, 1), (right, 1)), e.lanes)
    tall, wide = (4, 4 if lower else 5) if e.roomy else (3, 3)
    with e.loop(_index(0), height, tall) as top:
        stop = e.least(width, b.add(top, _index(tall))) if lower else width
        with e.loop(_index(0), stop, wide) as first:
            rows = e.tile_rows(left, top, tall, height)
            others = e.tile_rows(right, first, wide, width)
            cells = [cgutils.alloca_once_value(b, e.zero) for _ in range(tall * wide)]
            with e.loop(_index(0), columns, e.lanes) as column:
                held = [e.load(e.vectors(right, row, column, 1)[0]) for row in others]
                for i, row in enumerate(rows):
                    data = e.load(e.vectors(left, row, column, 1)[0])
                    e.accumulate(cells[i * wide : (i + 1) * wide], [data], held)
            places = [e.element(out, *position) for position in pairs(rows, others)]
            totals = e.totals([b.load(cell) for cell in cells])
            sums = [b.fadd(b.load(p), total) for p, total in zip(places, totals, strict=True)]
            for value, place in zip(sums, places, strict=True):
                b.store(value, place)


def _compiled(emit: Any, *operands: Any, **options: bool) -> Any:
    """Numba's signature and generator for `emit`, on matrices of one type of float."""
    arrays = [matrix_type(operand) for operand in operands]
    if any(array.ndim != 2 or array.dtype != arrays[0].dtype for array in arrays):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit(Emitter(context, builder, signature.args, arguments), **options)
        return context.get_dummy_value()

    return types.none(*operands), generate


@intrinsic  # type: ignore[untyped-decorator]
def product(typing_context: Any, matrix: Any, panel: Any, out: Any) -> Any:
    """out = matrix @ panel. The matrix may have any strides, so it can be a transposed view."""
    return _compiled(_emit_product, matrix, panel, out)


@intrinsic  # type: ignore[untyped-decorator]
def add_product(typing_context: Any, matrix: Any, panel: Any, out: Any) -> Any:
    """out += matrix @ panel."""
    return _compiled(_emit_product, matrix, panel, out, add=True)


@intrinsic  # type: ignore[untyped-decorator]
def rectified_product(typing_context: Any, matrix: Any, panel: Any, out: Any) -> Any:
    """out = max(matrix @ panel, 0): a ReLU layer."""
    return _compiled(_emit_product, matrix, panel, out, rectify=True)


@intrinsic  # type: ignore[untyped-decorator]
def gated_product(typing_context: Any, matrix: Any, panel: Any, out: Any, gate: Any) -> Any:
    """out = matrix @ panel where gate > 0, and 0 elsewhere: a signal passed back through a ReLU."""
    return _compiled(_emit_product, matrix, panel, out, gate)


@intrinsic  # type: ignore[untyped-decorator]
def add_inner(typing_context: Any, left: Any, right: Any, out: Any) -> Any:
    """out += left @ right.T, for two panels."""
    return _compiled(_emit_inner, left, right, out, lower=False)


@intrinsic  # type: ignore[untyped-decorator]
def add_lower_inner(typing_context: Any, left: Any, right: Any, out: Any) -> Any:
    """Like `add_inner`, but only the diagonal and what lies below it are sure to be right."""
    return _compiled(_emit_inner, left, right, out, lower=True)
