"""Columns from what is already in memory: data frames, arrays and rows of Python values."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from errband.core.arrays import Array
from errband.core.errors import ErrbandError
from errband.core.pairing import unmasked
from errband.tables.column import (
    DATE,
    MILLISECONDS_A_DAY,
    NUMBER,
    Column,
    number_column,
    raw_column,
    spell,
)
from errband.tables.names import tidy, unique_names

_FRAME_LIBRARIES = ("pandas", "polars", "pyarrow")
_DURATIONS = (timedelta, np.timedelta64)
_LARGEST_EXACT = 2**53


def frame_columns(data: Any) -> tuple[list[Column], bool] | None:
    """Return a frame's columns and whether they have names, or None if this is no frame."""
    if isinstance(data, np.ndarray) or not any(name in sys.modules for name in _FRAME_LIBRARIES):
        return None
    import narwhals as nw

    if nw.dependencies.is_pandas_dataframe(data):
        return _pandas_columns(data)
    if not nw.dependencies.is_into_dataframe(data):
        return None
    frame = nw.from_native(data, eager_only=True)
    columns = []
    for name, series in zip(unique_names(frame.columns), frame.iter_columns(), strict=True):
        dtype = series.dtype
        if isinstance(dtype, nw.Datetime) and dtype.time_zone:
            clocks = (series, series.dt.convert_time_zone("UTC"))
            local, utc = (each.dt.replace_time_zone(None).to_numpy() for each in clocks)
            columns.append(zoned_column(name, local, utc))
        elif dtype.is_float() or dtype.is_integer() or dtype.is_temporal():
            columns.append(array_column(name, series.to_numpy()))
        else:
            column = cell_column(name, series.to_list())
            columns.append(_as_levels(column) if dtype in (nw.Categorical, nw.Enum) else column)
    return columns, True


def _pandas_columns(frame: Any) -> tuple[list[Column], bool]:
    """Go round narwhals, which refuses repeated names and is slow on a single pandas row."""
    headers = frame.columns.tolist()
    named = headers != list(range(len(headers)))
    names = unique_names(list(map(str, headers))) if named else array_names(len(headers))
    columns = []
    for name, (_, series) in zip(names, frame.items(), strict=True):
        dtype = series.dtype
        if getattr(getattr(dtype, "pyarrow_dtype", dtype), "tz", None):
            clocks = (series, series.dt.tz_convert("UTC"))
            local, utc = (each.dt.tz_localize(None).astype("M8[ms]").to_numpy() for each in clocks)
            columns.append(zoned_column(name, local, utc))
        elif dtype.name == "category" or dtype.name.startswith("dictionary<"):
            columns.append(_as_levels(cell_column(name, series.tolist())))
        elif dtype.kind in "fiub" and not isinstance(dtype, np.dtype):
            columns.append(array_column(name, series.to_numpy(float, na_value=np.nan)))
        else:
            columns.append(array_column(name, series.to_numpy()))
    return columns, named


def _as_levels(column: Column) -> Column:
    text = column.spelled_out()
    return text.relabelled([tidy(label) for label in text.labels])


def array_names(count: int) -> tuple[str, ...]:
    """Name columns as scikit-learn does."""
    return tuple(f"x{index}" for index in range(count))


def cell_array(data: Any) -> Array:
    """Make an array of nested lists or the like, in which numbers beside text stay numbers."""
    try:
        array = np.asarray(data := unmasked(data))
    except ValueError as error:
        raise ErrbandError("The rows have different lengths.") from error
    return np.asarray(data, dtype=object) if array.dtype.kind in "US" else array


def array_column(name: str, cells: Array) -> Column:
    """Make a column from a one-dimensional array. Doubles are not copied."""
    kind = cells.dtype.kind
    if kind in "fiub":
        return number_column(name, cells.astype(np.float64, copy=False))
    if kind == "M":
        days = (cells.astype("datetime64[ms]") - np.datetime64(0, "ms")) / np.timedelta64(1, "ms")
        return Column(name, DATE, days / MILLISECONDS_A_DAY)
    if kind == "m":
        if np.datetime_data(cells.dtype)[0] in "YM":
            raise ErrbandError(f"Column {name!r} counts months or years, whose lengths vary.")
        return Column(name, NUMBER, cells / np.timedelta64(1, "h"), unit="h")
    if kind == "c":
        raise ErrbandError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if set(map(type, values := cells.tolist())) <= {str, float, int}:
        return cell_column(name, values)
    filled = (cell for cell in values if isinstance(cell, _DURATIONS) or cell_text(cell))
    if any(isinstance(cell, _DURATIONS) for cell in values[:100]) and all(
        isinstance(cell, _DURATIONS) for cell in filled
    ):
        durations = [cell if isinstance(cell, _DURATIONS) else None for cell in values]
        return array_column(name, np.array(durations, "timedelta64[us]"))
    return cell_column(name, values)


def zoned_column(name: str, local: Array, utc: Array) -> Column:
    """Make a column of dates from the same instants, by their own clock and in UTC."""
    return replace(array_column(name, local), offsets=(local - utc) / np.timedelta64(1, "m"))


def cell_column(name: str, cells: Sequence[Any]) -> Column:
    """Make a raw column from Python values. Numbers stay numbers, and the rest becomes text."""
    types = set(map(type, cells))
    if types <= {str}:
        return raw_column(name, cells)
    if types == {float} or all(map(is_number, cells)):
        return raw_column(name, [""] * len(cells), np.array(cells, np.float64))
    values, texts = np.full(len(cells), np.nan), [""] * len(cells)
    for row, cell in enumerate(cells):
        if type(cell) is float or is_number(cell):
            values[row] = cell
        else:
            texts[row] = cell_text(cell)
    return raw_column(name, texts, values)


def cell_text(cell: Any) -> str:
    """Write a Python value as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return ""
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return cell_text(cell.astype(f"{cell.dtype.kind}8[us]").item())
    if isinstance(cell, bool | np.bool_):
        return "TRUE" if cell else "FALSE"
    if isinstance(cell, float):
        return spell(float(cell))
    if isinstance(cell, datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(abs(cell).total_seconds(), 3), 60)
        clock = f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
        return "-" * (cell < timedelta(0)) + clock
    if type(cell).__name__ == "Period":  # a week is written as its first and last days
        return str(cell).partition("/")[0]
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def is_number(cell: Any) -> bool:
    """Say whether a Python value is a number that a double can stand for."""
    if isinstance(cell, int):
        return not isinstance(cell, bool) and abs(cell) <= _LARGEST_EXACT
    return isinstance(cell, Real | Decimal) and not isinstance(cell, np.timedelta64)
