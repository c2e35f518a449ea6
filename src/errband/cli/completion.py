"""Parameter types that tell the shell what to complete. They check nothing."""

import click
from click.shell_completion import CompletionItem

# The readers and writers have their own, better, messages for a path that is wrong.
FILE = click.Path(readable=False, allow_dash=True)


def model_names(
    context: click.Context, parameter: click.Parameter, start: str
) -> list[CompletionItem]:
    """Complete the name of a model."""
    from errband.estimators.names import example_names

    return [CompletionItem(name) for name in sorted(example_names()) if name.startswith(start)]
