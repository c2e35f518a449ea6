"""The `@kernel` decorator: Numba with safe fast-math, and a cache that follows the sources."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba.core import config, event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from errband.core.progress import status
from errband.kernels.code_cache import CodeCache

Function = TypeVar("Function", bound=Callable[..., Any])

# The other fast-math flags let LLVM assume that NaN and infinity never occur.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call. It releases the GIL, and x / 0 does not raise."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """Like `kernel`, for a small function that must melt into the vectorised loop that calls it."""
    return _compile(function, forceinline=True)


def _compile(function: Function, **options: bool) -> Function:
    always = {"nopython": True, "nogil": True, "no_cfunc_wrapper": True, "boundscheck": None}
    arithmetic = {"fastmath": _FAST_MATH, "error_model": "numpy"}
    return cast(Function, _Kernel(function, {}, always | arithmetic | options))


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    """What `numba.njit` makes, but with our cache, and compiled even under NUMBA_DISABLE_JIT.

    That setting is for debugging a user's own code. Kernels cannot obey it, since parts of them
    are written as LLVM instructions.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        super().__init__(function, *arguments)
        self._cache = CodeCache(function)

    def compile(self, signature: Any) -> Any:
        with global_compiler_lock:
            config.reload_config()  # or the compiler would, and might undo the next line
            # Numba's own versions of NumPy's functions are compiled on the way, and do obey it.
            disabled, config.DISABLE_JIT = config.DISABLE_JIT, 0
            try:
                return super().compile(signature)
            finally:
                config.DISABLE_JIT = disabled


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow. Numba sends no event when the cache has the code."""

    announced = False

    def on_start(self, compile_event: Any) -> None:
        ours = compile_event.data["dispatcher"].py_func.__module__.startswith("errband.")
        if ours and not self.announced:
            self.announced = True
            status("Compiling for this machine. That takes some seconds, and is done only once.")

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
