"""The rows of a text file in batches. Regular text is split at once, and the rest by `csv`."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.tables import limits
from errband.tables.files.body import Batch, Regular
from errband.tables.files.dialect import COMMENT, Dialect
from errband.tables.files.spans import split_regular

_MOST_CHARACTERS = 4 << 20


class Splitter:
    """Splits one file, as often as it is asked to."""

    def __init__(self, dialect: Dialect, name: str) -> None:
        self._dialect, self._name = dialect, name
        self._warned: set[int] = set()

    def rows(self, lines: Iterable[str], done: int = 0) -> Iterator[list[str]]:
        """Yield each row. `done` rows of the file come before these lines."""
        used = fed = 0

        def closed() -> Iterator[str]:
            """Keep a lone quote in a comment from swallowing the lines below it."""
            nonlocal fed
            for line in lines:
                if "#" in line and fed == used and line.count('"') % 2 and COMMENT.match(line):
                    line = line.replace('"', "")
                fed += 1
                yield line

        reader = self._dialect.split(closed())
        try:
            for row in reader:
                done += 1
                if not hasattr(reader, "line_num"):
                    limits.check_cell(max(map(len, row), default=0), self._name)
                elif reader.line_num > used + 1 or (row and row[-1].endswith(("\n", "\r"))):
                    self._check_quotes(row, done)
                used = getattr(reader, "line_num", 0)
                yield row
        except csv.Error:
            raise ErrbandError(
                f"In {self._name}, row {done + 1} has a cell of more than "
                f"{limits.MAX_CELL_CHARACTERS:,} characters. Shorten it, or close its quote."
            ) from None

    def batches(self, text: IO[str], start: int, size: int, width: int) -> Iterator[Batch]:
        """Yield about `size` rows at a time, after the first `start`. Most have `width` cells."""
        done = sum(1 for _ in islice(self.rows(text), start))
        characters = min(size, 500) * 4 * width  # a short start shows how long the rows are
        while stretch := text.read(characters) + text.readline():
            batch: Batch | None = self._split_regular(stretch, width)
            if batch is None:
                batch, lines = [], io.StringIO(stretch, newline="")
                # A quoted cell may run on past the stretch.
                for row in self.rows(chain(lines, text), done):
                    batch.append(row)
                    if lines.tell() == len(stretch):
                        break
            done += len(batch)
            characters = min(_MOST_CHARACTERS, 1 + len(stretch) * size // len(batch))
            if isinstance(batch, Regular):
                yield batch
                continue
            # Short rows will be filled up to the width, so a stretch of them is many batches.
            step = 1 + max(_MOST_CHARACTERS, len(stretch)) // width
            yield from (batch[at : at + step] for at in range(0, len(batch), step))

    def _split_regular(self, text: str, width: int) -> Regular | None:
        separator, quote = self._dialect.separator, self._dialect.quote
        columns = None if separator[0] == " " else split_regular(text, separator, quote, width)
        if not columns or max(c.lengths.max() for c in columns) > limits.MAX_CELL_CHARACTERS:
            return None
        return Regular(columns)

    def _check_quotes(self, row: list[str], number: int) -> None:
        """Speak up about a quoted cell that holds what look like whole rows: it may be a slip."""
        separator = self._dialect.separator
        for at, cell in enumerate(row):
            first, *others = cell.splitlines() or [""]
            before = at + first.count(separator)
            counts = [line.count(separator) for line in others]
            if not counts or max(counts) < max(1, at) or number in self._warned:
                continue
            whole_rows = cell.endswith(("\n", "\r")) or len(counts) > 1 == len(set(counts))
            if at == len(row) - 1 and counts[-1] >= before and whole_rows:
                raise ErrbandError(
                    f"In {self._name}, row {number} opens a quote that swallows the rows below "
                    "it. Close the quote or remove it."
                )
            if (counts[-1] == at or before in counts) and len(self._warned) < 5:
                self._warned.add(number)
                notice(
                    f"In {self._name}, a quoted cell in row {number} runs over "
                    f"{len(counts) + 1} lines. If those are rows, remove the quotes."
                )
