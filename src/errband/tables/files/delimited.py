"""CSV, TSV and other text files, as a grid."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO

import numpy as np

from errband.core.errors import ErrbandError
from errband.core.options import reading_option
from errband.tables.files.body import Batch
from errband.tables.files.dialect import COMMENT, choose_dialect
from errband.tables.files.encodings import choose_encoding
from errband.tables.files.grid import MOST_COMMENTS, Grid, grid_of_rows
from errband.tables.files.sources import OpenSource, check_lines, pieces
from errband.tables.files.splitting import Splitter
from errband.tables.options import ReadOptions

_SNIFFED_LINES, _SNIFFED_CHARACTERS = 300, 200_000
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")


def delimited_grid(opened: OpenSource, options: ReadOptions, known: Sequence[str]) -> Grid:
    """Find the encoding, the separator and the header of a text file."""
    file, name = opened.file, opened.name
    lines = _count_lines(file, name)
    encoding = options.encoding or choose_encoding(file, name)
    sample: list[str] = []
    characters = 0
    with _text(opened, encoding) as text:
        for line in islice(_uncommented(islice(text, MOST_COMMENTS)), _SNIFFED_LINES):
            sample.append(line)
            characters += len(line)
            if characters > _SNIFFED_CHARACTERS and len(sample) >= 5:
                break
    start = "".join(sample)[:4096]
    if len(_CONTROL.findall(start)) > max(1, len(start) / 100):
        raise ErrbandError(
            f"Cannot read {name}: it is not text. Save the table as CSV or xlsx, or give "
            f"{reading_option('encoding')}."
        )
    dialect = choose_dialect(sample, options.delimiter, known, name)
    splitter = Splitter(dialect, name)

    def batches(start: int, size: int, width: int) -> Iterator[Batch]:
        with _text(opened, encoding) as text:
            yield from splitter.batches(text, start, size, width)

    with _text(opened, encoding) as text:
        rows, header_row = splitter.rows(text), options.header_row
        separator, quoted = dialect.separator, any('"' in line for line in sample)
        return grid_of_rows(rows, batches, name, separator, header_row, known, lines, quoted)


def _uncommented(lines: Iterable[str]) -> Iterator[str]:
    """Leave out what may be comments, but for the last one above the rows, which may name them."""
    last, started = "", False
    for line in lines:
        if mark := COMMENT.match(line):
            last = last if started else line[mark.end() :].replace('"', "")
        elif line.strip():
            yield from filter(None, [last, line])
            last, started = "", True
    yield from filter(None, [last])


class _Unclosed(io.TextIOWrapper):
    """Decodes a file without taking it over, so that it can be read again."""

    def close(self) -> None:
        """Leave the file open."""


@contextmanager
def _text(opened: OpenSource, encoding: str) -> Iterator[IO[str]]:
    opened.file.seek(0)
    try:
        text = _Unclosed(opened.file, encoding, newline="")
        if text.read(1) != "\ufeff":
            text.seek(0)
        yield text
    except UnicodeError:
        raise ErrbandError(
            f"Cannot read {opened.name}: it is not text in {encoding}. Save it as UTF-8, or give "
            f"{reading_option('encoding')}."
        ) from None


def _count_lines(file: IO[bytes], name: str) -> int:
    def count(end: str) -> int:
        parts = check_lines(pieces(file), name)
        return sum(int(np.count_nonzero(np.frombuffer(p, np.uint8) == ord(end))) for p in parts)

    return count("\n") or count("\r")
