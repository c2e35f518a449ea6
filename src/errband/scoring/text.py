"""Coverage and segments as the cells of a table."""

import math
from collections.abc import Mapping

from errband.report.numbers import rounded
from errband.report.tabular import Row, Tabular
from errband.scoring.segments import Segment
from errband.scoring.statistics import Coverage


def share_cells(found: Coverage) -> tuple[str, str]:
    """A share, and its confidence interval."""
    return f"{found.share:.1%}", f"{found.low:.1%} to {found.high:.1%}"


def segments_grid(title: str, segments: Mapping[str, Segment]) -> Tabular:
    """A line for each segment."""
    rows = []
    for name, part in segments.items():
        rmse = "" if math.isnan(part.rmse) else rounded(part.rmse)  # every row is a limit
        figures = (f"{part.coverage.count:,}", rmse, *share_cells(part.coverage))
        totals = (rounded(part.actual, 4), rounded(part.expected, 4), rounded(part.sd, 2))
        rows.append(Row((name[:42], *figures, *totals)))
    header = ("", "rows", "RMSE", "inside", "95% confidence", "actual total", "expected", "sd")
    return Tabular(title, header, tuple(rows), "The sd of a total is for independent rows.")
