"""Finding a column that labels batches, such as papers, patients or plates."""

import re

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.tables.names import name_words
from errband.tables.table import Table

_BATCHES = (
    "batch|lot|plate|wafer|heat|melt|patient|subject|participant|donor|animal|mouse|cohort|paper|"
    "reference|ref|doi|study|publication|source|site|lab|laboratory|hospital|clinic|school|farm|"
    "operator|instrument|machine|device|session|customer|user|group|block|cluster"
)
_NAME = re.compile(rf"(?:.* )?(?:(?:{_BATCHES}) ?(?:id|no|nr|num|number|#|name|code|label)?|id)")
_FEWEST_BATCHES, _LEAST_SIZE = 3, 1.5


def find_batches(table: Table, y: Floats) -> tuple[str, Ints] | None:
    """Return the name of such a column, and each row's batch. The target picks among several."""
    found = []
    for column in table.columns:
        named = _NAME.fullmatch(name_words(column.name)[-100:])
        if named and column.blank.mean() < 0.5 and not np.nansum(column.numbers % 1):
            codes = np.unique(column.spelled_out().positions, return_inverse=True)[1]
            if _FEWEST_BATCHES <= codes.max() + 1 <= len(y) / _LEAST_SIZE:
                found.append((column.name, codes))
    return min(found, key=lambda each: _variance_within(each[1], y / np.ptp(y)), default=None)


def _variance_within(codes: Ints, y: Floats) -> float:
    means = np.bincount(codes, y) / np.bincount(codes)
    return float(((y - means[codes]) ** 2).sum() / (len(y) - len(means)))
