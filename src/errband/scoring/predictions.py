"""What a model said of rows that it had not learnt, beside what was measured."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from errband.core.arrays import Bools, Floats, Ints
from errband.distributions.predictive import Predictive
from errband.evaluation.metrics import root_mean_square
from errband.inference.observations import Observations
from errband.inference.scoring import likely_values, log_scores, pits

LEVEL = 0.9


@dataclass(frozen=True)
class Predictions:
    """Held-out predictions. `pit` is the predicted chance of a value below the measured one.

    A row that is not `exact` was censored. Its `measured` is the predicted median beyond its limit,
    which serves for totals and plots but would flatter an error.
    """

    measured: Floats
    mean: Floats
    median: Floats
    sd: Floats
    lower: Floats
    upper: Floats
    pit: Floats
    log_density: Floats
    crps: Floats
    exact: Bools
    weight: Floats

    @classmethod
    def of(cls, dist: Predictive, observed: Observations, rng: np.random.Generator) -> Self:
        """Score one model's predictions."""
        summary = (dist.mean(), dist.ppf(0.5), dist.std(), *dist.interval(LEVEL))
        y = likely_values(dist, observed)
        scores = (pits(dist, observed, rng), log_scores(dist, observed), dist.crps(y))
        return cls(y, *summary, *scores, ~observed.limited(dist.bounds), observed.weight)

    def average(self, values: Floats, rows: Ints | slice = slice(None)) -> float:
        """Return the weighted mean of a value for each row, over those of `rows` that are exact."""
        weight = (self.weight * self.exact)[rows]
        return float(values[rows] @ (weight / weight.sum())) if weight.any() else np.nan

    def rmse(self, predicted: Floats, rows: Ints | slice = slice(None)) -> float:
        """Return the typical error of a prediction for each row, taken as `average` takes it."""
        errors, weight = (self.measured - predicted)[rows], (self.weight * self.exact)[rows]
        return (
            root_mean_square(errors * np.sqrt(weight / weight.mean())) if weight.any() else np.nan
        )

    @property
    def inside(self) -> Bools:
        """Which rows lie inside their intervals, with any mass at a bound shared out."""
        return np.abs(self.pit - 0.5) <= LEVEL / 2

    @property
    def telling(self) -> float:
        """The number of outcomes, with each limit counted by the probability that it rules out.

        A limit that any value would meet gets a `pit` drawn from the model itself, and so agrees.
        """
        return float(len(self.exact) - np.exp(self.log_density[~self.exact]).sum())

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put the predictions of several refits end to end."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))
