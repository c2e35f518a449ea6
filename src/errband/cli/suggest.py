"""`errband suggest`: which experiments to run next."""

import io
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from errband.cli.completion import FILE
from errband.cli.overwrites import check_report, force_option, protect_results
from errband.cli.space_options import (
    join_tables,
    own_cells,
    read_pending,
    sheet_cells,
    space_options,
)
from errband.cli.table_options import output_option, reading_options
from errband.core.errors import ErrbandError

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor
    from errband.suggesting.suggestions import Suggestions


class _Sheet(NamedTuple):
    """The picks, and the columns that lead them in the output."""

    chosen: "Suggestions"
    headers: list[str]
    cells: list[Any]
    decimal_comma: bool = False


@click.command("suggest")
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("candidates", type=FILE, required=False)
@click.option("-n", "count", default=5, show_default=True, help="How many experiments to choose.")
@click.option("--maximize", is_flag=True, help="Look for the highest target.")
@click.option("--minimize", is_flag=True, help="Look for the lowest target.")
@click.option("--explore", is_flag=True, help="Learn the most about all the candidates.")
@click.option(
    "--goal",
    "goals",
    metavar="COL=GOAL[:WEIGHT]",
    multiple=True,
    help="maximize, minimize or a value, for a target or a known column. Repeatable.",
)
@click.option(
    "--require", metavar="TARGET>=X", multiple=True, help="What a target must meet. Repeatable."
)
@space_options
@click.option("--allow-repeats", is_flag=True, help="Also offer measured and pending rows.")
@output_option
@click.option("--report", type=FILE, metavar="OUT.html", help="Also write a page with plots.")
@click.option("--level", default=0.9, show_default=True, help="The share that intervals hold.")
@click.option("--seed", metavar="N", type=click.IntRange(min=0), default=0, help="Default: 0.")
@force_option
@reading_options
def command(
    model_file: str,
    candidates: str | None,
    count: int,
    goals: tuple[str, ...],
    require: tuple[str, ...],
    vary: tuple[str, ...],
    sums: tuple[str, ...],
    at_most: int | None,
    where: tuple[str, ...],
    pending: tuple[str, ...],
    allow_repeats: bool,
    output: str | None,
    report: str | None,
    level: float,
    seed: int,
    force: bool,
    reading: dict[str, Any],
    **flags: bool,
) -> None:
    """Choose the next experiments from CANDIDATES, as a batch.

    The chosen rows come out best first, followed by prediction, lower, upper, model_sd, score,
    p_best (the chance of beating the best so far) and flags. Several goals or a requirement add
    why, and a requirement p_required. Without -o they go to standard output. The best run so far,
    and what is left to gain, go to standard error.
    """
    goal = _read_goal(goals, [name for name, given in flags.items() if given], require)
    if (candidates is None) == (not vary and not sums):
        raise ErrbandError("Give either a file of CANDIDATES, or --vary and --sum, but not both.")
    _check_outputs(output, report, [model_file, *pending, *filter(None, [candidates])], force)
    from errband.core.progress import status
    from errband.estimators.names import load
    from errband.suggesting.specs import parse_sums, parse_vary
    from errband.suggesting.suggest import suggest

    model = load(model_file)
    schema = model.schema_
    options: dict[str, Any] = {
        "n": count,
        "goal": goal,
        "require": require,
        "at_most": at_most,
        "where": where,
        "pending": read_pending(pending, schema, reading, alone=candidates is None),
        "allow_repeats": allow_repeats,
        "level": level,
        "report": report,
        "random_state": seed,
    }
    if candidates is None:
        ranges, totals = parse_vary(vary, schema), parse_sums(sums, schema)
        chosen = suggest(model, vary=ranges, sums=totals, **options)
        sheet = _Sheet(chosen, list(chosen.rows.names), sheet_cells(chosen.rows))
    else:
        sheet = _choose_from(candidates, model, reading, options)
    if not force:
        protect_results(
            output, model, sheet.headers, len(sheet.chosen), lambda: iter([sheet.cells])
        )
    _write(output, sheet, model, why=len(goals) > 1 or bool(require))
    for line in sheet.chosen.summary.splitlines() + [f"Wrote {report}."] * bool(report):
        status(line)


