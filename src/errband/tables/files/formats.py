"""From a file to a grid, by the reader for its format."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.tables.files import sources
from errband.tables.files.delimited import delimited_grid
from errband.tables.files.grid import Grid
from errband.tables.files.parquet import parquet_grid
from errband.tables.files.sources import Source
from errband.tables.options import ReadOptions


@contextmanager
def open_grid(source: Source, options: ReadOptions, known: Sequence[str]) -> Iterator[Grid]:
    """Open a file of any format. `known` holds names that its header should contain."""
    with sources.open_source(source) as opened:
        if opened.format == sources.WORKBOOK:
            from errband.tables.files.workbooks import workbook_grid

            yield workbook_grid(opened, options, known)
        elif options.sheet is not None:
            raise ErrbandError(f"{opened.name} is not a workbook, so leave out {option('sheet')}.")
        elif opened.format == sources.PARQUET:
            yield parquet_grid(opened)
        else:
            yield delimited_grid(opened, options, known)
