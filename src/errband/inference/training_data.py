"""What every method is given to learn from."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from errband.core.arrays import Bools, Floats, Ints
from errband.distributions.warp import Warp
from errband.inference.observations import Observations


@dataclass(frozen=True)
class TrainingData:
    """Standardised inputs `x` (rows, d) and targets, and the seed for all that is random.

    `continuous` (d,) is False for indicators and codes of levels. `sources` (d,) numbers the user's
    column behind each input. `familiar` (2, d) holds each input's ends without its outliers, and is
    infinite if it has none. `groups` (rows,) numbers the groups from 0. `bounds` are standardised.
    """

    x: Floats
    observed: Observations
    seed: int
    continuous: Bools
    sources: Ints
    familiar: Floats
    groups: Ints | None
    bounds: tuple[float, float]

    @property
    def y(self) -> Floats:
        """The targets' values."""
        return self.observed.values


class Transformed(NamedTuple):
    """A fitted state that works on another scale, with the map from it to the standardised one."""

    state: Any
    skew: Warp
