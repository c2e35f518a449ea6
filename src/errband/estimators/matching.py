"""Telling which rows are the same experiment, within a table or across several."""

import hashlib

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.progress import Muted, reporting
from errband.tables.column import TEXT, Column
from errband.tables.fields import Field
from errband.tables.options import IGNORED
from errband.tables.schema import Schema
from errband.tables.table import Table

_BLURRED_BITS = 10  # about 12 digits stay, so that 0.1 + 0.2 is 0.3


def aligned(schema: Schema, table: Table) -> Table:
    """Return `schema.align(table)`, without the notices that predicting the rows gives as well."""
    with reporting(Muted()):
        return schema.align(table)


def cell_keys(schema: Schema, table: Table) -> Ints:
    """Return (rows, columns) keys that are equal where cells are. Ignored columns are all 0.

    Unlike the encoded matrix, the keys tell one new level from another.
    """
    keys = np.zeros((len(table), len(schema.fields)), np.int64)
    pairs = zip(schema.fields, aligned(schema, table).columns, strict=True)
    for index, (field, column) in enumerate(pairs):
        if field.watched:
            keys[:, index] = _column_keys(field, column)
    return keys


def number_keys(values: Floats) -> Ints:
    """Return keys that are equal where numbers are, but for rounding. Blanks are all equal."""
    bits = np.where(np.isnan(values), np.inf, values + 0.0).view(np.int64)
    return (bits + (1 << (_BLURRED_BITS - 1))) >> _BLURRED_BITS


def number_rows(*keys: Ints) -> list[Ints]:
    """Number the distinct rows of several arrays of keys from 0, and return each one's numbers."""
    stacked = np.ascontiguousarray(np.vstack(keys))
    whole_rows = stacked.view(f"S{stacked.shape[1] * stacked.itemsize}").ravel()
    numbers = np.unique(whole_rows, return_inverse=True)[1]
    return np.split(numbers, np.cumsum([len(part) for part in keys[:-1]], dtype=np.int64))


def digest_targets(y: Floats) -> str:
    """Return a short digest by which a batch of results is known again, in any order."""
    return hashlib.blake2b(
        np.sort(number_keys(y)).astype("<i8").tobytes(), digest_size=8
    ).hexdigest()


def _column_keys(field: Field, column: Column) -> Ints:
    if field.kind == TEXT:
        keys = column.spread([_text_key(label) for label in column.labels], 0)
        constant = _text_key(field.levels[0])
    else:
        keys, constant = number_keys(column.numbers), number_keys(np.array([field.low]))[0]
    # A column that never varied in training may be left out, and then has its usual value.
    return np.where(column.blank, constant, keys) if field.role == IGNORED else keys


def _text_key(text: str) -> int:
    digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
