"""`errband update`: add new results to a saved model."""

from typing import Any

import click

from errband.cli.completion import FILE
from errband.cli.console import plain
from errband.cli.overwrites import force_option, model_lock, protect_model
from errband.cli.table_options import reading_options
from errband.core.errors import ErrbandError


@click.command("update")
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("table", type=FILE)
@click.option("-o", "--output", type=FILE, metavar="MODEL", help="Default: replace MODEL.")
@click.option("--quick", is_flag=True, help="Update the last layer only, with no refit.")
@click.option(
    "--recalibrate", is_flag=True, help="Learn nothing, but set the intervals from these rows."
)
@click.option("--allow-repeats", is_flag=True, help="Add even the results that the model has.")
@click.option("--target", metavar="COL", help="The target's name in TABLE, if it differs.")
@click.option(
    "--number", "numbers", metavar="COL", multiple=True, help="Take COL's values at face value."
)
@force_option
@reading_options
def command(
    model_file: str,
    table: str,
    output: str | None,
    quick: bool,
    recalibrate: bool,
    allow_repeats: bool,
    target: str | None,
    numbers: tuple[str, ...],
    force: bool,
    reading: dict[str, Any],
) -> None:
    """Add the results in TABLE to MODEL.

    First it says how many of them the model predicted well. Then it refits on the old and the new
    rows together. The old model stays whole until the new one is written.
    """
    from errband.core.files import check_writable, is_same_file
    from errband.distributions.probability_map import count_conformal

    if quick and recalibrate:
        raise ErrbandError("Give only one of --quick and --recalibrate.")
    output = output or model_file
    check_writable(output, [table])
    from errband.estimators.names import load
    from errband.tables.reading import read_table

    with model_lock(output):
        model = load(model_file)
        setup, old = model.setup_, model.training_rows_
        if (target := target or setup.target.name) is None:
            raise ErrbandError(
                f"{model_file} does not know its target's name. Give it with --target."
            )
        roles = dict.fromkeys(numbers, "number")
        roles |= {setup.group_name: "category"} if setup.group_name and old else {}
        rows = read_table(table, target=target, roles=roles, schema=model.schema_, **reading)
        if recalibrate:
            model.recalibrate(rows, target, allow_repeats=allow_repeats)
        else:
            model.update(rows, target, quick=quick, allow_repeats=allow_repeats)
        if not force and not is_same_file(output, model_file):
            protect_model(output, model.training_rows_)
        model.save(output)
    done = "Recalibrated on" if recalibrate else "Updated the model to" if quick else "Refitted on"
    count = count_conformal(model.probability_map_) if recalibrate else model.setup_.rows
    click.echo(f"{done} {count:,} rows. Saved to {plain(output)}.")
