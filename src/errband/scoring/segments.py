"""Error, coverage, and actual against expected totals, for each value of a column."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from errband.core.arrays import Ints
from errband.core.errors import ErrbandError
from errband.core.progress import Muted, reporting
from errband.estimators.inputs import one_column
from errband.estimators.timing import typed
from errband.scoring.predictions import Predictions
from errband.scoring.statistics import Coverage, estimate_coverage
from errband.tables.column import DATE, NUMBER, Column, spell
from errband.tables.table import Table

_MOST_VALUES, _MOST_LEVELS = 20, 50


@dataclass(frozen=True)
class Segment:
    """One segment's coverage, its actual and expected totals, and their sd for independent rows."""

    coverage: Coverage
    actual: float
    expected: float
    sd: float
    rmse: float

    @classmethod
    def of(cls, found: Predictions, clusters: Ints, rows: Ints) -> Self:
        """Score some of the predictions. `clusters` has an entry for each of them all."""
        weight = found.weight[rows]
        return cls(
            estimate_coverage(found.inside[rows], clusters[rows], weight),
            actual=float(weight @ found.measured[rows]),
            expected=float(weight @ found.mean[rows]),
            sd=float(np.hypot.reduce(weight * found.sd[rows])),
            rmse=found.rmse(found.mean, rows),
        )


def score_segments(
    segments: Mapping[str, Ints], found: Predictions, clusters: Ints
) -> dict[str, Segment]:
    """Score each named set of the predictions."""
    return {name: Segment.of(found, clusters, rows) for name, rows in segments.items()}


def read_segments(table: Table, by: Any) -> Column:
    """Read the argument `by`: the name of a column, or a label for each row."""
    source = one_column(table, by, "by", "segment labels")
    with reporting(Muted()), suppress(ErrbandError):  # labels need not read as anything else
        column = typed(source.columns[0], source)
        if len(np.unique(column.numbers)) > _MOST_VALUES:  # a few, such as 1.1 and 1.10, are labels
            return column
    return source.columns[0]


def find_segments(column: Column, ranges: int = 5) -> dict[str, Ints]:
    """Cut many numbers or dates into equal `ranges`, and lump the rarest of many levels."""
    values, blank = column.numbers, column.blank
    if column.kind in (NUMBER, DATE) and len(np.unique(values[~blank])) > _MOST_VALUES:
        cuts = np.quantile(values[~blank], np.arange(1, ranges) / ranges, method="lower")
        codes, parts = np.where(blank, -1, np.searchsorted(cuts, values)), {}
        for code in np.unique(codes[~blank]):
            ends = values[codes == code].min(), values[codes == code].max()
            name = " to ".join(spell(e, DATE) if column.kind == DATE else f"{e:.8g}" for e in ends)
            parts[name] = np.flatnonzero(codes == code)
    else:
        text = column.spelled_out()
        counts = text.label_counts()
        named = np.sort(np.argsort(-counts, kind="stable")[: min(_MOST_LEVELS, (counts > 0).sum())])
        parts = {text.labels[code]: np.flatnonzero(text.positions == code) for code in named}
        parts["(others)"] = np.flatnonzero(~np.isin(text.positions, named) & ~blank)
    parts["(blank)"] = np.flatnonzero(blank)
    return {name: rows for name, rows in parts.items() if len(rows)}
