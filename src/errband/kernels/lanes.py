"""A value of `LANES` single-precision numbers that kernels compute with as if it were one.

Training on one row at a time means loops of about 50 units, where LLVM's own vectoriser spends
more on overlap checks and remainders than on arithmetic. Here the vectors are explicit, and LLVM
splits them into whatever registers the processor has.

Each function's NumPy body says what it means; the table at the end says how it is compiled.
Arithmetic, `abs`, `<`, `>` and `&` work too, and a number stands for itself in every lane.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import lower_builtin, models, register_model, type_callable

from errband.core.arrays import Array, Singles

_FEATURES = (get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(
    ","
)
# A value fills four registers: enough to keep the arithmetic units busy, and too few to run out.
LANES = 64 if "+avx512f" in _FEATURES else 32 if "+avx" in _FEATURES else 16

Lanes: TypeAlias = Array
Index: TypeAlias = int | tuple[int, ...]


def load(array: Singles, index: Index) -> Lanes:
    """Read the `LANES` numbers that start at `array[index]`, in a C-ordered array."""
    start = np.ravel_multi_index(np.atleast_1d(index).tolist(), array.shape)
    return array.ravel()[start : start + LANES].copy()


def store(array: Singles, index: Index, value: Lanes) -> None:
    """Write the `LANES` numbers that start at `array[index]`, in a C-ordered array."""
    start = np.ravel_multi_index(np.atleast_1d(index).tolist(), array.shape)
    array.ravel()[start : start + LANES] = value


def spread(number: Any) -> Lanes:
    """Put one number in every lane."""
    return np.full(LANES, number, np.float32)


def where(condition: Array, yes: Lanes | float, no: Lanes | float) -> Lanes:
    """Choose lane by lane."""
    return np.where(condition, yes, no).astype(np.float32)


def total(value: Lanes) -> np.float32:
    """Add up the lanes."""
    return value.sum()


def sqrt(value: Lanes) -> Lanes:
    """Take square roots."""
    return np.sqrt(value)


def rint(value: Lanes) -> Lanes:
    """Round to the nearest whole numbers."""
    return np.rint(value)


def power_of_two(exponent: Lanes) -> Lanes:
    """Raise 2 to whole exponents, which must lie between -126 and 127."""
    return np.exp2(exponent)


class _Vector(types.Type):  # type: ignore[misc]
    """Numba's name for lanes of numbers, or of truth values."""


_NUMBERS, _TRUTHS = _Vector("lanes"), _Vector("lane_truths")
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        element = ir.FloatType() if kind == _NUMBERS else ir.IntType(1)
        super().__init__(manager, kind, ir.VectorType(element, LANES))


def _as_vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, _Vector):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Point to `array[index]`. When Numba checks bounds, so does this, for every lane."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
        index = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    else:
        index = [context.cast(builder, arguments[1], index_type, types.intp)]
    if context.enable_boundscheck:
        shape = cgutils.unpack_tuple(builder, array.shape)
        last = builder.add(index[-1], index[-1].type(LANES - 1))
        for position, size in zip([*index, last], [*shape, shape[-1]], strict=True):
            cgutils.do_boundscheck(context, builder, position, size)
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


def _is_addressable(array: Any, index: Any) -> bool:
    axes = len(index) if isinstance(index, types.BaseTuple) else 1
    return bool(array.dtype == types.float32 and array.layout == "C" and array.ndim == axes)


@type_callable(load)  # type: ignore[untyped-decorator]
def _type_load(context: Any) -> Any:
    return lambda array, index: _NUMBERS if _is_addressable(array, index) else None


@lower_builtin(load, types.Array, types.Any)  # type: ignore[untyped-decorator]
def _lower_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.load(_address(context, builder, signature, arguments), align=4)


@type_callable(store)  # type: ignore[untyped-decorator]
def _type_store(context: Any) -> Any:
    return lambda array, index, value: types.none if _is_addressable(array, index) else None


@lower_builtin(store, types.Array, types.Any, _Vector)  # type: ignore[untyped-decorator]
def _lower_store(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
    return context.get_dummy_value()


def _define(function: Any, forms: list[tuple[Any, ...]], result: Any, emit: Any) -> None:
    """Compile `function`, for arguments of any of these `forms`, as `emit(builder, *vectors)`."""

    def check(*kinds: Any) -> Any:
        fits = any(all(map(isinstance, kinds, form)) for form in forms)
        return result if fits else None

    # Numba reads the number of arguments from the signature of the function that checks them.
    checks = [lambda a: check(a), lambda a, b: check(a, b), lambda a, b, c: check(a, b, c)]
    type_callable(function)(lambda context: checks[len(forms[0]) - 1])

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(signature.args, arguments, strict=True)
        return emit(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    for form in forms:
        lower_builtin(function, *form)(lower)


def _instruction(name: str) -> Callable[..., Any]:
    # Products may fuse with sums, but nothing is reordered: a row's arithmetic is then the same
    # wherever the compiler has copied it, and a stream may be cut anywhere.
    return lambda builder, *vectors: getattr(builder, name)(*vectors, flags=("contract",))


def _intrinsic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, vector: Any) -> Any:
        prototype = ir.FunctionType(_FLOATS, [_FLOATS])
        full_name = f"llvm.{name}.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, prototype, full_name)
        return builder.call(function, [vector])

    return emit


def _emit_total(builder: Any, vector: Any) -> Any:
    while (half := vector.type.count // 2) > 0:
        picks = ir.VectorType(cgutils.int32_t, half)
        low = builder.shuffle_vector(vector, vector, picks(list(range(half))))
        high = builder.shuffle_vector(vector, vector, picks(list(range(half, 2 * half))))
        vector = _instruction("fadd")(builder, low, high)
    return builder.extract_element(vector, cgutils.int32_t(0))


def _emit_power_of_two(builder: Any, exponent: Any) -> Any:
    # Adding 2^23 leaves a whole number in the lowest bits, even from NaN without undefined results.
    shifted = _instruction("fadd")(builder, exponent, _FLOATS([2.0**23 + 127] * LANES))
    bits = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS([23] * LANES))
    return builder.bitcast(bits, _FLOATS)


_ONE = [(_Vector,)]
_TWO = [(_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector)]

for _name in ("add", "sub", "mul", "truediv"):
    for _operator in (_name, f"i{_name}"):
        _emit = _instruction("f" + _name.removeprefix("true"))
        _define(getattr(operator, _operator), _TWO, _NUMBERS, _emit)
_define(operator.lt, _TWO, _TRUTHS, lambda builder, a, b: builder.fcmp_ordered("<", a, b))
_define(operator.gt, _TWO, _TRUTHS, lambda builder, a, b: builder.fcmp_ordered(">", a, b))
_define(operator.and_, _TWO[:1], _TRUTHS, lambda builder, a, b: builder.and_(a, b))
_define(where, [(_Vector, *form) for form in _TWO], _NUMBERS, ir.IRBuilder.select)
_define(spread, [(types.Number,)], _NUMBERS, lambda builder, vector: vector)
_define(total, _ONE, types.float32, _emit_total)
_define(abs, _ONE, _NUMBERS, _intrinsic("fabs"))
_define(sqrt, _ONE, _NUMBERS, _intrinsic("sqrt"))
_define(rint, _ONE, _NUMBERS, _intrinsic("rint"))
_define(power_of_two, _ONE, _NUMBERS, _emit_power_of_two)
