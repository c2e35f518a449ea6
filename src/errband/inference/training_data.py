"""What every method is given to learn from."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.distributions.predictive import Predictive
from errband.distributions.probability_map import ProbabilityMap
from errband.distributions.warp import Warp
from errband.inference.observations import Observations
from errband.inference.rescaling import Rescaling


@dataclass(frozen=True)
class Incumbent:
    """Another model's predictions of the standardised target: `offset` + `gain` × x[`column`]."""

    column: int
    offset: float
    gain: float

    def predictions(self, x: Floats) -> Floats:
        """Return those of the standardised rows `x`."""
        return self.offset + self.gain * x[:, self.column]


@dataclass(frozen=True)
class TrainingData:
    """Standardised inputs `x` (rows, d) and targets, and the seed for all that is random.

    `continuous` (d,) is False for indicators and codes of levels. `sources` (d,) numbers the user's
    column behind each input. `familiar` (2, d) holds each input's ends without its outliers, and is
    infinite if it has none. `groups` (rows,) numbers the groups from 0. `bounds` are standardised,
    as are the target's `zero` and the `input_zeros` (d,). To calibrate forwards, `clock` is the
    input that holds the time, or else `times` (rows,) gives the rows' order.
    """

    x: Floats
    observed: Observations
    seed: int
    continuous: Bools
    sources: Ints
    familiar: Floats
    groups: Ints | None
    bounds: tuple[float, float]
    zero: float = -np.inf
    input_zeros: Floats | None = None
    clock: int | None = None
    times: Floats | None = None
    incumbent: Incumbent | None = None

    @property
    def y(self) -> Floats:
        """The targets' values."""
        return self.observed.values

    @property
    def limited(self) -> Bools:
        """Which rows are censored by a limit, and not merely at a bound."""
        return self.observed.limited(self.bounds)

    def take(self, rows: Ints) -> Self:
        """Select distinct rows, in their order."""
        if len(rows) == len(self.y):
            return self
        groups = self.groups
        groups = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        observed, times = self.observed.take(rows), None if self.times is None else self.times[rows]
        return replace(self, x=self.x[rows], observed=observed, groups=groups, times=times)

    def with_inputs(self, columns: Ints) -> Self:
        """Copy some of the inputs, in their order. An incumbent is then like any other."""
        clock = [at for at, column in enumerate(columns.tolist()) if column == self.clock]
        return replace(
            self,
            x=self.x.take(columns, axis=1),
            continuous=self.continuous[columns],
            sources=np.unique(self.sources[columns], return_inverse=True)[1],
            familiar=self.familiar[:, columns],
            input_zeros=None if self.input_zeros is None else self.input_zeros[columns],
            clock=clock[0] if clock else None,
            incumbent=None,
        )


class HeldOut(NamedTuple):
    """The positions of the rows that were predicted blind, and each one's `pit`.

    `dist` holds those predictions, on the standardised scale.
    """

    rows: Ints
    pit: Floats
    dist: Predictive | None = None


class Fitted(NamedTuple):
    """A fitted state, with what else its fit found.

    `skew` maps the state's scale to the standardised one. `atom_row` is a row whose value has a
    chance of its own. `rescaling` and `probability_map` calibrate the state's predictions.
    """

    state: Any
    skew: Warp = Warp()
    atom_row: int | None = None
    held_out: HeldOut | None = None
    rescaling: Rescaling | None = None
    probability_map: ProbabilityMap | None = None
