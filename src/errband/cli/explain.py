"""`errband explain`: which inputs drive a model, and why each row gets its prediction."""

import json
from typing import Any

import click

from errband.cli.completion import FILE
from errband.cli.overwrites import check_report, force_option
from errband.cli.table_options import reading_options


@click.command("explain")
@click.argument("model_file", type=FILE, metavar="MODEL")
@click.argument("table", type=FILE, required=False)
@click.option("--report", type=FILE, metavar="OUT.html", help="Also write a page with plots.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@force_option
@reading_options
def command(
    model_file: str,
    table: str | None,
    report: str | None,
    as_json: bool,
    force: bool,
    reading: dict[str, Any],
) -> None:
    """Give the reasons for a model's predictions.

    Each input gets its share of the variance. With TABLE, each row's prediction and the width of
    its interval are shared out too. Inputs that move together are explained as one group.
    """
    from errband.core.progress import status
    from errband.estimators.names import load
    from errband.explaining.explain import explain
    from errband.explaining.report.text import explanation_text
    from errband.tables.reading import read_table

    check_report(report, [path for path in (model_file, table) if path is not None], force)
    model = load(model_file)
    rows = None if table is None else read_table(table, schema=model.schema_, **reading)
    result = explain(model, rows, report=report)
    if report is not None:
        status(f"Wrote {report}.")
    several = isinstance(result, dict)
    if not as_json:
        click.echo(explanation_text(result if several else {result.target: result}))
    elif several:
        click.echo(json.dumps({name: one.to_dict() for name, one in result.items()}, indent=2))
    else:
        click.echo(json.dumps(result.to_dict(), indent=2))
