"""What `design` and `suggest` share: the options that say which runs are possible, and cells."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import click

from errband.cli.completion import FILE

if TYPE_CHECKING:
    from errband.tables.column import Column
    from errband.tables.columns.schema import Schema
    from errband.tables.streaming import Stream
    from errband.tables.table import Table

_OPTIONS = [
    click.option(
        "--vary",
        metavar="COL=VALUES",
        multiple=True,
        help="In place of CANDIDATES: LOW:HIGH, LOW:HIGH:STEP, LOW:HIGH:log, A,B,C or one value. "
        "Repeatable.",
    ),
    click.option(
        "--sum", "sums", metavar="A,B,C=TOTAL", multiple=True, help="Columns that must add up."
    ),
    click.option("--at-most", metavar="N", type=int, help="The most components in a --sum."),
    click.option(
        "--where",
        metavar="LIMIT",
        multiple=True,
        help='A limit on the inputs, such as "temp + 20*conc <= 120". Repeatable.',
    ),
    click.option(
        "--pending",
        type=FILE,
        metavar="FILE",
        multiple=True,
        help="Experiments under way. Repeatable.",
    ),
]


def space_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that arrive as `vary`, `sums`, `at_most`, `where` and `pending`."""
    for option in reversed(_OPTIONS):
        option(function)
    return function


def read_pending(
    files: Sequence[str], schema: "Schema", reading: dict[str, Any], alone: bool
) -> "Table | None":
    """Read files of runs as one table. `alone` says that there is no file of candidates."""
    from errband.tables.reading import read_table

    # A pending file is usually our own output, so the layout of the candidates' file is not its.
    kept = reading if alone else {key: reading[key] for key in ("missing", "censored", "percent")}
    tables = [schema.align(read_table(file, schema=schema, **kept)) for file in files]
    return join_tables(tables) if tables else None


def join_tables(tables: Sequence["Table"]) -> "Table":
    """Join by halves, so that no row is copied once for every chunk."""
    from errband.tables.table import concat_tables

    if not (half := len(tables) // 2):
        return tables[0]
    return concat_tables(join_tables(tables[:half]), join_tables(tables[half:]))


def own_cells(stream: "Stream", positions: list[int]) -> list[Any]:
    """Return the columns of the chosen rows, with each cell as the file has it."""
    from errband.tables.output.typed_output import python_cells

    found: dict[int, list[Any]] = {}
    start = 0
    for columns in stream.cells():
        stop = start + len(columns[0])
        if wanted := [position for position in positions if start <= position < stop]:
            cells = [python_cells(column) for column in columns]
            found |= {at: [column[at - start] for column in cells] for at in wanted}
        start = stop
    return [list(column) for column in zip(*(found[at] for at in positions), strict=True)]


def sheet_cells(table: "Table") -> list[Any]:
    """Return the columns of rows that come from a space, with each value as it was given."""
    return list(map(_cells, table.columns))


def _cells(column: "Column") -> Any:
    if column.kind != "number":
        return column.to_numpy()
    values = column.numbers.tolist()
    if column.labels:  # TRUE and FALSE
        return list(map(bool, values))
    if column.unit == "%":
        return [f"{100 * value:.12g}%" for value in values]
    return list(map(int, values)) if all(v % 1 == 0 and abs(v) < 1e15 for v in values) else values
