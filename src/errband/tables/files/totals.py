"""A row of totals under new rows, which is no case to predict."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

from errband.core.progress import notice
from errband.tables.files.body import Block
from errband.tables.files.grid import Grid
from errband.tables.files.spans import Spans
from errband.tables.names import fold, tidy

_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|summe|gesamt|totale|totaal)\W*", re.IGNORECASE)


def without_total(grid: Grid, levels: Collection[str]) -> Grid:
    """Leave out a last row that starts with `Total`, unless that is one of a model's `levels`."""
    reported = False

    def blocks(size: int) -> Iterator[Block]:
        nonlocal reported
        held, rows = None, 0
        for block in grid.blocks(size):
            if held:
                yield held
            held, rows = block, rows + len(block.rows)
        if held and rows > 1 and _ends_in_total(held, levels):
            if not reported:
                reported = True
                notice(f"In {grid.source}, row {held.rows[-1]}: left out, being a total.")
            held = Block([_part(cells, slice(-1)) for cells in held.columns], held.rows[:-1])
        if held and len(held.rows):
            yield held

    return replace(grid, blocks=blocks)


def _ends_in_total(block: Block, levels: Collection[str]) -> bool:
    written = [cells for cells in block.columns if isinstance(cells, list | Spans)]  # not Parquet
    lasts = (tidy(str(*_part(cells, slice(-1, None)))) for cells in written)
    label = next(filter(None, lasts), "")
    return _TOTAL.fullmatch(label) is not None and fold(label) not in map(fold, levels)


def _part(cells: Any, rows: slice) -> Any:
    return cells.take(rows) if isinstance(cells, Spans) else cells[rows]
