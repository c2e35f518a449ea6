"""The held-out predictions as a table, each beside its row."""

from errband.checking.result import Findings
from errband.tables.column import TEXT
from errband.tables.output.writing import Destination, output_names, write_table

_ADDED = ["row", "held_out_in", "measured", "prediction", "lower", "upper", "sd", "p_below"]


def write_predictions(path: Destination, findings: Findings) -> None:
    """Write the table's own columns and then ours, in the order of the rows."""
    table, found = findings.table, findings.predictions
    order = findings.row_numbers.argsort(kind="stable")
    cells = [[c or "" for c in column.spelled_out().to_numpy()[order]] for column in table.columns]
    figures = (found.measured, found.mean, found.lower, found.upper, found.sd, found.pit)
    added = [findings.row_numbers[order].tolist(), [findings.splits[at] for at in order]]
    write_table(
        path,
        [*table.names, *output_names(table.names, _ADDED)],
        [[*cells, *added, *(each[order] for each in figures)]],
        rows=len(order),
        preview=lambda: [cells],
        roles=["category" if column.kind == TEXT else None for column in table.columns],
    )
