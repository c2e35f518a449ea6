"""Rows that come as dicts, as from JSON: one row, a list of rows, or a list for each column."""

from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import numpy as np

from errband.core.errors import ErrbandError
from errband.tables.cells.frames import array_column, cell_array, is_number
from errband.tables.column import Column, number_column, raw_column
from errband.tables.names import listing


def mapping_columns(data: Any) -> tuple[Column, ...] | None:
    """Return the columns of a dict or of a list of dicts, or None if this is neither."""
    if isinstance(data, list | tuple) and data and all(map(_is_mapping, data)):
        data = _by_column(data)
    elif not _is_mapping(data):
        return None
    columns = tuple(value_column(str(name), cells) for name, cells in data.items())
    if not set(map(type, data.values())) <= {str, float, int}:
        _check_lengths(columns)
    return columns


def _check_lengths(columns: Sequence[Column]) -> None:
    for column in columns:
        if len(column) != len(columns[0]):
            raise ErrbandError(
                f"In the dict, {column.name!r} has length {len(column):,} and "
                f"{columns[0].name!r} has {len(columns[0]):,}. Give one value for each key, or "
                "lists of equal lengths."
            )


def _is_mapping(data: Any) -> bool:
    return isinstance(data, Mapping) and not hasattr(data, "shape")  # a sparse matrix can be one


def _by_column(rows: Sequence[Mapping[Any, Any]]) -> Mapping[Any, Any]:
    for number, row in enumerate(rows, 1):
        if odd := row.keys() ^ rows[0].keys():
            raise ErrbandError(
                f"Rows 1 and {number} differ in the keys {listing(sorted(map(str, odd)))}. Give "
                "every row the same keys, with None for a blank."
            )
    return {name: np.fromiter((row[name] for row in rows), object, len(rows)) for name in rows[0]}


def value_column(name: str, cells: Any) -> Column:
    """Make a column of a list, or of a lone value, typed as a frame would type its like."""
    if isinstance(cells, str):
        return raw_column(name, [cells])
    if cells is None or type(cells) is float or is_number(cells):
        return number_column(name, np.array([cells], np.float64))
    if type(cells) is int:  # too long for a double, so it may be a label
        return raw_column(name, [str(cells)])
    if isinstance(cells, date) and cells == cells and not getattr(cells, "tzinfo", None):
        cells = np.datetime64(cells)
    array = np.atleast_1d(cell_array(cells))
    if array.ndim > 1:
        raise ErrbandError(f"{name!r} must be one value, or a list with one for each row.")
    return array_column(name, array)
