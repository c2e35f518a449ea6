"""A single-precision exp that vectorises, and a request for the widest vectors.

The C library's is an opaque call, which stops LLVM from vectorising a loop.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from errband.kernels.compile import inlined

f32 = np.float32


@intrinsic  # type: ignore[untyped-decorator]
def prefer_wide_vectors(typing_context: Any) -> Any:
    """Call first in a kernel to get 512-bit vectors, which LLVM avoids even where they exist."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # llvmlite's own `add` knows only the attributes that take no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return context.get_dummy_value()

    return types.none(), generate


@intrinsic  # type: ignore[untyped-decorator]
def _from_bits(typing_context: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.FloatType())

    return types.float32(types.int32), generate


@inlined
def exp32(x: Any) -> Any:
    """e^x = 2^k e^r with |r| <= ln(2)/2. x is held within ±80, clear of overflow and denormals."""
    x = f32(-80) if x < f32(-80) else x
    x = f32(80) if x > f32(80) else x
    k = np.floor(x * f32(1.4426950408889634) + f32(0.5))
    r = x - k * f32(0.6931471805599453)
    series = f32(1 / 24) + r * (f32(1 / 120) + r * f32(1 / 720))
    series = f32(1) + r * (f32(1) + r * (f32(1 / 2) + r * (f32(1 / 6) + r * series)))
    return series * _from_bits(np.int32((k + f32(127)) * f32(2**23)))
