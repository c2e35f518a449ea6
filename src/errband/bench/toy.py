"""The papers' toy problems: y = x³ + Normal(0, 9), with a gap in the inputs and without."""

from dataclasses import dataclass

import numpy as np

from errband.bench.datasets import Dataset
from errband.bench.hashing import digest
from errband.core.arrays import Ints
from errband.core.random import stream

TEST_ROWS = 100
GRID = np.linspace(-6, 6, 121)


@dataclass(frozen=True, eq=False)
class ToyDataset(Dataset):
    """One draw of a toy problem, with its test rows last."""

    def split_count(self, kind: str) -> int:
        return 1

    def test_rows(self, kind: str, split: int) -> Ints:
        return np.arange(len(self.y) - TEST_ROWS, len(self.y))


def make_toy(name: str) -> ToyDataset:
    """`cubic-gap` has 100 training rows on [−4, −2] ∪ [2, 4], and `cubic` has 20 on [−4, 4]."""
    random = stream(0, name)
    if name == "cubic-gap":
        x = random.uniform(2, 4, 100 + TEST_ROWS) * random.choice([-1, 1], 100 + TEST_ROWS)
    else:
        x = random.uniform(-4, 4, 20 + TEST_ROWS)
    y = x * x * x + random.normal(0, 3, len(x))
    return ToyDataset(name, x[:, None], y, np.arange(len(y)), digest(x, y))
