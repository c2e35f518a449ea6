"""`errband design`: the first experiments, before there is any result."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from errband.cli.completion import FILE
from errband.cli.overwrites import force_option, protect_sheet
from errband.cli.space_options import own_cells, read_pending, sheet_cells, space_options
from errband.cli.table_options import output_option, reading_options, role_options
from errband.core.errors import ErrbandError

if TYPE_CHECKING:
    from errband.tables.columns.schema import Schema
    from errband.tables.files.sources import Source


@dataclass(frozen=True)
class _Request:
    """The options that apply to a space and to candidates alike."""

    count: int
    where: tuple[str, ...]
    replicates: int
    pending: tuple[str, ...]
    targets: list[str]
    seed: int
    reading: dict[str, Any]


@dataclass(frozen=True)
class _Sheet:
    """The chosen runs as they are to be written, without the targets."""

    headers: list[str]
    cells: list[Any]
    schema: "Schema"
    decimal_comma: bool = False


@click.command("design")
@click.argument("candidates", type=FILE, required=False)
@click.option("-n", "count", default=12, show_default=True, help="How many runs, in all.")
@space_options
@click.option(
    "--target", "targets", metavar="COL", multiple=True, help="Add an empty column. Repeatable."
)
@click.option("--replicates", metavar="N", default=0, help="Let N of the runs repeat another.")
@output_option
@click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="Default: 0.")
@force_option
@role_options
@reading_options
def command(
    candidates: str | None,
    count: int,
    vary: tuple[str, ...],
    sums: tuple[str, ...],
    at_most: int | None,
    where: tuple[str, ...],
    pending: tuple[str, ...],
    targets: tuple[str, ...],
    replicates: int,
    output: str | None,
    seed: int,
    force: bool,
    roles: dict[str, str],
    merge_case: bool,
    reading: dict[str, Any],
) -> None:
    """Choose the first experiments, from CANDIDATES or from --vary and --sum.

    They fill the space, use each level equally often, and come in random order. Fill in the
    results, and give the sheet to `errband fit`. Without -o it goes to standard output.
    """
    from errband.core.progress import status
    from errband.suggesting.designs.design import read_targets
    from errband.suggesting.space import check_at_most, check_source
    from errband.suggesting.specs import parse_sums, parse_vary
    from errband.tables.output.writing import check_output, write_table

    ranges, totals, names = parse_vary(vary), parse_sums(sums), read_targets(targets)
    check_source(candidates, ranges, totals)
    check_at_most(at_most, totals)
    check_output(output, [*pending, *filter(None, [candidates])])
    request = _Request(count, where, replicates, pending, names, seed, reading)
    if candidates is None:
        if roles or merge_case:
            raise ErrbandError("Only the columns of a file of CANDIDATES can be given a role.")
        sheet = _from_space(request, ranges, totals, at_most)
    else:
        sheet = _from_file(request, candidates, roles, merge_case)
    if not force:
        protect_sheet(output, sheet.headers, sheet.cells)
    rows = len(sheet.cells[0])
    write_table(
        output,
        sheet.headers + names,
        [sheet.cells + [[None] * rows] * len(names)],
        rows=rows,
        preview=lambda: [sheet.cells],
        decimal_comma=sheet.decimal_comma,
        roles=sheet.schema.roles_of(sheet.headers),
    )
    if output not in (None, "-"):
        status(f"Wrote {rows:,} to {output}.")


def _from_space(
    request: _Request, vary: dict[str, Any], sums: dict[Any, str], at_most: int | None
) -> _Sheet:
    from errband.suggesting.designs.design import design
    from errband.suggesting.designs.given import schema_of

    schema = schema_of(vary, sums)
    runs = design(
        request.count,
        vary=vary,
        sums=sums,
        where=request.where,
        at_most=at_most,
        replicates=request.replicates,
        pending=read_pending(request.pending, schema, request.reading, alone=True),
        target=request.targets,
        random_state=request.seed,
    ).drop(request.targets)
    return _Sheet(list(runs.names), sheet_cells(runs), schema)


def _from_file(request: _Request, path: str, roles: dict[str, str], merge_case: bool) -> _Sheet:
    """Read the file once to choose, and again for the chosen cells as it has them."""
    from errband.suggesting.designs.design import choose_rows, without_results
    from errband.tables.columns.schema import infer_schema
    from errband.tables.names import match_names
    from errband.tables.reading import read_table
    from errband.tables.streaming import read_chunks

    first, second = _twice(path)
    table = read_table(first, roles=roles, merge_case=merge_case, **request.reading)
    schema = infer_schema(table := without_results(table, request.targets))
    made = read_pending(request.pending, schema, request.reading, alone=False)
    with read_chunks(second, schema, whole=False, **request.reading) as stream:
        table = table.take(slice(stream.rows))  # which leaves out a last row of totals
        chosen = choose_rows(
            table, request.count, request.where, request.replicates, made, request.seed
        )
        cells = own_cells(stream, chosen.tolist())
    kept = [at for at, to in enumerate(match_names(stream.headers, request.targets)) if to is None]
    headers = [stream.headers[at] for at in kept]
    return _Sheet(headers, [cells[at] for at in kept], schema, stream.decimal_comma)


def _twice(path: str) -> tuple["Source", "Source"]:
    """Hold what comes through a pipe, since it cannot be read again."""
    from errband.tables.files.sources import open_source

    if Path(path).is_file():
        return path, path
    with open_source(path) as source:
        content = source.file.read()
    return io.BytesIO(content), io.BytesIO(content)
