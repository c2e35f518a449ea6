"""Reading `temp=20:80:5`, `solvent=A,B,C` and `A,B,C=100`.

Names and levels can hold the very signs that separate them, as `1,4-dioxane` and SMILES do. So the
model's own names and levels are tried first, and double quotes protect any others.
"""

import csv
from collections.abc import Collection, Sequence
from typing import Any

from errband.core.errors import ErrbandError
from errband.tables.column import TEXT
from errband.tables.columns.schema import Schema
from errband.tables.names import find_name, match_names

_MOST_COMMAS = 20  # inside one name


def parse_vary(texts: Sequence[str], schema: Schema) -> dict[str, Any]:
    """Return each column's range as a tuple, or its levels as a list."""
    vary: dict[str, Any] = {}
    for text in texts:
        signs = [at for at, character in enumerate(text) if character == "="]
        if not signs or not text[signs[0] + 1 :].strip():
            raise ErrbandError(f"Write --vary as temp=20:80:5 or solvent=A,B,C, not {text!r}.")
        fitting = (at for at in signs if match_names([text[:at]], schema.names) != [None])
        cut = next(fitting, signs[0])
        field = schema.fields[find_name(text[:cut], schema.names, "the model")]
        if field.name in vary:
            raise ErrbandError(f"--vary is given twice for {field.name!r}.")
        values = text[cut + 1 :]
        is_range = field.kind != TEXT and ":" in values
        vary[field.name] = tuple(values.split(":")) if is_range else _split(values, field.levels)
    return vary


def parse_sums(texts: Sequence[str], schema: Schema) -> dict[Sequence[str], str]:
    """Return the total of each set of columns."""
    sums: dict[Sequence[str], str] = {}
    for text in texts:
        names, _, total = text.rpartition("=")
        if not names.strip():
            raise ErrbandError(f"Write --sum as A,B,C=100, not {text!r}.")
        if (parts := tuple(_split(names, schema.names))) in sums:
            raise ErrbandError(f"--sum is given twice for {names!r}.")
        sums[parts] = total
    return sums


def _split(text: str, known: Collection[str]) -> list[str]:
    """Split at commas, except inside quotes or inside one of the `known` texts."""
    pieces = next(csv.reader([" ".join(text.splitlines())]), [])
    items = []
    while pieces:
        lengths = range(min(len(pieces), _MOST_COMMAS), 1, -1)
        length = next((n for n in lengths if ",".join(pieces[:n]).strip() in known), 1)
        items.append(",".join(pieces[:length]).strip())
        pieces = pieces[length:]
    return items
