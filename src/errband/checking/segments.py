"""Coverage, and actual against expected totals, for each value of a column."""

import numpy as np

from errband.checking.refits import Predictions
from errband.checking.result import Segment
from errband.checking.statistics import estimate_coverage
from errband.core.arrays import Ints
from errband.tables.column import DATE, NUMBER, Column, spell

MOST_VALUES, _MOST_LEVELS, _RANGES = 20, 50, 5


def score_segments(column: Column, found: Predictions, clusters: Ints) -> dict[str, Segment]:
    """Score each segment. `column` and `clusters` have an entry for each prediction."""
    segments = {}
    for name, rows in _segments(column).items():
        coverage = estimate_coverage(found.inside[rows], clusters[rows])
        totals = (
            found.measured[rows].sum(),
            found.mean[rows].sum(),
            np.hypot.reduce(found.sd[rows]),
        )
        segments[name] = Segment(coverage, *map(float, totals))
    return segments


def _segments(column: Column) -> dict[str, Ints]:
    """Cut many numbers or dates into fifths, and lump the rarest of many levels together."""
    values, blank = column.numbers, column.blank
    if column.kind in (NUMBER, DATE) and len(np.unique(values[~blank])) > MOST_VALUES:
        cuts = np.quantile(values[~blank], np.arange(1, _RANGES) / _RANGES, method="lower")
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
