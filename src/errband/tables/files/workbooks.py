"""Excel and OpenDocument workbooks, as a grid."""

import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import IO

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError
from python_calamine import SheetVisibleEnum as Visibility

from errband.core.errors import ErrbandError, nearest_hint
from errband.core.options import reading_option
from errband.core.progress import notice
from errband.tables import limits
from errband.tables.files.body import Batch, Row
from errband.tables.files.grid import Grid, first_rows, grid_of_rows
from errband.tables.files.sources import DAMAGE, ZIP_START, OpenSource, pieces
from errband.tables.files.trial import FAR_AWAY, try_workbook
from errband.tables.names import listing, match_names, one_line
from errband.tables.options import ReadOptions

_SHEET_PATH = re.compile(r"xl/worksheets/.*\.xml")
_UNCALCULATED = re.compile(rb"</f>(?:<v ?/>|<v></v>)?</c>")


def workbook_grid(opened: OpenSource, options: ReadOptions, known: Sequence[str]) -> Grid:
    """Choose the sheet and find its header."""
    with _as_errband_error(opened.name):
        _inspect(opened.file, opened.name)
        opened.file.seek(0)
        book = CalamineWorkbook.from_filelike(opened.file)
        sheet = _choose_sheet(book, options.sheet, known, opened.name)
        source = opened.name + (f" (sheet {sheet.name!r})" if len(book.sheet_names) > 1 else "")
        merged = sheet.merged_cell_ranges or []

    def rows() -> Iterator[Row]:
        with _as_errband_error(source):
            yield from _fill_merged(_rows(sheet), merged, (sheet.start or (0, 0))[1])

    def batches(start: int, size: int, _width: int) -> Iterator[Batch]:
        remaining = islice(rows(), start, None)
        while batch := list(islice(remaining, size)):
            yield batch

    return grid_of_rows(rows(), batches, source, "", options.header_row, known, sheet.height)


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
        if isinstance(error, (CalamineError, *DAMAGE)) or type(error).__name__ == "PanicException":
            reason = one_line(error)
            advice = FAR_AWAY if "Cell limit" in reason else "Save it again as xlsx or CSV."
            raise ErrbandError(f"Cannot read {name} as a workbook ({reason}). {advice}") from error
        raise


def _inspect(file: IO[bytes], name: str) -> None:
    """Refuse a workbook that is too large to open, and speak up about formulas with no value."""
    content = file.read()
    if not content.startswith(ZIP_START):
        try_workbook(content, len(content), name)
        return
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_limit(
            size, limits.MAX_WORKBOOK_BYTES, "bytes when unpacked", name, "Save it as CSV."
        )
        try_workbook(content, size, name)
        sheets = {path for path in archive.namelist() if _SHEET_PATH.fullmatch(path)}
        # Reading every sheet to its end also tests the checksums.
        uncalculated = [path for path in sorted(sheets) if _has_uncalculated(archive, path)]
    if uncalculated:
        notice(
            f"{name} has formulas that were never calculated, and they are read as blank. "
            "Open it in a spreadsheet program and save it."
        )


def _has_uncalculated(archive: zipfile.ZipFile, path: str) -> bool:
    tail, found = b"", False
    with archive.open(path) as sheet:
        for piece in pieces(sheet):
            found = found or _UNCALCULATED.search(tail + piece) is not None
            tail = piece[-20:]
    return found


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | int | None, known: Sequence[str], name: str
) -> CalamineSheet:
    names = book.sheet_names
    if wanted is not None:
        (index,) = match_names([wanted], names) if isinstance(wanted, str) else [None]
        if index is None and str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
            index = int(wanted) - 1
        if index is None:
            hint = nearest_hint(str(wanted), names) or f" Its sheets are {listing(names)}."
            raise ErrbandError(f"There is no sheet {wanted!r} in {name}.{hint}")
        return book.get_sheet_by_index(index)

    best, best_score, filled = None, (-1, False), []
    for about in book.sheets_metadata:
        if about.visible != Visibility.Visible:
            continue
        sheet = book.get_sheet_by_name(about.name)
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


def _fill_merged(
    rows: Iterator[Row], merged: list[tuple[tuple[int, int], tuple[int, int]]], left: int
) -> Iterator[Row]:
    """Repeat the value of a cell that is merged down a column, in the rows that hold anything."""
    ends: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in merged:
        if bottom > top and column == right:
            ends.setdefault(top, []).append((column - left, bottom))
    running: dict[int, tuple[int, object]] = {}
    for index, row in enumerate(rows):
        running = {at: span for at, span in running.items() if span[0] >= index}
        if running and row.count("") < len(row):
            for at, (_, value) in running.items():
                row[at] = value
        for at, bottom in ends.get(index, ()):
            if 0 <= at < len(row):
                running[at] = bottom, row[at]
        yield row
