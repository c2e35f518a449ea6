"""Excel and OpenDocument workbooks, as a grid."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import IO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError
from python_calamine import SheetVisibleEnum as Visibility

from errband.core.errors import ErrbandError, nearest_hint
from errband.core.options import reading_option
from errband.core.progress import notice
from errband.tables import limits
from errband.tables.files.body import Batch, Row
from errband.tables.files.durations import duration_columns, with_durations
from errband.tables.files.grid import Grid, first_rows, grid_of_rows
from errband.tables.files.layout import HEAD_ROWS
from errband.tables.files.sheet_parts import Span, is_ods, ods_merged_cells, uncalculated_cells
from errband.tables.files.sources import DAMAGE, ZIP_START, OpenSource
from errband.tables.files.trial import FAR_AWAY, try_workbook
from errband.tables.names import listing, match_names, one_line
from errband.tables.options import ReadOptions

_UNREADABLE: tuple[type[Exception], ...] = (
    *DAMAGE,
    CalamineError,
    ExpatError,
    ParseError,
    LookupError,
)


def workbook_grid(opened: OpenSource, options: ReadOptions, known: Sequence[str]) -> Grid:
    """Choose the sheet and find its header."""
    with _as_errband_error(opened.name):
        archive = _inspect(opened.file, opened.name)
        opened.file.seek(0)
        book, ods = CalamineWorkbook.from_filelike(opened.file), is_ods(archive)
        sheet = _choose_sheet(book, options.sheet, known, opened.name, merges=not ods)
        source = opened.name + (f" (sheet {sheet.name!r})" if len(book.sheet_names) > 1 else "")
        merged = (
            ods_merged_cells(archive, sheet.name) if archive and ods else sheet.merged_cell_ranges
        )
        left = (sheet.start or (0, 0))[1]
        found = uncalculated_cells(archive, sheet.name) if archive else {}
        unsaved = {at - left: spans for at, spans in found.items() if 0 <= at - left < sheet.width}
        timed = duration_columns(list(islice(_rows(sheet), HEAD_ROWS)))

    def rows() -> Iterator[Row]:
        with _as_errband_error(source):
            cells = _blanked(_rows(sheet), unsaved) if unsaved else _rows(sheet)
            cells = with_durations(cells, timed, ods) if timed else cells
            yield from _fill_merged(cells, merged, left) if merged else cells

    def batches(start: int, size: int, _width: int) -> Iterator[Batch]:
        remaining = islice(rows(), start, None)
        while batch := list(islice(remaining, size)):
            yield batch

    grid = grid_of_rows(rows(), batches, source, "", options.header_row, known, sheet.height)
    # One formula among a column's values, such as a total, is no reason to stop.
    lost = [at for at, spans in unsaved.items() if sum(map(len, spans)) > 1 or sheet.height < 3]
    return replace(grid, uncalculated=dict.fromkeys(unsaved, False) | dict.fromkeys(lost, True))


@contextmanager
def _as_errband_error(name: str) -> Iterator[None]:
    try:
        yield
    except PasswordError:
        raise ErrbandError(f"Cannot read {name}: it has a password. Save it without one.") from None
    except ErrbandError:
        raise
    except BaseException as error:
        # A panic in the reader's Rust code arrives as a class that cannot be imported.
        if isinstance(error, _UNREADABLE) or type(error).__name__ == "PanicException":
            reason = one_line(error)
            advice = FAR_AWAY if "Cell limit" in reason else "Save it again as xlsx or CSV."
            raise ErrbandError(f"Cannot read {name} as a workbook ({reason}). {advice}") from error
        raise


def _inspect(file: IO[bytes], name: str) -> zipfile.ZipFile | None:
    """Refuse a workbook that is too large to open, and return its parts if it is a zip file."""
    content = file.read()
    if not content.startswith(ZIP_START):
        try_workbook(content, len(content), name, merges=True)
        return None
    archive = zipfile.ZipFile(file)
    size = sum(member.file_size for member in archive.infolist())
    advice = "Save it as CSV."
    limits.check_limit(size, limits.MAX_WORKBOOK_BYTES, "bytes when unpacked", name, advice)
    try_workbook(content, size, name, merges=not is_ods(archive))
    return archive


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | int | None, known: Sequence[str], name: str, merges: bool
) -> CalamineSheet:
    """Load one sheet, with its merged ranges if `merges`. The reader refuses that for ods."""
    names = book.sheet_names
    if wanted is not None:
        (index,) = match_names([wanted], names) if isinstance(wanted, str) else [None]
        if index is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            index = int(wanted) - 1
        if index is None:
            hint = nearest_hint(str(wanted), names) or f" Its sheets are {listing(names)}."
            raise ErrbandError(f"There is no sheet {wanted!r} in {name}.{hint}")
        return book.get_sheet_by_index(index, load_merged_cells=merges)

    best, best_score, filled = None, (-1, False), []
    for about in book.sheets_metadata:
        if about.visible != Visibility.Visible:
            continue
        sheet = book.get_sheet_by_name(about.name, load_merged_cells=merges)
        if sheet.start is None:
            continue
        filled.append(about.name)
        head = first_rows(_rows(sheet), name, None)[:60]
        tabular = [row for row in head if len(row) - row.count("") >= min(2, len(known) or 2)]
        found = max(
            (len(known) - match_names(known, row).count(None) for row in tabular), default=0
        )
        score = (found, sheet.width > 1 and len(tabular) > 2)
        if score > best_score:
            best, best_score = sheet, score
    if best is None:
        raise ErrbandError(f"Cannot read {name}: it is empty.")
    if others := [other for other in filled if other != best.name]:
        notice(
            f"Sheet {best.name!r} of {name} is read. {reading_option('sheet')} chooses from "
            f"{listing(others)}."
        )
    return best


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    """Yield rows from the sheet's first, each starting at the first column in use."""
    return iter(()) if sheet.start is None else sheet.iter_rows()


def _blanked(rows: Iterator[Row], cells: dict[int, list[range]]) -> Iterator[Row]:
    """Empty some stretches of some columns."""
    stops = {at: {span.start: span.stop for span in spans} for at, spans in cells.items()}
    until = dict.fromkeys(cells, 0)
    for index, row in enumerate(rows):
        for at in cells:
            until[at] = stops[at].get(index, until[at])
            if index < until[at]:
                row[at] = ""
        yield row


def _fill_merged(rows: Iterator[Row], merged: list[Span], left: int) -> Iterator[Row]:
    """Repeat the value of a cell that is merged down a column, in the rows that hold anything."""
    ends: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in merged:
        if bottom > top:
            ends.setdefault(top, []).append((column - left, bottom))
    running: dict[int, tuple[int, object]] = {}
    for index, row in enumerate(rows):
        # A value of its own ends the span, since pandas overstates those in ods.
        running = {at: span for at, span in running.items() if span[0] >= index and row[at] == ""}
        if running and row.count("") < len(row):
            for at, (_, value) in running.items():
                row[at] = value
        for at, bottom in ends.get(index, ()):
            if 0 <= at < len(row):
                running[at] = bottom, row[at]
        yield row
