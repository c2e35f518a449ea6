"""Matrix products inside kernels, through the BLAS that SciPy ships.

Numba's `np.dot` takes seconds to compile, and needs contiguous arrays. This takes any view whose
rows are contiguous, and can add to its output.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address, intrinsic

# A symbol's name can be cached with the compiled code, where its address cannot.
for _name in ("sgemm", "dgemm"):
    binding.add_symbol(
        f"errband_{_name}", get_cython_function_address("scipy.linalg.cython_blas", _name)
    )


@intrinsic  # type: ignore[untyped-decorator]
def gemm(
    typing_context: Any, a: Any, transpose_a: Any, b: Any, transpose_b: Any, keep: Any, out: Any
) -> Any:
    """out = op(a) @ op(b) + keep * out, for 2-D arrays that are all float32 or all float64.

    The sizes are read from `out` and `a`, and are not checked against `b`.
    """
    real = out.dtype
    if real not in (types.float32, types.float64) or a.dtype != real or b.dtype != real:
        return None
    if any(array.ndim != 2 or array.layout == "F" for array in (a, b, out)):
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        byte, int32 = ir.IntType(8), ir.IntType(32)

        def by_reference(value: Any) -> Any:
            return builder.bitcast(cgutils.alloca_once_value(builder, value), cgutils.voidptr_t)

        def size(value: Any) -> Any:
            return by_reference(builder.trunc(value, int32))

        def letter(transpose: Any) -> Any:
            return by_reference(builder.select(transpose, byte(ord("T")), byte(ord("N"))))

        def matrix(position: int) -> tuple[list[Any], list[Any]]:
            array = context.make_array(signature.args[position])(
                context, builder, arguments[position]
            )
            shape = cgutils.unpack_tuple(builder, array.shape)
            stride = builder.sdiv(cgutils.unpack_tuple(builder, array.strides)[0], array.itemsize)
            # NumPy gives an axis of length 1 any stride it likes, but BLAS checks it.
            for floor in (shape[1], stride.type(1)):
                stride = builder.select(builder.icmp_signed("<", stride, floor), floor, stride)
            return shape, [builder.bitcast(array.data, cgutils.voidptr_t), size(stride)]

        (a_shape, a_data), (_, b_data), (out_shape, out_data) = map(matrix, (0, 2, 5))
        inner = builder.select(arguments[1], a_shape[0], a_shape[1])
        # BLAS is column-major, so it is asked for the transposed product.
        call = [letter(arguments[3]), letter(arguments[1])]
        call += [size(out_shape[1]), size(out_shape[0]), size(inner)]
        call += [by_reference(context.get_constant(real, 1)), *b_data, *a_data]
        call += [by_reference(arguments[4]), *out_data]
        name = "errband_sgemm" if real == types.float32 else "errband_dgemm"
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] * len(call))
        builder.call(cgutils.get_or_insert_function(builder.module, prototype, name), call)
        return context.get_dummy_value()

    return types.none(a, types.boolean, b, types.boolean, real, out), generate
