"""Writing a file so that the old content or the new is always whole."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from errband.core.errors import ErrbandError


def check_writable(
    path: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]] = ()
) -> None:
    """Refuse, before any long work, a path that cannot be written or would replace an input."""
    target = Path(path)
    for source in inputs:
        if _is_same_file(path, source):
            raise ErrbandError(f"The output {path} is also an input. Choose another name.")
    if target.is_dir():
        raise ErrbandError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not target.resolve().parent.is_dir():
        raise ErrbandError(f"Cannot write {path}: the folder {target.parent} does not exist.")


def _is_same_file(path: str | os.PathLike[str], source: str | os.PathLike[str]) -> bool:
    try:
        read = os.fstat(0) if source == "-" else os.stat(os.path.expanduser(source))
        return os.path.isfile(path) and os.path.samestat(os.stat(path), read)
    except (OSError, ValueError):
        return False


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a temporary file, which replaces `path` only if the block ends without an error."""
    check_writable(path)
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            # A pipe or a device, such as /dev/null, must be written to and not replaced.
            with open(path, "wb") as device:
                yield device
        else:
            with _replacing(Path(path).resolve()) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise ErrbandError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    temporary = target.with_name(f".{target.name[:60]}.{secrets.token_hex(4)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            temporary.unlink()
