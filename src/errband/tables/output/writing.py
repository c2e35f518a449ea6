"""Writing a table a chunk at a time, as CSV, TSV, xlsx or Parquet. Text never becomes a formula."""

import csv
import gzip
import io
import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from errband.core.errors import ErrbandError
from errband.core.files import atomic_write, check_writable
from errband.core.progress import notice
from errband.tables.cells.frames import cell_text
from errband.tables.cells.number_cells import parse_number
from errband.tables.files.parquet import import_arrow
from errband.tables.names import fold, tidy
from errband.tables.output.typed_output import (
    cell_typer,
    check_sheet_size,
    python_cells,
    text_columns,
    write_parquet,
    write_xlsx,
)

Destination: TypeAlias = str | os.PathLike[str] | None
Columns: TypeAlias = Sequence[Any]
PREFIX = "errband_"

_SEPARATORS = {".csv": ",", ".txt": ",", "": ",", ".tsv": "\t", ".tab": "\t"}
_STARTS_FORMULA = re.compile(r"\0\s*(?:[=@]|[-+](?![\d.]*(?:[eE][-+]?\d+)?\0))")


def output_names(headers: Sequence[str], added: Sequence[str]) -> list[str]:
    """Name the added columns. If a header is taken, all of them get the prefix."""
    taken, names = set(map(fold, headers)), list(added)
    while not taken.isdisjoint(map(fold, names)):
        names = [PREFIX + name for name in names]
    return names


def target_columns(targets: Sequence[str], names: Sequence[str]) -> list[str]:
    """Repeat some added columns for each target, with its name in front if there are several."""
    return [f"{target}_" * (len(targets) > 1) + name for target in targets for name in names]


def check_output(path: Destination, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse, before any work, an output of unknown format or one that would replace an input."""
    if path is None or path == "-":
        return
    check_writable(path, inputs)
    if _suffix(path) == ".parquet":
        import_arrow()


def write_table(
    path: Destination,
    headers: Sequence[str],
    chunks: Iterable[Columns],
    *,
    rows: int = 0,
    preview: Callable[[], Iterable[Columns]] | None = None,
    decimal_comma: bool = False,
    roles: Sequence[str | None] = (),
) -> None:
    """Write chunks, each a sequence of cells for every column, to a path or to standard output.

    `preview()` yields the leading columns ahead of time, for a format that needs their types.
    `decimal_comma` says that text such as `1.200` must not be stored as the number it looks like.
    `roles` are those of the leading columns, since a level `1.10` is not the number 1.1.
    """
    if path is None or path == "-":
        sys.stdout.flush()
        _write_text(sys.stdout.buffer, ",", headers, chunks)
        sys.stdout.buffer.flush()
        return
    suffix = _suffix(path)
    if suffix == ".xlsx":
        check_sheet_size(rows, len(headers), str(path))
    if suffix in (".xlsx", ".parquet"):
        texts = text_columns(preview() if preview else (), roles)
        typers = [cell_typer(at in texts, decimal_comma) for at in range(len(headers))]
    with atomic_write(path) as file:
        if suffix == ".xlsx":
            write_xlsx(file, headers, chunks, typers)
        elif suffix == ".parquet":
            write_parquet(file, headers, chunks, preview() if preview else (), typers)
        elif str(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
                _write_text(packed, _SEPARATORS[suffix], headers, chunks)
        else:
            _write_text(file, _SEPARATORS[suffix], headers, chunks)


def _suffix(path: str | os.PathLike[str]) -> str:
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in _SEPARATORS and not name.endswith((".xlsx", ".parquet")):
        raise ErrbandError(
            f"Cannot write {path}: end its name in .csv, .tsv, .csv.gz, .xlsx or .parquet."
        )
    return suffix


def _write_text(
    file: IO[bytes] | gzip.GzipFile,
    separator: str,
    headers: Sequence[str],
    chunks: Iterable[Columns],
) -> None:
    guarded = 0
    pending = [[[header] for header in headers]]
    for chunk in chunks:
        text = io.StringIO()
        # With this line end, the writer quotes a cell that holds either character.
        writer = csv.writer(_UnixLines(text), delimiter=separator, lineterminator="\r\n")
        for columns in (*pending, chunk):
            texts = [_guarded(_texts(cells)) for cells in columns]
            guarded += sum(count for _, count in texts)
            writer.writerows(zip(*(cells for cells, _ in texts), strict=True))
        pending = []
        file.write(text.getvalue().encode(errors="replace"))
    if guarded:
        notice(
            f"An apostrophe is put before {guarded:,} cell{'s' * (guarded > 1)} that a spreadsheet "
            "would run as a formula. An xlsx or Parquet output keeps such text as it is."
        )


class _UnixLines:
    """Takes rows from a CSV writer, and ends each with a line feed alone."""

    def __init__(self, text: io.StringIO) -> None:
        self._text = text

    def write(self, line: str) -> None:
        self._text.write(line[:-2] + "\n")


def _texts(cells: Any) -> list[str]:
    if isinstance(cells, np.ndarray) and cells.dtype == np.float64 and not np.isnan(cells).any():
        return list(map(repr, cells.tolist()))
    values = python_cells(cells)
    return values if set(map(type, values)) <= {str} else list(map(cell_text, values))


def as_csv(rows: Iterable[Sequence[object]]) -> str:
    """Return a few rows as CSV, in which no text can pass for a spreadsheet's formula."""
    text = io.StringIO()
    lines = (_guarded(["" if cell is None else str(cell) for cell in row])[0] for row in rows)
    csv.writer(_UnixLines(text), lineterminator="\r\n").writerows(lines)
    return text.getvalue()


def _guarded(cells: list[str]) -> tuple[list[str], int]:
    """Put an apostrophe before each cell that would be run, and count them."""
    joined = "\0" + "\0".join(cells) + "\0"
    if joined.count("\0") == len(cells) + 1 and not _STARTS_FORMULA.search(joined):
        return cells, 0
    runs = [_would_run(cell.lstrip()) for cell in cells]
    return ["'" + cell if run else cell for cell, run in zip(cells, runs, strict=True)], sum(runs)


def _would_run(cell: str) -> bool:
    if not cell.startswith(("=", "+", "-", "@")) or not cell.strip("=+-@/ "):
        return False
    return (
        cell[0] in "=@" or parse_number(tidy(cell)) is None or re.search("[(|!]", cell) is not None
    )
