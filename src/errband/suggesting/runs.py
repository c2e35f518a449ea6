"""The measured runs, with their results side by side."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.suggesting.beliefs import Beliefs, joined
from errband.tables.table import Table


@dataclass(frozen=True)
class Runs:
    """Aligned inputs in the order of the model's table. A result that was not measured is NaN.

    `sides` is -1 where a result is only known to lie below its value, and 1 where above.
    """

    table: Table
    results: dict[str, Floats]
    sides: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, beliefs: Beliefs) -> Self | None:
        """Join the targets' own rows. Return None if they were not kept."""
        kept = {name: rows for name, m in beliefs.models.items() if (rows := m.training_rows_)}
        if len(kept) < len(beliefs.models):
            return None
        numbers = [np.arange(len(r.y)) if r.runs is None else r.runs for r in kept.values()]
        runs, first = np.unique(np.concatenate(numbers), return_index=True)
        table = joined(beliefs.schema, *(rows.table for rows in kept.values())).take(first)
        places = dict(zip(kept, (np.searchsorted(runs, each) for each in numbers), strict=True))
        results = {name: np.full(len(table), np.nan) for name in kept}
        sides = {name: np.zeros(len(table)) for name in kept}
        for name, rows in kept.items():
            sides[name][places[name]] = rows.observed.side
            # A result written `<0.05` meets `<0.05`, and does not meet `>=0.05`.
            results[name][places[name]] = np.nextafter(rows.y, rows.y + rows.observed.side * 1e300)
        results |= {name: known.at(table) for name, known in beliefs.known.items()}
        return cls(table, results, sides)

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Ints) -> Self:
        """Select runs by position."""
        parts = ({name: y[rows] for name, y in part.items()} for part in (self.results, self.sides))
        return type(self)(self.table.take(rows), *parts)
