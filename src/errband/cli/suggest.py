"""`errband suggest`: which experiments to run next."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from errband.cli.completion import FILE
from errband.cli.overwrites import force_option, protect_results
from errband.cli.table_options import reading_options
from errband.core.errors import ErrbandError

if TYPE_CHECKING:
    from errband.suggesting.suggest import Suggestions
    from errband.tables.columns.schema import Schema
    from errband.tables.streaming import Stream
    from errband.tables.table import Table


@click.command("suggest")
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("candidates", type=FILE, required=False)
@click.option("-n", "count", default=5, show_default=True, help="How many experiments to choose.")
@click.option("--maximize", is_flag=True, help="Look for the highest target.")
@click.option("--minimize", is_flag=True, help="Look for the lowest target.")
@click.option("--explore", is_flag=True, help="Learn the most about all the candidates.")
@click.option(
    "--vary",
    metavar="COL=VALUES",
    multiple=True,
    help="In place of CANDIDATES: LOW:HIGH, LOW:HIGH:STEP, A,B,C or one value. Repeatable.",
)
@click.option(
    "--sum", "sums", metavar="A,B,C=TOTAL", multiple=True, help="Columns that must add up."
)
@click.option(
    "--pending", type=FILE, metavar="FILE", multiple=True, help="Experiments under way. Repeatable."
)
@click.option("--allow-repeats", is_flag=True, help="Also offer measured and pending rows.")
@click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="OUT",
    help="A .csv, .tsv, .xlsx or .parquet file to write.",
)
@click.option("--level", default=0.9, show_default=True, help="The share that intervals hold.")
@click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="Default: 0.")
@force_option
@reading_options
def command(
    model_file: str,
    candidates: str | None,
    count: int,
    vary: tuple[str, ...],
    sums: tuple[str, ...],
    pending: tuple[str, ...],
    allow_repeats: bool,
    output: str | None,
    level: float,
    seed: int,
    force: bool,
    reading: dict[str, Any],
    **goals: bool,
) -> None:
    """Choose the next experiments from CANDIDATES, as a batch.

    The chosen rows come out best first, followed by prediction, lower, upper, model_sd, score,
    p_best (the chance of beating the best so far) and flags. Without -o they go to standard output.
    """
    if sum(goals.values()) != 1:
        raise ErrbandError("Give one of --maximize, --minimize and --explore.")
    if (candidates is None) == (not vary and not sums):
        raise ErrbandError("Give either a file of CANDIDATES, or --vary and --sum, but not both.")
    from errband.tables.output.writing import check_output

    check_output(output, [model_file, *pending, *filter(None, [candidates])])
    from errband.estimators.names import load
    from errband.suggesting.axes import write_value
    from errband.suggesting.specs import parse_sums, parse_vary
    from errband.suggesting.suggest import check_candidate_count, suggest
    from errband.tables.streaming import read_chunks

    model = load(model_file)
    schema = model.schema_
    options: dict[str, Any] = {
        "goal": next(goal for goal, chosen in goals.items() if chosen),
        "pending": _read_pending(pending, schema, reading, alone=candidates is None),
        "allow_repeats": allow_repeats,
        "level": level,
        "random_state": seed,
    }
    if candidates is None:
        ranges, totals = parse_vary(vary, schema), parse_sums(sums, schema)
        chosen = suggest(model, None, count, vary=ranges, sums=totals, **options)
        cells: list[Any] = [column.to_numpy() for column in chosen.rows.columns]
        for index, name in enumerate(chosen.rows.names):
            if (field := schema.fields[schema.names.index(name)]).unit == "%":
                cells[index] = [write_value(field, value) for value in cells[index]]
        headers, comma = list(chosen.rows.names), False
    else:
        with read_chunks(candidates, schema, whole=False, **reading) as stream:
            check_candidate_count(stream.rows)
            table = _join([chunk.table for chunk in stream.chunks])
            chosen = suggest(model, table, count, **options)
            assert chosen.positions is not None
            cells = _own_cells(stream, chosen.positions.tolist())
        headers, comma = stream.headers, stream.decimal_comma
    if not force:
        protect_results(output, model, headers, len(chosen), lambda: iter([cells]))
    _write(output, headers, cells, chosen, comma, schema)


def _read_pending(
    files: Sequence[str], schema: "Schema", reading: dict[str, Any], alone: bool
) -> "Table | None":
    from errband.tables.reading import read_table

    # A pending file is usually our own output, so the layout of the candidates' file is not its.
    kept = reading if alone else {key: reading[key] for key in ("missing", "censored", "percent")}
    tables = [schema.align(read_table(file, schema=schema, **kept)) for file in files]
    return _join(tables) if tables else None


def _join(tables: Sequence["Table"]) -> "Table":
    """Join by halves, so that no row is copied once for every chunk."""
    from errband.tables.table import concat_tables

    half = len(tables) // 2
    return concat_tables(_join(tables[:half]), _join(tables[half:])) if half else tables[0]


def _own_cells(stream: "Stream", positions: list[int]) -> list[Any]:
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


def _write(
    output: str | None,
    headers: list[str],
    cells: list[Any],
    chosen: "Suggestions",
    comma: bool,
    schema: "Schema",
) -> None:
    from errband.core.progress import notice, status
    from errband.tables.output.writing import output_names, write_table

    names = ["prediction", "lower", "upper", "model_sd", "score", "p_best", "flags"]
    names = [name for name in names if getattr(chosen, name) is not None]
    write_table(
        output,
        headers + output_names(headers, names),
        [cells + [getattr(chosen, name) for name in names]],
        rows=len(chosen),
        preview=lambda: [cells],
        decimal_comma=comma,
        roles=schema.roles_of(headers),
    )
    if flagged := sum(map(bool, chosen.flags)):
        notice(
            f"{flagged} of the {len(chosen)} rows are unlike the training rows: see their flags."
        )
    if output not in (None, "-"):
        status(f"Wrote {len(chosen)} to {output}.")
