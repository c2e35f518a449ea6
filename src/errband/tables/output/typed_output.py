"""The formats whose cells have types, xlsx and Parquet. Text becomes a number only without loss."""

import io
import math
import re
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from tempfile import TemporaryDirectory
from typing import IO, Any, TypeAlias

import numpy as np

from errband.core.errors import ErrbandError
from errband.tables.cells.frames import cell_text
from errband.tables.column import NUMBER, spell
from errband.tables.files.parquet import arrow_values, import_arrow
from errband.tables.names import unique_names
from errband.tables.options import CATEGORY

Typer: TypeAlias = Callable[[Any], Any]
_MOST_LABELS = 10_000  # a column of more different numbers holds measurements
_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_CHARACTERS = 1_048_576, 16_384, 32_767
# Neither `007` nor a code of twenty digits.
_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,14})")
_DECIMAL = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][-+][0-9]{1,2})?")
_TIME_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


def python_cells(cells: Any) -> list[Any]:
    """Return the cells of a sequence, a NumPy array or an Arrow array as Python values."""
    if isinstance(cells, np.ndarray):
        return (cells.astype("datetime64[us]") if cells.dtype.kind == "M" else cells).tolist()
    return arrow_values(cells) if hasattr(cells, "to_pylist") else list(cells)


def text_columns(chunks: Iterable[Sequence[Any]], roles: Sequence[str | None]) -> set[int]:
    """Find the columns that numbers would spoil.

    A category is one if a level is not a number's shortest spelling. Any other column but an input
    of numbers is one if two spellings, such as `1.1` and `1.10`, would become one number.
    """
    texts: set[int] = set()
    spellings: list[dict[float, str]] = [{} for _ in roles]
    for chunk in chunks:
        for at, (role, seen) in enumerate(zip(roles, spellings, strict=True)):
            if role == NUMBER or at in texts or (len(seen) > _MOST_LABELS and role != CATEGORY):
                continue
            for cell in {cell for cell in python_cells(chunk[at]) if isinstance(cell, str)}:
                if _DECIMAL.fullmatch(cell):
                    value = float(cell)
                    if cell != (spell(value) if role == CATEGORY else seen.setdefault(value, cell)):
                        texts.add(at)
    return texts


def cell_typer(as_text: bool, decimal_comma: bool) -> Typer:
    """Return what turns one column's cells into the values to store."""
    return lambda cell: (
        (cell or None) if as_text and isinstance(cell, str) else _typed(cell, decimal_comma)
    )


def check_sheet_size(rows: int, columns: int, name: str) -> None:
    """Refuse a table that a sheet cannot hold."""
    if rows >= _SHEET_ROWS or columns > _SHEET_COLUMNS:
        raise ErrbandError(
            f"Cannot write {name}: a sheet holds {_SHEET_ROWS - 1:,} rows of {_SHEET_COLUMNS:,} "
            "columns at most. Write CSV or Parquet."
        )


def write_xlsx(
    file: IO[bytes],
    headers: Sequence[str],
    chunks: Iterable[Sequence[Any]],
    typers: Sequence[Typer],
) -> None:
    """Write one sheet, a row at a time."""
    import xlsxwriter

    # In memory, since a zip that fails on a full disk prints a traceback when it is collected.
    packed = io.BytesIO()
    with TemporaryDirectory() as folder:
        settings = {"constant_memory": True, "tmpdir": folder}
        try:
            with xlsxwriter.Workbook(packed, settings | {"use_zip64": True}) as book:
                _fill_sheet(book, headers, chunks, typers)
        except xlsxwriter.exceptions.FileCreateError as error:
            (cause,) = error.args
            traceback.clear_frames(cause.__traceback__)  # closes that zip while it still can
            raise cause from None
    file.write(packed.getbuffer())


