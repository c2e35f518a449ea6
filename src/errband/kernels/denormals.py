"""Treating numbers below 1e-38 as zero for the length of a kernel.

An x86 processor takes over a hundred cycles for each operation on such a denormal number, and the
momentum and gradients of a silent unit decay straight into them. Elsewhere these calls do nothing.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_IS_X86 = binding.get_process_triple().startswith("x86_64")
_ZERO_RESULTS_AND_OPERANDS = 0x8040


def _control_register(builder: Any, instruction: str, mode: Any) -> Any:
    """Run ldmxcsr or stmxcsr on a cell that holds `mode`, and return what it holds afterwards."""
    cell = cgutils.alloca_once_value(builder, mode)
    if _IS_X86:
        prototype = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t])
        name = f"llvm.x86.sse.{instruction}"
        function = cgutils.get_or_insert_function(builder.module, prototype, name)
        builder.call(function, [builder.bitcast(cell, cgutils.voidptr_t)])
    return builder.load(cell)


@intrinsic  # type: ignore[untyped-decorator]
def flush_denormals(typing_context: Any) -> Any:
    """Start flushing on this thread. Pass the result to `restore_denormals` before returning."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mode = _control_register(builder, "stmxcsr", cgutils.int32_t(0))
        flushing = builder.or_(mode, mode.type(_ZERO_RESULTS_AND_OPERANDS))
        _control_register(builder, "ldmxcsr", flushing)
        return mode

    return types.int32(), generate


@intrinsic  # type: ignore[untyped-decorator]
def restore_denormals(typing_context: Any, mode: Any) -> Any:
    """Put back the mode that `flush_denormals` found."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        _control_register(builder, "ldmxcsr", arguments[0])
        return context.get_dummy_value()

    return types.none(types.int32), generate
