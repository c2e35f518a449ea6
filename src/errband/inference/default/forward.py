"""Predicting rows that come later than all the training rows.

The experts have never seen such a time, so they are asked about `moments` of the training period
instead, and their answers are averaged. For a row h past the end of that period, with g = h less
the longest horizon that was tested:

    location      += slope × (its time - the moments' mean)
    squared scale  = factor × its own + jump + walk × h + growth × max(g, 0)²
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np

from errband.core.arrays import Floats, check_shapes
from errband.core.errors import ErrbandError
from errband.distributions.operations import averaged, predict_each, widened
from errband.distributions.predictive import Predictive

MOMENTS = 5


@dataclass(frozen=True)
class Forward:
    """`clock` is the input that holds the time. Times are standardised as it is.

    If new rows come without a time, they are all taken to lie at `implied`.
    """

    clock: int
    end: float
    moments: Floats
    slope: float = 0.0
    factor: float = 1.0
    jump: float = 0.0
    walk: float = 0.0
    growth: float = 0.0
    tested: float = 0.0
    implied: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= check_shapes(moments=(self.moments, ("k",)))["k"] <= MOMENTS:
            raise ErrbandError(f"A model looks back at 1 to {MOMENTS} moments.")

    def without_times(self) -> Self:
        """Predict for any time within the horizon that was tested, each being as likely."""
        jump = self.jump + (self.slope * self.tested) ** 2 / 12
        return replace(self, jump=jump, implied=self.end + self.tested / 2)

    def timed(self, x: Floats) -> Floats:
        """Return the rows with their time."""
        return x if self.implied is None else np.c_[x, np.full(len(x), self.implied)]

    def at_the_end(self, x: Floats) -> Floats:
        """Return the rows with no time past the end."""
        x = x.copy()
        x[:, self.clock] = np.minimum(x[:, self.clock], self.end)
        return x

    def looking_back(self, predict: Callable[[Floats], Predictive], x: Floats) -> Predictive:
        """Predict the rows, those that are later as at the `moments`."""
        present, later = self.at_the_end(x), np.flatnonzero(x[:, self.clock] > self.end)
        if not len(later) or self.moments.tolist() == [self.end]:
            return predict(present)

        def moved(moment: float) -> Floats:
            rows = x[later]
            rows[:, self.clock] = moment
            return rows

        dist, *each = predict_each(predict, chain([present], map(moved, self.moments)))
        return averaged(dist, later, each, np.zeros(len(later)), 0.0)

    def predict(self, predict: Callable[[Floats], Predictive], x: Floats) -> Predictive:
        """Predict rows of any time, by a function that knows only the training period."""
        x = self.timed(x)
        return self.adjusted(self.looking_back(predict, x), x[:, self.clock])

    def adjusted(self, dist: Predictive, times: Floats) -> Predictive:
        """Move and widen the later rows of a prediction from `looking_back`."""
        later, horizon = times > self.end, times - self.end
        untested = np.maximum(horizon - self.tested, 0)
        added = self.jump + self.walk * horizon + self.growth * untested**2
        shift = self.slope * (times - self.moments.mean())
        return widened(dist, later * shift, np.where(later, self.factor, 1), later * added)

    def draw(self, x: Floats, count: int, rng: np.random.Generator) -> Floats:
        """Return (count, rows) standard Normals, correlated as a random walk from the end."""
        horizon = np.maximum(self.timed(x)[:, self.clock] - self.end, 0)
        times, position = np.unique(self.jump + self.walk * horizon + 1e-12, return_inverse=True)
        steps = rng.standard_normal((count, len(times))) * np.sqrt(np.diff(times, prepend=0))
        return (steps.cumsum(axis=1) / np.sqrt(times))[:, position]
