"""Reading `temp=20:80:5`, `solvent=A,B,C` and `A,B,C=100`.

Names and levels can hold the very signs that separate them, as `1,4-dioxane` and SMILES do. So the
model's own names and levels are tried first, if there is a model, and double quotes protect others.
"""

import csv
import re
from collections.abc import Collection, Sequence
from typing import Any

from errband.core.errors import ErrbandError
from errband.tables.column import TEXT
from errband.tables.columns.schema import Schema
from errband.tables.names import find_name, fold, match_names, tidy

_MOST_COMMAS = 20  # inside one name
_LOCANTS = re.compile(r"(?:(?:\d\d?|[NO])'?,)+(?:\d\d?|[NO])'?-[(\[]?[^\W\d][^,]*")  # 1,2-diol


def parse_vary(texts: Sequence[str], schema: Schema | None = None) -> dict[str, Any]:
    """Return each column's range as a tuple, or its levels as a list."""
    vary: dict[str, Any] = {}
    for text in texts:
        signs = [at for at, character in enumerate(text) if character == "="]
        if not signs or not text[signs[0] + 1 :].strip():
            raise ErrbandError(f"Write --vary as temp=20:80:5 or solvent=A,B,C, not {text!r}.")
        name, values = _for_model(text, signs, schema) if schema else _for_design(text, signs[0])
        if name in vary or (not schema and fold(name) in map(fold, vary)):
            raise ErrbandError(f"--vary is given twice for {name!r}.")
        vary[name] = values
    return vary


def _for_model(text: str, signs: list[int], schema: Schema) -> tuple[str, Any]:
    fitting = (at for at in signs if match_names([text[:at]], schema.names) != [None])
    cut = next(fitting, signs[0])
    field = schema.fields[find_name(text[:cut], schema.names, "the model")]
    values = text[cut + 1 :]
    is_range = field.kind != TEXT and ":" in values
    return field.name, tuple(values.split(":")) if is_range else _split(values, field.levels)


def _for_design(text: str, cut: int) -> tuple[str, Any]:
    """With no model to say what the column holds, colons make a range, but 1:1,1:2 are levels."""
    name, values = tidy(text[:cut]), text[cut + 1 :]
    if ":" in values and not {",", '"'} & set(values):
        return name, tuple(values.split(":"))
    levels = _split(values, ())
    if ":" in values and any(level.lstrip("-").isdecimal() for level in levels):
        raise ErrbandError(
            f"Write the range of {name!r} with decimal points, such as 0.5:1.5, not {values!r}."
        )
    return name, levels


def parse_sums(texts: Sequence[str], schema: Schema | None = None) -> dict[Sequence[str], str]:
    """Return the total of each set of columns."""
    sums: dict[Sequence[str], str] = {}
    for text in texts:
        names, _, total = text.rpartition("=")
        if not names.strip():
            raise ErrbandError(f"Write --sum as A,B,C=100, not {text!r}.")
        if (parts := tuple(_split(names, schema.names if schema else ()))) in sums:
            raise ErrbandError(f"--sum is given twice for {names!r}.")
        sums[parts] = total
    return sums


def _split(text: str, known: Collection[str]) -> list[str]:
    """Split at commas, except inside quotes, one of the `known` texts, or a compound's name."""
    pieces = next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True), [])
    items = []
    while pieces:
        lengths = range(min(len(pieces), _MOST_COMMAS), 1, -1)
        joined = {n: ",".join(pieces[:n]).strip() for n in lengths}
        length = next((n for n in lengths if joined[n] in known), 0)
        if not length and pieces[0].strip() not in known:
            length = next((n for n in lengths if _LOCANTS.fullmatch(joined[n])), 0)
        length = length or 1
        items.append(",".join(pieces[:length]).strip())
        pieces = pieces[length:]
    return items
