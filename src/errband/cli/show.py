"""`errband show`: what a model file holds."""

import click

from errband.cli.completion import FILE


@click.command("show")
@click.argument("model_file", type=FILE, metavar="MODEL")
def command(model_file: str) -> None:
    """Describe a saved model: its columns and its accuracy."""
    from errband.cli.summary import summarise
    from errband.estimators.names import load

    model = load(model_file)
    click.echo(summarise(model))
    kept = "holds" if model.training_rows_ is not None else "does not hold"
    click.echo(f"\nThe file {kept} the table of training rows, which `errband update` refits on.")
