"""What is wanted of one column: joint draws go in, and a value for each draw comes out."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from errband.core.arrays import Floats


class Objective(Protocol):
    """A goal for one column."""

    def value(self, y: Floats) -> Floats:
        """Return what each outcome is worth, in the column's units. Higher is better."""

    def better_than(self, best: float) -> tuple[float, float]:
        """Return the closed range of the outcomes that are worth more than the result `best`."""

    def describe(self, name: str) -> str:
        """Say what is sought, such as "the highest yield"."""


class Maximise:
    """The highest outcome."""

    def value(self, y: Floats) -> Floats:
        return y

    def better_than(self, best: float) -> tuple[float, float]:
        return math.nextafter(best, math.inf), math.inf

    def describe(self, name: str) -> str:
        return f"the highest {name}"


class Minimise:
    """The lowest outcome."""

    def value(self, y: Floats) -> Floats:
        return -y

    def better_than(self, best: float) -> tuple[float, float]:
        return -math.inf, math.nextafter(best, -math.inf)

    def describe(self, name: str) -> str:
        return f"the lowest {name}"


@dataclass(frozen=True)
class Match:
    """The outcome nearest to `wanted`."""

    wanted: float

    def value(self, y: Floats) -> Floats:
        return -np.abs(y - self.wanted)

    def better_than(self, best: float) -> tuple[float, float]:
        low, high = sorted([best, 2 * self.wanted - best])
        return math.nextafter(low, math.inf), math.nextafter(high, -math.inf)

    def describe(self, name: str) -> str:
        return f"the {name} nearest to {self.wanted:g}"


DIRECTIONS: dict[str, Objective] = {"maximize": Maximise(), "minimize": Minimise()}
