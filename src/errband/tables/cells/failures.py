"""Cells of a target that say that the run failed. Each becomes a blank that can be told again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from errband.core.arrays import Bools
from errband.core.errors import ErrbandError
from errband.core.options import option
from errband.tables.cells.number_cells import parse_number
from errband.tables.column import DATE, Column
from errband.tables.names import tidy, unguarded
from errband.tables.options import as_entries

_FAILED = "\0\1\0"  # `tidy` leaves nothing of it, so every reader takes it for a blank


def failure_words(given: Any, earlier: Sequence[str] = ()) -> tuple[str, ...]:
    """Join a word or a list of words to those declared earlier, as in training."""
    words = [tidy(word) for word in as_entries(given)]
    if "" in words:
        raise ErrbandError(
            f"{option('failed')} needs a word, since a blank is a run that is still pending."
        )
    return tuple(dict.fromkeys([*earlier, *words]))


def says_failed(column: Column, words: Sequence[str]) -> Bools:
    """Mark the cells that hold one of the words, in any case. A number is matched by its value."""
    texts = {word.casefold() for word in words}
    numbers = [value for word in words if (value := _plain_number(word)) is not None]

    def matches(label: str) -> bool:
        text = unguarded(tidy(label))
        return text.casefold() in texts or bool(numbers and _plain_number(text) in numbers)

    marks = [label == _FAILED or matches(label) for label in column.labels]
    return column.spread(marks, False) | (np.isin(column.numbers, numbers) & (column.kind != DATE))


def with_failures(column: Column, failed: Bools) -> Column:
    """Blank the `failed` cells, so that `says_failed` still finds them."""
    if not failed.any():
        return column
    cleared = {"values": np.nan, "unread": False, "side": 0, "sd": np.nan}
    parts: dict[str, Any] = {
        key: np.where(failed, blank, part).astype(part.dtype)
        for key, blank in cleared.items()
        if (part := getattr(column, key)) is not None
    }
    codes = np.where(failed, len(column.labels), column.positions)
    marked = replace(column, codes=codes, labels=(*column.labels, _FAILED), **parts)
    return marked.take(slice(None))  # which drops the labels that no cell has any more


def _plain_number(text: str) -> float | None:
    reading = parse_number(text)
    return reading.value(".") if reading and not reading.qualifier else None
