"""Made-up rows that take each group of inputs whole from some real row, and the model's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.estimators.effects import with_columns
from errband.tables.table import Table

# A table in; its rows' predictions and the widths of their intervals out, (rows, 2).
Respond: TypeAlias = Callable[[Table], Floats]
PREDICTION, WIDTH = 0, 1
_BLOCK_CELLS = 4_000_000


@dataclass(frozen=True)
class Mixer:
    """`groups` holds positions among the columns of `table`.

    A made-up row is given by its donors: for each group, the row of `table` that it comes from.
    """

    table: Table
    groups: list[list[int]]
    respond: Respond

    def rows(self, donors: Ints) -> Table:
        """Make the rows of `donors`, (rows, groups). Columns in no group are the first row's."""
        group_of = {column: at for at, group in enumerate(self.groups) for column in group}
        columns = tuple(
            column.take(donors[:, group_of[at]] if at in group_of else np.zeros(len(donors), int))
            for at, column in enumerate(self.table.columns)
        )
        return with_columns(self.table, columns)

    def answers(self, donors: Ints) -> Floats:
        """Return the model's answers, (..., 2), for the rows of `donors`, (..., groups)."""
        # Among few levels or few rows, many made-up rows are the same.
        distinct, places = np.unique(
            donors.reshape(-1, donors.shape[-1]), return_inverse=True, axis=0
        )
        blocks = np.array_split(
            distinct, 1 + len(distinct) * len(self.table.columns) // _BLOCK_CELLS
        )
        found = np.concatenate([self.respond(self.rows(block)) for block in blocks])
        return found[places.reshape(donors.shape[:-1])]
