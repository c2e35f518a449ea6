"""The measured runs, with their results side by side."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.suggesting.beliefs import Beliefs, joined
from errband.tables.table import Table


@dataclass(frozen=True)
class Runs:
    """Aligned inputs in the order of the model's table. A result that was not measured is NaN."""

    table: Table
    results: dict[str, Floats]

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
        for name, rows in kept.items():
            # A result written `<0.05` meets `<0.05`, and does not meet `>=0.05`.
            results[name][places[name]] = np.nextafter(rows.y, rows.y + rows.observed.side * 1e300)
        return cls(table, results | {name: k.at(table) for name, k in beliefs.known.items()})

    def __len__(self) -> int:
        return len(self.table)

    def take(self, rows: Ints) -> Self:
        """Select runs by position."""
        return type(self)(self.table.take(rows), {n: y[rows] for n, y in self.results.items()})
