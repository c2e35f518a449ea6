"""Which rows to hold out: a random tenth, or the middle third along one input."""

import numpy as np

from errband.core.arrays import Floats, Ints
from errband.core.random import stream

TEST_FRACTION = 0.1


def random_test_rows(rows: int, split: int) -> Ints:
    """A tenth of `rows` rows, and at least one. The same `split` always gives the same rows."""
    count = max(1, round(TEST_FRACTION * rows))
    return np.sort(stream(split, "test rows").permutation(rows)[:count])


def gap_test_rows(values: Floats) -> Ints:
    """The middle third of the rows when sorted by `values`, as in Foong et al. 2019.

    A row whose value is NaN has no place in that order and is never held out. Ties are broken by
    a fixed shuffle, so that the order of the file does not cut a second gap inside them.
    """
    known = stream(0, "ties").permutation(np.flatnonzero(~np.isnan(values)))
    ordered = known[np.argsort(values[known], kind="stable")]
    return np.sort(ordered[len(ordered) // 3 : 2 * len(ordered) // 3])


def random_test_groups(groups: Ints, split: int) -> Ints:
    """The rows of a tenth of the groups, which are numbered from 0."""
    return np.flatnonzero(np.isin(groups, random_test_rows(int(groups.max()) + 1, split)))


def gap_test_groups(values: Floats, groups: Ints) -> Ints:
    """The rows of the middle third of the groups, when sorted by their mean of `values`."""
    known = ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        means = np.bincount(groups, np.where(known, values, 0)) / np.bincount(groups, known)
    return np.flatnonzero(np.isin(groups, gap_test_rows(means)))


def other_rows(rows: int, taken: Ints) -> Ints:
    """The rows from 0 to `rows` - 1 that are not in `taken`, in order."""
    left = np.ones(rows, dtype=bool)
    left[taken] = False
    return np.flatnonzero(left)
