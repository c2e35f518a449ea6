"""Rows as points, in which every input counts alike. No model is needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.tables.column import TEXT, Column
from errband.tables.table import Table, digest_text


@dataclass(frozen=True)
class Points:
    """`numbers` (rows, k) run from 0 to 1. Two different `levels` (rows, m) are 1 apart."""

    numbers: Floats
    levels: Ints

    @classmethod
    def of(cls, table: Table, reference: Table) -> Self:
        """Place rows on the scales of `reference`, whose columns they have."""
        numbers, levels = [np.zeros((len(table), 0))], [np.zeros((len(table), 0), np.int64)]
        for known in reference.columns:
            column = table.column(known.name)
            if known.kind == TEXT:
                levels.append(column.spread(list(map(digest_text, column.labels)), 0))
                continue
            numbers.append(_on_scale(column, known))
            levels += [column.blank.astype(np.int64)] * bool(known.blank.any())
        return cls(np.column_stack(numbers), np.column_stack(levels))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put points under each other."""
        return cls(np.vstack([p.numbers for p in parts]), np.vstack([p.levels for p in parts]))

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: Ints | slice) -> "Points":
        """Select points."""
        return Points(self.numbers[rows], self.levels[rows])

    def squared_distances(self, others: "Points", weights: Floats | None = None) -> Floats:
        """Return (own, others) squared distances, with a weight for each number and then level."""
        count = self.numbers.shape[1]
        weights = np.ones(count + self.levels.shape[1]) if weights is None else weights
        own, theirs = (each.numbers * np.sqrt(weights[:count]) for each in (self, others))
        lengths = np.einsum("ij,ij->i", own, own)[:, None] + np.einsum("ij,ij->i", theirs, theirs)
        squares = np.maximum(lengths - 2 * own @ theirs.T, 0)
        for weight, a, b in zip(weights[count:], self.levels.T, others.levels.T, strict=True):
            squares += weight * (a[:, None] != b)
        return squares


def _on_scale(column: Column, known: Column) -> Floats:
    """Go half by value and half by rank, so that 0.001, 0.01 and 0.1 are not lost beside 10."""
    marks = np.unique(known.numbers[np.isfinite(known.numbers)])
    if len(marks) < 2:
        return np.zeros(len(column))
    shares = (marks / 2 - marks[0] / 2) / (marks[-1] / 2 - marks[0] / 2)
    places = np.interp(column.numbers, marks, (shares + np.linspace(0, 1, len(marks))) / 2)
    return np.where(np.isnan(places), 0.5, places)
