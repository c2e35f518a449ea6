"""The loops, addresses and vector instructions from which `tiles` builds its products."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from itertools import product as pairs
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

_FUSE = ("contract",)
_index = cgutils.intp_t


def matrix_type(operand: Any) -> Any:
    """The type of an operand's matrix, which may be paired with a list of its rows."""
    return operand[0] if isinstance(operand, types.BaseTuple) else operand


def register_bytes(context: Any) -> int:
    """The size of a vector register on the processor that is being compiled for."""
    features = context.codegen().magic_tuple()[2]
    return 64 if "+avx512f" in features else 32 if "+avx" in features else 16


class Emitter:
    """Writes LLVM code for one product. `arrays` are its operands, without their lists of rows."""

    def __init__(self, context: Any, builder: Any, kinds: Any, arguments: Any) -> None:
        self.builder = builder
        size = register_bytes(context)
        self.roomy = size == 64  # 32 registers, and not 16
        real = matrix_type(kinds[0]).dtype
        self.lanes = size * 8 // real.bitwidth
        self.vector = ir.VectorType(context.get_value_type(real), self.lanes)
        self.zero = self.vector(None)
        self.group = 128 // real.bitwidth  # shuffles within this many lanes are the cheap ones
        self.arrays: list[Any] = []
        self._listed: dict[int, Any] = {}
        for kind, value in zip(kinds, arguments, strict=True):
            parts = [(kind, value)]
            if isinstance(kind, types.BaseTuple):
                parts = list(zip(kind, cgutils.unpack_tuple(builder, value), strict=True))
            array, *rows = (context.make_array(k)(context, builder, v) for k, v in parts)
            self.arrays.append(array)
            self._listed[id(array)] = rows[0] if rows else None

    def least(self, *values: Any) -> Any:
        b = self.builder
        return reduce(lambda x, y: b.select(b.icmp_signed("<", x, y), x, y), values)

    def size(self, *axes: tuple[Any, int]) -> Any:
        return self.least(*(self.builder.extract_value(array.shape, k) for array, k in axes))

    def count_rows(self, panel: Any, *limits: tuple[Any, int]) -> Any:
        """The number of listed rows. Without a list, the least of the height and the `limits`."""
        rows = self._listed[id(panel)]
        return self.size((panel, 0), *limits) if rows is None else self.size((rows, 0))

    def row(self, panel: Any, position: Any) -> Any:
        """The row at a position among those that take part."""
        b, rows = self.builder, self._listed[id(panel)]
        return position if rows is None else b.load(b.gep(rows.data, [position]))

    @contextmanager
    def loop(self, start: Any, stop: Any, step: int) -> Iterator[Any]:
        with cgutils.for_range_slice(self.builder, start, stop, _index(step)) as (position, _):
            yield position

    def whole(self, count: Any, step: int) -> Any:
        return self.builder.sub(count, self.builder.srem(count, _index(step)))

    def tile_rows(self, panel: Any, first: Any, count: int, stop: Any) -> list[Any]:
        """A tile that overhangs repeats the last row, and so writes the same values twice."""
        b = self.builder
        last = b.sub(stop, _index(1))
        return [self.row(panel, self.least(b.add(first, _index(i)), last)) for i in range(count)]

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
        ends = self.spread(self.builder.trunc(count, cgutils.int32_t))
        return self.builder.icmp_signed("<", kind(list(range(self.lanes))), ends)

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
        zeros = ir.VectorType(number.type, self.lanes)(None)
        first = self.builder.insert_element(zeros, number, cgutils.int32_t(0))
        return self.shuffle(first, first, [0] * self.lanes)

    def accumulate(self, cells: list[Any], left: list[Any], right: list[Any]) -> None:
        b = self.builder
        for cell, (x, y) in zip(cells, pairs(left, right), strict=True):
            b.store(b.fadd(b.load(cell), b.fmul(x, y, flags=_FUSE), flags=_FUSE), cell)

    def totals(self, vectors: list[Any]) -> list[Any]:
        """Sum the lanes of each vector, folding two vectors into one at every step.

        The first steps add neighbours within each group of lanes, and the rest add whole groups.
        """
        count, b = len(vectors), self.builder
        both = np.arange(2 * self.lanes)
        within = both.reshape(2, -1, self.group).swapaxes(0, 1).reshape(-1, 2).T
        across = both.reshape(-1, 2, self.group).swapaxes(0, 1).reshape(2, -1)
        for step in range(self.lanes.bit_length() - 1):
            even, odd = (within if 2**step < self.group else across).tolist()
            vectors = [
                b.fadd(self.shuffle(x, y, even), self.shuffle(x, y, odd))
                for x, y in zip(vectors[::2], [*vectors[1::2], self.zero], strict=False)
            ]
        places = (divmod(i, self.lanes) for i in range(count))
        return [b.extract_element(vectors[k], cgutils.int32_t(lane)) for k, lane in places]
