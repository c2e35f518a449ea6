"""What kind of column each input of a design is, judged from the values that it is given."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from errband.core.errors import ErrbandError
from errband.suggesting.axes import is_yes_no, listed, read_value
from errband.suggesting.space import Sums, Vary
from errband.tables.cells.frames import cell_text
from errband.tables.column import DATE, NUMBER, TEXT
from errband.tables.columns.fields import Field
from errband.tables.columns.schema import Schema
from errband.tables.names import fold, tidy
from errband.tables.options import CATEGORY

_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:[ T]00:00:00(?:\.0+)?)?")
# `007` is a label, which as a number would lose its zeros.
_AMOUNT = re.compile(r"[-+]?(?!0\d)(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? ?%?")


def schema_of(vary: Vary, sums: Sums) -> Schema:
    """Describe the inputs of a space, in the order in which they are first named."""
    fields: dict[str, Field] = {}
    for name, given in vary.items():
        fields.setdefault(fold(str(name)), _field(name, given))
    for parts, total in sums.items():
        for name in parts:
            fields.setdefault(fold(str(name)), _field(name, (0, total)))
    return Schema(tuple(fields.values()))


def _field(name: Any, given: Any) -> Field:
    if not (name := tidy(str(name))):
        raise ErrbandError("Every input needs a name.")
    is_range = isinstance(given, tuple)
    items = list(given[:2]) if is_range else listed(given)
    texts = [tidy(cell_text(item)) for item in items]
    amounts = [is_yes_no(text) or bool(_AMOUNT.fullmatch(text)) for text in texts]
    if texts and all(map(_DAY.fullmatch, texts)):
        return _with_range(Field(name, DATE, DATE), items)
    if all(amounts) or (is_range and any(amounts)):
        unit = "%" * any(text.endswith("%") for text in texts)
        field = _with_range(Field(name, NUMBER, NUMBER, unit=unit), items)
        if len({read_value(field, item) for item in items}) == len(set(texts)):  # unlike 1.1, 1.10
            return field
    levels = tuple(dict.fromkeys(texts))
    counts = np.ones(len(levels), np.int64)
    return Field(name, CATEGORY, TEXT, levels=levels, counts=counts, indicators=1)


def _with_range(field: Field, items: Sequence[Any]) -> Field:
    """The range tells the reader how a file of pending runs spells its numbers."""
    values = [float(read_value(field, item)) for item in items]
    return replace(field, low=min(values, default=0), high=max(values, default=0))
