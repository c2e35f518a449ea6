"""The table: named columns of equal length, and where they came from."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from errband.core.arrays import Array, Ints
from errband.core.errors import ErrbandError
from errband.core.options import reading_option
from errband.tables.cells.frames import array_column, array_names, cell_array, frame_columns
from errband.tables.cells.interpret import retype
from errband.tables.cells.mappings import value_column
from errband.tables.cells.number_columns import refuse_unread_target
from errband.tables.column import NUMBER, TEXT, Column, join_columns
from errband.tables.findings import Findings, Origin
from errband.tables.names import find_name, match_names
from errband.tables.options import Expected, declared_missing


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Columns of numbers, dates and text, as `read_table` returns them.

    `len(table)` counts the rows, `table[name]` is one column as an array, and `table[names]` is a
    table of several. A model takes a table wherever it takes a frame.

    Attributes
    ----------
    columns, origin
        The cells, and the file and the row numbers that they came from.
    named : bool
        False where the names were made up, for an array or a file without a header.
    missing, roles, merge_case, percent, date_order, failed
        What the user declared, for a model to take over.
    screened : bool
        Whether its totals and codes for a blank are settled, for any part of it too.

    Examples
    --------
    >>> import io
    >>> from errband import read_table
    >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
    >>> table["temp"]
    array([20., 30.])
    """

    columns: tuple[Column, ...]
    origin: Origin = field(default_factory=Origin)
    named: bool = True
    missing: tuple[str, ...] = ()
    roles: dict[str, str] = field(default_factory=dict)
    merge_case: bool = False
    percent: str | None = None
    screened: bool = False
    date_order: str | None = None
    failed: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        lengths = {len(column) for column in self.columns}
        if self.origin.rows is not None:
            lengths.add(len(self.origin.rows))
        if len(lengths) > 1 or len(set(self.names)) < len(self.columns):
            raise ErrbandError("A table's columns must have equal lengths and different names.")

    def __len__(self) -> int:
        if self.columns:
            return len(self.columns[0])
        return 0 if self.origin.rows is None else len(self.origin.rows)

    def __repr__(self) -> str:
        kinds = ", ".join(f"{column.name!r}: {column.kind}" for column in self.columns[:20])
        return f"<Table of {len(self):,} rows: {kinds}{', ...' * (len(self.columns) > 20)}>"

    def __getitem__(self, key: Any) -> Any:
        """Return one column as an array, a table of several columns, or a table of some rows."""
        if isinstance(key, str):
            return self.column(key).to_numpy()
        if isinstance(key, list) and key and isinstance(key[0], str):
            return replace(self, columns=tuple(self.column(name) for name in key))
        # scikit-learn selects rows as `table[rows, ...]`.
        return self.take(key[0] if isinstance(key, tuple) and key[1:] == (...,) else key)

    def __contains__(self, name: str) -> bool:
        return name in self._by_name or match_names([name], self.names) != [None]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The names of the columns.

        Returns
        -------
        tuple of str
            The names, in their order.

        Examples
        --------
        >>> import io
        >>> from errband import read_table
        >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
        >>> table.names
        ('temp', 'solvent')
        """
        return tuple(column.name for column in self.columns)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return dict(zip(self.names, self.columns, strict=True))

    @property
    def shape(self) -> tuple[int, int]:
        """The size of the table.

        Returns
        -------
        rows, columns : int
            Their numbers.

        Examples
        --------
        >>> import io
        >>> from errband import read_table
        >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
        >>> table.shape
        (2, 2)
        """
        return len(self), len(self.columns)

    def column(self, name: str) -> Column:
        """Find a column, whatever the letter case of its name.

        Parameters
        ----------
        name : str
            The column's name.

        Returns
        -------
        Column
            The column, with its kind and unit.

        Examples
        --------
        >>> import io
        >>> from errband import read_table
        >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
        >>> table.column("TEMP").kind
        'number'
        """
        if name in self._by_name:  # a search for each of 20,000 columns would take minutes
            return self._by_name[name]
        return self.columns[find_name(name, self.names, self.origin.source)]

    def drop(self, names: str | Iterable[str]) -> "Table":
        """Leave out some columns.

        Parameters
        ----------
        names : str or list of str
            The columns to leave out.

        Returns
        -------
        Table
            A new table.

        Examples
        --------
        >>> import io
        >>> from errband import read_table
        >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
        >>> table.drop("temp").names
        ('solvent',)
        """
        gone = {self.column(name).name for name in ([names] if isinstance(names, str) else names)}
        return replace(self, columns=tuple(c for c in self.columns if c.name not in gone))

    def renamed(self, names: Sequence[str]) -> "Table":
        """Give the columns other names.

        Parameters
        ----------
        names : list of str
            A name for each column.

        Returns
        -------
        Table
            A new table.

        Examples
        --------
        >>> import io
        >>> from errband import read_table
        >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
        >>> table.renamed(["a", "b"]).names
        ('a', 'b')
        """
        if tuple(names) == self.names:
            return self
        pairs = zip(self.columns, names, strict=True)
        return replace(self, columns=tuple(column.renamed(name) for column, name in pairs))

    def take(self, rows: Any) -> "Table":
        """Select some rows.

        Parameters
        ----------
        rows : array or slice
            Their positions from 0, or a mask.

        Returns
        -------
        Table
            A new table.

        Examples
        --------
        >>> import io
        >>> from errband import read_table
        >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
        >>> table.take([1])["temp"]
        array([30.])
        """
        positions = np.atleast_1d(np.arange(len(self))[rows])
        numbers = positions + 1 if self.origin.rows is None else self.origin.rows[positions]
        columns = tuple(column.take(positions) for column in self.columns)
        return replace(self, columns=columns, origin=Origin(self.origin.source, numbers))

    def to_pandas(self) -> Any:
        """Convert the table to pandas.

        Returns
        -------
        pandas.DataFrame
            The same columns.

        Examples
        --------
        >>> import io
        >>> from errband import read_table
        >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
        >>> table.to_pandas().shape
        (2, 2)
        """
        import pandas

        return pandas.DataFrame({column.name: column.to_numpy() for column in self.columns})

    def to_polars(self) -> Any:
        """Convert the table to polars.

        Returns
        -------
        polars.DataFrame
            The same columns, with nulls for the blanks.

        Examples
        --------
        >>> import io
        >>> from errband import read_table
        >>> table = read_table(io.StringIO("temp,solvent\\n20,oil\\n30,water\\n"))
        >>> table.to_polars().shape
        (2, 2)
        """
        import polars

        def series(name: str, cells: Array) -> polars.Series:
            if cells.dtype == object:
                return polars.Series(name, cells.tolist(), dtype=polars.String)
            return polars.Series(name, cells, nan_to_null=True)

        return polars.DataFrame([series(column.name, column.to_numpy()) for column in self.columns])


def as_table(data: Any, names: Sequence[str] = ()) -> Table:
    """Take a table, a pandas, polars or Arrow frame, a dict of columns, or a 2-D array.

    An array's columns get the `names`, if there are as many.
    """
    if isinstance(data, Table):
        return data
    if isinstance(data, dict):
        arrays = {str(name): np.atleast_1d(cell_array(cells)) for name, cells in data.items()}
        return Table(tuple(array_column(name, cells) for name, cells in arrays.items()))
    if frame := frame_columns(data):
        return Table(tuple(frame[0]), named=frame[1])
    array = cell_array(data)
    if array.ndim != 2:
        raise ErrbandError(
            f"Expected a 2D array of rows and columns, but got shape {array.shape}. Reshape your "
            "data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row."
        )
    if len(names) != array.shape[1]:
        names = array_names(array.shape[1])
    elif array.dtype == object and len(array) == 1:  # as a dict of them would be read
        return Table(tuple(map(value_column, names, array[0])), named=False)
    return Table(tuple(map(array_column, names, array.T)), named=False)


def read_target(table: Table, name: str) -> Column:
    """Return a column as finite numbers, with NaN where it is blank, and any `side` and `sd`."""
    expected = Expected(NUMBER, is_target=True)
    (column,) = retype([table.column(name)], [expected], table.origin, table.missing, table.percent)
    refuse_unread_target(column, table.origin)
    refuse_infinite(column, table.origin)
    findings = Findings()
    if column.side is not None:
        findings.cells(table.origin, column, column.side != 0, "limits are taken as censored")
    if column.sd is not None:
        findings.cells(table.origin, column, column.sd >= 0, "errors are taken as one sd")
    findings.report(table.origin.source)
    return column


def read_labels(table: Table, name: str) -> Column:
    """Return a column as text, such as the names of groups. A blank has the code -1."""
    return retype([table.column(name)], [Expected(TEXT)], table.origin, table.missing)[0]


def digest_labels(table: Table, name: str) -> Ints:
    """Return a digest of each cell, by which it is known again though not read. A blank is 0."""
    column = read_labels(table, name)
    # A workbook drops the zeros of `007`.
    texts = (label.lstrip("0") if label.isdigit() else label for label in column.labels)
    return column.spread([digest_text(text) for text in texts], 0)


def digest_text(text: str) -> int:
    """Return a 64-bit hash that is the same in every process."""
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


def refuse_infinite(column: Column, origin: Origin) -> None:
    """Stop at an infinite number."""
    if (infinite := np.isinf(column.numbers)).any():
        problem = (
            f"is infinite. Correct it, or give {reading_option('missing', 'inf')} to blank it."
        )
        raise origin.error(column, infinite, problem)


def concat_tables(first: Table, second: Table) -> Table:
    """Put the rows of `second` under those of `first`, whose columns it must have."""
    pairs = [(column, second.column(column.name)) for column in first.columns]
    missing = declared_missing(second.missing, first.missing)
    columns = tuple(join_columns(*pair) for pair in pairs)
    return replace(first, columns=columns, origin=Origin(), missing=missing)
