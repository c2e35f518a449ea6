"""`errband show`: what a model file holds."""

import click

from errband.cli.completion import FILE


@click.command("show")
@click.argument("model_file", type=FILE, metavar="MODEL")
def command(model_file: str) -> None:
    """Describe a saved model: its columns, its accuracy, and when it was fitted."""
    from errband.cli.summary import describe_file, describe_history, summarise
    from errband.estimators.names import load

    model = load(model_file)
    click.echo(summarise(model))
    click.echo("\n".join(["", describe_file(model), *describe_history(model)]))
