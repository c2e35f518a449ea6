"""CSV, TSV and other text files, as a grid."""

import io
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, Any

import numpy as np

from errband.tables.files.body import Batch
from errband.tables.files.dialect import choose_dialect
from errband.tables.files.encodings import choose_encoding
from errband.tables.files.grid import Grid, grid_of_rows
from errband.tables.files.sources import OpenSource, pieces
from errband.tables.files.splitting import Splitter
from errband.tables.options import ReadOptions

_SNIFFED_LINES, _SNIFFED_CHARACTERS = 300, 200_000


def delimited_grid(opened: OpenSource, options: ReadOptions, known: Sequence[str]) -> Grid:
    """Find the encoding, the separator and the header of a text file."""
    file, name = opened.file, opened.name
    encoding = choose_encoding(file, name, options.encoding, known)
    sample: list[str] = []
    characters = 0
    for line in islice(_text(file, encoding), _SNIFFED_LINES):
        sample.append(line)
        characters += len(line)
        if characters > _SNIFFED_CHARACTERS and len(sample) >= 5:
            break
    dialect = choose_dialect(sample, options.delimiter, known, name)
    splitter, lines = Splitter(dialect, name), _count_lines(file)

    def batches(start: int, size: int, width: int) -> Iterator[Batch]:
        return splitter.batches(_text(file, encoding), start, size, width)

    rows = splitter.rows(_text(file, encoding))
    return grid_of_rows(rows, batches, name, dialect.separator, options.header_row, known, lines)


class _Borrowed(io.TextIOWrapper):
    """Decodes a file without taking it over, so that it can be read again."""

    def close(self) -> None:
        """Leave the file open."""


def _text(file: Any, encoding: str) -> _Borrowed:
    file.seek(0)
    return _Borrowed(
        file, "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding, newline=""
    )


def _count_lines(file: IO[bytes]) -> int:
    def count(end: str) -> int:
        ends = (np.frombuffer(piece, np.uint8) == ord(end) for piece in pieces(file))
        return int(sum(map(np.count_nonzero, ends)))

    return count("\n") or count("\r")
