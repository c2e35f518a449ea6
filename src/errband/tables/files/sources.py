"""From a path or a stream to an unpacked file that can be read twice, and its format."""

import bz2
import gzip
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, Any, TypeAlias

from errband.core.errors import ErrbandError, nearest_hint
from errband.tables import limits
from errband.tables.names import listing, one_line

Source: TypeAlias = str | os.PathLike[str] | IO[bytes] | IO[str]
TEXT, WORKBOOK, PARQUET = "text", "workbook", "parquet"
PIECE_BYTES = 1 << 20
ZIP_START = b"PK\x03\x04"
# `zipfile` raises the last three for a bad name or offset, a password and an unknown method.
DAMAGE: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, lzma.LZMAError)
DAMAGE += (zipfile.BadZipFile, ValueError, OverflowError, RuntimeError)

_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_COMPRESSED: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
_COMPRESSED |= {b"BZh%d1AY" % level: bz2 for level in range(1, 9)}
_FOREIGN = {
    b"%PDF": "a PDF file",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy file",
    b"ARROW1": "an Arrow file",
    b"SQLite format": "a database",
    b"7z\xbc\xaf": "a 7z archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
}


@dataclass(frozen=True)
class OpenSource:
    """A seekable file, its name for messages, and its format."""

    file: IO[bytes]
    name: str
    format: str


@contextmanager
def open_source(source: Source) -> Iterator[OpenSource]:
    """Open a path, `-` for standard input, or a file object, and unpack it if it is packed."""
    with ExitStack() as stack:
        file, name = _open(source, stack)
        try:
            for _ in range(3):
                file.seek(0)
                start = file.read(16)
                file.seek(0)
                inner = _unpack(file, start, name, stack)
                if inner is None:
                    break
                file = _spool(inner, name, stack, packed=True)
            else:
                raise ErrbandError(f"Cannot read {name}: it is packed many times over. Unpack it.")
        except ErrbandError:
            raise
        except DAMAGE as error:
            reason = one_line(error)
            raise ErrbandError(f"Cannot unpack {name}: {reason}. Get a fresh copy.") from error
        file.seek(0)
        yield OpenSource(file, name, _format(start, name))


def pieces(file: IO[bytes]) -> Iterator[bytes]:
    """Read a file from its start, a piece at a time."""
    file.seek(0)
    return iter(lambda: file.read(PIECE_BYTES), b"")


def check_lines(parts: Iterator[bytes], name: str) -> Iterator[bytes]:
    """Pass on the pieces of a file, unless a line among them is too long."""
    unbroken = 0
    for piece in parts:
        unbroken = 0 if b"\n" in piece or b"\r" in piece else unbroken + len(piece)
        advice = "Check that it is a table."
        limits.check_limit(unbroken, limits.MAX_LINE_BYTES, "bytes in one line", name, advice)
        yield piece


def _open(source: Source, stack: ExitStack) -> tuple[IO[bytes], str]:
    if isinstance(source, str) and source == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise ErrbandError("Nothing is piped to standard input. Give the name of a file.")
        return _spool(sys.stdin.buffer, "standard input", stack), "standard input"
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "read"):
            raise ErrbandError(f"Expected a path or an open file, not {type(source).__name__}.")
        name = str(getattr(source, "name", "the file"))
        return _spool(source, name, stack), name
    path = Path(os.path.expanduser(source))  # which leaves `~$lock.xlsx` alone
    try:
        file = stack.enter_context(path.open("rb"))
    except FileNotFoundError:
        hint = nearest_hint(path.name, os.listdir(path.parent)) if path.parent.is_dir() else ""
        raise ErrbandError(f"Cannot read {source}: there is no such file.{hint}") from None
    except OSError as error:
        raise ErrbandError(f"Cannot read {source}: {error.strerror}.") from error
    return (file if path.is_file() else _spool(file, str(source), stack)), str(source)


def _spool(stream: Any, name: str, stack: ExitStack, packed: bool = False) -> IO[bytes]:
    copy = stack.enter_context(SpooledTemporaryFile(8 * PIECE_BYTES))  # noqa: SIM115

    def as_bytes() -> Iterator[bytes]:
        while piece := stream.read(PIECE_BYTES):
            yield piece.encode(errors="replace") if isinstance(piece, str) else piece

    for piece in check_lines(as_bytes(), name):
        copy.write(piece)
        if packed:
            _check_unpacked(copy.tell(), name)
    return copy


def _check_unpacked(size: int, name: str) -> None:
    advice = "Unpack it yourself if it really is a table."
    limits.check_limit(size, limits.MAX_UNPACKED_BYTES, "bytes when unpacked", name, advice)


def _unpack(file: IO[bytes], start: bytes, name: str, stack: ExitStack) -> IO[bytes] | None:
    for magic, module in _COMPRESSED.items():
        if start.startswith(magic):
            return stack.enter_context(module.open(file))
    if not start.startswith(ZIP_START):
        return None
    archive = stack.enter_context(zipfile.ZipFile(file))
    names = set(archive.namelist())
    if names & {"[Content_Types].xml", "content.xml"}:
        return None
    if "manifest.json" in names:
        raise ErrbandError(f"Cannot read {name}: it looks like a model, where a table is expected.")
    member = _only_table(archive, name)
    if member.flag_bits & 1:
        raise ErrbandError(f"Cannot read {name}: it has a password. Unpack it first.")
    _check_unpacked(member.file_size, name)
    return stack.enter_context(archive.open(member))


def _only_table(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.filename.endswith("/")
        and not any(
            part.startswith((".", "__MACOSX")) for part in PurePosixPath(member.filename).parts
        )
    ]
    tables = [m for m in members if m.filename.lower().endswith(_TABLE_SUFFIXES)] or members
    if len(tables) != 1:
        held = listing([member.filename for member in tables]) or "no files"
        raise ErrbandError(f"Cannot read {name}: it holds {held}. Unpack the table that you want.")
    return tables[0]


def _format(start: bytes, name: str) -> str:
    if start.startswith((ZIP_START, b"\xd0\xcf\x11\xe0")):
        return WORKBOOK
    if start.startswith(b"PAR1\x15"):
        return PARQUET
    for magic, what in _FOREIGN.items():
        if start.startswith(magic):
            raise ErrbandError(f"Cannot read {name}: it is {what}. Save the table as CSV or xlsx.")
    return TEXT
