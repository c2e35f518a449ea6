"""Reading a whole table from a file."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.tables import limits, sources
from errband.tables.body import Block
from errband.tables.builders import TextBuilder, TypedBuilder
from errband.tables.column import NUMBER, RAW, Column
from errband.tables.delimited import delimited_grid
from errband.tables.findings import Origin
from errband.tables.grid import Grid
from errband.tables.interpret import Interpreter, retype
from errband.tables.names import find_name, match_names, tidy, unique_names
from errband.tables.options import DECIMAL_MARKS, Expected, ReadOptions, expected_of_roles
from errband.tables.parquet import parquet_grid
from errband.tables.schema import Schema
from errband.tables.sources import Source
from errband.tables.table import Table

_BLOCK_CELLS, _SMALL_CELLS = 150_000, 20_000


def read_table(
    source: Source,
    *,
    target: str | None = None,
    roles: Mapping[str, str] | None = None,
    merge_case: bool = False,
    schema: Schema | None = None,
    sheet: str | int | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    decimal: str | None = None,
    date_order: str | None = None,
    missing: str | float | Iterable[str | float] = (),
    censored: str | None = None,
) -> Table:
    """Read a CSV, TSV, Excel, ODS or Parquet file, packed or not, into typed columns.

    Whatever is not given is worked out from the file. Where two readings fit, the error names the
    option that settles it.

    Parameters
    ----------
    source : a path, "-" for standard input, or an open file.
    target : a column that must hold exact numbers or blanks. It also helps to find the header.
    roles : "number", "category", "date" or "ignored" for any columns, by name.
    merge_case : have a model join the levels that differ only by letter case.
    schema : a fitted model's `schema_`, to read the columns as in its training.
    sheet : a sheet's name, or its position from 1.
    separator : one character, "tab" or "space".
    encoding : any that Python knows.
    header_row : the header's row from 1, or 0 if there is none.
    decimal : "point" or "comma".
    date_order : "dmy", "mdy" or "ymd".
    missing : values that mean a blank, such as -999, or "COLUMN=VALUE" for one column.
    censored : "limit" reads `<0.01` as 0.01, and "blank" as a blank.
    """
    declared = declared_missing(missing, schema)
    options = ReadOptions(
        sheet, separator, encoding, header_row, decimal, date_order, declared, censored
    )
    asked = expected_of_roles(roles or {})
    if target is not None:
        if match_names([target], list(asked)) != [None] and (roles or {}).get(target) != NUMBER:
            raise ErrbandError(f"Column {target!r} is the target, so it cannot have another role.")
        asked[target] = Expected(NUMBER, is_target=True)
    known = [*asked, *(schema.names if schema and schema.named else ())]
    with open_grid(source, options, known) as grid:
        limits.check_size(grid.about_rows, len(grid.headers), grid.source)
        size = max(2048, _BLOCK_CELLS // len(grid.headers))
        # Without a header, names count only the columns that turn out to hold something.
        hinted = {**expected_by_schema(schema), **asked} if grid.named else {}
        names = column_names(grid, range(len(grid.headers)))
        places = zip(match_names(list(hinted), names), hinted.values(), strict=True)
        wordy = {place for place, wanted in places if wanted.kind != NUMBER}
        columns, origin = gather(grid, grid.blocks(size), options, wordy, range(len(names)))

    kept = [at for at, c in enumerate(columns) if tidy(grid.headers[at]) or not is_empty(c)]
    names = column_names(grid, kept)
    columns = [columns[at].renamed(name) for at, name in zip(kept, names, strict=True)]
    expected = {}
    if schema is not None:
        found = schema.locate(names, grid.named, grid.source)
        pairs = zip(found, schema.fields, strict=True)
        expected = {names[at]: field.expected for at, field in pairs if at is not None}
    expected |= {names[find_name(name, names, grid.source)]: asked[name] for name in asked}

    raw = [column for column in columns if column.kind == RAW]
    typed = iter(Interpreter(options, expected, grid.separator).read_whole(raw, origin))
    columns = [next(typed) if column.kind == RAW else column for column in columns]
    if not grid.separator:
        columns = retype(columns, [expected.get(name) for name in names], origin, declared)
    chosen = {names[find_name(name, names, grid.source)]: r for name, r in (roles or {}).items()}
    return Table(tuple(columns), origin, grid.named, declared, chosen, merge_case)


@contextmanager
def open_grid(source: Source, options: ReadOptions, known: Sequence[str]) -> Iterator[Grid]:
    """Open a file of any format. `known` holds names that its header should contain."""
    with sources.open_source(source) as opened:
        if opened.format == sources.WORKBOOK:
            from errband.tables.workbooks import workbook_grid

            yield workbook_grid(opened, options, known)
        elif options.sheet is not None:
            raise ErrbandError(f"{opened.name} is not a workbook, so leave out --sheet.")
        elif opened.format == sources.PARQUET:
            yield parquet_grid(opened)
        else:
            yield delimited_grid(opened, options, known)


def gather(
    grid: Grid,
    blocks: Iterable[Block],
    options: ReadOptions,
    wordy: set[int | None],
    positions: Sequence[int],
) -> tuple[list[Column], Origin]:
    """Join blocks into the raw columns at `positions`. The `wordy` ones keep every cell's text."""
    builders: list[TextBuilder | TypedBuilder] = []
    numbers: list[Ints] = []
    for block in blocks:
        if not numbers:
            large = grid.about_rows * len(grid.headers) > _SMALL_CELLS
            point = large and _point_assumed(grid, block, options)
            builders = [
                TextBuilder(large and at not in wordy, point) if grid.separator else TypedBuilder()
                for at in positions
            ]
        numbers.append(block.rows)
        for builder, at in zip(builders, positions, strict=True):
            builder.add(block.columns[at])
    if not numbers:
        raise no_rows(grid)
    return [builder.finish() for builder in builders], Origin(grid.source, np.concatenate(numbers))


def no_rows(grid: Grid) -> ErrbandError:
    """Make the error for a file with nothing under its header."""
    return ErrbandError(f"Cannot read {grid.source}: it has a header but no rows.")


def _point_assumed(grid: Grid, block: Block, options: ReadOptions) -> bool:
    """Say whether nothing suggests that `1.234` could be more than a thousand."""
    if grid.separator != "," or DECIMAL_MARKS.get(options.decimal or "") == ",":
        return False
    return not any(re.search(r",(?<=\d,)\d", " ".join(cells)) for cells in block.columns)


def column_names(grid: Grid, kept: Sequence[int]) -> tuple[str, ...]:
    """Name the columns at the `kept` positions."""
    if grid.named:
        return unique_names([grid.headers[at] for at in kept])
    return tuple(f"column{number}" for number in range(1, len(kept) + 1))


def is_empty(column: Column) -> bool:
    """Say whether a raw column holds nothing but spaces."""
    return not any(map(tidy, column.labels)) and bool(np.isnan(column.numbers).all())


def expected_by_schema(schema: Schema | None) -> dict[str, Expected]:
    """Return what a model expects of each of its columns."""
    return {field.name: field.expected for field in schema.fields} if schema else {}


def declared_missing(
    missing: str | float | Iterable[str | float], schema: Schema | None
) -> tuple[str, ...]:
    """Join the values declared missing now to those declared in training."""
    values = [missing] if isinstance(missing, str | int | float) else missing
    return tuple(dict.fromkeys([*(schema.missing if schema else ()), *map(str, values)]))
