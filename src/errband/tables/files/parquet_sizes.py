"""The sizes that a Parquet file states, checked before Arrow reserves memory for them.

Arrow does not show the headers of pages, so they are read here. They and the footer are Thrift
structures in the compact protocol, whose fields have numbers from the format's `parquet.thrift`.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, TypeAlias

from errband.core.errors import ErrbandError
from errband.tables import limits

Structure: TypeAlias = dict[int, Any]

_ROW_GROUPS = 4  # of the footer
_CHUNKS, _GROUP_ROWS = 1, 3  # of a row group
_METADATA = 3  # of a column chunk
_VALUES, _UNPACKED, _PACKED, _FIRST_DATA, _FIRST_DICTIONARY = 5, 6, 7, 9, 11  # of its metadata
_PAGE_UNPACKED, _PAGE_PACKED, _DICTIONARY = 2, 3, 7  # of a page's header
_ENTRIES = 1  # of a dictionary's header
_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCTURE = 1, 2, 3, 7, 8, 9, 10, 12
_INTEGERS = (4, 5, 6)
_SLACK_BYTES = 16 << 20  # some writers understate a chunk a little
_UNREADABLE = (LookupError, TypeError, OSError, OverflowError, RecursionError)
_SMALLER = "Write it with smaller groups."


def check_stated_sizes(file: IO[bytes], name: str) -> None:
    """Refuse sizes past the limits, or that cannot be true. Arrow explains any other damage."""
    with suppress(*_UNREADABLE):
        file.seek(-8, os.SEEK_END)
        footer = file.tell() - int.from_bytes(file.read(4), "little")
        _seek(file, footer)
        for group in _structure(file)[_ROW_GROUPS]:
            chunks = [chunk[_METADATA] for chunk in group[_CHUNKS]]
            size = sum(_unpacked_bytes(file, chunk, name) for chunk in chunks)
            most = limits.MAX_UNPACKED_BYTES
            limits.check_limit(size, most, "bytes in one row group", name, _SMALLER)
            listed = sum(max(0, chunk[_VALUES] - max(0, group[_GROUP_ROWS])) for chunk in chunks)
            limits.check_limit(listed, limits.MAX_CELLS, "values in lists", name, _SMALLER)


def _unpacked_bytes(file: IO[bytes], chunk: Structure, name: str) -> int:
    total = 0
    for page in _pages(file, chunk):
        size = page[_PAGE_UNPACKED]
        entries = page[_DICTIONARY][_ENTRIES] if _DICTIONARY in page else 0
        if size > chunk[_UNPACKED] + _SLACK_BYTES or entries > 8 * size + 1:
            raise ErrbandError(
                f"Cannot read {name} as Parquet: a page states an impossible size. "
                "Get a fresh copy."
            )
        total += size
    return total


def _pages(file: IO[bytes], chunk: Structure) -> Iterator[Structure]:
    start = chunk[_FIRST_DATA]
    if 0 < chunk.get(_FIRST_DICTIONARY, 0) < start or not start:
        start = chunk.get(_FIRST_DICTIONARY, 0)
    end = start + chunk[_PACKED]
    with suppress(*_UNREADABLE):  # Arrow starts on the other chunks all the same
        while start < end:
            _seek(file, start)
            page = _structure(file)
            start = file.tell() + max(0, page[_PAGE_PACKED])
            yield page


def _seek(file: IO[bytes], position: int) -> None:
    if not 0 <= position < 1 << 62:
        raise IndexError(position)
    file.seek(position)


def _structure(file: IO[bytes]) -> Structure:
    fields, number = {}, 0
    while head := file.read(1)[0]:
        step, kind = divmod(head, 16)
        number = number + step if step else _signed(file)
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _value(file, kind)
    return fields


def _value(file: IO[bytes], kind: int) -> Any:
    """Read a whole number, a list or a structure, and step over anything else."""
    if kind in _INTEGERS:
        return _signed(file)
    if kind == _STRUCTURE:
        return _structure(file)
    if kind in (_LIST, _SET):
        count, inner = divmod(file.read(1)[0], 16)
        return [_value(file, inner) for _ in range(_unsigned(file) if count == 15 else count)]
    if kind == _BINARY:
        _seek(file, _unsigned(file) + file.tell())
        return None
    return file.read({_TRUE: 1, _FALSE: 1, _BYTE: 1, _DOUBLE: 8}[kind])[0]


def _signed(file: IO[bytes]) -> int:
    number = _unsigned(file)
    return (number >> 1) ^ -(number & 1)


def _unsigned(file: IO[bytes]) -> int:
    number = 0
    for shift in range(0, 70, 7):
        byte = file.read(1)[0]
        number |= (byte & 127) << shift
        if byte < 128:
            return number
    raise OverflowError(number)
