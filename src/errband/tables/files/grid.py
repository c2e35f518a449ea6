"""A file of any format as a header and blocks of cells."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from errband.core.errors import ErrbandError
from errband.core.options import reading_option
from errband.core.progress import notice
from errband.tables import limits
from errband.tables.cells.frames import cell_text
from errband.tables.files.body import Batch, Block, Body, Row
from errband.tables.files.comments import PROSE, Comments
from errband.tables.files.layout import HEAD_ROWS, Layout, find_layout
from errband.tables.files.looks import before_remark, is_value
from errband.tables.names import listing, quote, unique_names

_HEAD_CELLS = 100_000
MOST_COMMENTS = 5000  # above the header


@dataclass(frozen=True)
class Grid:
    """A file that can be read again and again: `blocks(size)` starts at the top each time.

    `separator` is "" where cells have types of their own, as in a workbook. `categories` holds the
    positions of the columns that the file declares to be such. `uncalculated` holds those with
    formulas that have no result, and whether too much is lost with them to use the column.
    """

    source: str
    headers: Sequence[str]
    named: bool
    separator: str
    blocks: Callable[[int], Iterator[Block]]
    about_rows: int
    categories: Collection[int] = ()
    uncalculated: Mapping[int, bool] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.headers:
            raise ErrbandError(f"Cannot read {self.source}: it has no columns.")

    def names(self, kept: Sequence[int]) -> tuple[str, ...]:
        """Name the columns at the `kept` positions."""
        if self.named:
            return unique_names([self.headers[at] for at in kept])
        return tuple(f"column{number}" for number in range(1, len(kept) + 1))

    def check_formulas(self, needed: Collection[int | None]) -> None:
        """Stop if the columns at `needed` positions were never calculated, and report others."""
        if not self.uncalculated:
            return
        names = self.names(range(len(self.headers)))
        lost = [at for at, much in self.uncalculated.items() if much and at in needed]
        lost = [at for at in lost if self.headers[at] or not self.named]  # not sums in the margin
        which = listing([names[at] for at in sorted(lost or self.uncalculated)])
        problem = f"In {self.source}, formulas under {which} were never calculated"
        advice = (
            "Open the workbook in a spreadsheet program, recalculate it (in LibreOffice, with "
            "Ctrl+Shift+F9) and save it."
        )
        if lost:
            raise ErrbandError(f"{problem}, so they have no saved values. {advice}")
        notice(f"{problem}, and are read as blank. {advice}")

    def no_rows(self) -> ErrbandError:
        """Make the error for a file with nothing under its header."""
        return ErrbandError(f"Cannot read {self.source}: it has a header but no rows.")


def grid_of_rows(
    rows: Iterator[Row],
    batches: Callable[[int, int, int], Iterator[Batch]],
    source: str,
    separator: str,
    header_row: int | None,
    known: Sequence[str],
    about_rows: int,
    quoted: bool = False,
) -> Grid:
    """Find the header among a file's first `rows`. `batches(start, size, width)` reads the rest.

    `quoted` says that the file puts its text in quotes, as R does.
    """
    head = first_rows(rows, source, header_row)
    comments = Comments(head, separator)
    layout = find_layout(head, comments, header_row, known, source)
    data = [row for row in head[layout.start :] if any(row) and not comments.has(row)]
    headers = _headers(head, data, layout, comments)
    if layout.header is not None and _has_row_names(data, len(headers), separator, quoted, source):
        headers.insert(0, "")
    _report_layout(head, layout, source, header_row)
    reported = False

    def blocks(size: int) -> Iterator[Block]:
        nonlocal reported
        body = Body(headers, source, layout, comments, head[layout.top : layout.start])
        for batch in batches(layout.start, size, len(headers)):
            if len((block := body.block(batch)).rows):
                yield block
        if not reported:
            reported = True
            body.report()

    return Grid(source, headers, layout.header is not None, separator, blocks, about_rows)


def first_rows(rows: Iterator[Row], source: str, header_row: int | None) -> list[list[str]]:
    """Return, as text, enough rows to hold the header and some data."""
    head, cells, wanted = [], 0, HEAD_ROWS + (header_row or 0)
    for row in islice(rows, wanted + MOST_COMMENTS):
        limits.check_columns(len(row), source)
        head.append([cell if type(cell) is str else cell_text(cell) for cell in row])
        cells += len(row) - row.count("")
        wanted += bool(row and PROSE.match(head[-1][0]))
        if len(head) >= wanted or (cells > _HEAD_CELLS and len(head) > 20 + (header_row or 0)):
            break
    return head


def _headers(
    head: list[list[str]], data: list[list[str]], layout: Layout, comments: Comments
) -> list[str]:
    lengths = [len(row) for row in data]
    if layout.header is None:
        return [""] * max(sorted(set(lengths)), key=lengths.count, default=0)
    headers = list(layout.names)
    above = head[layout.header - 1] if layout.header else []
    # A header of two rows.
    if len(above) == len(headers) and sum(map(bool, above)) >= 2 and not comments.has(above):
        headers = [name or upper for name, upper in zip(headers, above, strict=True)]
    return headers


def _has_row_names(
    data: list[list[str]], width: int, separator: str, quoted: bool, source: str
) -> bool:
    """Say whether each row starts with a name that has no header, as R writes them."""
    # With commas, a decimal comma would look the same.
    if separator == "," or {len(row) for row in data} != {width + 1}:
        return False
    firsts, lasts = [row[0] for row in data], {row[-1] for row in data}
    labels = all(first.isdigit() for first in firsts) or not any(map(is_value, firsts))
    if not labels or len(set(firsts)) < len(firsts) or not any(lasts):
        return False
    if quoted or any(before_remark(row) != width for row in data):
        return True
    if all(re.fullmatch(r"(?:1[89]|20)\d\d", first) for first in firsts):
        return False
    if len(lasts) == 1:
        raise ErrbandError(
            f"In {source}, each row has one more cell than the header: either a row's name such as "
            f"{quote(firsts[0])}, or the word {quote(data[0][-1])}. Name that column in the header."
        )
    return True


def _report_layout(head: list[list[str]], layout: Layout, source: str, given: int | None) -> None:
    if layout.header is None:
        if given is None:
            notice(
                f"No header is found in {source}, so its columns are called column1, column2 "
                f"and so on. If it has one, give {reading_option('header_row')}."
            )
        return
    titles = [row for row in head[: layout.header] if any(row) and not row[0].startswith("sep=")]
    if given is None and titles:
        notice(
            f"In {source}, row {layout.header + 1} is taken as the header, and the rows above it "
            f"are left out ({reading_option('header_row')} changes that)."
        )
    for index in range(layout.header + 1, layout.start):
        if any(head[index]):
            cells = quote(" ".join(filter(None, head[index])))
            notice(f"In {source}, row {index + 1} is left out as part of the header: {cells}.")
