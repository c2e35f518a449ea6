"""`errband check`: can a model of this table be trusted?"""

import json

import click

from errband.cli.completion import FILE
from errband.cli.model_options import FitRequest, fit_options
from errband.cli.overwrites import force_option, protect_from_output
from errband.core.errors import ErrbandError


@click.command("check")
@click.argument("table", type=FILE)
@click.option("--gaps", is_flag=True, help="Hold out the middle third along each input in turn.")
@click.option("--by", metavar="COL", help="Give coverage and totals for each segment of COL.")
@click.option("--predictions", type=FILE, metavar="OUT", help="Write the held-out predictions.")
@click.option("--report", type=FILE, metavar="OUT.html", help="Also write a page with plots.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@force_option
@fit_options
def command(
    table: str,
    gaps: bool,
    by: str | None,
    predictions: str | None,
    report: str | None,
    as_json: bool,
    force: bool,
    request: FitRequest,
) -> None:
    """Test the predictions and their intervals on rows that were held out.

    The model is fitted several times, each time without some rows of TABLE. With --group, whole
    groups are held out, and with --time, later rows. The last lines give a verdict; the exit status
    is 0 whatever it is.
    """
    from errband.checking.check import check
    from errband.checking.report.text import check_text, several_text
    from errband.core.files import check_writable, is_same_file
    from errband.core.progress import status

    if predictions == "-" or (predictions and report and is_same_file(predictions, report)):
        raise ErrbandError("--predictions needs a file of its own.")
    outputs = [path for path in (predictions, report) if path is not None]
    for path in outputs:
        check_writable(path, [table])
        if not force:
            protect_from_output(path)
    result = check(
        request.read(table),
        request.targets,
        model=request.make_model(),
        gaps=gaps,
        by=by,
        predictions=predictions,
        report=report,
        random_state=request.seed,
        **request.about_rows,
    )
    for path in outputs:
        status(f"Wrote {path}.")
    if not isinstance(result, dict):
        click.echo(json.dumps(result.to_dict(), indent=2) if as_json else check_text(result))
    elif as_json:
        click.echo(json.dumps({name: each.to_dict() for name, each in result.items()}, indent=2))
    else:
        click.echo(several_text(result))
