"""`errband monitor`: is a saved model still right?"""

import json
from typing import Any

import click

from errband.cli.completion import FILE
from errband.cli.model_options import split_target
from errband.cli.overwrites import check_report, force_option
from errband.cli.table_options import failed_option, number_option, reading_options
from errband.core.errors import ErrbandError

_STATUS = {"holds": 0, "drifted": 1, "unknown": 3}  # 2 is a mistake in the input


@click.command("monitor")
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("table", type=FILE)
@click.option("--time", metavar="COL", help="Put the rows in order by COL.")
@click.option("--by", metavar="COL", help="Give the figures for each segment of COL.")
@click.option(
    "--against",
    metavar="[TARGET=]COL",
    multiple=True,
    help="Compare with an incumbent's predictions.",
)
@click.option("--strict", is_flag=True, help="Exit with 0 if it holds, 1 if drifted, 3 if unknown.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--report", type=FILE, metavar="OUT.html", help="Also write a page with plots.")
@click.option("--target", metavar="COL", help="The target's name in TABLE, if it differs.")
@number_option
@failed_option
@force_option
@reading_options
def command(
    model_file: str,
    table: str,
    time: str | None,
    by: str | None,
    against: tuple[str, ...],
    strict: bool,
    as_json: bool,
    report: str | None,
    target: str | None,
    numbers: tuple[str, ...],
    failed: tuple[str, ...],
    force: bool,
    reading: dict[str, Any],
) -> None:
    """Score MODEL on the rows of TABLE, and test whether its intervals still hold.

    Give it all the rows since the fit, as often as you like. The last lines give a verdict: holds,
    drifted or unknown. With no outcomes yet, it compares the inputs with training.
    """
    from errband.core.progress import status
    from errband.estimators.names import load
    from errband.monitoring.monitor import monitor
    from errband.monitoring.report.text import monitor_text
    from errband.tables.reading import read_table

    check_report(report, [model_file, table], force)
    model = load(model_file)
    names = model.target_names_
    if target is not None and len(names) > 1:
        raise ErrbandError("The model has several targets, so TABLE must use their names.")
    incumbents = _incumbents(against, names)
    roles = dict.fromkeys([*numbers, *incumbents.values()], "number")
    named = [each.name for each in model.schema_.targets if each.name]
    rows = read_table(
        table, target=target or named, roles=roles, schema=model.schema_, failed=failed, **reading
    )
    result = monitor(model, rows, target, time=time, by=by, against=incumbents, report=report)
    if report is not None:
        status(f"Wrote {report}.")
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else monitor_text(result))
    if strict:
        raise click.exceptions.Exit(_STATUS[result.verdict])


def _incumbents(entries: tuple[str, ...], targets: tuple[str, ...]) -> dict[str, str]:
    """With one target, an entry is a column's name, unless it starts with that target's."""
    pairs = [split_target(entry, targets) for entry in entries]
    if len(entries) == len(targets) == 1:
        return {targets[0]: pairs[0][1]}
    named = {name: column for name, column in pairs if name}
    if len(named) < len(entries):
        raise ErrbandError("Give --against at most once for each target, as TARGET=COLUMN.")
    return named
