"""Parquet files, as a grid. They need pyarrow, which is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from errband.core.errors import ErrbandError
from errband.tables import limits
from errband.tables.body import Block
from errband.tables.column import Column
from errband.tables.frames import array_column, cell_column
from errband.tables.grid import Grid
from errband.tables.sources import OpenSource


def import_arrow() -> Any:
    """Import pyarrow with its Parquet module, or say how to get it."""
    try:
        import pyarrow
        import pyarrow.compute
        import pyarrow.parquet
    except ImportError:
        raise ErrbandError("Parquet files need pyarrow: pip install pyarrow") from None
    return pyarrow


def parquet_grid(opened: OpenSource) -> Grid:
    """Check a Parquet file's stated size, and read its columns as Arrow arrays."""
    arrow, name = import_arrow(), opened.name

    @contextmanager
    def as_errband_error() -> Iterator[None]:
        try:
            yield
        except (arrow.ArrowException, OSError) as error:
            reason = " ".join(str(error).split())
            raise ErrbandError(f"Cannot read {name} as Parquet: {reason}") from error

    with as_errband_error():
        file = arrow.parquet.ParquetFile(opened.file)
    about = file.metadata
    limits.check_columns(about.num_columns, name)
    for group in map(about.row_group, range(about.num_row_groups)):
        what, advice = "bytes in one row group", "Write it with smaller groups."
        limits.check_limit(group.total_byte_size, limits.MAX_UNPACKED_BYTES, what, name, advice)
    headers = file.schema_arrow.names
    kept = [at for at, header in enumerate(headers) if not header.startswith("__index_level_")]

    def blocks(size: int) -> Iterator[Block]:
        first = 1
        with as_errband_error():
            for batch in file.iter_batches(size):
                yield Block([batch.column(at) for at in kept], first + np.arange(len(batch)))
                first += len(batch)

    return Grid(name, [headers[at] for at in kept], True, "", blocks, about.num_rows)


def arrow_column(name: str, cells: Any) -> Column:
    """Make a column from an Arrow array."""
    arrow = import_arrow()
    if arrow.types.is_timestamp(cells.type) and cells.type.tz:
        cells = arrow.compute.local_timestamp(cells)
    if arrow.types.is_float32(cells.type):  # 0.1 stays 0.1, and does not become 0.10000000149
        cells = cells.cast(arrow.string()).cast(arrow.float64())
    tests = (arrow.types.is_floating, arrow.types.is_timestamp, arrow.types.is_date)
    if any(test(cells.type) for test in tests):
        return array_column(name, cells.to_numpy(zero_copy_only=False))
    return cell_column(name, cells.to_pylist())
