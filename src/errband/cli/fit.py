"""`errband fit`: learn a column of a table, and save the model."""

from pathlib import Path

import click

from errband.cli.completion import FILE
from errband.cli.console import plain
from errband.cli.model_options import FitRequest, fit_options
from errband.cli.overwrites import force_option, model_lock, protect_model
from errband.core.progress import Muted, reporting


@click.command("fit")
@click.argument("table", type=FILE)
@click.option(
    "-o", "--output", type=FILE, metavar="MODEL", help="Default: TABLE's name, with .errband."
)
@click.option("--no-data", is_flag=True, help="Save no training row, at some cost in error.")
@force_option
@fit_options
def command(
    table: str, output: str | None, no_data: bool, force: bool, request: FitRequest
) -> None:
    """Learn to predict one or more columns of TABLE, and save the model.

    TABLE is a CSV, TSV, text, Excel, ODS or Parquet file, or - for standard input.
    """
    from errband.cli.summary import describe_file, summarise
    from errband.core.files import check_writable
    from errband.estimators.base import without_rows
    from errband.estimators.inputs import gather_rows

    output = output or f"{'model' if table == '-' else Path(table).stem}.errband"
    check_writable(output, [table])
    rows = request.read(table)
    model = request.make_model().fit(rows, request.targets, **request.about_rows)
    model = without_rows(model) if no_data else model
    with model_lock(output):
        if not force:
            with reporting(Muted()):
                given = {name: gather_rows(rows, name) for name in model.target_names_}
                protect_model(output, given, model.unfinished_.failed)
        model.save(output)
    click.echo(summarise(model))
    click.echo(f"\n{describe_file(model)}\nSaved to {plain(output)}.")
