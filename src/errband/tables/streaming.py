"""Reading a file a chunk at a time, in memory that does not grow with it.

The file is read twice. The first pass keeps a few cells of each spelling in each column, so that
a row near the end can settle how a row near the start is read, and so that any refusal comes
before the first row is written.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from errband.tables.cells.date_cells import iso_days, parse_date, parse_hours
from errband.tables.cells.interpret import Interpreter
from errband.tables.cells.number_cells import parse_number
from errband.tables.column import DATE, NUMBER, RAW, Column
from errband.tables.columns.schema import Schema
from errband.tables.files.body import Block
from errband.tables.files.builders import gather, is_empty
from errband.tables.files.formats import open_grid
from errband.tables.files.grid import Grid
from errband.tables.files.parquet import arrow_values
from errband.tables.files.sources import Source
from errband.tables.files.totals import without_total
from errband.tables.findings import Origin
from errband.tables.names import match_names, tidy
from errband.tables.options import IGNORED, Expected, ReadOptions, declared_missing
from errband.tables.table import Table, refuse_infinite

_CHUNK_ROWS, _CHUNK_CELLS = 8192, 400_000
_KEPT = 100


@dataclass(frozen=True)
class Chunk:
    """Some rows: the model's columns as a table, and all the file's cells."""

    table: Table
    cells: list[Any]


@dataclass(frozen=True)
class Stream:
    """A file ready to be read. `cells()` goes through it without interpreting anything.

    Cells are as the file has them, but for those that would read otherwise in an output.
    """

    headers: list[str]
    rows: int
    decimal_comma: bool
    chunks: Iterator[Chunk]
    cells: Callable[[], Iterator[list[Any]]]


@contextmanager
def read_chunks(
    source: Source,
    schema: Schema,
    missing: Any = (),
    *,
    whole: bool = True,
    optional: Sequence[str] = (),
    **given: Any,
) -> Iterator[Stream]:
    """Open a file of new rows for a model. The options are those of `read_table`.

    `whole` says that all the rows will be written out, and not a choice of them. The chunks also
    hold any of the `optional` columns that the file has, as numbers.
    """
    options = ReadOptions(missing=declared_missing(missing, schema.missing), **given)
    with open_grid(source, options, schema.names if schema.named else ()) as opened:
        grid = without_total(opened, [level for field in schema.fields for level in field.levels])
        size = max(16, min(_CHUNK_ROWS, _CHUNK_CELLS // len(grid.headers)))
        kept = _columns_in_use(grid, size)
        names = grid.names(kept)
        found = schema.locate(names, grid.named, grid.source)
        pairs = zip(found, schema.fields, strict=True)
        fields = {kept[at]: field for at, field in pairs if at is not None and field.watched}
        grid.check_formulas([at for at, field in fields.items() if field.role != IGNORED])
        wordy: set[int | None] = {at for at, field in fields.items() if field.kind != NUMBER}

        inputs = {at: field.name for at, field in fields.items()}
        expected = {field.name: field.expected for field in fields.values()}
        for name, at in zip(optional, match_names(optional, names), strict=True):
            if at is not None and kept[at] not in inputs:
                inputs[kept[at]], expected[name] = name, Expected(NUMBER)
        results = {}  # they pass through to the output, from which `update` may read them
        places = match_names([target.name for target in schema.targets], names)
        for target, at in zip(schema.targets, places, strict=True):
            if at is not None and kept[at] not in inputs and target.name not in expected:
                results[kept[at]], expected[target.name] = target.name, target.expected

        def raw(block: Block, wanted: dict[int, str]) -> tuple[list[Column], Origin]:
            columns, origin = gather(grid, [block], options, wordy, list(wanted))
            return list(map(Column.renamed, columns, wanted.values())), origin

        samples, rows = {name: _Sample(each.kind) for name, each in expected.items()}, 0
        for block in grid.blocks(size):
            columns, origin = raw(block, inputs | results)
            rows += len(block.rows)
            for column in columns:
                samples[column.name].add(column, origin)
        if not rows:
            raise grid.no_rows()
        interpreter = Interpreter(options, expected, grid.separator, results.values())
        origins = [sample.origin(grid.source) for sample in samples.values()]
        settled = interpreter.settle([s.column(name) for name, s in samples.items()], origins)
        for column, origin in zip(settled[: len(inputs)], origins, strict=False):
            refuse_infinite(column, origin)
        respellers = {
            at: respell
            for at, name in (inputs | results).items()
            if (respell := interpreter.respeller(name, whole))
            and samples[name].is_changed_by(respell)
        }

        def own_cells(block: Block) -> list[Any]:
            own = {
                at: list(block.columns[at]) if grid.separator else block.columns[at] for at in kept
            }
            for at, respell in respellers.items():
                listed = own[at] if isinstance(own[at], list) else arrow_values(own[at])
                own[at] = list(map(respell, listed))
            return list(own.values())

        def chunks() -> Iterator[Chunk]:
            for block in grid.blocks(size):
                columns, origin = raw(block, inputs)
                typed = tuple(interpreter.read_chunk(columns, origin))
                table = Table(typed, origin, missing=options.missing)
                yield Chunk(table, own_cells(block))
            interpreter.findings.report(grid.source)

        def cells() -> Iterator[list[Any]]:
            return (own_cells(block) for block in grid.blocks(size))

        headers = [grid.headers[at] for at in kept] if grid.named else list(names)
        yield Stream(headers, rows, interpreter.decimal_comma, chunks(), cells)


def _columns_in_use(grid: Grid, size: int) -> Sequence[int]:
    """Leave out the columns that have neither a header nor a cell."""
    unused = [at for at, header in enumerate(grid.headers) if not tidy(header)]
    for block in grid.blocks(size) if unused else ():
        columns, _ = gather(grid, [block], ReadOptions(), set(), unused)
        unused = [at for at, column in zip(unused, columns, strict=True) if is_empty(column)]
        if not unused:
            break
    return sorted(set(range(len(grid.headers))) - set(unused))


class _Sample:
    """A few cells of each spelling in one column, with their rows."""

    def __init__(self, kind: str) -> None:
        self._kind = kind
        self._seen = Counter[Hashable]()
        self._labels: dict[str, int] = {}
        self._values: dict[float, int] = {}

    def add(self, column: Column, origin: Origin) -> None:
        if self._kind not in (NUMBER, DATE) or column.kind == DATE:
            return
        typed = np.flatnonzero(~np.isnan(column.numbers))[: max(0, _KEPT - len(self._values))]
        firsts = np.unique(np.frexp(column.numbers)[1], return_index=True)[1]
        sizes = [at for at in firsts if self._is_new_size(column.numbers[at])]  # a 51 among 0.5s
        for position in [*typed, *sizes, *np.flatnonzero(np.isinf(column.numbers))[:1]]:
            self._values.setdefault(float(column.numbers[position]), origin.row(position))
        if self._kind == DATE and iso_days(column.labels) is not None:
            return
        codes, firsts = np.unique(column.positions, return_index=True)
        for code, position in zip(codes.tolist(), firsts.tolist(), strict=True):
            if code >= 0 and (label := column.labels[code]) not in self._labels:
                spelling = self._spelling(tidy(label))
                if spelling is not None and self._seen[spelling] < _KEPT:
                    self._seen[spelling] += 1
                    self._labels[label] = origin.row(position)

    def column(self, name: str) -> Column:
        values = np.array([np.nan] * len(self._labels) + list(self._values))
        codes = np.array([*range(len(self._labels)), *[-1] * len(self._values)], dtype=np.int64)
        return Column(name, RAW, values, codes, tuple(self._labels))

    def origin(self, source: str) -> Origin:
        return Origin(source, np.array([*self._labels.values(), *self._values.values()], np.int64))

    def is_changed_by(self, respell: Callable[[Any], Any]) -> bool:
        return any(respell(cell) != cell for cell in (*self._labels, *self._values))

    def _is_new_size(self, value: float) -> bool:
        self._seen[size := math.frexp(value)[1]] += 1
        return self._seen[size] == 1 and math.isfinite(value)

    def _spelling(self, label: str) -> Hashable:
        if self._kind == DATE:
            dates = parse_date(label)
            return frozenset(dates), len(set(dates.values()))
        reading = parse_number(label)
        if reading is None:
            return None if parse_hours(label) is None else "a time"
        hundreds, infinite = 100 <= abs(reading.point) < 1000, abs(reading.point) == np.inf
        size = math.frexp(reading.value("."))[1] // 2
        return reading.needs, reading.likely, reading.unit == "%", hundreds, infinite, size
