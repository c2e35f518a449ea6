"""`errband fit`: learn a column of a table, and save the model."""

from pathlib import Path

import click

from errband.cli.completion import FILE
from errband.cli.console import plain
from errband.cli.model_options import FitRequest, fit_options


@click.command("fit")
@click.argument("table", type=FILE)
@click.option(
    "-o", "--output", type=FILE, metavar="MODEL", help="Default: TABLE's name, with .errband."
)
@click.option("--no-data", is_flag=True, help="Save no table of training rows; see the manual.")
@fit_options
def command(table: str, output: str | None, no_data: bool, request: FitRequest) -> None:
    """Learn to predict a column of TABLE, and save the model.

    TABLE is a CSV, TSV, text, Excel, ODS or Parquet file, or - for standard input.
    """
    from errband.cli.summary import summarise
    from errband.core.files import check_writable

    output = output or f"{'model' if table == '-' else Path(table).stem}.errband"
    check_writable(output, [table])
    rows = request.read(table)
    model = request.make_model().fit(rows, request.target, groups=request.group)
    model.save(output, include_data=not no_data)
    click.echo(summarise(model))
    click.echo(f"\nSaved to {plain(output)}.")
