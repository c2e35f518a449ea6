"""The sizes past which a table is refused, before it can exhaust time or memory."""

from errband.core.errors import ErrbandError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 200_000_000
MAX_CELL_CHARACTERS = 131_072  # the csv module's own limit
MAX_LINE_BYTES = 16 << 20
MAX_UNPACKED_BYTES = 2 << 30
MAX_WORKBOOK_BYTES = 1 << 30
MAX_SHEET_CELLS = 50_000_000
MAX_WORKBOOK_MEMORY, MEMORY_PER_UNPACKED_BYTE = 4 << 30, 16
MAX_WORKBOOK_SECONDS = 60  # and one more for each unpacked megabyte


def check_limit(amount: int, limit: int, what: str, source: str, advice: str) -> None:
    """Refuse a file that has more than `limit` of `what`."""
    if amount > limit:
        raise ErrbandError(f"Cannot read {source}: it has more than {limit:,} {what}. {advice}")


def check_columns(columns: int, source: str) -> None:
    """Refuse a table that is too wide."""
    check_limit(columns, MAX_COLUMNS, "columns", source, "Each row must be one case.")


def check_size(rows: int, columns: int, source: str) -> None:
    """Refuse a table that is too large to hold in memory."""
    check_limit(rows, MAX_ROWS, "rows", source, "Use a sample of them.")
    check_limit(rows * columns, MAX_CELLS, "cells", source, "Use fewer rows or columns.")


def check_cell(characters: int, source: str) -> None:
    """Refuse a cell that is too long."""
    check_limit(characters, MAX_CELL_CHARACTERS, "characters in one cell", source, "Shorten it.")
