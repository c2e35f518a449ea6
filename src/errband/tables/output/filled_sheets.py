"""Noticing that a design's sheet has been filled in, before a new one erases it."""

from collections.abc import Sequence
from typing import Any

from errband.tables.cells.frames import cell_text
from errband.tables.files.formats import open_grid
from errband.tables.names import match_names, tidy
from errband.tables.options import ReadOptions
from errband.tables.output.typed_output import python_cells

_BLOCK_CELLS = 100_000


def find_filled_column(path: str, headers: Sequence[str], columns: Sequence[Any]) -> str | None:
    """Name a column of the table at `path` that has entries, where the new `columns` have none."""
    written = [name for name, cells in zip(headers, columns, strict=True) if _has_entries(cells)]
    with open_grid(path, ReadOptions(), headers) as grid:
        names = grid.names(range(len(grid.headers)))
        lost = [at for at, found in enumerate(match_names(names, written)) if found is None]
        for block in grid.blocks(1 + _BLOCK_CELLS // len(names)):
            for at in lost:
                if _has_entries(block.columns[at]):
                    return names[at]
    return None


def _has_entries(cells: Any) -> bool:
    return any(tidy(cell_text(cell)) for cell in python_cells(cells))