def _read_goal(
    goals: Sequence[str], flags: Sequence[str], require: Sequence[str]
) -> str | dict[str, str] | None:
    if len(flags) + bool(goals) > 1 or not (flags or goals or require):
        raise ErrbandError("Give one of --maximize, --minimize, --explore and --goal.")
    wishes = {}
    for text in goals:
        name, _, wish = (part.strip() for part in text.rpartition("="))
        if not name or not wish or name[-1] in "<>":
            raise ErrbandError(
                f"Write --goal as yield=maximize, cost=minimize:2 or pH=7, not {text!r}. A limit "
                "on a target goes in --require."
            )
        if name in wishes:
            raise ErrbandError(f"--goal is given twice for {name!r}.")
        wishes[name] = wish
    return flags[0] if flags else wishes or None


def _check_outputs(output: str | None, report: str | None, inputs: list[str], force: bool) -> None:
    from errband.tables.output.writing import check_output

    check_output(output, inputs)
    if report is None:
        return
    # A page can then never take the place of the sheet, or of an earlier one with results in it.
    if not report.lower().endswith((".html", ".htm")):
        raise ErrbandError(f"--report writes a page, so end its name in .html, unlike {report}.")
    check_report(report, inputs, force)


def _choose_from(
    file: str, model: "BaseRegressor", reading: dict[str, Any], options: dict[str, Any]
) -> _Sheet:
    """Read only the model's columns, unless a goal or a limit may name another."""
    from errband.core.progress import Muted, reporting
    from errband.suggesting.candidates import suspecting_responses
    from errband.suggesting.offer import check_candidate_count
    from errband.suggesting.suggest import suggest
    from errband.tables.names import match_names
    from errband.tables.reading import read_table
    from errband.tables.streaming import read_chunks

    schema, named = model.schema_, options["goal"] if isinstance(options["goal"], dict) else ()
    whole = options["where"] or None in match_names(list(named), model.target_names_)
    piped = sys.stdin.buffer.read() if whole and file == "-" else None
    first, second = (file if piped is None else io.BytesIO(piped) for _ in range(2))
    with suspecting_responses(), read_chunks(first, schema, whole=False, **reading) as stream:
        check_candidate_count(stream.rows)
        table = join_tables([chunk.table for chunk in stream.chunks])
        if whole:
            with reporting(Muted()):  # the same cells again, so the same notices
                table = read_table(second, schema=schema, **reading)
        chosen = suggest(model, table, **options)
        assert chosen.positions is not None
        cells = own_cells(stream, chosen.positions.tolist())
    return _Sheet(chosen, stream.headers, cells, stream.decimal_comma)


def _write(output: str | None, sheet: _Sheet, model: "BaseRegressor", why: bool) -> None:
    from errband.core.progress import notice, status
    from errband.tables.output.writing import output_names, target_columns, write_table

    chosen, headers, targets = sheet.chosen, sheet.headers, model.target_names_
    figures = ["prediction", "lower", "upper", "model_sd"]
    columns = [getattr(chosen, name).reshape(len(chosen), -1) for name in figures]
    columns = [each[:, at] for at in range(len(targets)) for each in columns]
    rest = ["score", "p_best", "p_required", "p_success", *["why"] * why, "flags"]
    rest = [name for name in rest if getattr(chosen, name) is not None]
    write_table(
        output,
        headers + output_names(headers, target_columns(targets, figures) + rest),
        [sheet.cells + columns + [getattr(chosen, name) for name in rest]],
        rows=len(chosen),
        preview=lambda: [sheet.cells],
        decimal_comma=sheet.decimal_comma,
        roles=model.schema_.roles_of(headers),
    )
    if flagged := sum(map(bool, chosen.flags)):
        notice(
            f"{flagged} of the {len(chosen)} rows are unlike the training rows: see their flags."
        )
    if output not in (None, "-"):
        status(f"Wrote {len(chosen)} to {output}.")
