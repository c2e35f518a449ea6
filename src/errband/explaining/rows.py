"""The rows that are explained, and the reference rows that they are compared with."""

from dataclasses import replace
from typing import Any

from errband.core.errors import ErrbandError
from errband.core.progress import notice
from errband.core.random import stream
from errband.estimators.access import input_table
from errband.estimators.base import BaseRegressor
from errband.estimators.effects import used_columns
from errband.tables.columns.roles import DERIVED
from errband.tables.columns.schema import Schema
from errband.tables.table import Table

_MOST_INPUTS, _MOST_ROWS = 5000, 100_000
_REFERENCE_ROWS, _REFERENCE_CELLS, _FEWEST_GIVEN = 4096, 4_000_000, 20


def given_schema(model: BaseRegressor) -> Schema:
    """Return the schema of the user's own columns, without any that the model computes."""
    fields = tuple(field for field in model.schema_.fields if field.reason != DERIVED)
    return replace(model.schema_, fields=fields)


def read_rows(model: BaseRegressor, X: Any) -> Table | None:
    """Return any rows as the model reads them, and refuse a job that is past the limits."""
    if (inputs := len(used_columns(model.schema_))) > _MOST_INPUTS:
        raise ErrbandError(f"At most {_MOST_INPUTS:,} inputs can be explained, not {inputs:,}.")
    if X is None:
        return None
    table = input_table(model, X)
    if not len(table):
        raise ErrbandError(f"There are no rows to explain in {table.origin.source}.")
    if len(table) > _MOST_ROWS:
        raise ErrbandError(
            f"At most {_MOST_ROWS:,} rows can be explained at once, not {len(table):,}. "
            "Give a sample of them, or a part at a time."
        )
    return given_schema(model).align(table)


def reference_rows(model: BaseRegressor, table: Table | None, seed: int) -> Table:
    """Return the rows that stand for what is usual: the training rows, or else those of `table`."""
    if model.training_rows_ is not None:
        table = model.training_rows_.table[list(given_schema(model).names)]
    elif table is None or len(table) < _FEWEST_GIVEN:
        raise ErrbandError(
            "The model does not hold its training rows, which show what values go together. "
            f"Give a table of {_FEWEST_GIVEN} or more typical rows, with any to explain among them."
        )
    else:
        notice("The model does not hold its training rows, so the given rows are taken as typical.")
    count = min(_REFERENCE_ROWS, _REFERENCE_CELLS // len(table.columns))
    return table.take(stream(seed, "reference").permutation(len(table))[:count])
