"""What a campaign is after: joint draws go in, and a value for each draw comes out."""

import math
from typing import Protocol

from errband.core.arrays import Floats
from errband.distributions.predictive import Predictive


class Objective(Protocol):
    """A goal for one target."""

    def value(self, y: Floats) -> Floats:
        """Return what each outcome is worth, in the target's units. Higher is better."""

    def chance_of_beating(self, dist: Predictive, best: float) -> Floats:
        """Return each row's chance that one measurement is worth more than the result `best`."""


class Maximise:
    """The highest target."""

    def value(self, y: Floats) -> Floats:
        return y

    def chance_of_beating(self, dist: Predictive, best: float) -> Floats:
        return 1 - dist.cdf(best)


class Minimise:
    """The lowest target."""

    def value(self, y: Floats) -> Floats:
        return -y

    def chance_of_beating(self, dist: Predictive, best: float) -> Floats:
        return dist.cdf(math.nextafter(best, -math.inf))


# Exploring values what a row teaches, and none of its outcomes.
GOALS: dict[str, Objective | None] = {
    "maximize": Maximise(),
    "minimize": Minimise(),
    "explore": None,
}
