"""The options shared by every command that takes a table."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from errband.cli.completion import FILE
from errband.core.errors import ErrbandError

_READING: dict[str, dict[str, Any]] = {
    "sheet": {"metavar": "NAME", "help": "The sheet of a workbook, by name or position from 1."},
    "header_row": {
        "metavar": "N",
        "type": click.IntRange(min=0),
        "help": "The row of the header, from 1; 0 if there is none.",
    },
    "separator": {"metavar": "CHAR", "help": "What separates cells: a character, tab or space."},
    "encoding": {"metavar": "NAME", "help": "The text encoding, such as cp1250 or shift-jis."},
    "decimal": {
        "type": click.Choice(["point", "comma", ".", ","]),
        "metavar": "[point|comma]",
        "help": "The decimal mark, where 1,200 could be read two ways.",
    },
    "date_order": {
        "type": click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        "help": "The order in dates such as 03/04/2020.",
    },
    "missing": {
        "metavar": "[COL=]VALUE",
        "multiple": True,
        "help": "A value that means a blank, such as -999. Repeatable.",
    },
    "censored": {
        "type": click.Choice(["limit", "blank"]),
        "help": "Read a value such as <0.01 as its limit, or as a blank.",
    },
    "limit": {
        "metavar": "[TARGET=]X",
        "multiple": True,
        "help": "The detection limit that <LOD and n.d. stand for. Repeatable.",
    },
    "percent": {
        "type": click.Choice(["fraction", "points"]),
        "help": "Among percentages, read a bare 0.8 as 80%, or as 0.8%.",
    },
}
_ROLES = {
    "drop": ("ignored", "Leave a column out. Repeatable."),
    "number": ("number", "Use a column as a number. Repeatable."),
    "category": ("category", "Use a column as a category. Repeatable."),
    "date": ("date", "Use a column as a date. Repeatable."),
}
output_option = click.option(
    "-o",
    "--output",
    type=FILE,
    metavar="OUT",
    help="A .csv, .tsv, .xlsx or .parquet file to write.",
)
number_option = click.option(
    "--number", "numbers", metavar="COL", multiple=True, help="Take COL's values at face value."
)
failed_option = click.option(
    "--failed",
    metavar="WORD",
    multiple=True,
    help="What the target says for a run that gave no result. Repeatable.",
)


def reading_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options on how a file is spelled. They arrive as `reading`, for `read_table`."""

    @wraps(function)
    def command(*args: Any, **options: Any) -> None:
        reading = {name: options.pop(name) for name in _READING}
        function(*args, reading=reading, **options)

    for name, settings in reversed(_READING.items()):
        click.option("--" + name.replace("_", "-"), **settings)(command)
    return command


def role_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add the options that override a column's role. They arrive as `roles` and `merge_case`."""

    @wraps(function)
    def command(*args: Any, **options: Any) -> None:
        roles: dict[str, str] = {}
        for flag, (role, _) in _ROLES.items():
            for name in options.pop(flag):
                if roles.setdefault(name, role) != role:
                    raise ErrbandError(f"Column {name!r} is given two roles. Choose one.")
        function(*args, roles=roles, **options)

    merge_help = "Join levels that differ only by letter case."
    click.option("--merge-case", is_flag=True, help=merge_help)(command)
    for flag, (_, text) in reversed(_ROLES.items()):
        click.option(f"--{flag}", metavar="COL", multiple=True, help=text)(command)
    return command
