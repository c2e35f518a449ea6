"""The `@kernel` decorator: Numba with safe fast-math, and a cache that follows the sources."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba.core import event
from numba.core.codegen import get_host_cpu_features
from platformdirs import user_cache_path

from errband.core.progress import status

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
    dispatcher = numba.njit(
        nogil=True, fastmath=_FAST_MATH, error_model="numpy", no_cfunc_wrapper=True, **options
    )(function)
    if root := _cache_root():
        # Numba reads the folder here, once, so other libraries' caches stay where they were.
        folder = root / _fingerprint(function.__module__.rpartition(".")[2])
        previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = previous
    return cast(Function, dispatcher)


@cache
def _cache_root() -> Path | None:
    """Find a writable folder for compiled code. Without one, each process compiles afresh."""
    root = Path(os.environ.get("ERRBAND_CACHE") or user_cache_path("errband")) / "kernels"
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return None
    return root


@cache
def _fingerprint(module: str) -> str:
    """Hash a kernel module with all that it imports; Numba alone watches only the one file."""
    sources: dict[str, bytes] = {}
    pending = [module]
    while pending:
        path = Path(__file__).with_name(f"{pending.pop()}.py")
        if path.stem not in sources and path.exists():
            sources[path.stem] = path.read_bytes()
            pending += re.findall(r"errband\.kernels\.(\w+)", sources[path.stem].decode())
    # Unlike machines that share a home folder must not race to write files of the same name.
    machine = (binding.get_host_cpu_name(), get_host_cpu_features())
    settings = f"{numba.__version__} {numba.config.BOUNDSCHECK} {machine}".encode()
    return hashlib.sha256(settings + b"".join(sources[k] for k in sorted(sources))).hexdigest()[:16]


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why the first run is slow. Numba sends no event when the cache has the code."""

    announced = False

    def on_start(self, compile_event: Any) -> None:
        ours = compile_event.data["dispatcher"].py_func.__module__.startswith("errband.")
        if ours and not self.announced:
            self.announced = True
            status(
                "Compiling for this machine. That takes some seconds, and is done only once."
                if _cache_root()
                else "Compiling. Set ERRBAND_CACHE to a writable folder to do this only once."
            )

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
