"""Products of small matrices, computed a tile of vector registers at a time.

At 50 units BLAS spends as long packing its operands as multiplying. Here vectors run along the rows
of a panel, which is any matrix whose rows are contiguous. For the inner products, its number of
columns must be a multiple of `PANEL_STEP`. Where two operands differ in a size the smaller counts,
so nothing is read or written out of bounds.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import product as pairs
from math import prod
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from errband.core.arrays import Array

PANEL_STEP = 16
_FUSE = ("contract",)
_index = cgutils.intp_t


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float32) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


class _Emitter:
    """Writes the loops and vector instructions for one product, for the processor at hand."""

    def __init__(self, context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        self.builder = builder
        features = context.codegen().magic_tuple()[2]
        size = 64 if "+avx512f" in features else 32 if "+avx" in features else 16
        self.roomy = size == 64  # 32 registers, and not 16
        real = signature.args[0].dtype
        self.lanes = size * 8 // real.bitwidth
        self.vector = ir.VectorType(context.get_value_type(real), self.lanes)
        self.zero = self.vector(None)
        self.arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
            if isinstance(kind, types.Array)
        ]

    def least(self, *values: Any) -> Any:
        b = self.builder
        return reduce(lambda x, y: b.select(b.icmp_signed("<", x, y), x, y), values)

    def size(self, *axes: tuple[Any, int]) -> Any:
        return self.least(*(self.builder.extract_value(array.shape, k) for array, k in axes))

    @contextmanager
    def loop(self, start: Any, stop: Any, step: int) -> Iterator[Any]:
        with cgutils.for_range_slice(self.builder, start, stop, _index(step)) as (position, _):
            yield position

    def whole(self, count: Any, step: int) -> Any:
        return self.builder.sub(count, self.builder.srem(count, _index(step)))

    def tile_rows(self, first: Any, count: int, stop: Any) -> list[Any]:
        """A tile that overhangs repeats the last row, and so writes the same values twice."""
        last = self.builder.sub(stop, _index(1))
        return [self.least(self.builder.add(first, _index(i)), last) for i in range(count)]

    def element(self, array: Any, row: Any, column: Any) -> Any:
        b = self.builder
        steps = map(b.mul, (row, column), cgutils.unpack_tuple(b, array.strides))
        address = b.gep(b.bitcast(array.data, cgutils.voidptr_t), [b.add(*steps)])
        return b.bitcast(address, array.data.type)

    def vectors(self, array: Any, row: Any, column: Any, count: int) -> list[Any]:
        b = self.builder
        first = b.bitcast(
            b.gep(self.element(array, row, _index(0)), [column]), self.vector.as_pointer()
        )
        return [b.gep(first, [_index(i)]) for i in range(count)]

    def first_lanes(self, count: Any) -> Any:
        """A mask, for the last few columns of a panel."""
        kind = ir.VectorType(cgutils.int32_t, self.lanes)
        b, ends = self.builder, kind(None)
        ends = b.insert_element(ends, b.trunc(count, cgutils.int32_t), cgutils.int32_t(0))
        ends = self.shuffle(ends, ends, [0] * self.lanes)
        return b.icmp_signed("<", kind(list(range(self.lanes))), ends)

    def load(self, pointer: Any, mask: Any = None) -> Any:
        if mask is None:
            return self.builder.load(pointer, align=4)
        return self._masked("load", self.vector, [pointer, cgutils.int32_t(4), mask, self.zero])

    def store(self, value: Any, pointer: Any, mask: Any) -> None:
        if mask is None:
            self.builder.store(value, pointer, align=4)
        else:
            self._masked("store", ir.VoidType(), [value, pointer, cgutils.int32_t(4), mask])

    def _masked(self, action: str, result: Any, arguments: list[Any]) -> Any:
        vector = f"v{self.lanes}{self.vector.element.intrinsic_name}"
        prototype = ir.FunctionType(result, [argument.type for argument in arguments])
        name = f"llvm.masked.{action}.{vector}.p0{vector}"
        return self.builder.call(
            cgutils.get_or_insert_function(self.builder.module, prototype, name), arguments
        )

    def shuffle(self, x: Any, y: Any, picks: list[int]) -> Any:
        return self.builder.shuffle_vector(x, y, ir.VectorType(cgutils.int32_t, len(picks))(picks))

    def spread(self, number: Any) -> Any:
        first = self.builder.insert_element(self.zero, number, cgutils.int32_t(0))
        return self.shuffle(first, first, [0] * self.lanes)

    def accumulate(self, cells: list[Any], left: list[Any], right: list[Any]) -> None:
        b = self.builder
        for cell, (x, y) in zip(cells, pairs(left, right), strict=True):
            b.store(b.fadd(b.load(cell), b.fmul(x, y, flags=_FUSE), flags=_FUSE), cell)

    def totals(self, vectors: list[Any]) -> list[Any]:
        """Sum the lanes of each vector, folding two vectors into one at every step."""
        count, b = len(vectors), self.builder
        even, odd = (list(range(first, 2 * self.lanes, 2)) for first in (0, 1))
        for _ in range(self.lanes.bit_length() - 1):
            vectors = [
                b.fadd(self.shuffle(x, y, even), self.shuffle(x, y, odd))
                for x, y in zip(vectors[::2], [*vectors[1::2], self.zero], strict=False)
            ]
        places = (divmod(i, self.lanes) for i in range(count))
        return [b.extract_element(vectors[k], cgutils.int32_t(lane)) for k, lane in places]


def _emit_product(e: _Emitter, add: bool = False, rectify: bool = False) -> None:
    b, (matrix, panel, out, *gates) = e.builder, e.arrays
    units = e.size((matrix, 0), *((array, 0) for array in (out, *gates)))
    inner = e.size((matrix, 1), (panel, 0))
    columns = e.size(*((array, 1) for array in (panel, out, *gates)))
    done = _index(0)
    for count in (4, 2, 1) if e.roomy else (2, 1):
        start, done = done, e.whole(columns, count * e.lanes) if count > 1 else columns
        with e.loop(start, done, count * e.lanes) as column, e.loop(_index(0), units, 5) as first:
            mask = None if count > 1 else e.first_lanes(b.sub(columns, column))
            rows = e.tile_rows(first, 5, units)
            places = [place for row in rows for place in e.vectors(out, row, column, count)]
            firsts = [e.load(place, mask) if add else e.zero for place in places]
            cells = [cgutils.alloca_once_value(b, value) for value in firsts]
            with e.loop(_index(0), inner, 1) as k:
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


def _emit_inner(e: _Emitter, lower: bool) -> None:
    b, (left, right, out) = e.builder, e.arrays
    height, width = e.size((left, 0), (out, 0)), e.size((right, 0), (out, 1))
    columns = e.whole(e.size((left, 1), (right, 1)), e.lanes)
    tall, wide = (4, 4 if lower else 5) if e.roomy else (3, 3)
    with e.loop(_index(0), height, tall) as top:
        stop = e.least(width, b.add(top, _index(tall))) if lower else width
        with e.loop(_index(0), stop, wide) as first:
            rows, others = e.tile_rows(top, tall, height), e.tile_rows(first, wide, width)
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


def _compiled(emit: Any, *arrays: Any, **options: bool) -> Any:
    """Numba's signature and generator for `emit`, on matrices of one type of float."""
    if any(array.ndim != 2 or array.dtype != arrays[0].dtype for array in arrays):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        emit(_Emitter(context, builder, signature, arguments), **options)
        return context.get_dummy_value()

    return types.none(*arrays), generate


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
