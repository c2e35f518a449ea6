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
        if is_same_file(path, source):
            raise ErrbandError(f"The output {path} is also an input. Choose another name.")
    if target.is_dir():
        raise ErrbandError(f"Cannot write {path}: it is a folder. Give a file name.")
    if not target.resolve().parent.is_dir():
        raise ErrbandError(f"Cannot write {path}: the folder {target.parent} does not exist.")


def is_same_file(path: str | os.PathLike[str], source: str | os.PathLike[str]) -> bool:
    """Say whether `path` is the file `source`, which may be "-" for standard input."""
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


def hidden_beside(path: str | os.PathLike[str], ending: str) -> Path:
    """Name a hidden file in the folder of `path`, or of the file that it links to."""
    target = Path(path).resolve()
    return target.with_name(f".{target.name[:60]}.{ending}")


def _copy_owner(source: Path, copy: Path) -> None:
    """Only root may give a file away, but anyone may give it to a group of their own."""
    old = source.stat()
    for owner in (-1, old.st_uid) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(copy, owner, old.st_gid)


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    temporary = hidden_beside(target, f"{secrets.token_hex(4)}.tmp")
    try:
        with open(temporary, "xb") as file:
            if target.exists():
                _copy_owner(target, temporary)
                shutil.copymode(target, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        with suppress(OSError):
            temporary.unlink()
