"""`errband check`: can a model of this table be trusted?"""

import json

import click

from errband.cli.completion import FILE
from errband.cli.model_options import FitRequest, fit_options
from errband.cli.overwrites import force_option, protect_from_output


@click.command("check")
@click.argument("table", type=FILE)
@click.option("--time", metavar="COL", help="Predict only forwards, in the order of COL.")
@click.option("--gaps", is_flag=True, help="Hold out the middle third along each input in turn.")
@click.option("--report", type=FILE, metavar="OUT.html", help="Also write a page with plots.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@force_option
@fit_options
def command(
    table: str,
    time: str | None,
    gaps: bool,
    report: str | None,
    as_json: bool,
    force: bool,
    request: FitRequest,
) -> None:
    """Test the predictions and their intervals on rows that were held out.

    The model is fitted several times, each time without some rows of TABLE. With --group, whole
    groups are held out. The last lines give a verdict; the exit status is 0 whatever it is.
    """
    from errband.core.files import check_writable

    if report is not None:
        check_writable(report, [table])
    if not force:
        protect_from_output(report)
    from errband.checking.check import check
    from errband.checking.report.text import check_text
    from errband.core.progress import status

    result = check(
        request.read(table),
        request.target,
        model=request.make_model(),
        groups=request.group,
        time=time,
        gaps=gaps,
        report=report,
        random_state=request.seed,
    )
    if report is not None:
        status(f"Wrote {report}.")
    click.echo(json.dumps(result.to_dict(), indent=2) if as_json else check_text(result))
