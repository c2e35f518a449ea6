"""The held-out predictions as a table, each beside its row."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from errband.checking.result import Findings
from errband.core.arrays import Ints
from errband.core.replicates import occurrence
from errband.tables.column import TEXT
from errband.tables.output.writing import Destination, output_names, target_columns, write_table
from errband.tables.table import Table

_ADDED = ["held_out_in", "measured", "prediction", "lower", "upper", "sd", "p_below"]
_MOST_TESTS = 1000  # of one row


def write_predictions(path: Destination, whole: Table, findings: Sequence[Findings]) -> None:
    """Write the table's own columns and then each target's, in the order of the rows."""
    keys = [each.places * _MOST_TESTS + occurrence(each.places) for each in findings]
    lines = np.unique(np.concatenate(keys))
    table = whole.take(lines // _MOST_TESTS)
    cells = [[c or "" for c in column.spelled_out().to_numpy()] for column in table.columns]
    added: list[Any] = [[table.origin.row(at) for at in range(len(table))]]
    for each, own in zip(findings, keys, strict=True):
        added += _columns(each, np.searchsorted(lines, own), len(lines))
    names = ["row", *target_columns([each.target for each in findings], _ADDED)]
    write_table(
        path,
        [*table.names, *output_names(table.names, names)],
        [[*cells, *added]],
        rows=len(lines),
        preview=lambda: [cells],
        roles=["category" if column.kind == TEXT else None for column in table.columns],
    )


def _columns(findings: Findings, lines: Ints, count: int) -> list[Any]:
    """Put one target's predictions on their lines. A limit is no measured value."""
    found = findings.predictions
    splits, figures = np.full(count, "", object), np.full((len(_ADDED) - 1, count), np.nan)
    measured = np.where(found.exact, found.measured, np.nan)
    splits[lines] = findings.splits
    figures[:, lines] = measured, found.mean, found.lower, found.upper, found.sd, found.pit
    return [splits.tolist(), *figures]
