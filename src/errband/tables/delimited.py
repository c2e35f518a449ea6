"""CSV, TSV and other text files, as a grid."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

import numpy as np

from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.tables import limits
from errband.tables.dialect import Dialect, choose_dialect
from errband.tables.encodings import choose_encoding, pieces
from errband.tables.grid import Grid, grid_of_rows
from errband.tables.options import ReadOptions
from errband.tables.sources import OpenSource

_SNIFFED_LINES, _SNIFFED_CHARACTERS = 300, 200_000
_BATCH = 64


def delimited_grid(opened: OpenSource, options: ReadOptions, known: Sequence[str]) -> Grid:
    """Find the encoding, the separator and the header of a text file."""
    file, name = opened.file, opened.name
    encoding = choose_encoding(file, name, options.encoding)
    sample: list[str] = []
    characters = 0
    with _text(file, encoding) as text:
        for line in islice(text, _SNIFFED_LINES):
            sample.append(line)
            characters += len(line)
            if characters > _SNIFFED_CHARACTERS and len(sample) >= 5:
                break
    dialect = choose_dialect(sample, options.delimiter, known, name)
    warned: set[int] = set()

    def batches() -> Iterator[list[list[str]]]:
        with _text(file, encoding) as text:
            yield from _batches(text, dialect, name, warned)

    def rows() -> Iterator[list[str]]:
        return chain.from_iterable(batches())

    lines = _count_lines(file)
    return grid_of_rows(rows, name, dialect.separator, options.header_row, known, lines)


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


def _batches(
    text: IO[str], dialect: Dialect, name: str, warned: set[int]
) -> Iterator[list[list[str]]]:
    reader, done, extra_lines = dialect.split(text), 0, 0
    while True:
        batch: list[list[str]] = []
        try:
            batch.extend(islice(reader, _BATCH))
        except csv.Error:
            raise ErrbandError(
                f"In {name}, row {done + len(batch) + 1} has a cell of more than "
                f"{limits.MAX_CELL_CHARACTERS:,} characters. Shorten it, or close its quote."
            ) from None
        if not batch:
            return
        lines = getattr(reader, "line_num", None)
        if lines is None:
            limits.check_cell(max(map(len, chain.from_iterable(batch)), default=0), name)
        elif lines - done - len(batch) > extra_lines:
            extra_lines = lines - done - len(batch)
            for number, row in enumerate(batch, done + 1):
                if number not in warned and _swallowed_rows(row, dialect, name, number):
                    warned.add(number)
        done += len(batch)
        yield batch


def _swallowed_rows(row: list[str], dialect: Dialect, name: str, number: int) -> bool:
    """Report a quoted cell that holds what look like whole rows, since its quote may be a slip."""
    for at, cell in enumerate(row):
        first, *others = cell.splitlines() or [""]
        before = at + first.count(dialect.separator)
        counts = [line.count(dialect.separator) for line in others]
        if not counts or max(counts) < max(1, at):
            continue
        whole_rows = cell.endswith(("\n", "\r")) or len(counts) > 1 == len(set(counts))
        if at == len(row) - 1 and counts[-1] >= before and whole_rows:
            raise ErrbandError(
                f"In {name}, row {number} opens a quote that swallows the rows below it. "
                "Close the quote or remove it."
            )
        if counts[-1] == at or before in counts:
            notice(f"In {name}, a quoted cell in row {number} runs over {len(counts) + 1} lines.")
            return True
    return False
