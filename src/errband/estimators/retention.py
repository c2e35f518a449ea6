"""What a model keeps of its training rows: its inputs and targets, and nothing else in clear."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from errband.core.progress import Muted, reporting
from errband.estimators.history import bare
from errband.estimators.rows import Rows
from errband.tables.cells.interpret import retype
from errband.tables.column import TEXT, Column
from errband.tables.columns.fields import FEWEST_NAMED
from errband.tables.columns.roles import CONSTANT, EMPTY, IDENTIFIER, choose_role
from errband.tables.columns.schema import Schema
from errband.tables.options import IGNORED
from errband.tables.table import digest_labels

_OPEN = (CONSTANT, EMPTY)  # more rows may turn such a column into an input


def retained(rows: Rows, schema: Schema) -> Rows:
    """Blank the ignored columns of aligned rows, and keep a digest of each identifier.

    Of their file, only the name stays.
    """
    reasons = {}
    for field, column in zip(schema.fields, rows.table.columns, strict=True):
        role, reason = field.role, field.reason
        if role == IGNORED and reason in _OPEN:
            with reporting(Muted()):  # a quick update may have filled it
                role, reason = choose_role(retype([column], [None], rows.table.origin)[0])
        if role == IGNORED and reason not in _OPEN:
            reasons[column.name] = reason
    origin = replace(rows.table.origin, source=bare(rows.table.origin.source))
    return withhold(
        replace(rows, table=replace(rows.table, origin=origin)), reasons | rows.withheld
    )


def withhold(rows: Rows, reasons: Mapping[str, str]) -> Rows:
    """Blank the named columns, each for its reason."""
    table, blank = rows.table, np.broadcast_to(np.int64(-1), len(rows.y))
    names = (name for name in reasons if reasons[name] == IDENTIFIER and name not in rows.digests)
    digests = rows.digests | {name: digest_labels(table, name) for name in names}
    columns = (Column(c.name, TEXT, codes=blank) if c.name in reasons else c for c in table.columns)
    table = replace(table, columns=tuple(columns))
    return replace(rows, table=table, withheld=dict(reasons), digests=digests)


def without_rare_levels(rows: Rows) -> Rows:
    """Blank the levels that too few rows have to be named, so that a refit cannot learn them."""
    columns = []
    for column in rows.table.columns:
        if column.kind == TEXT:
            named = zip(column.labels, column.label_counts().tolist(), strict=True)
            column = column.relabelled([label * (count >= FEWEST_NAMED) for label, count in named])
        columns.append(column)
    return replace(rows, table=replace(rows.table, columns=tuple(columns)))
