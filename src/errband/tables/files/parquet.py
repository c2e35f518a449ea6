"""Parquet files, as a grid. They need pyarrow, which is an extra."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import numpy as np

from errband.core.errors import ErrbandError
from errband.tables import limits
from errband.tables.cells.frames import array_column, cell_column, cell_text, zoned_column
from errband.tables.column import DATE, MOST_DAYS, Column
from errband.tables.files.body import Block
from errband.tables.files.grid import Grid
from errband.tables.files.parquet_types import Declared, declared_types
from errband.tables.files.sources import OpenSource
from errband.tables.names import one_line

_BLOCK_BYTES = 64 << 20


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
    name, subject = opened.name, f"{opened.name} as Parquet"
    with _as_errband_error(subject):
        file = import_arrow().parquet.ParquetFile(opened.file)
        about, headers = file.metadata, file.schema_arrow.names
        limits.check_columns(about.num_columns, name)
        _check_row_groups(about, name)
        most_rows = 1 + _BLOCK_BYTES // max(1, _repeatable_bytes(opened, file))
        declared = declared_types(import_arrow(), file)
    kept = [at for at, header in enumerate(headers) if not header.startswith("__index_level_")]

    def blocks(size: int) -> Iterator[Block]:
        first = 1
        with _as_errband_error(subject):
            for batch in file.iter_batches(min(size, most_rows)):
                batch.validate(full=True)  # Arrow's other functions trust offsets and indices
                columns = [_restored(batch.column(at), headers[at], declared) for at in kept]
                for steps in declared.indexes.values():
                    columns.append(import_arrow().array(steps[first - 1 :][: len(batch)]))
                yield Block(columns, first + np.arange(len(batch)))
                first += len(batch)

    names = [*(headers[at] for at in kept), *declared.indexes]
    categories = {at for at, header in enumerate(names) if header in declared.categories}
    return Grid(name, names, True, "", blocks, about.num_rows, categories)


def _restored(cells: Any, header: str, declared: Declared) -> Any:
    """Write pandas' periods and intervals, which are stored as bare numbers, as it shows them."""
    if header not in declared.extensions:
        return cells
    try:
        import pandas
    except ImportError:
        raise ErrbandError(
            f"Column {header!r} holds pandas' periods or intervals: pip install pandas"
        ) from None
    values = pandas.api.types.pandas_dtype(declared.extensions[header]).__from_arrow__(cells)
    pairs = zip(values, values.isna(), strict=True)
    return import_arrow().array([None if blank else cell_text(v) for v, blank in pairs], "string")


def arrow_column(cells: Any, place: str) -> Column:
    """Make a column, as yet without a name, from an Arrow array. `place` names it in an error."""
    arrow = import_arrow()
    with _as_errband_error(place):
        cells = _widened(cells)
        tests = (arrow.types.is_floating, arrow.types.is_timestamp, arrow.types.is_date)
        if not any(test(cells.type) for test in tests):
            return cell_column("", cells.to_pylist())
        values = cells.to_numpy(zero_copy_only=False)
        if getattr(cells.type, "tz", None):
            local = arrow.compute.local_timestamp(cells).to_numpy(zero_copy_only=False)
            column = zoned_column("", local, values)
        else:
            column = array_column("", values)
    if column.kind == DATE and (np.abs(column.numbers) > MOST_DAYS).any():
        raise ErrbandError(f"Cannot read {place}: it has a date millions of years away.")
    return column


def arrow_values(cells: Any) -> list[Any]:
    """Return an Arrow array as Python values, or as text if Python has none, as for year 10000."""
    with suppress(*_errors()):
        return _widened(cells).to_pylist()
    with _as_errband_error(f"a Parquet column of type {one_line(cells.type)}"):
        return cells.cast(import_arrow().string()).to_pylist()


def _widened(cells: Any) -> Any:
    """Make doubles of single-precision numbers, so that 0.1 does not become 0.10000000149."""
    single = import_arrow().types.is_float32(cells.type)
    return cells.cast("string").cast("float64") if single else cells


def _errors() -> tuple[type[Exception], ...]:
    """Return what Arrow raises, and what Python does for a value that its own types cannot hold."""
    own = OSError, ValueError, OverflowError, KeyError
    return import_arrow().ArrowException, *own, TypeError, AttributeError  # from damaged metadata


@contextmanager
def _as_errband_error(subject: str) -> Iterator[None]:
    try:
        yield
    except ErrbandError:
        raise
    except _errors() as error:
        raise ErrbandError(f"Cannot read {subject}: {one_line(error)}.") from error


def _check_row_groups(about: Any, name: str) -> None:
    """Arrow unpacks a group at a time. Refuse one that says it is too large."""
    advice = "Write it with smaller groups."
    # pyarrow can abort on a damaged column's metadata, so only those of lists are asked for.
    lists = [at for at in range(about.num_columns) if about.schema.column(at).max_repetition_level]
    for group in map(about.row_group, range(about.num_row_groups)):
        size = group.total_byte_size
        limits.check_limit(size, limits.MAX_UNPACKED_BYTES, "bytes in one row group", name, advice)
        listed = sum(group.column(at).num_values - group.num_rows for at in lists)
        limits.check_limit(listed, limits.MAX_CELLS, "values in lists", name, advice)


def _repeatable_bytes(opened: OpenSource, file: Any) -> int:
    """Bound the bytes that a row takes in memory but not in the file, which has each text once."""
    arrow = import_arrow()
    leaves = [file.schema.column(at) for at in range(file.metadata.num_columns)]
    fixed = sum(leaf.length for leaf in leaves if leaf.physical_type == "FIXED_LEN_BYTE_ARRAY")
    limits.check_limit(fixed, limits.MAX_LINE_BYTES, "bytes in one row", opened.name, "Shorten it.")
    texts = [leaf.path for leaf in leaves if leaf.physical_type == "BYTE_ARRAY"]
    # Reading ahead in the background would move the file's position under the main reader.
    coded = arrow.parquet.ParquetFile(
        opened.file, metadata=file.metadata, read_dictionary=texts, pre_buffer=False
    )
    longest = 0
    for group in range(file.num_row_groups) if texts else ():
        # A group's first row comes with its dictionaries. Some encodings cannot be read this way.
        with suppress(*_errors()):
            for batch in islice(coded.iter_batches(1, [group], texts, use_threads=False), 1):
                entries = [cells.dictionary for cells in batch if hasattr(cells, "dictionary")]
                lengths = map(arrow.compute.binary_length, entries)
                longest = max(longest, sum(arrow.compute.max(n).as_py() or 0 for n in lengths))
    return fixed + longest
