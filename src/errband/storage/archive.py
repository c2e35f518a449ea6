"""The model file: an uncompressed zip of `manifest.json` and `.npy` arrays.

Nothing in it is a pickle. The zip's checksums cover every stored byte, and since nothing is
compressed or read twice, loading takes memory in proportion to the file's size.
"""

import json
import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from errband.core.arrays import Array
from errband.core.errors import ErrbandError
from errband.core.files import atomic_write
from errband.storage.codec import encode

FORMAT_VERSION = 2
_MANIFEST = "manifest.json"


def write_archive(path: str | os.PathLike[str], contents: Any) -> None:
    """Store a record. Equal contents give equal bytes."""
    arrays: dict[str, Array] = {}

    def store(array: Array) -> str:
        arrays[name := f"{len(arrays)}.npy"] = array
        return name

    manifest = {"format": "errband", "version": FORMAT_VERSION} | encode(contents, store)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, allow_nan=False))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), False)


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Say whether a file starts as a model file does."""
    with open(path, "rb") as file:
        start = file.read(100)
    return start.startswith(b"PK") and f'{_MANIFEST}{{"format": "errband"'.encode() in start


class Archive:
    """An open model file."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        members = archive.infolist()
        if any(member.compress_type != zipfile.ZIP_STORED for member in members):
            raise ValueError("it has compressed members")
        if sum(max(member.file_size, member.compress_size) for member in members) > size:
            raise ValueError("its members claim more bytes than it has")
        self._archive = archive
        self._unread = {member.filename: member for member in members}
        self._text = archive.read(self._unread.pop(_MANIFEST))
        manifest = json.loads(self._text)
        if manifest["format"] != "errband":
            raise ValueError("its manifest is of another program")
        self.version = int(manifest["version"])

    def read(self) -> Any:
        """Return the manifest, with each array in the place of its name."""

        def with_array(record: dict[str, Any]) -> Any:
            named = len(record) == 1 and str(record.get("array")).endswith(".npy")
            return self._fetch(record["array"]) if named else record

        return json.loads(self._text, object_hook=with_array)

    def _fetch(self, name: str) -> Array:
        info = self._unread.pop(name)
        with self._archive.open(info) as member:
            np.lib.format.read_magic(member)
            shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(member)
            content = member.read()
        if fortran_order or dtype.kind not in "biufM" or min(shape, default=0) < 0:
            raise ValueError(f"{name} is not a plain array of numbers")
        if math.prod(shape) * dtype.itemsize != len(content) or max(shape, default=0) > 2**31:
            raise ValueError(f"{name} does not have the size that its shape says")
        return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="))


@contextmanager
def read_archive(path: str | os.PathLike[str]) -> Iterator[Archive]:
    """Open a model file. Any failure inside the block is reported as damage to it."""
    try:
        file = open(path, "rb")  # noqa: SIM115
    except OSError as error:
        raise ErrbandError(f"Cannot open the model file {path}: {error.strerror}.") from error
    with file:
        try:
            if file.read(2) != b"PK":
                raise ValueError("it does not begin like one")
            archive = Archive(zipfile.ZipFile(file), os.fstat(file.fileno()).st_size)
            if archive.version <= FORMAT_VERSION:
                yield archive
        except MemoryError:
            raise ErrbandError(
                f"There is not enough memory to load {path}. Free some, or use a larger machine."
            ) from None
        # The zip, JSON and NumPy parsers between them raise a dozen kinds of error on bad bytes.
        except Exception as error:
            cause = f"{error} is missing" if isinstance(error, KeyError) else str(error)
            raise ErrbandError(
                f"{path} is damaged or is not an errband model file "
                f"({' '.join(cause.split())[:200].rstrip('.')}). Restore it, or fit again."
            ) from error
    if archive.version > FORMAT_VERSION:
        raise ErrbandError(
            f"{path} has format version {archive.version}, and this errband reads up to "
            f"{FORMAT_VERSION}. Upgrade errband to open it."
        )
