"""The data sets of a study: a UCI table with its published splits, or the user's own with ours."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from errband.bench import uci
from errband.bench.data_folder import Folder
from errband.bench.hashing import digest
from errband.core.arrays import Floats, Ints
from errband.estimators.base import BaseRegressor
from errband.evaluation.splits import random_test_groups, random_test_rows
from errband.tables.columns.schema import infer_schema
from errband.tables.table import Table

STANDARD_SPLITS = 20


@dataclass(frozen=True, eq=False)
class Dataset:
    """Inputs, a target (rows,), and each row's place in its file, counted from 0.

    `groups` numbers the rows that a split must keep together.
    """

    name: str
    x: Floats | Table
    y: Floats
    row_numbers: Ints
    digest: str
    gaps: tuple[Ints, ...] = field(default=(), kw_only=True)
    groups: Ints | None = field(default=None, kw_only=True)

    def split_count(self, kind: str) -> int:
        """How many `standard` or `gap` splits there are."""
        return len(self.gaps) if kind == "gap" else STANDARD_SPLITS

    def test_rows(self, kind: str, split: int) -> Ints:
        """The rows that one split holds out."""
        if kind == "gap":
            return self.gaps[split]
        if self.groups is not None:
            return random_test_groups(self.groups, split)
        return random_test_rows(len(self.y), split)

    def inputs_for(self, estimator: Any, train: Ints) -> Callable[[Ints], Any]:
        """A function from rows to their inputs, which learns nothing from rows outside `train`.

        Our own models read a table's columns themselves. Others get the same reading as numbers.
        """
        x = self.x
        if isinstance(x, np.ndarray):
            return lambda rows: x[rows]
        if isinstance(estimator, BaseRegressor):
            return x.take
        schema = infer_schema(x.take(train))
        return lambda rows: schema.encode(x.take(rows)).matrix


@dataclass(frozen=True, eq=False)
class UciDataset(Dataset):
    """A table whose splits are read from the files that were published with it."""

    data_dir: Folder

    def split_count(self, kind: str) -> int:
        return uci.split_count(self.name, kind)

    def test_rows(self, kind: str, split: int) -> Ints:
        return uci.read_test_rows(self.name, kind, split, self.data_dir)


def load_uci(name: str, data_dir: Folder = None) -> UciDataset:
    """One of the published tables."""
    x, y = uci.read_uci(name, data_dir)
    return UciDataset(name, x, y, np.arange(len(y)), digest(x, y), data_dir)