def _fill_sheet(
    book: Any, headers: Sequence[str], chunks: Iterable[Sequence[Any]], typers: Sequence[Typer]
) -> None:
    sheet = book.add_worksheet()
    formats = {kind: book.add_format({"num_format": f}) for kind, f in _TIME_FORMATS.items()}
    bold, number = book.add_format({"bold": True}), 0
    sheet.freeze_panes(1, 0)
    for at, header in enumerate(headers):
        sheet.set_column(at, at, min(40, max(12, len(header) + 2)))
        _write_string(sheet, 0, at, header, bold)
    for chunk in chunks:
        for row in zip(*map(python_cells, chunk), strict=True):
            number += 1
            check_sheet_size(number, len(headers), "the workbook")
            for at, cell in enumerate(row):
                _write_cell(sheet, number, at, typers[at](cell), formats)


def write_parquet(
    file: IO[bytes],
    headers: Sequence[str],
    chunks: Iterable[Sequence[Any]],
    preview: Iterable[Sequence[Any]],
    typers: Sequence[Typer],
) -> None:
    """Write a row group a chunk. `preview` shows all the cells that a column's type must suit."""
    arrow = import_arrow()
    kinds: list[set[type]] = [set() for _ in headers]

    def look(chunk: Sequence[Any]) -> None:
        for found, cells, typed in zip(kinds, chunk, typers, strict=False):
            if isinstance(cells, list) and str not in found:
                found.update(type(typed(cell)) for cell in cells)

    def convert(cells: Any, found: set[type], typed: Typer) -> Any:
        if not isinstance(cells, list):
            return arrow.array(cells, from_pandas=True) if isinstance(cells, np.ndarray) else cells
        found = found - {type(None)}
        choices: list[tuple[set[type], Any]] = [
            ({int}, arrow.int64()),
            ({int, float}, arrow.float64()),
            ({bool}, arrow.bool_()),
            ({date}, arrow.date32()),
        ]
        for allowed, kind in choices:
            if found and found <= allowed:
                return arrow.array([typed(cell) for cell in cells], kind)
        if found and found <= {date, datetime}:
            moments = [cell or None for cell in cells]
            return arrow.array(np.array(moments, "datetime64[us]"), from_pandas=True)
        return arrow.array([cell_text(cell) or None for cell in cells], arrow.string())

    for chunk in preview:
        look(chunk)
    with ExitStack() as stack:
        writer = None
        for chunk in chunks:
            if writer is None:
                look(chunk)
            table = arrow.table(
                list(map(convert, chunk, kinds, typers)), names=list(unique_names(headers))
            )
            writer = writer or stack.enter_context(arrow.parquet.ParquetWriter(file, table.schema))
            writer.write_table(table.cast(writer.schema))


def _typed(cell: Any, decimal_comma: bool) -> Any:
    if getattr(cell, "tzinfo", None):  # a sheet's dates have no zone
        return cell_text(cell)
    if not isinstance(cell, str):
        return None if cell != cell else cell
    if _WHOLE.fullmatch(cell):
        return int(cell)
    return float(cell) if not decimal_comma and _DECIMAL.fullmatch(cell) else cell or None


def _write_cell(sheet: Any, row: int, column: int, cell: Any, formats: dict[type, Any]) -> None:
    if cell is None:
        return
    if isinstance(cell, bool):
        sheet.write_boolean(row, column, cell)
    elif isinstance(cell, int) and abs(cell) >= 10**15:
        _write_string(sheet, row, column, str(cell))
    elif isinstance(cell, int | float | Decimal) and math.isfinite(cell):
        sheet.write_number(row, column, cell)
    elif isinstance(cell, date | time | timedelta) and getattr(cell, "year", 1900) >= 1900:
        style = next(style for kind, style in formats.items() if isinstance(cell, kind))
        sheet.write_datetime(row, column, cell, style)
    else:
        _write_string(sheet, row, column, cell_text(cell))


def _write_string(sheet: Any, row: int, column: int, text: str, style: Any = None) -> None:
    if len(text) > _SHEET_CHARACTERS:
        raise ErrbandError(
            f"Row {row + 1} of the output has a cell of more than {_SHEET_CHARACTERS:,} "
            "characters, which a sheet cannot hold. Write CSV or Parquet."
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # the writer takes this for its own markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)
