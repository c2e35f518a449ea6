"""`errband update`: add new results to a saved model."""

from collections.abc import Mapping
from operator import is_
from typing import TYPE_CHECKING, Any

import click

from errband.cli.completion import FILE
from errband.cli.console import plain
from errband.cli.overwrites import force_option, model_lock, protect_model
from errband.cli.table_options import failed_option, number_option, reading_options
from errband.core.errors import ErrbandError

if TYPE_CHECKING:
    from errband.estimators.base import BaseRegressor


@click.command("update")
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("table", type=FILE)
@click.option("-o", "--output", type=FILE, metavar="MODEL", help="Default: replace MODEL.")
@click.option("--quick", is_flag=True, help="Update the last layer only, with no refit.")
@click.option(
    "--recalibrate", is_flag=True, help="Learn nothing, but set the intervals from these rows."
)
@click.option("--allow-repeats", is_flag=True, help="Add even the results that the model has.")
@click.option(
    "--target",
    "targets",
    metavar="COL",
    multiple=True,
    help="The target's name in TABLE, if it differs, or which of several to take.",
)
@number_option
@failed_option
@force_option
@reading_options
def command(
    model_file: str,
    table: str,
    output: str | None,
    quick: bool,
    recalibrate: bool,
    allow_repeats: bool,
    targets: tuple[str, ...],
    numbers: tuple[str, ...],
    failed: tuple[str, ...],
    force: bool,
    reading: dict[str, Any],
) -> None:
    """Add the results in TABLE to MODEL.

    First it says how many of them the model predicted well. Then it refits on the old and the new
    rows together. The old model stays whole until the new one is written.
    """
    from errband.core.files import check_writable, is_same_file

    if quick and recalibrate:
        raise ErrbandError("Give only one of --quick and --recalibrate.")
    output = output or model_file
    check_writable(output, [table])
    from errband.estimators.names import load
    from errband.estimators.several import by_target
    from errband.tables.reading import read_table

    with model_lock(output):
        model = load(model_file)
        first, *others = by_target(model).values()
        setup, old = first.setup_, first.training_rows_
        if len(targets) > 1 and not others:
            raise ErrbandError(f"{model_file} has only one target. To add another, fit afresh.")
        if not targets and setup.target.name is None:
            raise ErrbandError(
                f"{model_file} does not know its target's name. Give it with --target."
            )
        roles = dict.fromkeys(numbers, "number")
        roles |= {setup.group_name: "category"} if setup.group_name and old else {}
        wanted, target = targets or model.target_names_, targets or None
        rows = read_table(
            table, target=wanted, roles=roles, schema=model.schema_, failed=failed, **reading
        )
        states = [member.state_ for member in by_target(model).values()]
        if recalibrate:
            model.recalibrate(rows, target, allow_repeats=allow_repeats)
        else:
            model.update(rows, target, quick=quick, allow_repeats=allow_repeats)
        if not force and not is_same_file(output, model_file):
            kept = {name: member.training_rows_ for name, member in by_target(model).items()}
            protect_model(output, kept, model.unfinished_.failed)
        model.save(output)
    done = "Recalibrated on" if recalibrate else "Updated the model to" if quick else "Refitted on"
    if not recalibrate and all(map(is_, states, (m.state_ for m in by_target(model).values()))):
        done = "No result is new, so the model keeps its"
    said = [f"{done} {_count_rows(by_target(model), recalibrate)}.", model.unfinished_.describe()]
    click.echo(plain(" ".join([*filter(None, said), f"Saved to {output}."])))


def _count_rows(members: Mapping[str, "BaseRegressor"], fresh: bool) -> str:
    from errband.distributions.probability_map import count_recalibrated

    counts = {
        name: count_recalibrated(each.probability_map_) if fresh else each.setup_.rows
        for name, each in members.items()
    }
    if len(set(counts.values())) == 1:
        return f"{max(counts.values()):,} rows"
    return ", ".join(f"{count:,} rows of {name!r}" for name, count in counts.items() if count)
