"""The problems of suggest_campaigns.py. It needs no errband, so a peer's environment can load it.

A pool is a published table, whose replicates are averaged. A box is a function on the unit cube,
measured with Gaussian noise.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc


@dataclass(frozen=True)
class Plan:
    """A campaign has `start` random runs, and then `rounds` batches of `batch`."""

    start: int
    rounds: int
    batch: int


@dataclass(frozen=True)
class Pool:
    """Rows `x` to choose from. `bounds` are those that an experimenter would declare."""

    plan: Plan
    x: pd.DataFrame
    y: np.ndarray
    signs: tuple[int]  # 1 to maximise, -1 to minimise
    bounds: tuple[float | None, float | None] | None = None

    def first(self, rng: np.random.Generator) -> np.ndarray:
        return rng.choice(len(self.y), self.plan.start, replace=False)

    def measure(self, runs: np.ndarray, seed: int) -> np.ndarray:
        return self.y[runs, None]

    def regret(self, runs: np.ndarray) -> float:
        worth = self.signs[0] * self.y
        return worth.max() - worth[runs].max()


@dataclass(frozen=True)
class Box:
    """`function` gives a column for each goal, to minimise, and then any that must be 0 or more.

    With one goal, `mark` is the least value. With two, it is the corner of the hypervolume.
    """

    plan: Plan
    inputs: int
    function: Callable[[np.ndarray], np.ndarray]
    noise: tuple[float, ...]
    mark: tuple[float, ...]

    @property
    def signs(self) -> tuple[int, ...]:
        return (-1,) * len(self.mark)

    def first(self, rng: np.random.Generator) -> np.ndarray:
        return rng.uniform(size=(self.plan.start, self.inputs))

    def measure(self, runs: np.ndarray, seed: int) -> np.ndarray:
        """A campaign's k-th run has the same noise, whoever chose it."""
        noise = np.random.default_rng([seed, 1]).normal(size=(len(runs), len(self.noise)))
        return self.function(runs) + noise * self.noise

    def regret(self, runs: np.ndarray) -> float:
        """Judge the runs by their true values."""
        if len(self.mark) == 1:
            return self.function(runs)[:, 0].min() - self.mark[0]
        return self._largest_area - self._area(runs)

    @cached_property
    def _largest_area(self) -> float:
        points = qmc.Sobol(self.inputs, seed=0).random_base2(20)
        return self._area((1.04 * points - 0.02).clip(0, 1))  # fronts often lie along an edge

    def _area(self, runs: np.ndarray) -> float:
        y = self.function(runs)
        leads = (self.mark - y[(y[:, 2:] >= 0).all(axis=1), :2]).clip(0)
        widths, heights = leads[np.argsort(-leads[:, 0])].T
        return float(widths @ np.diff(np.maximum.accumulate(heights), prepend=0))


def branin(x: np.ndarray) -> np.ndarray:
    a, b = 15 * x[:, :1] - 5, 15 * x[:, 1:]
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def hartmann6(x: np.ndarray) -> np.ndarray:
    steepness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = 1e-4 * np.array([
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ])  # fmt: skip
    wells = np.exp(-(steepness * (x[:, None] - centres) ** 2).sum(axis=2))
    return -wells @ np.array([[1.0], [1.2], [3.0], [3.2]])


def branin_currin(x: np.ndarray) -> np.ndarray:
    a, b = x.T
    ratio = np.polyval([2300, 1900, 2092, 60], a) / np.polyval([100, 500, 4, 20], a)
    return np.c_[branin(x), (1 - np.exp(-0.5 / np.maximum(b, 1e-9))) * ratio]


def branin_currin_in_a_disc(x: np.ndarray) -> np.ndarray:
    return np.c_[branin_currin(x), 50 - ((15 * x - 7.5) ** 2).sum(axis=1)]


BOXES = {
    "branin": Box(Plan(6, 5, 3), 2, branin, (2.0,), (0.397887,)),
    "hartmann6": Box(Plan(14, 6, 5), 6, hartmann6, (0.1,), (-3.32237,)),
    "branin_currin": Box(Plan(6, 5, 3), 2, branin_currin, (2.0, 0.1), (18.0, 6.0)),
    "constrained": Box(Plan(6, 4, 3), 2, branin_currin_in_a_disc, (2.0, 0.1, 1.0), (80.0, 12.0)),
}
POOLS = {
    "direct_arylation": (Plan(10, 8, 5), 1, (0, 100)),
    "p3ht": (Plan(10, 8, 5), 1, (0, None)),
    "perovskite": (Plan(10, 8, 5), -1, (0, None)),
}


def problem(name: str, folder: Path) -> Pool | Box:
    if name in BOXES:
        return BOXES[name]
    plan, sign, bounds = POOLS[name]
    frame = pd.read_csv(folder / f"{name}.csv").drop(columns="entry", errors="ignore")
    frame = frame.groupby(list(frame.columns[:-1]), as_index=False, sort=False).mean()
    return Pool(plan, frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(), (sign,), bounds)
