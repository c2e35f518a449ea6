"""Rows that start with `#`: comments, a header written as one, or data such as `#12`."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from statistics import median_high
from typing import Any

from errband.tables.cells.frames import cell_text
from errband.tables.files.looks import is_blank, is_value, shape
from errband.tables.names import tidy

PROSE = re.compile(r"\s*#+(?:\s+[^\d\s]|\s*$)")
_ERROR = re.compile(r"#\S+[!?]|#{4,}")  # in a spreadsheet's cell
_ROWS_JUDGED = 30


class Comments:
    """Tells a file's comments from its data, by what the first column holds in its first rows."""

    def __init__(self, head: Sequence[Sequence[str]], separator: str) -> None:
        rows = [row for row in head if any(row) and not PROSE.match(row[0])]
        rows = rows[len(rows) // 2 :][-_ROWS_JUDGED:]
        self._length = median_high([len(row) for row in rows[-5:]] or [0])
        firsts = [tidy(row[0]) for row in rows if len(row) == self._length]
        plain = [first for first in firsts if first and not first.startswith("#")]
        tags = [first for first in firsts if re.fullmatch(r"# ?\S*\d\S*", first)]
        self.labels = len(tags) > len(plain)  # then only `# words` need a closer look
        self.separator, self._shapes = separator, set(map(shape, plain))
        self._numbered = 2 * sum(map(is_value, plain)) > len(plain)
        self._counted = all(first.isdigit() and len(first) < 4 for first in plain)
        self._wordy = not any(is_value(tidy(cell)) for row in rows[-5:] for cell in row[:50])

    def among(self, rows: Sequence[Sequence[str]]) -> dict[int, Sequence[str]]:
        """Return the comments by position. At the top, `#gain,4` is one if others follow it."""
        found = [index for index, row in enumerate(rows) if self.has(row)]
        marked = takewhile(lambda row: row and row[0].startswith("#") and not self.labels, rows)
        top = sum(1 for _ in marked)
        last = max((index for index in found if index < top), default=0)
        return {index: rows[index] for index in sorted({*range(last), *found})}

    def has(self, row: Sequence[Any]) -> bool:
        """Say whether a row is a comment, or a row of data that was made one."""
        if not row or type(row[0]) is not str or not row[0].lstrip().startswith("#"):
            return False
        if is_blank(first := tidy(row[0])):
            return False
        others = [tidy(cell_text(cell)) for cell in row[1:50]]
        text, fits = first.lstrip("# "), len(row) == self._length
        if _ERROR.fullmatch(first) and fits and any(map(is_value, others)):
            return False
        whole = fits or (self._counted and self.separator != "\t")
        if first == "#" and whole and others and self.separator[:1] != " ":  # a name, or a level
            return not all(others) and not any(map(is_value, others))
        if first.startswith("# of ") and fits and all(others):  # a name
            return False
        if PROSE.match(first) or (self.labels and not fits and not text[:1].isdigit()):
            return True
        if self.labels:
            return False
        if not fits or self._numbered or shape(text) in self._shapes:
            return True
        tag = re.fullmatch(r"\S*\d\S*", text)
        return not (tag or any(map(is_value, others)) or (self._wordy and all(others)))


def as_names(row: Sequence[str], separator: str) -> Iterator[tuple[list[str], bool]]:
    """Yield each way to read a comment as a header, and whether it splits as the data do."""
    cells = list(row)
    while len(cells) > 1 and not cells[-1].strip():
        cells.pop()
    first = cells[0].lstrip().lstrip("#").strip()
    bare = [first, *cells[1:]] if first else cells[1:]
    yield cells if first in map(tidy, cells[1:]) else bare, True  # `# cats, cats` has a count
    text = re.sub(r"^\w[\w ]*:\s*", "", (separator.strip(" ") or " ").join(bare))  # `Fields:`
    for between in (r"[,;|\t]", r"\s\s+", r"\s+"):
        yield [name.strip() for name in re.split(between, text)], False
    if not first:
        yield cells, True
