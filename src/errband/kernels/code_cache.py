"""Compiled code on disk. Whatever goes wrong with it costs only the time to compile again.

Numba's own cache trusts its files. It raises whatever a damaged one makes `pickle` raise, runs
damaged machine code, and fails the call if it cannot write. This one has a file for each
signature, which starts with a checksum of its key and its content.
"""

import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from errband.core.errors import ErrbandError
from errband.core.files import atomic_write
from errband.core.progress import status

_CHECKSUM_BYTES = 32


class CodeCache(NullCache):  # type: ignore[misc]
    """What a Numba dispatcher asks before it compiles `function`, and tells afterwards."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        # Now, since the files may be edited or upgraded before the first call.
        self.sources = _fingerprint(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Return the compiled code, or None to have it compiled."""
        context.refresh()
        try:
            path, key = self._place(signature, context.codegen())
            stored = path.read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum != _checksum(key, content):
                return None
            return CompileResult._rebuild(context, *pickle.loads(content))
        except (OSError, ImportError, AttributeError):  # the last two if a stored class has moved
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Keep the compiled code, if that can be done."""
        if compiled.library.has_dynamic_globals:  # addresses that hold only in this process
            return
        content = dumps(compiled._reduce())
        try:
            path, key = self._place(signature, compiled.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            with atomic_write(path) as file:
                file.write(_checksum(key, content) + content)
        except (OSError, ErrbandError):
            _say_unwritable(_root())

    def _place(self, signature: Any, generator: Any) -> tuple[Path, bytes]:
        """The file, and all that decides the code in it: the processor too, for a shared folder."""
        code, closure = self.function.__code__, self.function.__closure__ or ()
        # Not the file's path, which differs once an environment has been copied elsewhere.
        which = self.function.__module__, code.co_firstlineno, signature, generator.magic_tuple()
        key = f"{self.sources} {which}".encode() + dumps([cell.cell_contents for cell in closure])
        name = f"{code.co_name}-{hashlib.sha256(key).hexdigest()[:16]}"
        return _root() / self.sources / name, key


def _root() -> Path:
    return Path(os.environ.get("ERRBAND_CACHE") or user_cache_path("errband")) / "kernels"


def _checksum(key: bytes, content: bytes) -> bytes:
    return hashlib.sha256(key + content).digest()


@cache
def _fingerprint(file: Path) -> str:
    """Hash a module with all the kernel modules that it imports, and the compiler's versions."""
    sources: dict[Path, bytes] = {}
    pending = [file]
    while pending:
        if (path := pending.pop()) not in sources and path.exists():
            sources[path] = path.read_bytes()
            imported = re.findall(r"errband\.kernels\.(\w+)", sources[path].decode())
            pending += [Path(__file__).with_name(f"{name}.py") for name in imported]
    versions = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
    settings = f"{versions} {numba.config.BOUNDSCHECK}".encode()
    return hashlib.sha256(settings + b"".join(sources[k] for k in sorted(sources))).hexdigest()[:16]


@cache
def _say_unwritable(root: Path) -> None:
    status(
        f"The compiled code cannot be kept in {root}, so the next run will compile too. "
        "Set ERRBAND_CACHE to a writable folder with room in it."
    )
